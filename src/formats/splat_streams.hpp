#pragma once

#include "formats/splat_reader.hpp"

#include <algorithm>
#include <functional>

// Chains of readers are built from these pieces.

namespace stipple::inline formats {

/// A batch has at most this many splats: enough to share among many cores, and some 15 MB at SH degree 3.
inline constexpr std::size_t kBatchSize = 65536;

/// Gives `batch` the degree, model, origin, columns and clip of `header`, and room for `count` splats.
void prepareBatch(Splats& batch, const StreamHeader& header, std::size_t count);

/// Hands out splats that are already in memory.
std::unique_ptr<SplatReader> readerOver(Splats splats);
std::unique_ptr<SplatReader> readerOver(std::shared_ptr<const Splats> splats, const StreamHeader& header);

/// Checks and cleans the application's own splats, which must outlive the reader. Messages call them `name`.
std::unique_ptr<SplatReader> openSplats(const Splats& splats, const std::string& name, const Job& job);

/// Calls `consume` on each batch, and reports progress.
void forEachBatch(SplatReader& reader, const Job& job, const std::function<void(Splats&)>& consume);

Splats readAll(SplatReader& reader, const Job& job);

/// Returns the batches of `reader` after `change`, which must leave them as `header` describes. `atEnd` is
/// called when there are no more.
std::unique_ptr<SplatReader> changed(std::unique_ptr<SplatReader> reader, StreamHeader header,
                                     std::function<void(Splats&)> change, std::function<void()> atEnd = {});

/// `drop` removes splats from each batch and returns how many. If any went, `report` is told at the end.
std::unique_ptr<SplatReader> thinned(std::unique_ptr<SplatReader> reader,
                                     std::function<std::size_t(Splats&)> drop,
                                     std::function<void(std::uint64_t)> report);

/// Returns the same batches under `header`, which tells more about them.
std::unique_ptr<SplatReader> described(std::unique_ptr<SplatReader> reader, StreamHeader header);

/// Returns the same batches, with the up and the start camera that a person has chosen, if any.
std::unique_ptr<SplatReader> withChosenView(std::unique_ptr<SplatReader> reader,
                                            const std::optional<Vec3>& up,
                                            const std::optional<StartCamera>& start);

/// Returns the batches of `reader` with `transform` baked in.
std::unique_ptr<SplatReader> transformed(std::unique_ptr<SplatReader> reader, const Transform& transform);

/// Returns the same splats with SH bands dropped, or with bands of zeros added.
std::unique_ptr<SplatReader> atDegree(std::unique_ptr<SplatReader> reader, int degree);

/// Returns the batches of a clip at one moment, as a still. A still, or no time, leaves them as they are.
std::unique_ptr<SplatReader> frozen(std::unique_ptr<SplatReader> reader, const std::optional<double>& time);

/// Returns the batches of `reader` with the exposure and white balance of its labels baked in.
std::unique_ptr<SplatReader> withGainBaked(std::unique_ptr<SplatReader> reader);

/// Returns the batches of a reader whose colours are linear light, as sRGB. A warning about `name` says so.
std::unique_ptr<SplatReader> encodedAsSrgb(std::unique_ptr<SplatReader> reader, const std::string& name,
                                           const Job& job);

/// A reader gives this splat for a record of zeros that no writer would produce, so that cleaned() can report
/// damage.
inline constexpr Splat kBlankSplat{.rotation = {}};

inline bool isAllZeros(std::span<const std::uint8_t> bytes) {
    return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0; });
}

/// Makes raw splats fit for use, as openReader promises. A report about `name` counts those dropped.
std::unique_ptr<SplatReader> cleaned(std::unique_ptr<SplatReader> reader, const std::string& name,
                                     const Job& job);

/// Returns the parts in turn, each opened only when it is reached, at the highest SH degree among them.
std::unique_ptr<SplatReader> concatenated(std::vector<StreamPart> parts, const Job& job);

/// Returns the splats of `reader`, followed by those of its environment.
std::unique_ptr<SplatReader> withEnvironmentMerged(std::unique_ptr<SplatReader> reader, const Job& job);

} // namespace stipple::inline formats
