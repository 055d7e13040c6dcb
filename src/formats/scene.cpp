#include "formats/scene.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/node_transform.hpp"
#include "formats/open.hpp"
#include "formats/splat_streams.hpp"
#include "io/file_source.hpp"

#include <algorithm>
#include <map>

namespace stipple {
namespace {

using Entities = std::vector<SceneFileEntity>;

/// Sources that are used more than once stay decoded, up to this many bytes in all.
constexpr std::uint64_t kKeptBytes = std::uint64_t{256} << 20;

void warnOfUnusedKeys(const Json& object, std::initializer_list<std::string_view> used,
                      const std::string& file, const Job& job) {
    for (const std::string& key : object.keys())
        if (std::ranges::find(used, key) == used.end())
            job.warn(fmt::format("{}: ignored the key {:?}", file, key));
}

class SceneParser {
public:
    explicit SceneParser(Job job) : job_(std::move(job)) {}

    const Entities& entitiesOf(const std::string& source, int depth) {
        if (const auto known = known_.find(source); known != known_.end())
            return known->second;
        job_.throwIfCancelled();
        const DetectedSource detected = detectSource(source, job_);
        if (detected.format != Format::scene)
            return known_[source] = {{source}};
        if (depth == kMaxSceneNesting)
            fail(ErrorKind::limit, "{}: includes itself, or scene files nest deeper than the limit of {}",
                 source, depth);
        Entities entities;
        warnOfUnusedKeys(*detected.json, {"entities"}, source, job_);
        for (const Json& entity : (*detected.json)["entities"].items())
            addEntity(entity, detected.bytes->name(), depth, entities);
        return known_[source] = std::move(entities);
    }

private:
    void addEntity(const Json& json, const std::string& file, int depth, Entities& entities) {
        warnOfUnusedKeys(json, {"splat", "translation", "rotation", "scale", "opacityScale", "name"}, file,
                         job_);
        if (json.has("mesh") && !json.has("splat"))
            return;
        std::string path = json["splat"].text();
        std::ranges::replace(path, '\\', '/');
        const Transform transform = parseNodeTransform(json);
        const double opacityScale = json.has("opacityScale") ? json["opacityScale"].number() : 1;
        if (opacityScale < 0)
            json["opacityScale"].refuse("cannot be negative");

        for (const SceneFileEntity& inner : entitiesOf(resolveAgainst(file, path), depth + 1)) {
            const SceneFileEntity& entity =
                entities.emplace_back(SceneFileEntity{inner.splat, transform * inner.transform,
                                                      static_cast<float>(opacityScale * inner.opacityScale)});
            if (!allFinite(entity.transform) || !std::isfinite(entity.opacityScale))
                json.refuse("has a number that is too large");
            if (entities.size() > kMaxSceneEntities || ++made_ > 4 * kMaxSceneEntities)
                fail(ErrorKind::limit, "{}: has more than the limit of {} entities", file, kMaxSceneEntities);
        }
    }

    Job job_;
    std::map<std::string, Entities> known_;
    std::size_t made_ = 0;
};

/// A source that entities share. It goes, with any splats it keeps, once the last of them has been read.
struct SharedSource {
    StreamHeader header;
    std::size_t uses = 0;
    bool keep = false;
    std::shared_ptr<const Splats> kept;

    std::unique_ptr<SplatReader> open(const std::string& path, const ReadOptions& options, const Job& job) {
        if (kept)
            return readerOver(kept, header);
        auto reader = openAsset(detectSource(path, job), options, job).reader;
        if (!keep)
            return reader;
        kept = std::make_shared<const Splats>(readAll(*reader, {}));
        return readerOver(kept, header);
    }
};

} // namespace

Entities entitiesOf(const std::string& source, const Job& job) {
    return SceneParser(job).entitiesOf(source, 0);
}

std::unique_ptr<SplatReader> openEntities(const Entities& entities, const ReadOptions& options,
                                          const Job& job) {
    std::map<std::string, std::shared_ptr<SharedSource>> sources;
    std::uint64_t keptBytes = 0;
    std::vector<StreamPart> parts;
    for (const SceneFileEntity& entity : entities) {
        std::shared_ptr<SharedSource>& source = sources[entity.splat];
        if (!source) {
            source = std::make_shared<SharedSource>();
            source->header = source->open(entity.splat, options, job)->header();
        }
        const std::uint64_t bytes =
            source->header.maxCount *
            (sizeof(Splat) + 3 * sizeof(float) * shCoefficientCount(source->header.shDegree));
        if (++source->uses == 2 && keptBytes + bytes <= kKeptBytes) {
            source->keep = true;
            keptBytes += bytes;
        }
        StreamPart& part = parts.emplace_back(StreamPart{
            source->header,
            [source, path = entity.splat, options, job] { return source->open(path, options, job); },
            entity.transform, entity.opacityScale});
        if (source->uses > 1)
            part.header.comments = part.header.unreadFields = std::vector<std::string>();
    }
    // A transform can overflow a float.
    return cleaned(concatenated(std::move(parts), job), "the transformed scene", job);
}

} // namespace stipple
