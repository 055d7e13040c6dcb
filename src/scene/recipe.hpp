#pragma once

#include "scene/asset.hpp"

#include <variant>

namespace stipple::inline scene {

/// A recipe says how an asset is loaded, now or whenever it is wanted.
struct Recipe {
    static Recipe of(const SceneFileEntity& entity, const ReadOptions& ofScene);

    std::shared_ptr<Asset::State> load(const std::shared_ptr<SceneCore>& core, const Job& job) const;

    /// Returns the asset's box, if a header or an index tells it.
    std::optional<Bounds> peekBounds(const Job& job) const;

    /// The key is equal for recipes that give the same asset.
    std::string key() const;

    /// Returns a name to use in messages.
    std::string name() const;

    std::variant<std::string, TierSet> source;
    ReadOptions options;
};

} // namespace stipple::inline scene
