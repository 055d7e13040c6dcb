// Both C++ and GLSL compile the files of this folder, which declare what the host and the shaders share.
// Each has its declarations between this file and end.h.

#ifdef __cplusplus
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <glm/vec4.hpp>

#include <cstddef>
#include <cstdint>

namespace stipple::inline render::shader {

using glm::uvec2, glm::uvec4, glm::vec2, glm::vec3, glm::vec4;
using uint = std::uint32_t;

/// In C++ an array is the device address of its first `Item`.
#define ARRAY(Name, Item, alignment) using Name = std::uint64_t
#define CONST_ARRAY ARRAY
#define CHECK_SIZE(Type, bytes) static_assert(sizeof(Type) == (bytes))
#else
#define ARRAY(Name, Item, alignment)                                                                         \
    layout(buffer_reference, buffer_reference_align = alignment) buffer Name {                               \
        Item at[];                                                                                           \
    }
#define CONST_ARRAY(Name, Item, alignment)                                                                   \
    layout(buffer_reference, buffer_reference_align = alignment) readonly buffer Name {                      \
        Item at[];                                                                                           \
    }
#define CHECK_SIZE(Type, bytes) const uint kSizeOf##Type = bytes
#endif
