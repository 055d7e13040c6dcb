#pragma once

#include "formats/splat_reader.hpp"

#include <stipple/scene_file.hpp>

namespace stipple::inline formats {

inline constexpr std::string_view kFinestTierEnding = "_lod0.untoldgs";

inline constexpr std::size_t kMaxSceneEntities = 1 << 20;

/// The limit is for the names, paths and lists of entities, which are copied each time that a scene file is
/// included.
inline constexpr std::size_t kMaxSceneTextBytes = 1 << 29;

inline constexpr int kMaxSceneNesting = 16;

/// Works like readScene().
SceneFile sceneOf(const std::string& source, const Job& job);

/// Works like sceneOf(), but keeps only the entities that have splats. A mesh file stands for itself, so that
/// opening it says what it is.
SceneFile splatSceneOf(const std::string& source, const Job& job);

} // namespace stipple::inline formats
