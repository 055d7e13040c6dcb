#pragma once

#include "io/byte_source.hpp"

#include <array>

namespace stipple {

inline constexpr std::size_t kMaxWebpSide = 16383;

struct ImageSize {
    std::size_t width = 0;
    std::size_t height = 0;

    std::size_t area() const { return width * height; }
};

/// Reads the header alone.
ImageSize webpSize(const ByteSource& source);

/// Straight RGBA, exactly as stored, top row first.
std::vector<std::array<std::uint8_t, 4>> decodeWebp(const ByteSource& source);

} // namespace stipple
