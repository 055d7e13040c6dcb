#pragma once

#include "core/extent.hpp"
#include "formats/splat_reader.hpp"

#include <functional>

namespace stipple::inline cooking {

/// The filter uses these lengths to tell how far a chunk is minified.
struct FilterScale {
    /// A pixel of the training pictures had this width where it met the chunk, in its asset's units.
    float trainingPixel = 0;

    /// These two check an estimate, and are 0 if the training pixel is known: the distance between
    /// neighbouring splats, and the likely focal length of the training pictures in pixels.
    float spacing = 0;
    float focalLength = 0;
};

/// A region is a compact part of a capture, such as a chunk or a leaf.
struct Region {
    Extent extent;

    /// The region holds this many splats in the capture's finest level.
    double splats = 0;
};

/// Gives each chunk of a capture its training pixel: from the trainer's cameras, from the size that the file
/// states, or else from the spacing of the splats. It needs only boxes and counts, which an index has, so
/// the picture does not depend on what has been loaded.
class TrainingPixels {
public:
    TrainingPixels() = default;

    /// `regionAt` is asked for a bounded sample of the `regions`, which hold `splats` in all.
    TrainingPixels(const Capture& capture, double splats, std::size_t regions,
                   const std::function<Region(std::size_t)>& regionAt);

    FilterScale of(const Region& chunk) const;

    /// Returns the training pixel at the capture's median splat, or 0 if it is unknown.
    double typical() const { return trainingPixel_; }
    FilterScale typicalScale() const { return scaleAt(1); }

private:
    /// `ratio` is how much further off than the median splat a chunk was seen from.
    FilterScale scaleAt(double ratio) const;

    std::shared_ptr<const TrainingCameras> cameras_;
    bool isStated_ = false;

    /// The spacing and the training pixel are those of the capture's median splat.
    double spacing_ = 0;
    double trainingPixel_ = 0;

    float focalLength_ = 0;
};

/// Returns the typical training pixel of a whole stream, from the centres of an even `sample` of its splats.
double trainingPixelOf(const StreamHeader& header, std::span<const Vec3> sample);

} // namespace stipple::inline cooking
