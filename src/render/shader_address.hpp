#pragma once

#include <glm/vec2.hpp>

#include <cstdint>

namespace stipple::inline render {

/// Shaders hold a bare address as two words, since 64-bit integers are an optional feature.
inline glm::uvec2 toShaderAddress(std::uint64_t address) {
    return {static_cast<std::uint32_t>(address), static_cast<std::uint32_t>(address >> 32)};
}

} // namespace stipple::inline render
