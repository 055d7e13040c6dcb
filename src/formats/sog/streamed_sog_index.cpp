#include "formats/sog/streamed_sog_index.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/detect.hpp"
#include "formats/splat_streams.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <numeric>

namespace stipple::inline formats {
namespace {

using Index = StreamedSogIndex;

/// The files of a larger index are opened again when they are read, so that few descriptors are held.
constexpr std::size_t kMostOpenFiles = 256;

void parseLevels(const Json& lods, Index& index, Index::Node& node) {
    for (const std::string& key : lods.keys()) {
        std::uint32_t level = 0;
        const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), level);
        if (error != std::errc() || key != std::to_string(level) || level >= index.counts.size())
            lods.refuse(fmt::format("has a level {:?}, but lodLevels is {}", key, index.counts.size()));
        const auto entry = lods.find(key);
        if (!entry || (*entry)["count"].count() == 0)
            continue;
        const Json file = (*entry)["file"];
        if (file.count() >= index.files.size())
            file.refuse(fmt::format("is {}, but there are {} filenames", file.count(), index.files.size()));
        const SogRun run{(*entry)["offset"].count(UINT32_MAX), (*entry)["count"].count(UINT32_MAX)};
        node.levels.push_back({level, static_cast<std::uint32_t>(file.count()), run});
        index.counts[level] += run.count;
    }
    std::ranges::sort(node.levels, {}, &Index::Level::level);
}

/// A box may be as large as its largest floater, but distances within it are worked out in floats.
Vec3 parseCorner(const Json& json) {
    constexpr double kFarthest = 1e18;
    Vec3 corner = json.numbers<3>();
    for (double& value : corner)
        value = std::clamp(value, -kFarthest, kFarthest);
    return corner;
}

std::uint32_t parseNode(const Json& json, int depth, Index& index) {
    const auto number = static_cast<std::uint32_t>(index.nodes.size());
    index.nodes.emplace_back();
    const Json bound = json["bound"];
    Index::Node node{.bounds = {parseCorner(bound["min"]), parseCorner(bound["max"])}};
    if (const auto lods = json.find("lods"))
        parseLevels(*lods, index, node);
    if (const auto children = json.find("children")) {
        if (depth == Index::kMaxDepth)
            json.refuse(fmt::format("is deeper than the limit of {} nodes", depth), ErrorKind::limit);
        for (std::size_t child = 0; child < children->size(); ++child)
            node.children.push_back(parseNode(children->at(child), depth + 1, index));
    }
    index.nodes[number] = std::move(node);
    return number;
}

/// Returns the runs of a level by file, each file's in the order of storage.
std::map<std::uint32_t, std::vector<SogRun>> runsOfLevel(const Index& index, std::size_t level,
                                                         const ByteSource& source) {
    std::map<std::uint32_t, std::vector<SogRun>> runsByFile;
    for (const Index::Node& node : index.nodes)
        for (const Index::Level& entry : node.levels)
            if (entry.level == level)
                runsByFile[entry.file].push_back(entry.run);
    for (auto& [file, runs] : runsByFile) {
        std::ranges::sort(runs, {}, &SogRun::offset);
        for (std::size_t i = 1; i < runs.size(); ++i)
            if (runs[i].offset < runs[i - 1].offset + runs[i - 1].count)
                fail(ErrorKind::corrupt, "{}: two leaves claim splat {} of {}", source.name(), runs[i].offset,
                     index.files[file]);
    }
    return runsByFile;
}

