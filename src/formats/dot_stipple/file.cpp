#include "formats/dot_stipple/file.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "formats/dot_stipple/codec.hpp"
#include "formats/geo/crs_text.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/json.hpp"
#include "formats/view_json.hpp"
#include "io/crc32.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace stipple::inline formats::dot_stipple {
namespace {

/// The names are in the order of SplatModel.
constexpr std::array<std::string_view, 3> kModels{"standard", "antialiased", "flat"};

/// The largest node takes less than this, even at 8 bytes for each value.
constexpr std::uint32_t kMaxContentBytes = 16 << 20;

Header readHeader(const ByteSource& source) {
    const Bytes bytes = source.read(0, sizeof(Header));
    const auto header = load<Header>(bytes.data());
    if (header.crc != crc32Of(ByteView(bytes).first(offsetof(Header, crc))))
        fail(ErrorKind::corrupt, "{}: header: its checksum is wrong", source.name());
    if (header.version != kVersion)
        fail(ErrorKind::unsupported, "{}: is .stipple version {}; only {} can be read", source.name(),
             header.version, kVersion);
    source.requireRange(0, header.fileBytes);
    if (header.fileBytes != source.size() || header.manifestBytes > kMaxManifestBytes)
        fail(ErrorKind::corrupt, "{}: header: its sizes do not suit a file of {} bytes", source.name(),
             source.size());
    return header;
}

double numberWithin(const Json& json, double least, double most) {
    if (!(json.number() >= least && json.number() <= most))
        json.refuse(fmt::format("must be from {} to {}", least, most));
    return json.number();
}

Range rangeOf(const Json& json) {
    return {json["offset"].count(), static_cast<std::uint32_t>(json["bytes"].count(UINT32_MAX)),
            static_cast<std::uint32_t>(json["crc"].count(UINT32_MAX))};
}

Georeference georeferenceOf(const Json& json) {
    Georeference georeference;
    if (const auto place = json.find("place")) {
        const auto [latitude, longitude, height] = place->numbers<3>();
        georeference.place = {latitude, longitude, height};
        if (!isOnEarth(*georeference.place))
            place->refuse("is not on the Earth");
    }
    if (const auto crs = json.find("crs")) {
        georeference.crs = crsDefinitionIn(crs->text()).value_or("");
        if (georeference.crs.empty())
            crs->refuse("is not a coordinate system");
    }
    return georeference;
}

Capture captureOf(const Json& json) {
    const auto* const model = std::ranges::find(kModels, json["model"].text());
    if (model == kModels.end())
        json["model"].refuse("is not known", ErrorKind::unsupported);
    Capture capture{
        .model = static_cast<SplatModel>(model - kModels.begin()),
        .filterVariance = static_cast<float>(numberWithin(json["filterVariance"], 0, 1000)),
        .origin = json["origin"].numbers<3>(),
        .labels = {json["isPlace"].boolean(), static_cast<float>(numberWithin(json["exposureEv"], -64, 64))},
        .comments = json["comments"].texts()};
    for (std::size_t channel = 0; channel < 3; ++channel)
        capture.labels.whiteBalance[channel] =
            static_cast<float>(numberWithin(json["whiteBalance"].at(channel), 0, 1e6));
    if (const auto width = json.find("trainingPixel"))
        capture.trainingPixel = numberWithin(*width, 1e-30, 1e30);
    if (const auto up = json.find("up"))
        capture.up = parseUp(*up);
    if (const auto confirmed = json.find("isUpConfirmed"))
        capture.view.isUpConfirmed = confirmed->boolean();
    if (const auto start = json.find("start"))
        capture.view.start = parseStartCamera(*start);
    if (const auto estimate = json.find("estimate"))
        capture.view.estimate = parseEstimate(*estimate);
    if (const auto georeference = json.find("georeference"))
        capture.georeference = georeferenceOf(*georeference);
    if (const auto clip = json.find("clip")) {
        capture.clip = {numberWithin((*clip)["duration"], 1 / kMaxFrameRate, kMaxClipSeconds),
                        numberWithin((*clip)["frameRate"], 1e-30, kMaxFrameRate),
                        (*clip)["isSequence"].boolean()};
        capture.motionTerms = {(*clip)["curves"].boolean(), (*clip)["hasWindows"].boolean()};
    }
    return capture;
}

Manifest manifestOf(const Json& json, std::uint64_t fileBytes) {
    if (const std::vector<std::string> required = json["required"].texts(); !required.empty())
        json.refuse(fmt::format("needs {:?}, which this version of Stipple cannot read", required.front()),
                    ErrorKind::unsupported);
    const std::uint64_t mostSplats =
        std::min<std::uint64_t>(fileBytes / sizeof(NodeRecord), 1ULL << 38) * kMaxNodeSplats;
    Manifest manifest{.shDegree = static_cast<int>(json["shDegree"].count(kMaxShDegree)),
                      .environmentSplats = json["environmentSplats"].count(mostSplats),
                      .capture = captureOf(json),
                      .rootPage = rangeOf(json["rootPage"])};
    for (const Json& level : json["levels"].items())
        manifest.levels.push_back(level.count(mostSplats));
    if (manifest.levels.empty() || manifest.levels.size() > kMaxLevel + 1)
        json["levels"].refuse(fmt::format("must have 1 to {} counts", kMaxLevel + 1));
    if (const auto sections = json.find("sections")) {
        for (const Json& section : sections->items()) {
            manifest.sections.push_back(rangeOf(section));
            manifest.capture.unread.push_back(section["name"].text());
        }
    }
    return manifest;
}

bool hasUsableNumbers(const NodeRecord& node) {
    const auto isLength = [](float value) { return value >= 0 && value <= 1e30F; };
    const auto isPoint = [](const glm::vec3& point) {
        return glm::all(glm::lessThanEqual(glm::abs(point), glm::vec3(kMaxCoordinate)));
    };
    const auto& [low, high, reach] = node.extent;
    return isPoint(low) && isPoint(high) && isPoint(node.shift) && glm::all(glm::lessThanEqual(low, high)) &&
           isLength(reach) && isLength(node.spacing) && isLength(node.error) &&
           std::ranges::all_of(node.filterScale, isLength);
}

/// Only a clip has nodes that move, that come and go, or that have no splats.
bool suitsClip(const NodeRecord& node, const Capture& capture) {
    if (!capture.clip)
        return node.splats > 0 && node.movement == Movement::none && node.period == Period{};
    return node.movement <= (capture.motionTerms.curves ? Movement::curved : Movement::straight) &&
           !node.period.empty() && (node.splats > 0 || (node.childCount > 0 && node.content.bytes == 0));
}

template <typename Visitor>
void forEachNode(const StoredTree& tree, const Visitor& visit) {
    visit(tree.record);
    for (const StoredTree& child : tree.children)
        forEachNode(child, visit);
}

} // namespace

