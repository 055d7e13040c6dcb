#include "cook/decimate.hpp"
#include "cook/dot_stipple_cook.hpp"
#include "cook/dot_stipple_join.hpp"
#include "cook/edit/filter.hpp"
#include "cook/edit/floaters.hpp"
#include "cook/edit/upright.hpp"
#include "cook/losses.hpp"
#include "cook/spatial_order.hpp"
#include "cook/strays.hpp"
#include "cook/streamed_sog.hpp"
#include "cook/untoldgs_cook.hpp"
#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/writer.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/open.hpp"
#include "formats/output/guard.hpp"
#include "formats/ply/compressed_ply.hpp"
#include "formats/ply/ply.hpp"
#include "formats/sog/writer.hpp"
#include "formats/splat/dot_splat.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/spz.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace stipple {
namespace {

/// What a writer is given.
struct Writing {
    std::unique_ptr<SplatReader>& reader;
    OutputSet& outputs;
    const std::string& path;
    const ConvertOptions& options;
    const Job& job;
    const Workspace& workspace;

    /// Filled in by a writer that may drop splats, or choose the name.
    std::optional<CookedTier>& cooked;

    /// These are set if the reader gives their splats as they are stored.
    const std::vector<std::string>& unchangedSources;
    FilterCounts& counts;

    /// The splats have been through this.
    const Transform& transform;
};

void writeAsDotStipple(const Writing& w) {
    TempFile& file = w.outputs.create(w.path);
    if (joinDotStipples(w.unchangedSources, w.reader->header(), file, w.options.effort, w.job))
        w.counts.input = w.counts.kept = w.reader->header().maxCount;
    else
        writeDotStipple(*w.reader, file, w.options.effort, w.workspace, w.job);
}

void writeAsPly(const Writing& w) {
    writePly(*w.reader, w.outputs.create(w.path), w.job);
}

void writeAsCompressedPly(const Writing& w) {
    TempFile& file = w.outputs.create(w.path);
    auto ordered = spatiallyOrdered(*w.reader, kCompressedPlyChunkSize, w.workspace,
                                    w.job.part(0, 0.5, "read"), kCompressedPlyAxisWeights);
    writeCompressedPly(*withStraysApart(std::move(ordered), kCompressedPlyChunkSize, w.job), file,
                       w.job.part(0.5, 1));
}

void writeAsSpz(const Writing& w) {
    writeSpz(*w.reader, w.outputs.create(w.path), w.options.spzVersion,
             w.options.read.spzFrame.value_or(SpzFrame::rub), w.job);
}

void writeAsSog(const Writing& w) {
    writeSog(*w.reader, w.outputs, w.path, w.options.sogVersion, w.job);
}

void writeAsStreamedSog(const Writing& w) {
    writeStreamedSog(*w.reader, w.outputs, w.path,
                     {w.options.lodLevels, w.options.effort, w.options.sogVersion}, w.workspace, w.job);
}

void writeAsGlb(const Writing& w) {
    writeGlb(*w.reader, w.outputs.create(w.path), w.job);
}

void writeAsDotSplat(const Writing& w) {
    writeDotSplat(*w.reader, w.outputs.create(w.path), w.job);
}

void writeAsUntoldgs(const Writing& w) {
    const CookOptions options{.transform = w.transform,
                              .tiers = w.options.lodLevels == 0 ? 1 : w.options.lodLevels,
                              .effort = w.options.effort};
    w.cooked = writeUntoldgs(std::move(w.reader), w.outputs, w.path, options, w.workspace, w.job).tiers[0];
}

template <std::uint64_t Count>
std::uint64_t atMost(int /*shDegree*/) {
    return Count;
}

template <const FormatLimits& Limits>
FormatLimits fixed(const ConvertOptions& /*options*/) {
    return Limits;
}

FormatLimits limitsOfSpz(const ConvertOptions& options) {
    return spzLimits(options.read.spzFrame.value_or(SpzFrame::rub));
}

FormatLimits limitsOfSog(const ConvertOptions& options) {
    return sogLimits(options.sogVersion);
}

FormatLimits limitsOfStreamedSog(const ConvertOptions& options) {
    return streamedSogLimits(options.sogVersion);
}

struct OutputFormat {
    std::string_view ending;
    void (*write)(const Writing&);
    FormatLimits (*limits)(const ConvertOptions&);
    std::uint64_t (*mostSplats)(int shDegree) = atMost<UINT64_MAX>;
    bool hasLevels = false;

