#include "viewer/model/document.hpp"

#include "cli/flags.hpp"
#include "viewer/camera/pose.hpp"

#include <stipple/text.hpp>

#define GLM_ENABLE_EXPERIMENTAL
#include <glm/gtc/quaternion.hpp>
#include <glm/gtx/euler_angles.hpp>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

namespace stipple::viewer {
namespace {

namespace fs = std::filesystem;

Piece pieceOf(const Scene& scene, const Listing::Part& part, const SceneFileEntity& listed) {
    Piece piece{part};
    if (const std::optional<Asset> asset = scene.asset(part.entity)) {
        piece.splats = asset->splatCount();
        piece.isUncut = !asset->isCooked() && !asset->isStreamed();
        piece.clip = asset->clip();
    }
    if (const std::optional<Mesh> mesh = scene.mesh(part.entity))
        piece.triangles = mesh->triangleCount();
    piece.link = scene.link(part.entity);
    if (piece.link && !piece.link->alignment)
        piece.link->alignment = Alignment::of(listed.splatToEntity).value_or(Alignment{});
    return piece;
}

/// The pieces keep their edits, unless the file has changed meanwhile.
void reattach(Item& item, std::vector<Piece> pieces) {
    if (std::ranges::equal(item.pieces, pieces, {}, &Piece::linkId, &Piece::linkId)) {
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            item.pieces[i].entity = pieces[i].entity;
            item.pieces[i].isUncut = pieces[i].isUncut;
        }
    } else {
        item.pieces = std::move(pieces);
    }
    item.isLoaded = true;
}

} // namespace

std::optional<Placing> Placing::of(const Transform& transform) {
    const std::optional<Transform::Parts> parts = transform.decompose();
    if (!parts)
        return std::nullopt;
    glm::dvec3 radians;
    const auto [w, x, y, z] = parts->rotation;
    glm::extractEulerAngleZYX(glm::mat4_cast(glm::dquat(w, x, y, z)), radians.z, radians.y, radians.x);
    // Adding zero turns a negative zero into a plain one.
    return Placing{parts->translation, toArray(glm::degrees(radians) + 0.0), parts->scale};
}

Transform Placing::toTransform() const {
    return Transform::compose(translation, Quaternion::fromEulerDegrees(degrees), scale);
}

std::string Item::label() const {
    return listed.name.empty() ? nameOf(listed.mesh.empty() ? listed.splat : listed.mesh)
                               : printable(listed.name);
}

std::optional<Clip> Item::clip() const {
    const auto moving =
        std::ranges::find_if(pieces, [](const Piece& piece) { return piece.clip.has_value(); });
    return moving == pieces.end() ? std::nullopt : moving->clip;
}

LoadedSource LoadedSource::of(const Scene& scene, Listing listing, const ReadOptions& read) {
    std::vector<Item> items;
    for (SceneFileEntity& listed : std::exchange(listing.file.entities, {})) {
        const std::optional<Placing> placing = Placing::of(listed.transform);
        items.push_back({.listed = std::move(listed), .placing = placing, .index = items.size()});
    }
    for (const Listing::Part& part : listing.parts)
        items[part.index].pieces.push_back(pieceOf(scene, part, items[part.index].listed));
    for (Item& item : items) {
        const std::optional<Clip> clip = item.clip();
        if (clip && clip->isSequence && !item.listed.sourceFps && read.sourceFps != ReadOptions{}.sourceFps)
            item.listed.sourceFps = read.sourceFps;
        if (clip && !clip->isSequence && !item.listed.duration)
            item.listed.duration = read.duration;
    }
    return {std::move(listing.file), std::move(items)};
}

std::vector<Item> Document::adopt(std::size_t source, LoadedSource loaded) {
    if (std::exchange(sources[source].isAdopted, true)) {
        for (Item& item : items)
            if (item.source == source && item.index < loaded.items.size())
                reattach(item, std::exchange(loaded.items[item.index].pieces, {}));
        std::erase_if(loaded.items, [](const Item& item) { return item.pieces.empty(); });
        return std::move(loaded.items);
    }
    for (Item& item : loaded.items)
        items.emplace_back(std::move(item)).source = source;
    // A scene has one manifest, the last that it was given.
    if (!loaded.file.tiles.empty())
        file_.tiles = loaded.file.tiles;
    if (file_.otherKeys.empty())
        file_.otherKeys = loaded.file.otherKeys;
    return {};
}