File::File(const ByteSource& source) : name_(source.name()), header_(readHeader(source)) {
    Bytes text = source.read(sizeof header_, header_.manifestBytes);
    if (crc32Of(text) != header_.manifestCrc)
        fail(ErrorKind::corrupt, "{}: manifest: its checksum is wrong", name_);
    manifest_ = manifestOf(Json::parse(*memorySource(name_, std::move(text))), header_.fileBytes);
    if (!liesInBody(manifest_.rootPage) || manifest_.rootPage.bytes > kMaxPageNodes * sizeof(NodeRecord) ||
        !std::ranges::all_of(manifest_.sections, [&](const Range& range) { return liesInBody(range); }))
        fail(ErrorKind::corrupt, "{}: manifest: it names bytes that the file lacks", name_);
}

bool File::liesInBody(const Range& range) const {
    const std::uint64_t body = header_.fileBytes - offsetOf({});
    return range.offset <= body && range.bytes <= body - range.offset;
}

void File::refuse(const Range& range, std::string_view what, std::string_view fault) const {
    fail(ErrorKind::corrupt, "{}: the {} at offset {}: {}", name_, what, offsetOf(range), fault);
}

void File::check(const Range& range, ByteView bytes, std::string_view what) const {
    if (crc32Of(bytes) != range.crc)
        refuse(range, what, "its checksum is wrong");
}

