#include "cook/decimate.hpp"
#include "cook/dot_stipple_cook.hpp"
#include "cook/dot_stipple_join.hpp"
#include "cook/edit/filter.hpp"
#include "cook/edit/floaters.hpp"
#include "cook/edit/placing.hpp"
#include "cook/edit/upright.hpp"
#include "cook/losses.hpp"
#include "cook/merge.hpp"
#include "cook/spatial_order.hpp"
#include "cook/strays.hpp"
#include "cook/streamed_sog.hpp"
#include "cook/tileset_cook.hpp"
#include "cook/untoldgs_cook.hpp"
#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/writer.hpp"
#include "formats/geo/streams.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/merged_sources.hpp"
#include "formats/open.hpp"
#include "formats/output/sequence_guard.hpp"
#include "formats/peeked_reader.hpp"
#include "formats/ply/compressed_ply.hpp"
#include "formats/ply/ply.hpp"
#include "formats/sequence/reader.hpp"
#include "formats/sog/writer.hpp"
#include "formats/splat/dot_splat.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/spz.hpp"
#include "formats/tiles3d/writer.hpp"
#include "io/paths.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace stipple {
namespace {

/// Every format's writer is given these arguments.
struct Writing {
    std::unique_ptr<SplatReader>& reader;
    OutputSet& outputs;
    const std::string& path;
    const ConvertOptions& options;
    const Job& job;
    const Workspace& workspace;

    /// A writer fills this in if it may drop splats, or choose the name.
    std::optional<CookedTier>& cooked;

    /// The sources are listed only if the reader gives their splats as they are stored.
    const std::vector<std::string>& unchangedSources;
    FilterCounts& counts;

