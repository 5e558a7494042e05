// What the viewer's shaders and its C++ agree on.

// A material's maps.
#define VIEW_MAP_COLOR 0u
#define VIEW_MAP_NORMAL 1u
#define VIEW_MAP_SURFACE 2u  // Roughness in green and metalness in blue, as in glTF.
#define VIEW_MAP_OCCLUSION 3u
#define VIEW_MAP_EMISSION 4u
#define VIEW_MAPS 5u

// How a map's samples become colours.
#define VIEW_READ_GREY 1u     // It has only red.
#define VIEW_READ_SIGNED 2u   // From -1 to 1.
#define VIEW_READ_FIND_Z 4u   // A normal with only x and y.
#define VIEW_READ_AS_BYTES 8u // No light but numbers, which the screen is to show as they are stored.

#define VIEW_SHADING_UNLIT 0u
#define VIEW_SHADING_LIT 1u

#define VIEW_ALPHA_IGNORED 0u
#define VIEW_ALPHA_CUTOUT 1u
#define VIEW_ALPHA_BLENDED 2u
#define VIEW_ALPHA_KEPT 3u  // Written to the frame, for the screenshot.

#define VIEW_DEBUG_OFF 0u
#define VIEW_DEBUG_BORDERS 1u
#define VIEW_DEBUG_MIP 2u
#define VIEW_DEBUG_RESIDENCY 3u

// For --verify, a pixel also leaves four words in each of these images:
//   0        u | v | material + 1 | 0
//   1        the change of u and v across | and down
//   2 to 4   each map's sample, as four halves
#define VIEW_EVIDENCE_IMAGES 5u