Page File::decodePage(const NodeRecord* parent, ByteView bytes) const {
    constexpr std::string_view kWhat = "page of nodes";
    const Range& range = parent ? parent->childPage : manifest_.rootPage;
    check(range, bytes, kWhat);
    Page page{std::vector<NodeRecord>(bytes.size() / sizeof(NodeRecord)), {}, range.offset};
    std::uint64_t next = parent ? parent->childCount : manifest_.rootCount();
    if (bytes.size() % sizeof(NodeRecord) != 0 || page.nodes.size() < next)
        refuse(range, kWhat, "its size is wrong");
    std::memcpy(page.nodes.data(), bytes.data(), bytes.size());

    // Levels fall and pages lie further on at each step down, so no path can loop.
    std::vector<std::uint32_t> levelsAbove(next, parent ? parent->level : kMaxLevel + 1);
    for (std::size_t i = 0; i < page.nodes.size(); ++i) {
        const NodeRecord& node = page.nodes[i];
        const bool hasPage = node.childPage.bytes > 0;
        const bool fits = i < next && node.level < levelsAbove[i] &&
                          (node.level == 0) == (node.childCount == 0) &&
                          (hasPage ? node.childCount > 0 && liesInBody(node.childPage) &&
                                         node.childPage.bytes <= kMaxPageNodes * sizeof(NodeRecord) &&
                                         node.childPage.offset >= range.offset + range.bytes
                                   : next + node.childCount <= page.nodes.size());
        if (!fits)
            refuse(range, kWhat, fmt::format("node {} does not fit into the tree", i));
        if (!isInRange(node, manifest_.capture) || !liesInBody(node.content))
            refuse(range, kWhat, fmt::format("node {} has a value out of range", i));
        page.firstChildren.push_back(hasPage ? 0 : static_cast<std::uint32_t>(next));
        next += hasPage ? 0 : node.childCount;
        levelsAbove.resize(next, node.level);
    }
    return page;
}

Splats File::decodeContent(const NodeRecord& node, ByteView bytes, int shDegree) const {
    check(node.content, bytes, "splats");
    Splats splats{.shDegree = shDegree, .model = manifest_.capture.model, .origin = manifest_.capture.origin};
    if (node.movement != Movement::none)
        splats.clip = manifest_.capture.clip;
    if (!dot_stipple::decodeContent(bytes, node, manifest_.shDegree, splats))
        refuse(node.content, "splats", "they cannot be decoded");
    for (Splat& splat : splats.items)
        splat.position = toArray(toGlm(splat.position) + node.shift);
    return splats;
}

std::vector<StoredTree> File::readTrees(const ByteSource& source, const Job& job,
                                        std::optional<Tick> moment) const {
    // Pages that several nodes share could stand for far more nodes than the file has room for.
    std::uint64_t nodesLeft = header_.fileBytes / sizeof(NodeRecord);
    std::function<std::vector<StoredTree>(const Page&, std::uint32_t, std::uint32_t)> treesOf;
    treesOf = [&](const Page& page, std::uint32_t first, std::uint32_t count) {
        job.throwIfCancelled();
        if (count > nodesLeft)
            fail(ErrorKind::corrupt, "{}: its pages of nodes overlap", name_);
        nodesLeft -= count;
        std::vector<StoredTree> trees;
        for (std::uint32_t i = first; i < first + count; ++i) {
            const NodeRecord& node = page.nodes[i];
            if (moment && !node.period.contains(*moment)) {
                trees.emplace_back();
                continue;
            }
            trees.push_back(
                {node, node.childPage.bytes == 0
                           ? treesOf(page, page.firstChildren[i], node.childCount)
                           : treesOf(decodePage(&node, read(source, node.childPage)), 0, node.childCount)});
        }
        return trees;
    };
    std::vector<StoredTree> trees =
        treesOf(decodePage(nullptr, read(source, manifest_.rootPage)), 0, manifest_.rootCount());
    if (moment)
        return trees;
    bool countsAgree = topLevelOf(trees[0]) + 1 == manifest_.levels.size() &&
                       (trees.size() == 1 || splatsAt(trees[1], 0) == manifest_.environmentSplats);
    for (std::size_t level = 0; level < manifest_.levels.size(); ++level)
        countsAgree = countsAgree && splatsAt(trees[0], level) == manifest_.levels[level];
    if (!countsAgree)
        fail(ErrorKind::corrupt, "{}: manifest: its counts are not those of the tree", name_);
    return trees;
}

void File::verify(const ByteSource& source, const Job& job) const {
    std::vector<NodeRecord> nodes;
    for (const StoredTree& tree : readTrees(source, job))
        forEachNode(tree, [&](const NodeRecord& node) { nodes.push_back(node); });
    std::vector<Range> ranges = manifest_.sections;
    ranges.push_back(manifest_.rootPage);
    for (const NodeRecord& node : nodes)
        ranges.insert(ranges.end(), {node.content, node.childPage});
    std::erase_if(ranges, [](const Range& range) { return range.bytes == 0; });
    std::ranges::sort(ranges, {}, &Range::offset);
    ranges.push_back({header_.fileBytes - offsetOf({})});
    for (std::uint64_t end = 0; const Range& range : ranges) {
        if (range.offset != end)
            refuse({std::min(end, range.offset)}, "bytes", "they belong to nothing, or to two things");
        end += range.bytes;
    }

    for (const Range& section : manifest_.sections)
        check(section, read(source, section), "section");
    std::atomic<std::size_t> done = 0;
    parallelTasks(nodes.size(), [&](std::size_t i) {
        if (nodes[i].splats > 0)
            decodeContent(nodes[i], read(source, nodes[i].content), manifest_.shDegree);
        job.progress(static_cast<double>(++done) / static_cast<double>(nodes.size()));
    });
}

