#include "formats/scene/scene.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/detect.hpp"
#include "formats/mesh/model_reader.hpp"
#include "formats/scene/node_transform.hpp"
#include "formats/scene/timeline.hpp"
#include "formats/untold/pack.hpp"
#include "io/referrer.hpp"
#include "io/url.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace stipple::inline formats {
namespace {

using Entities = std::vector<SceneFileEntity>;

/// Returns the members whose keys are not in `used`, and warns of them.
std::vector<std::string> unusedMembers(const Json& object, std::initializer_list<std::string_view> used,
                                       const std::string& file, const Job& job) {
    std::vector<std::string> members;
    for (const std::string& key : object.keys()) {
        if (std::ranges::find(used, key) == used.end()) {
            job.warn(fmt::format("{}: ignored the key {:?}", file, key));
            members.push_back(object.memberText(key));
        }
    }
    return members;
}

std::string objectOf(const std::vector<std::string>& members) {
    return members.empty() ? "" : fmt::format("{{{}}}", fmt::join(members, ","));
}

std::string otherKeysOf(const Json& entity, const std::string& file, const Job& job) {
    std::vector<std::string> members =
        unusedMembers(entity,
                      {"splat", "mesh", "translation", "rotation", "scale", "opacityScale",
                       "exposureOffsetEV", "alignment", "maxDistances", "tiersByRegion", "swapDistance",
                       "occluderShrink", "streaming", "name", "clock", "sourceFps", "duration"},
                      file, job);
    const auto addInner = [&](const std::string& key, std::initializer_list<std::string_view> used) {
        if (const auto inner = entity.find(key))
            if (const std::string others = objectOf(unusedMembers(*inner, used, file, job)); !others.empty())
                members.push_back(fmt::format(R"("{}":{})", key, others));
    };
    addInner("alignment", {"translation", "yawDegrees", "scale"});
    addInner("clock", {"offset", "rate", "loop"});
    addInner("streaming", {"streamingRadius", "unloadRadius", "priority", "boundingBoxHalfExtent"});
    if (const auto name = entity.find("name"); name && !name->isText())
        members.push_back(entity.memberText("name"));
    return objectOf(members);
}

/// Applications may have used the key for something of their own, so a malformed value is kept like any
/// unknown one.
template <typename Value>
std::optional<Value> ifWellFormed(const std::optional<Json>& json, Value (*parse)(const Json&)) {
    try {
        return json ? std::optional(parse(*json)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

Transform parseAlignment(const Json& json) {
    Alignment alignment;
    if (const auto translation = json.find("translation"))
        alignment.translation = translation->numbers<3>();
    if (const auto yaw = json.find("yawDegrees"))
        alignment.yawDegrees = yaw->number();
    if (const auto scale = json.find("scale"))
        alignment.scale = scale->number();
    if (alignment.scale == 0)
        json["scale"].refuse("cannot be 0");
    return alignment.toTransform();
}

void requireFinestTier(const Json& key, const std::string& splat) {
    if (!hasEnding(pathOf(splat), kFinestTierEnding))
        key.refuse(fmt::format("needs a splat whose name ends in {}", kFinestTierEnding));
}

std::vector<double> parseMaxDistances(const Json& json, const std::string& splat) {
    requireFinestTier(json, splat);
    std::vector<double> distances;
    for (const Json& distance : json.items())
        distances.push_back(distance.isNull() ? Bounds::kInfinity : distance.number());
    if (distances.empty() || distances.front() < 0 || !std::ranges::is_sorted(distances))
        json.refuse("must have a distance for each tier, and they cannot be negative or fall");
    return distances;
}

double lengthOf(const Json& length) {
    if (length.number() < 0)
        length.refuse("cannot be negative");
    return length.number();
}

ProximityOptions parseStreaming(const Json& json) {
    ProximityOptions options;
    if (const auto radius = json.find("streamingRadius"))
        options.loadRadius = lengthOf(*radius);
    if (const auto radius = json.find("unloadRadius"))
        options.unloadRadius = lengthOf(*radius);
    if (const auto priority = json.find("priority"))
        options.priority = static_cast<int>(std::clamp(priority->number(), -1e9, 1e9));
    if (const auto half = json.find("boundingBoxHalfExtent")) {
        options.halfExtent = half->numbers<3>();
        std::ranges::for_each(half->items(), lengthOf);
    }
    return options;
}

EntityClock parseClock(const Json& json) {
    EntityClock clock;
    if (const auto offset = json.find("offset"))
        clock.offset = offset->number();
    if (const auto rate = json.find("rate"))
        clock.rate = rate->number();
    if (const auto loop = json.find("loop"))
        clock.loops = loop->boolean();
    return clock;
}

double numberUpTo(double most, const Json& json) {
    if (!(json.number() > 0 && json.number() <= most))
        json.refuse(fmt::format("must be above 0 and at most {}", most));
    return json.number();
}

/// Returns `inner`, an entity of the scene file that `outer` names, with the settings of `outer` applied.
SceneFileEntity within(const SceneFileEntity& outer, SceneFileEntity inner) {
    inner.transform = outer.transform * outer.splatToEntity * inner.transform;
    inner.opacityScale *= outer.opacityScale;
    inner.exposureOffsetEv += outer.exposureOffsetEv;
    inner.clock = {inner.clock.offset + inner.clock.rate * outer.clock.offset,
                   inner.clock.rate * outer.clock.rate, inner.clock.loops || outer.clock.loops};
    inner.sourceFps = inner.sourceFps ? inner.sourceFps : outer.sourceFps;
    inner.duration = inner.duration ? inner.duration : outer.duration;
    return inner;
}

std::size_t textBytesOf(const SceneFileEntity& entity) {
    return entity.splat.size() + entity.mesh.size() + entity.name.size() +
           asBytes(entity.maxDistances).size();
}

/// An expansion is what a source stands for, before the scene files that it includes are copied into it. A
/// few small files can stand for billions of entities, so those are counted first.
struct Expansion {
    struct Entry {
        SceneFileEntity entity;

        /// An entry that includes a scene file points to its expansion.
        const Expansion* nested = nullptr;
    };

    std::vector<Entry> entries;
    std::optional<Json> list; ///< A scene file has its list of entries here.
    std::size_t count = 0;
    std::size_t textBytes = 0;
    int height = 0;
};

void appendFlattened(const Expansion& expansion, Entities& entities) {
    for (const auto& entry : expansion.entries) {
        const std::size_t first = entities.size();
        if (!entry.nested)
            entities.push_back(entry.entity);
        else if (entry.nested->count > 0)
            appendFlattened(*entry.nested, entities);
        for (SceneFileEntity& entity : std::span(entities).subspan(first)) {
            if (entry.nested)
                entity = within(entry.entity, std::move(entity));
            if (!allFinite(entity.transform * entity.splatToEntity) || !isInRange(entity.clock) ||
                !allFinite(std::array{entity.opacityScale, entity.exposureOffsetEv, entity.swapDistance,
                                      entity.occluderShrink}))
                expansion.list->at(&entry - expansion.entries.data())
                    .refuse("has a number that is too large");
        }
    }
}

class SceneParser {
public:
    explicit SceneParser(Job job) : job_(std::move(job)) {}

    const Expansion& expansionOf(const std::string& source, int depth) {
        if (const auto known = known_.find(source);
            known != known_.end() && depth + known->second.height <= kMaxSceneNesting)
            return known->second;
        job_.throwIfCancelled();
        const DetectedSource detected = detectSource(source, job_);
        if (isMeshFile(detected))
            return known_[source] = {.entries = {{{.mesh = source}}}, .count = 1};
        if (detected.format != Format::scene)
            return known_[source] = {.entries = {{{source}}}, .count = 1};
        if (isUntoldPack(*detected.json))
            return known_[source] = expansionOfPack(*detected.json, *detected.referrer);
        if (depth == kMaxSceneNesting)
            fail(ErrorKind::limit, "{}: includes itself, or scene files nest deeper than the limit of {}",
                 detected.bytes->name(), depth);
        const std::optional<Vec3> up = ifWellFormed(detected.json->find("up"), parseUp);
        const std::optional<StartCamera> start = ifWellFormed(detected.json->find("start"), parseStartCamera);
        const std::vector<std::string> unused =
            unusedMembers(*detected.json,
                          {"entities", depth == 0 ? "tiles" : "entities", up ? "up" : "entities",
                           start ? "start" : "entities"},
                          detected.bytes->name(), job_);
        if (depth == 0)
            head_ = {.otherKeys = objectOf(unused), .up = up, .start = start};
        if (const auto tiles = detected.json->find("tiles"); tiles && depth == 0)
            head_.tiles = locate(*tiles, *detected.referrer);
        Expansion expansion{.list = (*detected.json)["entities"], .height = 1};
        for (const Json& entity : expansion.list->items())
            addEntity(entity, *detected.referrer, depth, expansion);
        return known_[source] = std::move(expansion);
    }

    /// Returns the outermost file without its entities.
    const SceneFile& head() const { return head_; }

private:
    std::string locate(const Json& json, const Referrer& file) const {
        std::string path = json.text();
        if (path.empty())
            json.refuse("is empty");
        std::ranges::replace(path, '\\', '/');
        return file.locate(path, job_, Referrer::Trust::sceneFile);
    }

    SceneFileEntity parseEntity(const Json& json, const Referrer& file) const {
        if (!json.has("splat") && !json.has("mesh"))
            json.refuse(R"(has no "splat" and no "mesh")");
        SceneFileEntity entity{.transform = parseNodeTransform(json)};
        if (const auto splat = json.find("splat"))
            entity.splat = locate(*splat, file);
        if (const auto mesh = json.find("mesh"))
            entity.mesh = locate(*mesh, file);
        if (const auto distance = json.find("swapDistance"))
            entity.swapDistance = static_cast<float>(lengthOf(*distance));
        if (const auto shrink = json.find("occluderShrink"))
            entity.occluderShrink = static_cast<float>(lengthOf(*shrink));
        if (const auto scale = json.find("opacityScale")) {
            entity.opacityScale = static_cast<float>(scale->number());
            if (entity.opacityScale < 0)
                scale->refuse("cannot be negative");
        }
        if (const auto offset = json.find("exposureOffsetEV"))
            entity.exposureOffsetEv = static_cast<float>(offset->number());
        if (const auto alignment = json.find("alignment"))
            entity.splatToEntity = parseAlignment(*alignment);
        if (const auto tiers = json.find("tiersByRegion"); (entity.tiersByRegion = tiers && tiers->boolean()))
            requireFinestTier(*tiers, entity.splat);
        if (const auto distances = json.find("maxDistances"))
            entity.maxDistances = parseMaxDistances(*distances, entity.splat);
        if (const auto streaming = json.find("streaming"))
            entity.streaming = parseStreaming(*streaming);
        if (const auto clock = json.find("clock"))
            entity.clock = parseClock(*clock);
        if (const auto rate = json.find("sourceFps"))
            entity.sourceFps = numberUpTo(kMaxFrameRate, *rate);
        if (const auto duration = json.find("duration"))
            entity.duration = numberUpTo(kMaxClipSeconds, *duration);
        if (const auto name = json.find("name"); name && name->isText())
            entity.name = name->text();
        return entity;
    }

    /// Returns the scene file that `outer` names as its splats, or null if it names none.
    const Expansion* nestedIn(const SceneFileEntity& outer, const Json& json, int depth) {
        // A streamed source is not touched until a view comes near, so it cannot be a scene file.
        if (outer.splat.empty() || outer.streaming)
            return nullptr;
        const Expansion& inner = expansionOf(outer.splat, depth + 1);
        if (!inner.list && inner.entries[0].entity.mesh.empty())
            return nullptr;
        if (!inner.list)
            json["splat"].refuse(R"(names a file with meshes and no Gaussian splats; use "mesh" for it)",
                                 ErrorKind::unsupported);
        if (!outer.mesh.empty())
            json["splat"].refuse(
                "names a scene file, but the twin of a mesh must be a single source of splats",
                ErrorKind::unsupported);
        return &inner;
    }

    void addEntity(const Json& json, const Referrer& file, int depth, Expansion& expansion) {
        const std::string& name = file.file().name;
        std::string otherKeys = otherKeysOf(json, name, job_);
        SceneFileEntity entity = parseEntity(json, file);
        // Only the outermost file keeps unknown keys, since those of an included file would be copied for
        // each time that it is included.
        if (depth == 0)
            entity.otherKeys = std::move(otherKeys);
        const Expansion* const nested = nestedIn(entity, json, depth);
        append(std::move(entity), nested, name, expansion);
    }

    Expansion expansionOfPack(const Json& pack, const Referrer& file) {
        Expansion expansion{.list = modelsOfUntoldPack(pack)};
        for (const Json& model : expansion.list->items())
            append(parseUntoldPackModel(model, file, job_), nullptr, file.file().name, expansion);
        return expansion;
    }

    void append(SceneFileEntity entity, const Expansion* nested, const std::string& name,
                Expansion& expansion) {
        expansion.count += nested ? nested->count : 1;
        expansion.textBytes += nested ? nested->textBytes : textBytesOf(entity);
        expansion.height = std::max(expansion.height, nested ? nested->height + 1 : 0);
        if (expansion.count > kMaxSceneEntities || ++parsed_ > 4 * kMaxSceneEntities)
            fail(ErrorKind::limit, "{}: has more than the limit of {} entities", name, kMaxSceneEntities);
        if (std::max(expansion.textBytes, parsedTextBytes_ += textBytesOf(entity)) > kMaxSceneTextBytes)
            fail(ErrorKind::limit, "{}: the names and paths of its entities pass the limit of {} bytes", name,
                 kMaxSceneTextBytes);
        expansion.entries.push_back({std::move(entity), nested});
    }

    Job job_;
    std::map<std::string, Expansion> known_;
    SceneFile head_;
    std::size_t parsed_ = 0;
    std::size_t parsedTextBytes_ = 0;
};

} // namespace

SceneFile sceneOf(const std::string& source, const Job& job) {
    SceneParser parser(job);
    const Expansion& expansion = parser.expansionOf(source, 0);
    SceneFile scene = parser.head();
    scene.entities.reserve(expansion.count);
    appendFlattened(expansion, scene.entities);
    return scene;
}

SceneFile splatSceneOf(const std::string& source, const Job& job) {
    SceneFile scene = sceneOf(source, job);
    Entities& entities = scene.entities;
    if (entities.size() == 1 && entities[0].mesh == source)
        return {{{source}}};
    if (!scene.tiles.empty() ||
        std::ranges::any_of(entities, [](const SceneFileEntity& entity) { return !entity.mesh.empty(); }))
        job.warn(source + ": only its splats are read, and its meshes are left out");
    std::erase_if(entities, [](const SceneFileEntity& entity) { return entity.splat.empty(); });
    return scene;
}

} // namespace stipple::inline formats