/// Opens a chunk or an environment, bundled or not. `runs` are as for openSog().
StreamPart partOf(const ByteSourcePtr& source, const std::string& path, const Index& index,
                  const ReadOptions& options, const std::vector<SogRun>& runs) {
    const DetectedSource file = detectSource(source->sibling(path));
    if (file.format != Format::sog)
        fail(ErrorKind::corrupt, "{}: is not a SOG", file.bytes->name());
    SogMeta meta = parseSogMeta(*file.json, *file.bytes);
    // Viewers place and filter all parts alike, by the index.
    Capture& capture = meta.header.capture;
    capture = {.model = index.hasModel ? index.capture.model : capture.model,
               .filterVariance = index.capture.filterVariance,
               .trainingPixel = index.capture.trainingPixel,
               .origin = index.capture.origin,
               .comments = capture.comments,
               .unread = capture.unread};
    const StreamHeader header = openSog(file.bytes, meta, options, runs)->header();
    if (index.files.size() <= kMostOpenFiles)
        return {header, [=, bytes = file.bytes] { return openSog(bytes, meta, options, runs); }};
    return {header, [=] { return openSog(detectSource(source->sibling(path)).bytes, meta, options, runs); }};
}

} // namespace

StreamedSogIndex parseStreamedSogIndex(const Json& json) {
    if (const std::uint64_t version = json.countOr("version", 1); version > 1)
        json.refuse(fmt::format("is Streamed SOG version {}; only 1 can be read", version),
                    ErrorKind::unsupported);
    const auto hierarchical = json.find("hierarchical");
    Index index{.isHierarchical = hierarchical && hierarchical->boolean()};
    index.counts.resize(json["lodLevels"].count(Index::kMaxLevels));
    if (index.counts.empty())
        json["lodLevels"].refuse("must be at least 1");
    for (const Json& file : json["filenames"].items())
        index.files.push_back(file.relativePath());
    if (const auto environment = json.find("environment"); environment && !environment->text().empty())
        index.environment = environment->relativePath();
    parseSogDescription(json, index.capture);
    index.hasModel = json.has("model") || index.capture.model != SplatModel::standard;

    parseNode(json["tree"], 0, index);
    if (std::reduce(index.counts.begin(), index.counts.end()) > Index::kMaxSplats)
        json.refuse(fmt::format("has more than the limit of {} splats in all its levels", Index::kMaxSplats),
                    ErrorKind::limit);
    if (const auto counts = json.find("counts"))
        for (std::size_t level = 0; level < index.counts.size(); ++level)
            if (counts->at(level).count() != index.counts[level])
                counts->at(level).refuse(fmt::format("differs from the {} in the tree", index.counts[level]));
    return index;
}

std::unique_ptr<SplatReader> openStreamedSogLevel(const ByteSourcePtr& source, const StreamedSogIndex& index,
                                                  const ReadOptions& options, const Job& job) {
    const std::size_t level = std::min<std::size_t>(options.level, index.counts.size() - 1);
    const auto runsByFile = runsOfLevel(index, level, *source);
    const std::vector<std::pair<std::uint32_t, std::vector<SogRun>>> files(runsByFile.begin(),
                                                                           runsByFile.end());
    std::vector<StreamPart> parts(files.size());
    parallelTasks(files.size(), [&](std::size_t i) {
        job.throwIfCancelled();
        parts[i] = partOf(source, index.files[files[i].first], index, options, files[i].second);
    });
    auto chunks = concatenated(std::move(parts), job);

    StreamHeader header = chunks->header();
    header.levels = index.counts;
    Capture& capture = header.capture;
    capture.up = index.capture.up;
    capture.view = index.capture.view;
    capture.georeference = index.capture.georeference;
    capture.comments.insert(capture.comments.begin(), index.capture.comments.begin(),
                            index.capture.comments.end());
    std::ranges::copy(index.capture.unread, std::back_inserter(capture.unread));
    if (index.environment && options.environment) {
        StreamPart sky = partOf(source, *index.environment, index, options, {});
        sky.open = [open = sky.open, name = source->name() + ": its environment", job] {
            return cleaned(open(), name, job);
        };
        capture.environment.push_back(std::move(sky));
    }
    return described(std::move(chunks), header);
}

} // namespace stipple::inline formats
