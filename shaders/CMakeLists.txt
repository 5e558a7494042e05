find_program(GLSLC glslc REQUIRED)

# tessera_embed_shaders(TARGET file... [DEFINES NAME...])
# Compiles each shader to SPIR-V, for TARGET's sources to include as an initialiser list:
#   constexpr uint32_t kCode[] =
#   #include "blur.comp.spv.inc"
#   ;
function(tessera_embed_shaders target)
  cmake_parse_arguments(ARG "" "" "DEFINES" ${ARGN})
  list(TRANSFORM ARG_DEFINES PREPEND -D)
  set(out ${PROJECT_BINARY_DIR}/generated/shaders/${target})
  file(MAKE_DIRECTORY ${out})
  foreach(shader ${ARG_UNPARSED_ARGUMENTS})
    get_filename_component(name ${shader} NAME)
    get_filename_component(source ${shader} ABSOLUTE)
    add_custom_command(
      OUTPUT ${out}/${name}.spv.inc
      COMMAND ${GLSLC} --target-env=vulkan1.2 -O -mfmt=c ${ARG_DEFINES}
              $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
              -I ${PROJECT_SOURCE_DIR}/shaders/include -MD -MF ${out}/${name}.d
              -o ${out}/${name}.spv.inc ${source}
      DEPENDS ${source}
      DEPFILE ${out}/${name}.d)
    list(APPEND outputs ${out}/${name}.spv.inc)
  endforeach()
  add_custom_target(${target}_shaders DEPENDS ${outputs})
  add_dependencies(${target} ${target}_shaders)
  add_dependencies(tessera_generated ${target}_shaders)
  target_include_directories(${target} PRIVATE ${out})
endfunction()
