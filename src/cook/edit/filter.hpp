#pragma once

#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// Applied in this order.
struct SplatFilter {
    float minOpacity = 0;
    Transform transform;
    std::optional<Bounds> crop;

    /// These are as in ConvertOptions.
    std::optional<Sphere> cropSphere;
    std::vector<Bounds> cutBoxes;
    std::vector<Sphere> cutSpheres;
    std::optional<double> maxSize;
    std::vector<std::string> conditions;

    bool mayDrop() const {
        return minOpacity > 0 || crop || cropSphere || !cutBoxes.empty() || !cutSpheres.empty() || maxSize ||
               !conditions.empty();
    }
};

struct FilterCounts {
    std::uint64_t input = 0;
    std::uint64_t tooFaint = 0;
    std::uint64_t cropped = 0;
    std::uint64_t failedConditions = 0;
    std::uint64_t kept = 0;
};

/// Checks the filter, and applies it as `reader` is read. `counts` must outlive the result. If the stream
/// ends with nothing kept, reading throws an error that says why.
std::unique_ptr<SplatReader> filtered(std::unique_ptr<SplatReader> reader, const SplatFilter& filter,
                                      FilterCounts& counts, const Job& job);

} // namespace stipple::inline cooking