std::vector<Item> Document::restore(std::vector<Item> earlier) {
    std::map<std::pair<std::size_t, std::size_t>, Item> present;
    for (Item& item : std::exchange(items, std::move(earlier)))
        present[{item.source, item.index}] = std::move(item);
    for (Item& item : items) {
        auto found = present.extract({item.source, item.index});
        item.isLoaded = false;
        if (found && found.mapped().isLoaded)
            reattach(item, std::move(found.mapped().pieces));
    }
    std::vector<Item> left;
    for (auto& [place, item] : present)
        if (item.isLoaded)
            left.push_back(std::move(item));
    return left;
}

SceneFile Document::sceneFile() const {
    SceneFile file = file_;
    for (const Item& item : items)
        file.entities.push_back(item.listed);
    return file;
}

bool Document::noteSavedAs(const std::string& file) {
    isEdited = false;
    savedAs = file;
    const auto replaced = std::ranges::find_if(sources, [&](const Source& source) {
        std::error_code ignored;
        return source.isAdopted && fs::equivalent(source.location, file, ignored);
    });
    if (replaced == sources.end())
        return false;
    for (Source& source : sources)
        source.isMerged = source.isAdopted && &source != &*replaced;
    for (std::size_t index = 0; Item & item : items) {
        item.source = replaced - sources.begin();
        item.index = index++;
    }
    return true;
}

std::string Document::scenePath() const {
    if (!savedAs.empty())
        return savedAs;
    const std::string first = sources.empty() ? "" : sources.front().location;
    return first.ends_with(".scene.json") && !cli::isUrl(first) ? first : stem() + ".scene.json";
}

std::string Document::stem() const {
    const auto shown = std::ranges::find_if(
        sources, [](const Source& source) { return source.isAdopted && !source.isMerged; });
    std::string name = shown == sources.end() ? "" : nameOf(shown->location);
    name.erase(std::min(name.find('.'), name.size()));
    // An export whose name kept a sequence's placeholder, such as %04d, would be a sequence too.
    if (const std::size_t place = name.rfind('%'); place != std::string::npos) {
        const std::size_t letter = name.find_first_not_of("0123456789", place + 1);
        if (letter != std::string::npos && name[letter] == 'd') {
            name.erase(place, letter + 1 - place);
            name.erase(name.find_last_not_of("_- ") + 1);
        }
    }
    return name.empty() ? "untitled" : name;
}

std::string Document::title() const {
    std::string names;
    for (const Source& source : sources)
        if (source.isAdopted && !source.isMerged)
            names += (names.empty() ? "" : ", ") + nameOf(source.location);
    return names;
}

std::string Document::folder() const {
    const std::string last =
        sources.empty() || cli::isUrl(sources.back().location) ? "" : sources.back().location;
    return last.substr(0, last.size() - fs::path(last).filename().string().size());
}

bool Document::hasUnsavedAlignment() const {
    return std::ranges::any_of(
        items, [](const Item& item) { return std::ranges::any_of(item.pieces, &Piece::isAlignmentUnsaved); });
}

std::uint64_t Document::uncutSplats() const {
    std::uint64_t count = 0;
    for (const Item& item : items)
        for (const Piece& piece : item.pieces)
            count += item.isVisible && piece.isUncut ? piece.splats : 0;
    return count;
}

std::string nameOf(std::string source) {
    source = printable(withoutSecrets(source));
    fs::path path = source;
    const auto isIndex = [](const fs::path& name) {
        return name.empty() || name == "meta.json" || name == "lod-meta.json";
    };
    if (isIndex(path.filename()) && path.parent_path().has_filename())
        path = path.parent_path();
    return path.has_filename() ? path.filename().string() : source;
}

} // namespace stipple::viewer