    /// The format's users expect the sky here, in the axes that the writer is given.
    Vec3 sky = kUsualUp;
};

/// An ending comes before those that it ends with.
constexpr std::array kOutputFormats{
    OutputFormat{".stipple", writeAsDotStipple, fixed<dot_stipple::kLimits>},
    OutputFormat{".compressed.ply", writeAsCompressedPly, fixed<kCompressedPlyLimits>},
    OutputFormat{".ply", writeAsPly, fixed<kPlyLimits>},
    OutputFormat{".spz", writeAsSpz, limitsOfSpz, atMost<INT32_MAX>},
    OutputFormat{".glb", writeAsGlb, fixed<kGlbLimits>, mostGlbSplats},
    OutputFormat{".splat", writeAsDotSplat, fixed<kDotSplatLimits>},
    OutputFormat{".sog", writeAsSog, limitsOfSog, atMost<kMaxSogSplats>},
    OutputFormat{"lod-meta.json", writeAsStreamedSog, limitsOfStreamedSog, atMost<UINT64_MAX>, true},
    OutputFormat{"meta.json", writeAsSog, limitsOfSog, atMost<kMaxSogSplats>},
    OutputFormat{".untoldgs", writeAsUntoldgs, fixed<kUntoldgsLimits>, atMost<UINT32_MAX>, true, {0, 1, 0}},
};

const OutputFormat& formatNamedBy(const std::string& path) {
    std::vector<std::string_view> endings;
    for (const OutputFormat& format : kOutputFormats) {
        endings.push_back(format.ending);
        if (!hasEnding(path, format.ending))
            continue;
        if (!format.ending.starts_with('.') && path.size() - (path.rfind('/') + 1) != format.ending.size())
            fail(ErrorKind::invalidArgument,
                 "{}: the files beside it have fixed names, so it needs a folder of its own, as in NAME/{}",
                 path, format.ending);
        return format;
    }
    fail(ErrorKind::invalidArgument, "{}: names no format that can be written; end it in one of {}", path,
         fmt::join(endings, ", "));
}

void checkOptions(const ConvertOptions& options, const OutputFormat& format) {
    if (options.spzVersion != 3 && options.spzVersion != 4)
        fail(ErrorKind::invalidArgument, "the SPZ version must be 3 or 4, not {}", options.spzVersion);
    if (options.sogVersion != 2 && options.sogVersion != 3)
        fail(ErrorKind::invalidArgument, "the SOG version must be 2 or 3, not {}", options.sogVersion);
    if (options.effort < 0 || options.effort > 2)
        fail(ErrorKind::invalidArgument, "the effort must be 0, 1 or 2, not {}", options.effort);
    if (options.lodLevels < 0)
        fail(ErrorKind::invalidArgument, "the number of levels cannot be negative");
    if (options.lodLevels > 0 && format.ending == ".stipple")
        fail(ErrorKind::invalidArgument,
             "a .stipple has all levels up to one root, so their number cannot be set");
    if (options.lodLevels > 1 && !format.hasLevels)
        fail(ErrorKind::invalidArgument, "{} holds one level; for {}, write lod-meta.json or .untoldgs",
             format.ending, options.lodLevels);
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

/// Refuses at once if none is to be filtered out, and else as soon as too many have passed.
std::unique_ptr<SplatReader> limitedTo(std::uint64_t most, std::unique_ptr<SplatReader> reader,
                                       bool isFiltered, const std::string& output) {
    const auto check = [=](std::uint64_t count) {
        if (count > most)
            fail(ErrorKind::limit,
                 "{}: this format holds at most {} such splats; use --decimate, or write a Streamed SOG "
                 "(lod-meta.json)",
                 output, most);
    };
    const StreamHeader header = reader->header();
    check(isFiltered ? 0 : header.maxCount);
    return changed(std::move(reader), header, [check, count = std::uint64_t{0}](Splats& batch) mutable {
        check(count += batch.size());
    });
}

/// A sky that lies around zero is meant to lie around a georeferenced scene.
Transform placementOfSky(SplatReader& sky, const Vec3& sceneOrigin) {
    Splats first;
    if (originNear(sceneOrigin) == Vec3{} || !sky.read(first) || first.empty())
        return {};
    const glm::dvec3 place = toGlm(first.origin) + glm::dvec3(toGlm(first.items[0].position));
    return {.translation =
                glm::length(place) < glm::distance(place, toGlm(sceneOrigin)) ? sceneOrigin : Vec3{}};
}

/// Gives the capture the environment that the options name, and merges it in unless the format keeps it
/// apart.
std::unique_ptr<SplatReader> withEnvironment(std::unique_ptr<SplatReader> reader,
                                             const ConvertOptions& options, const FormatLimits& limits,
                                             const Job& job) {
    if (!options.environment.empty()) {
        const ReadOptions read{.maxShDegree = options.read.maxShDegree, .spzFrame = options.read.spzFrame};
        const auto open = [source = options.environment, read, job] { return openReader(source, read, job); };
        StreamHeader header = reader->header();
        header.capture.environment = {
            {open()->header(), open, placementOfSky(*open(), header.capture.origin)}};
        reader = described(std::move(reader), header);
    }
    return limits.storesEnvironment ? std::move(reader) : withEnvironmentMerged(std::move(reader), job);
}

bool isAmong(const std::string& output, const std::vector<std::string>& sources) {
    std::error_code ignored;
    return std::ranges::any_of(sources, [&](const std::string& source) {
        return std::filesystem::equivalent(source, output, ignored);
    });
}

/// The columns were read only for the conditions, and now count among what was left out.
std::unique_ptr<SplatReader> withoutColumns(std::unique_ptr<SplatReader> reader) {
    StreamHeader header = reader->header();
    for (const SplatColumn& column : std::exchange(header.capture.columns, {}))
        if (std::ranges::count(kNormalNames, column.name) == 0)
            header.capture.unread.push_back(column.name);
    if (const auto elements = std::exchange(header.capture.elements, nullptr))
        std::ranges::copy(elements->names, std::back_inserter(header.capture.unread));
    return changed(std::move(reader), header, [](Splats& batch) { setColumns(batch, {}); });
}

using Open = std::function<std::unique_ptr<SplatReader>(const ReadOptions&, const Job&)>;

/// `sources` are what `open` reads, as the user named them.
ConvertReport write(const Open& open, const std::vector<std::string>& sources, const std::string& output,
                    const ConvertOptions& options, const JobControl& control) {
    const OutputFormat& format = formatNamedBy(output);
    checkOptions(options, format);
    const std::optional<DecimateTarget> target = decimateTargetOf(options);
    const FormatLimits limits = format.limits(options);
    ReadOptions read = options.read;
    const bool keepsColumns = limits.storesColumns && !target;
    const SplatFilter filter{options.minOpacity, options.transform,  options.crop,    options.cropSphere,
                             options.cutBoxes,   options.cutSpheres, options.maxSize, options.conditions};
    read.columns = keepsColumns || !options.conditions.empty();
    std::uint64_t floaters = 0;
    read.environment = read.environment && options.environment.empty();
    FilterCounts counts;
    std::optional<std::uint64_t> decimatedCount;
    std::optional<CookedTier> cooked;
    Job::run(control, [&](const Job& lenient) {
        // What a damaged source still holds may be worth more than its converted copy.
        const bool replacesSource = isAmong(output, sources);
        const Job job = options.allowLoss
                            ? lenient
                            : lenient.refusing(replacesSource ? Severity::damage : Severity::loss);
        OutputSet outputs = guardedOutput({output, Content::splats, {options.overwrite}, sources, true}, job);
        auto reader =
            withEnvironment(withChosenView(open(read, job), options.up, options.start), options, limits, job);
        reader = filtered(std::move(reader), filter, counts, job);
        if (!keepsColumns && read.columns)
            reader = withoutColumns(std::move(reader));

        // Each of these steps holds all splats, and hands them to the next one while that fills up.
        const bool cleans = options.clean || options.keepsOnlyFloaters;
        Workspace workspace(options.memory, output);
        if (cleans || options.upright || target)
            workspace = workspace.half();
        double done = 0;
        const auto next = [&](double share, std::string_view phase = {}) {
            const double begin = std::exchange(done, done + share * (1 - done));
            return job.part(begin, done, phase);
        };
        if (cleans) {
            auto recording = std::make_unique<Recording>(*reader, workspace, next(0.1, "read"));
            reader = withoutFloaters(std::move(recording), options.keepsOnlyFloaters, floaters,
                                     next(0.2, "clean"));
        }
        Transform turn;
        if (options.upright)
            reader = stoodUpright(*reader, format.sky, limits, turn, workspace, next(0.1, "read"));
        if (target) {
            reader = decimated(*reader, *target, {.effort = options.effort, .maxOpacity = limits.maxOpacity},
                               workspace, next(0.4));
            decimatedCount = reader->header().maxCount;
        }
        reader = fittedTo(limits, std::move(reader), replacesSource, job);
        const std::uint64_t most = format.mostSplats(reader->header().shDegree);
        reader = limitedTo(most, std::move(reader), !target && (filter.mayDrop() || cleans), output);
        const bool isChanged = target || filter.mayDrop() || cleans || options.upright ||
                               options.transform != Transform{} || read.level > 0 ||
                               !options.environment.empty();
        format.write({reader, outputs, output, options, next(1, "write"), workspace, cooked,
                      isChanged ? std::vector<std::string>() : sources, counts, turn * options.transform});
        job.part(0, 1, "sync").progress(1);
        job.throwIfCancelled();
        outputs.commit();
    });
    if (cooked)
        return {counts.input, cooked->splats, cooked->path};
    return {counts.input, decimatedCount.value_or(counts.kept - floaters), output};
}

} // namespace

ConvertReport convert(const std::vector<std::string>& sources, const std::string& output,
                      const ConvertOptions& options, const JobControl& control) {
    const auto open = [&](const ReadOptions& read, const Job& job) { return openMerged(sources, read, job); };
    return write(open, sources, output, options, control);
}

ConvertReport writeSplats(const Splats& splats, const std::string& output, const ConvertOptions& options,
                          const JobControl& control) {
    checkReadOptions(options.read);
    const std::string name = "the splats in memory";
    checkLevel(options.read, 1, name);
    const auto open = [&](const ReadOptions& read, const Job& job) {
        auto reader = openSplats(splats, name, job);
        StreamHeader header = reader->header();
        header.shDegree = std::min(header.shDegree, read.maxShDegree);
        return changed(std::move(reader), header,
                       [degree = header.shDegree](Splats& batch) { setShDegree(batch, degree); });
    };
    return write(open, {}, output, options, control);
}

} // namespace stipple
