#pragma once

#include "formats/detect.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline formats {

struct OpenedAsset {
    /// The format is named as in SourceInfo::format.
    std::string format;
    std::unique_ptr<SplatReader> reader;
};

/// Opens anything but a scene file. If it lacks the level asked for, its coarsest is read.
OpenedAsset openAsset(const DetectedSource& source, const ReadOptions& options, const Job& job);

/// Opens several sources as one, with their environments left in the header. Otherwise it is like openReader.
std::unique_ptr<SplatReader> openMerged(const std::vector<std::string>& sources, const ReadOptions& options,
                                        const Job& job);

/// Throws unless the options are in range.
void checkReadOptions(const ReadOptions& options);

/// Throws unless `source`, which has `levels` levels, has the one asked for.
void checkLevel(const ReadOptions& options, std::size_t levels, const std::string& source);

} // namespace stipple::inline formats
