// Linked into every sanitized program, so that no library is unloaded. The Vulkan loader unloads
// drivers and layers before the leak check. What their globals hold would then count as leaked,
// from stacks that name no library, and could not be told from a leak of ours.
#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] int dlclose(void* /*handle*/) noexcept { return 0; }