    /// This transform has already been applied to the splats.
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

void writeAsTileset(const Writing& w) {
    cookTileset(*w.reader, w.outputs, w.path, w.options.plainTiles, w.options.effort, w.workspace, w.job);
}

void writeAsGlb(const Writing& w) {
    writeGlb(*w.reader, w.outputs.create(w.path), w.job);
}

void writeAsDotSplat(const Writing& w) {
    writeDotSplat(*w.reader, w.outputs.create(w.path), w.job);
}

void writeAsUntoldgs(const Writing& w) {
    CookOptions options;
    options.transform = w.transform;
    options.tiers = w.options.lodLevels == 0 ? 1 : w.options.lodLevels;
    options.effort = w.options.effort;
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

FormatLimits limitsOfTileset(const ConvertOptions& options) {
    return tiles3d::limitsOf(options.plainTiles);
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

/// A longer file ending comes before any shorter one that it ends with.
constexpr std::array kOutputFormats{
    OutputFormat{".stipple", writeAsDotStipple, fixed<dot_stipple::kLimits>},
    OutputFormat{".compressed.ply", writeAsCompressedPly, fixed<kCompressedPlyLimits>},
    OutputFormat{".ply", writeAsPly, fixed<kPlyLimits>},
    OutputFormat{".spz", writeAsSpz, limitsOfSpz, atMost<INT32_MAX>},
    OutputFormat{".glb", writeAsGlb, fixed<kGlbLimits>, mostGlbSplats},
    OutputFormat{".splat", writeAsDotSplat, fixed<kDotSplatLimits>},
    OutputFormat{".sog", writeAsSog, limitsOfSog, atMost<kMaxSogSplats>},
    OutputFormat{"lod-meta.json", writeAsStreamedSog, limitsOfStreamedSog, atMost<UINT64_MAX>, true},
    OutputFormat{"tileset.json", writeAsTileset, limitsOfTileset},
    OutputFormat{"meta.json", writeAsSog, limitsOfSog, atMost<kMaxSogSplats>},
    OutputFormat{".untoldgs", writeAsUntoldgs, fixed<kUntoldgsLimits>, atMost<UINT32_MAX>, true, {0, 1, 0}},
};

const OutputFormat& formatNamedBy(const std::string& path) {
    std::vector<std::string_view> endings;
    for (const OutputFormat& format : kOutputFormats) {
        endings.push_back(format.ending);
        if (!hasEnding(path, format.ending))
            continue;
        if (!format.ending.starts_with('.') && path.size() - lengthOfFolder(path) != format.ending.size())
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
    if (options.lodLevels > 0 && (format.ending == ".stipple" || format.ending == "tileset.json"))
        fail(ErrorKind::invalidArgument, "a {} has all levels up to one root, so their number cannot be set",
             format.ending);
    if (options.lodLevels > 1 && !format.hasLevels)
        fail(ErrorKind::invalidArgument, "{} holds one level; for {}, write lod-meta.json or .untoldgs",
             format.ending, options.lodLevels);
}

void checkOptionsOfSequence(const ConvertOptions& options, const OutputFormat& format,
                            const std::string& output) {
    if (const double rate = options.fps.value_or(1); !(rate > 0 && rate <= kMaxFrameRate))
        fail(ErrorKind::invalidArgument, "the frame rate must be above 0 and at most {}, not {}",
             kMaxFrameRate, rate);
    if (options.read.time)
        fail(ErrorKind::invalidArgument,
             "{}: names all frames, and --time chooses one moment; leave out one of them", output);
    if (options.upright)
        fail(ErrorKind::invalidArgument, "--upright would turn each frame in its own way; use --rotate, or "
                                         "stand the clip upright as a .stipple "
                                         "first");
    if (options.lodLevels > 1 && format.ending == ".untoldgs")
        fail(ErrorKind::invalidArgument, "a frame is one file, so a sequence cannot have tiers");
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

/// Refuses a stream of more than `most` splats: at once if it is unfiltered, and else as soon as too many
/// have passed.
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
        if (open()->header().capture.clip)
            fail(ErrorKind::unsupported, "{}: is a clip, and an environment cannot move",
                 options.environment);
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
        return std::filesystem::equivalent(source, output, ignored) ||
               (FramePattern::of(output) && entryOf(source) == entryOf(output));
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

/// Returns null if the stream has no splats, and otherwise the same stream.
std::unique_ptr<SplatReader> unlessEmpty(std::unique_ptr<SplatReader> reader) {
    auto peeked = std::make_unique<PeekedReader>(std::move(reader));
    return peeked->first().empty() ? nullptr : std::move(peeked);
}

/// Several formats cannot be empty, so an empty frame has one splat that is too small and too faint to see.
std::unique_ptr<SplatReader> blankFrame(StreamHeader header) {
    Splats splats;
    prepareBatch(splats, header, 1);
    splats.items[0] = {.logScale = {-9, -9, -9}, .opacity = 1.0F / 255};
    return readerOver(std::make_shared<const Splats>(std::move(splats)), header);
}

/// An input is the splats that are converted, as a whole or at one moment.
struct Input {
    std::function<std::optional<Clip>()> clip;
    std::function<std::unique_ptr<SplatReader>(const std::optional<double>& time)> open;
};

class Conversion {
public:
    using Prepare = std::function<Input(const ReadOptions&, const Job&)>;

    /// `sources` are what is read, as the user named them.
    Conversion(const std::vector<std::string>& sources, const std::string& output,
               const ConvertOptions& options)
        : sources_(sources), output_(output), options_(options), pattern_(FramePattern::of(output)),
          format_(formatNamedBy(output)), read_(options.read) {
        checkOptions(options, format_);
        if (pattern_)
            checkOptionsOfSequence(options, format_, output);
        target_ = decimateTargetOf(options);
        limits_ = format_.limits(options);
        checkPlacing(options, limits_, pattern_.has_value());
        read_.columns = keepsColumns() || !options.conditions.empty();
        read_.environment = read_.environment && options.environment.empty();
    }

    ConvertReport run(const Prepare& prepare, const JobControl& control) {
        Job::run(control, [&](const Job& lenient) {
            // A damaged source may be worth more than its converted copy, so replacing it needs a stricter
            // check.
            replacesSource_ = isAmong(output_, sources_);
            const Job job = options_.allowLoss
                                ? lenient
                                : lenient.refusing(replacesSource_ ? Severity::damage : Severity::loss);
            const OutputRequest request{output_, Content::splats, {options_.overwrite}, sources_, true};
            OutputSet outputs =
                pattern_ ? guardedSequence(request, *pattern_, job) : guardedOutput(request, job);
            const Input input = prepare(read_, job);
            if (pattern_)
                writeFrames(input, *pattern_, outputs, job);
            else
                writeFile(openForOneFile(input, job), output_, outputs, job);
            job.part(0, 1, "sync").progress(1);
            job.throwIfCancelled();
            outputs.commit();
        });
        report_.splatsRead = counts_.input;
        return report_;
    }

private:
    bool keepsColumns() const { return limits_.storesColumns && !target_; }
    bool cleans() const { return options_.clean || options_.keepsOnlyFloaters; }

    /// These flags take a part out of a capture, and are not edits of it.
    void checkSourceIsKept(const std::optional<Clip>& clip, const Job& job) const {
        const char* const flag = clip && read_.time           ? "--time"
                                 : options_.keepsOnlyFloaters ? "--only-floaters"
                                 : read_.level > 0            ? "--level"
                                                              : nullptr;
        if (replacesSource_ && flag)
            job.report(
                Severity::loss,
                fmt::format(
                    "{} leaves out most of the source; write to another file, so that the source keeps it",
                    flag));
    }

    std::unique_ptr<SplatReader> openForOneFile(const Input& input, const Job& job) const {
        if (options_.fps)
            job.warn("the frame rate is ignored, since the output is no pattern such as out_%04d.ply; "
                     "--source-fps sets that of numbered sources");
        const std::optional<Clip> clip = input.clip();
        checkSourceIsKept(clip, job);
        if (clip && read_.sourceFps != ReadOptions().sourceFps && clip->frameRate != read_.sourceFps)
            job.warn(fmt::format("--source-fps is ignored, since the source has a rate of its own, {:g}",
                                 clip->frameRate));
        if (clip && read_.duration && clip->duration != read_.duration)
            job.warn(fmt::format("--duration is ignored, since the source has a length of its own, {:g} s",
                                 clip->duration));
        auto reader = input.open(read_.time);
        if (!holdsEveryMoment(limits_, reader->header().capture, job))
            return input.open(0.0);
        // Cleaning and decimation judge a splat by its neighbours, which in a clip are of other moments too.
        if (reader->header().capture.clip && (cleans() || target_))
            fail(ErrorKind::invalidArgument,
                 "a clip cannot be {} as a whole; choose a moment with --time, or write each frame by a "
                 "pattern "
                 "such as out_%04d.ply",
                 target_ ? "decimated" : "cleaned");
        return reader;
    }

    void writeFrames(const Input& input, const FramePattern& pattern, OutputSet& outputs, const Job& job) {
        constexpr std::uint64_t kMostOpenFiles = 128;
        const std::optional<Clip> clip = input.clip();
        if (!clip)
            fail(ErrorKind::invalidArgument, "{}: names frames, but the source does not change with time",
                 output_);
        const double rate = options_.fps.value_or(clip->frameRate);
        const std::uint64_t frames = frameAt({clip->duration, rate}, clip->duration) + 1;
        if (frames > kMaxSequenceFrames)
            fail(ErrorKind::limit, "{}: would have {} frames, and the limit is {}; choose a lower --fps",
                 output_, frames, kMaxSequenceFrames);
        for (std::uint64_t frame = 0; frame < frames; ++frame) {
            const auto at = static_cast<double>(frame);
            writeFile(
                input.open(at / rate), pattern.nameOf(frame), outputs,
                job.part(at / static_cast<double>(frames), (at + 1) / static_cast<double>(frames), "write"));
            if ((frame + 1) % kMostOpenFiles == 0)
                outputs.closeFiles();
        }
        requireSomeKept(counts_);
        report_.path = output_;
        report_.frames = frames;
    }

    void writeFile(std::unique_ptr<SplatReader> reader, const std::string& path, OutputSet& outputs,
                   const Job& job) {
        const ConvertOptions& options = options_;
        const SplatFilter filter{options.minOpacity, options.transform,  options.crop,
                                 options.cropSphere, options.cutBoxes,   options.cutSpheres,
                                 options.maxSize,    options.conditions, pattern_.has_value()};
        const std::uint64_t keptBefore = counts_.kept;
        reader = withEnvironment(withChosenView(std::move(reader), options.up, options.start), options,
                                 limits_, job);
        const bool wasGeoreferenced = !reader->header().capture.georeference.empty();
        reader = filtered(std::move(reader), filter, counts_, job);
        if (!keepsColumns() && read_.columns)
            reader = withoutColumns(std::move(reader));
        const StreamHeader unedited = reader->header();
        if (pattern_)
            reader = unlessEmpty(std::move(reader));
        const bool isBlank = !reader;
        if (isBlank)
            reader = blankFrame(unedited);

        // Each of these steps holds all splats, and hands them to the next one while that fills up.
        Workspace workspace(options.memory, output_);
        if (cleans() || options.upright || options.place || target_)
            workspace = workspace.half();
        double done = 0;
        const auto next = [&](double share, std::string_view phase = {}) {
            const double begin = std::exchange(done, done + share * (1 - done));
            return job.part(begin, done, phase);
        };
        std::uint64_t floaters = 0;
        if (cleans() && !isBlank) {
            auto recording = std::make_unique<Recording>(*reader, workspace, next(0.1, "read"));
            reader = withoutFloaters(std::move(recording), options.keepsOnlyFloaters, floaters,
                                     next(0.2, "clean"));
        }
        reader =
            placed(std::move(reader), options, limits_, workspace, next(options.place ? 0.1 : 0, "read"));
        Transform turn;
        if (options.upright)
            reader = stoodUpright(*reader, format_.sky, limits_, turn, workspace, next(0.1, "read"));
        std::optional<std::uint64_t> decimatedCount;
        if (target_ && !isBlank) {
            reader =
                decimated(*reader, *target_, {.effort = options.effort, .maxOpacity = limits_.maxOpacity},
                          workspace, next(0.4));
            decimatedCount = reader->header().maxCount;
        }
        // A coarse level closes its surfaces with solid cores. Without them it needs wider splats.
        if (read_.level > 0) {
            const StreamHeader header = reader->header();
            reader = changed(std::move(reader), header, [most = limits_.maxOpacity](Splats& batch) {
                for (Splat& splat : batch.items)
                    capOpacity(splat, most);
            });
        }
        if (replacesSource_ && wasGeoreferenced && reader->header().capture.georeference.empty())
            job.report(Severity::loss,
                       "the georeference is left out; write to another file, so that the source keeps it");
        reader = fittedTo(limits_, std::move(reader), replacesSource_, job);
        report_.clip = reader->header().capture.clip;
        const std::uint64_t most = format_.mostSplats(reader->header().shDegree);
        reader = limitedTo(most, std::move(reader), !target_ && (filter.mayDrop() || cleans()), path);
        const bool isChanged = target_ || filter.mayDrop() || cleans() || options.upright ||
                               options.transform != Transform{} || read_.level > 0 ||
                               !options.environment.empty() || pattern_ || options.place ||
                               !options.toCrs.empty();
        std::optional<CookedTier> cooked;
        format_.write({reader, outputs, path, options, next(1, "write"), workspace, cooked,
                       isChanged ? std::vector<std::string>() : sources_, counts_, turn * options.transform});
        report_.path = cooked ? cooked->path : path;
        if (!isBlank)
            report_.splatsWritten +=
                cooked ? cooked->splats : decimatedCount.value_or(counts_.kept - keptBefore - floaters);
    }

    const std::vector<std::string>& sources_;
    const std::string& output_;
    const ConvertOptions& options_;
    const std::optional<FramePattern> pattern_;
    const OutputFormat& format_;
    ReadOptions read_;
    std::optional<DecimateTarget> target_;
    FormatLimits limits_;
    bool replacesSource_ = false;
    FilterCounts counts_;
    ConvertReport report_;
};

} // namespace

ConvertReport convert(const std::vector<std::string>& sources, const std::string& output,
                      const ConvertOptions& options, const JobControl& control) {
    const auto prepare = [&](const ReadOptions& read, const Job& job) {
        const auto merged = std::make_shared<MergedSources>(sources, read, job);
        return Input{[merged] { return merged->clip(); },
                     [merged](const std::optional<double>& time) { return merged->open(time); }};
    };
    return Conversion(sources, output, options).run(prepare, control);
}

ConvertReport writeSplats(const Splats& splats, const std::string& output, const ConvertOptions& options,
                          const JobControl& control) {
    checkReadOptions(options.read);
    const std::string name = "the splats in memory";
    checkLevel(options.read, 1, name);
    const auto prepare = [&](const ReadOptions& read, const Job& job) {
        const auto open = [&splats, &name, degree = std::min(splats.shDegree, read.maxShDegree),
                           crs = read.crs, job](const std::optional<double>& time) {
            auto reader = frozen(openSplats(splats, name, job), time);
            StreamHeader header = reader->header();
            header.shDegree = degree;
            applyCrs(crs, header.capture);
            return changed(std::move(reader), header,
                           [degree](Splats& batch) { setShDegree(batch, degree); });
        };
        return Input{[open] { return open(std::nullopt)->header().capture.clip; }, open};
    };
    return Conversion({}, output, options).run(prepare, control);
}

} // namespace stipple
