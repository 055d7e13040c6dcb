#pragma once

#include "core/job.hpp"
#include "formats/image/image_file.hpp"
#include "io/byte_source.hpp"

#include <array>

namespace stipple::inline formats {

inline constexpr std::size_t kMaxWebpSide = 16383;

/// Reads the header alone.
ImageSize webpSize(const ByteSource& source);

/// Returns straight RGBA, exactly as stored, top row first.
std::vector<std::array<std::uint8_t, 4>> decodeWebp(const ByteSource& source);

/// The encoding is lossless, even where alpha is 0. `texels` are whole rows, and no side is above
/// kMaxWebpSide.
Bytes encodeWebp(std::span<const std::array<std::uint8_t, 4>> texels, std::size_t width, const Job& job);

} // namespace stipple::inline formats
