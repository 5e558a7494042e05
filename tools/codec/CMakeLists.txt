add_library(tessera_codec STATIC block_decoders.cc box_encoders.cc codec.cc)
target_link_libraries(tessera_codec PUBLIC tessera_common)
