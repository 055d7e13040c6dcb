#pragma once

#include "formats/output/earlier_output.hpp"
#include "io/output_set.hpp"

#include <stipple/output.hpp>

namespace stipple::inline formats {

struct OutputRequest {
    /// As the user named it.
    std::string path;

    /// What is to be written.
    Content content = Content::splats;

    /// Every file that the job opens counts as an input too.
    OutputOptions options;

    /// As the user named them. The output may replace one that it names again.
    std::vector<std::string> sources;

    /// Whether sources and output were given as one list, so that the last may have been meant as a source.
    bool endsList = false;
};

/// The set that every command writes into. It refuses to replace a protected file, and removes what is left
/// over from the earlier output of that name. Make it before the sources are opened.
OutputSet guardedOutput(OutputRequest request, const Job& job);

/// A set of one finished file.
void writeGuarded(const std::string& path, Content content, ByteView bytes, const OutputOptions& options);

} // namespace stipple::inline formats
