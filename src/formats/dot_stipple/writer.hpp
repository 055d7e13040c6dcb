#pragma once

#include "formats/dot_stipple/codec.hpp"
#include "formats/dot_stipple/file.hpp"
#include "formats/format_limits.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline formats::dot_stipple {

inline constexpr FormatLimits kLimits{.storesComments = true,
                                      .placesOrigin = true,
                                      .flagsAntialiasing = true,
                                      .storesLabels = true,
                                      .storesEnvironment = true,
                                      .maxOpacity = FormatLimits::kAny,
                                      .maxDc = kMaxCoefficient,
                                      .maxSh = kMaxCoefficient,
                                      .maxLogScale = 30,
                                      .storesMotion = true,
                                      .storesSequence = true};

/// Fills its last argument with a node's content, from where the node says that it lies. Several threads may
/// call it at once.
using ReadContent = std::function<void(const StoredTree&, std::span<std::uint8_t>)>;

/// Writes the scene's tree and any environment's: their nodes in pages, and then their content from the roots
/// down. The bytes do not depend on where the content lay.
void write(std::span<const StoredTree> trees, int shDegree, const Capture& capture,
           const ReadContent& readContent, TempFile& file, const Job& job);

} // namespace stipple::inline formats::dot_stipple