void addCut(const StoredTree& tree, std::uint32_t level, std::vector<NodeRecord>& nodes) {
    if (tree.record.level <= level && tree.record.splats > 0)
        nodes.push_back(tree.record);
    else
        for (const StoredTree& child : tree.children)
            addCut(child, level, nodes);
}

std::uint32_t topLevelOf(const StoredTree& tree) {
    std::uint32_t level = 0;
    if (tree.record.splats > 0)
        return tree.record.level;
    for (const StoredTree& child : tree.children)
        level = std::max(level, topLevelOf(child));
    return level;
}

std::uint64_t splatsAt(const StoredTree& tree, std::size_t level) {
    std::vector<NodeRecord> cut;
    addCut(tree, static_cast<std::uint32_t>(level), cut);
    return std::transform_reduce(cut.begin(), cut.end(), std::uint64_t{0}, std::plus(),
                                 [](const NodeRecord& node) { return node.splats; });
}

std::string manifestText(const Manifest& manifest) {
    const Capture& capture = manifest.capture;
    const auto& [offset, bytes, crc] = manifest.rootPage;
    nlohmann::ordered_json json{{"required", nlohmann::json::array()},
                                {"shDegree", manifest.shDegree},
                                {"levels", manifest.levels},
                                {"environmentSplats", manifest.environmentSplats},
                                {"rootPage", {{"offset", offset}, {"bytes", bytes}, {"crc", crc}}},
                                {"model", kModels[static_cast<std::size_t>(capture.model)]},
                                {"filterVariance", capture.filterVariance},
                                {"origin", capture.origin},
                                {"isPlace", capture.labels.isEnvironment},
                                {"exposureEv", capture.labels.exposureEv},
                                {"whiteBalance", capture.labels.whiteBalance},
                                {"comments", creditsOf(capture)}};
    if (capture.trainingPixel)
        json["trainingPixel"] = *capture.trainingPixel;
    if (capture.up)
        json["up"] = *capture.up;
    if (capture.up && capture.view.isUpConfirmed)
        json["isUpConfirmed"] = true;
    if (const std::optional<Place>& place = capture.georeference.place)
        json["georeference"]["place"] = {place->latitude, place->longitude, place->height};
    if (!capture.georeference.crs.empty())
        json["georeference"]["crs"] = capture.georeference.crs;
    if (capture.clip)
        json["clip"] = {{"duration", capture.clip->duration},
                        {"frameRate", capture.clip->frameRate},
                        {"isSequence", capture.clip->isSequence},
                        {"curves", capture.motionTerms.curves},
                        {"hasWindows", capture.motionTerms.hasWindows}};
    if (capture.view.start)
        json["start"] = jsonOf(*capture.view.start);
    if (capture.view.estimate)
        json["estimate"] = jsonOf(*capture.view.estimate);
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void checkReadable(const std::string& manifest, const std::string& name) {
    try {
        manifestOf(Json::parse(*memorySource(name, Bytes(manifest.begin(), manifest.end()))), UINT64_MAX);
    } catch (const Error& error) {
        fail(ErrorKind::limit, "{}, so it cannot be written as a .stipple", error.what());
    }
}

bool isInRange(const NodeRecord& node, const Capture& capture) {
    return hasUsableNumbers(node) && suitsClip(node, capture) && node.splats <= kMaxNodeSplats &&
           node.content.bytes <= kMaxContentBytes;
}

Bytes headOf(const std::string& manifest, std::uint64_t bodyBytes) {
    Header header{.manifestBytes = static_cast<std::uint32_t>(manifest.size()),
                  .fileBytes = sizeof header + manifest.size() + bodyBytes,
                  .manifestCrc = crc32Of(asBytes(manifest))};
    std::ranges::copy(kMagic, header.magic.begin());
    header.crc = crc32Of(asBytes(std::span(&header, 1)).first(offsetof(Header, crc)));
    Bytes head(sizeof header + manifest.size());
    store(head.data(), header);
    std::ranges::copy(manifest, head.begin() + sizeof header);
    return head;
}

} // namespace stipple::inline formats::dot_stipple
