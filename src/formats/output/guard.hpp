#pragma once

#include "formats/output/earlier_output.hpp"
#include "io/output_set.hpp"

#include <stipple/output.hpp>

namespace stipple::inline formats {

struct OutputRequest {
    /// The path is spelt as the user gave it.
    std::string path;

    /// This says what is to be written.
    Content content = Content::splats;

    /// Every file that the job opens counts as an input too.
    OutputOptions options;

    /// The sources are spelt as the user gave them. The output may replace one that it names again.
    std::vector<std::string> sources;

    /// This is true if sources and output were given as one list, so that the last may have been meant as a
    /// source.
    bool endsList = false;
};

/// Returns the set that every command writes into. It refuses to replace a protected file, and removes what
/// is left over from the earlier output of that name. Make it before the sources are opened.
OutputSet guardedOutput(OutputRequest request, const Job& job);

/// Writes one finished file through such a set.
void writeGuarded(const std::string& path, Content content, ByteView bytes, const OutputOptions& options);

} // namespace stipple::inline formats
