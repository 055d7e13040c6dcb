#include "cook/decimate.hpp"
#include "cook/filter.hpp"
#include "cook/spatial_order.hpp"
#include "cook/untoldgs_cook.hpp"
#include "core/fail.hpp"
#include "formats/compressed_ply.hpp"
#include "formats/dot_splat.hpp"
#include "formats/gltf.hpp"
#include "formats/open.hpp"
#include "formats/ply.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz.hpp"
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
    const std::vector<std::string>& sources;
    const Workspace& workspace;
};

void writeCooked(const Writing& w) {
    const CookOptions options{.transform = w.options.transform,
                              .tiers = w.options.lodLevels == 0 ? 1 : w.options.lodLevels};
    writeUntoldgs(w.reader, w.outputs, w.path, w.sources, options, w.workspace, w.job);
}

struct OutputFormat {
    std::string_view ending;
    void (*write)(const Writing&);
    int maxShDegree = kMaxShDegree;
    bool storesOrigin = false;
};

/// An ending comes before those that it ends with.
constexpr std::array kOutputFormats{
    OutputFormat{".compressed.ply",
                 [](const Writing& w) {
                     TempFile& file = w.outputs.create(w.path);
                     const auto ordered =
                         spatiallyOrdered(w.reader, kCompressedPlyChunkSize, {w.options.memory, w.path},
                                          w.job.part(0, 0.5, "order"));
                     writeCompressedPly(*ordered, file, w.job.part(0.5, 1));
                 },
                 3, true},
    OutputFormat{".spz",
                 [](const Writing& w) {
                     writeSpz(w.reader, w.outputs.create(w.path), w.options.spzVersion,
                              w.options.read.spzFrame, w.job);
                 }},
    OutputFormat{".glb", [](const Writing& w) { writeGlb(w.reader, w.outputs.create(w.path), w.job); },
                 gltf::kMaxShDegree, true},
    OutputFormat{".ply", [](const Writing& w) { writePly(w.reader, w.outputs.create(w.path), w.job); },
                 kMaxShDegree, true},
    OutputFormat{".splat", [](const Writing& w) { writeDotSplat(w.reader, w.outputs.create(w.path), w.job); },
                 0},
    OutputFormat{".untoldgs", writeCooked, 3},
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

std::optional<DecimateTarget> decimateTargetOf(const ConvertOptions& options) {
    if (options.decimateCount && options.decimateFraction)
        fail(ErrorKind::invalidArgument, "splats can be decimated to a count or to a share, but not to both");
    if (options.decimateCount == 0U)
        fail(ErrorKind::invalidArgument, "splats cannot be decimated to a count of 0");
    if (const double share = options.decimateFraction.value_or(1); !(share > 0 && share <= 1))
        fail(ErrorKind::invalidArgument,
             "the share to decimate to must be above 0% and at most 100%, not {:g}%", 100 * share);
    if (options.decimateCount)
        return DecimateTarget{.count = *options.decimateCount};
    if (options.decimateFraction)
        return DecimateTarget{.fraction = *options.decimateFraction};
    return std::nullopt;
}

} // namespace

ConvertReport convert(const std::vector<std::string>& sources, const std::string& output,
                      const ConvertOptions& options, const JobControl& control) {
    const OutputFormat& format = formatNamedBy(output);
    const std::optional<DecimateTarget> target = decimateTargetOf(options);
    FilterCounts counts;
    std::optional<std::uint64_t> decimatedCount;
    Job::run(control, [&](const Job& job) {
        ReadOptions read = options.read;
        read.maxShDegree = std::min(read.maxShDegree, format.maxShDegree);
        auto reader = filtered(openMerged(sources, read, job),
                               {options.minOpacity, options.transform, options.crop}, counts, job);
        Workspace workspace(options.memory, output);
        const double measured = target ? 0.4 : 0;
        if (target) {
            workspace = workspace.half();
            reader = decimated(*reader, *target, {}, workspace, job.part(0, measured));
            decimatedCount = reader->header().maxCount;
        }
        if (!format.storesOrigin)
            reader = withoutOrigin(std::move(reader), job);
        OutputSet outputs;
        format.write({*reader, outputs, output, options, job.part(measured, 1, "write"), sources, workspace});
        job.throwIfCancelled();
        outputs.commit();
    });
    return {counts.input, decimatedCount.value_or(counts.kept())};
}

} // namespace stipple
