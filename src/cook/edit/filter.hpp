#pragma once

#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// The members are applied in this order.
struct SplatFilter {
    float minOpacity = 0;
    Transform transform;
    std::optional<Bounds> crop;

    /// These members mean the same as in ConvertOptions.
    std::optional<Sphere> cropSphere;
    std::vector<Bounds> cutBoxes;
    std::vector<Sphere> cutSpheres;
    std::optional<double> maxSize;
    std::vector<std::string> conditions;

    /// A frame of a sequence may be empty.
    bool mayKeepNone = false;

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

/// Throws an error that says why, if none was kept.
void requireSomeKept(const FilterCounts& counts);

/// Checks the filter, and applies it as `reader` is read. `counts` must outlive the result. Unless the
/// filter may keep none, requireSomeKept() is called when the stream ends.
std::unique_ptr<SplatReader> filtered(std::unique_ptr<SplatReader> reader, const SplatFilter& filter,
                                      FilterCounts& counts, const Job& job);

} // namespace stipple::inline cooking
