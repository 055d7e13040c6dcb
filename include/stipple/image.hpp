#pragma once

#include <stipple/job.hpp>
#include <stipple/output.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace stipple {

struct Image {
    int width = 0;
    int height = 0;

    /// Each pixel takes four bytes, top row first: display-encoded red, green and blue, and straight alpha.
    std::vector<std::uint8_t> rgba;

    bool operator==(const Image&) const = default;
};

/// Reads a PNG from a path or a URL.
Image readPng(const std::string& source, const JobControl& control = {});

/// Replaces the file whole or not at all. An opaque picture is stored without alpha.
void writePng(const Image& image, const std::string& path, const OutputOptions& options = {});

/// Reads a PNG, a JPEG or a WebP from a path or a URL. The formats are told apart by their content.
Image readImage(const std::string& source, const JobControl& control = {});

/// Whether writeImage() can write to this name: it ends in .png, .jpg, .jpeg, .webp, .tif or .tiff.
bool namesImage(const std::string& path);

/// Writes the format that `path` names. JPEG and WebP are lossy. A JPEG has no alpha, and shows the picture
/// on black.
void writeImage(const Image& image, const std::string& path, const OutputOptions& options = {});

/// Writes a TIFF with one 32-bit float for each pixel, top row first.
void writeDepth(std::span<const float> depth, int width, int height, const std::string& path,
                const OutputOptions& options = {});

/// A Likeness says how alike two pictures are, over red, green and blue as they look on black.
struct Likeness {
    double psnr = 0; ///< In decibels; infinite for equal pictures.
    double ssim = 0; ///< Mean structural similarity under an 11x11 Gaussian window; 1 for equal pictures.
};

/// The pictures must have one size.
Likeness compareImages(const Image& a, const Image& b);

/// Returns the absolute difference of each channel, times `gain`.
Image differenceImage(const Image& a, const Image& b, int gain = 1);

} // namespace stipple
