#pragma once

#include "formats/splat_reader.hpp"

#include <functional>

// Pieces from which chains of readers are built.

namespace stipple {

/// The most splats in a batch: enough to share among many cores, and some 15 MB at SH degree 3.
inline constexpr std::size_t kBatchSize = 65536;

/// Gives `batch` the degree, model and origin of `header`, and room for `count` splats.
void prepareBatch(Splats& batch, const StreamHeader& header, std::size_t count);

/// Hands out splats that are already in memory.
std::unique_ptr<SplatReader> readerOver(Splats splats, const std::optional<Vec3>& up = {});

/// Calls `consume` on each batch, and reports progress.
void forEachBatch(SplatReader& reader, const Job& job, const std::function<void(Splats&)>& consume);

Splats readAll(SplatReader& reader, const Job& job);

/// The batches of `reader` after `change`, which must leave them as `header` describes.
std::unique_ptr<SplatReader> changed(std::unique_ptr<SplatReader> reader, const StreamHeader& header,
                                     std::function<void(Splats&)> change);

/// With `transform` baked in.
std::unique_ptr<SplatReader> transformed(std::unique_ptr<SplatReader> reader, const Transform& transform);

/// With the origin added into the positions, for formats that cannot store one. Warns of the precision lost.
std::unique_ptr<SplatReader> withoutOrigin(std::unique_ptr<SplatReader> reader, const Job& job);

} // namespace stipple
