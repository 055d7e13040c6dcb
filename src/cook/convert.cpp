#include "cook/filter.hpp"
#include "core/fail.hpp"
#include "formats/dot_splat.hpp"
#include "formats/open.hpp"
#include "formats/ply.hpp"
#include "formats/splat_streams.hpp"
#include "io/output_set.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace stipple {
namespace {

/// What a writer is given.
struct Writing {
    SplatReader& reader;
    OutputSet& outputs;
    const std::string& path;
    const ConvertOptions& options;
    const Job& job;
};

struct OutputFormat {
    std::string_view ending;
    void (*write)(const Writing&);
    int maxShDegree = kMaxShDegree;
    bool storesOrigin = false;
};

/// An ending comes before those that it ends with.
constexpr std::array kOutputFormats{
    OutputFormat{".ply", [](const Writing& w) { writePly(w.reader, w.outputs.create(w.path), w.job); },
                 kMaxShDegree, true},
    OutputFormat{".splat", [](const Writing& w) { writeDotSplat(w.reader, w.outputs.create(w.path), w.job); },
                 0},
};

const OutputFormat& formatNamedBy(const std::string& path) {
    std::vector<std::string_view> endings;
    for (const OutputFormat& format : kOutputFormats) {
        if (hasEnding(path, format.ending))
            return format;
        endings.push_back(format.ending);
    }
    fail(ErrorKind::invalidArgument, "{}: names no format that can be written; end it in one of {}", path,
         fmt::join(endings, ", "));
}

} // namespace

ConvertReport convert(const std::vector<std::string>& sources, const std::string& output,
                      const ConvertOptions& options, const JobControl& control) {
    const OutputFormat& format = formatNamedBy(output);
    FilterCounts counts;
    Job::run(control, [&](const Job& job) {
        ReadOptions read = options.read;
        read.maxShDegree = std::min(read.maxShDegree, format.maxShDegree);
        auto reader = filtered(openMerged(sources, read, job),
                               {options.minOpacity, options.transform, options.crop}, counts, job);
        if (!format.storesOrigin)
            reader = withoutOrigin(std::move(reader), job);
        OutputSet outputs;
        format.write({*reader, outputs, output, options, job.part(0, 1, "write")});
        job.throwIfCancelled();
        outputs.commit();
    });
    return {counts.input, counts.kept()};
}

} // namespace stipple
