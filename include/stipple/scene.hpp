#pragma once

#include <stipple/camera.hpp>
#include <stipple/device.hpp>
#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/read.hpp>
#include <stipple/splats.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

/// Splats in a scene's GPU memory. Copies share them, and they are freed with the last copy or entity.
class Asset {
public:
    std::uint64_t splatCount() const;

    /// Of the splats' centres, in the asset's own frame.
    Bounds bounds() const;

private:
    friend class Scene;
    struct State;

    explicit Asset(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    std::shared_ptr<const State> state_;
};

/// Names one placement of an asset in its scene. Never reused.
enum class Entity : std::uint64_t {};

struct EntityOptions {
    Transform transform;

    /// Multiplies every splat's opacity. At 0 the entity costs no time.
    float opacityScale = 1;

    /// Overrides whether the splats were trained antialiased, which many files do not record.
    std::optional<bool> antialiased;

    /// The variance of the screen-space filter, in square pixels. Mip-Splatting trains with 0.1.
    float filterVariance = 0.3F;
};

struct SceneOptions {
    /// The ceiling in bytes on the GPU memory of the scene and its views, their pictures apart. 0 is nine
    /// tenths of a GPU's memory, and no ceiling on a software driver.
    std::uint64_t memory = 0;
};

struct OrbitOptions {
    int width = 1280;
    int height = 720;
    double verticalDegrees = 40;

    /// Cameras, evenly spaced over one turn.
    int count = 1;

    /// The direction of the sky. By default it is taken from the files, or estimated from the splats.
    std::optional<Vec3> up;
};

/// Entities that are drawn together, in one sort, from one pool of memory. Copies share the scene.
/// A call that throws leaves it as it was.
class Scene {
public:
    explicit Scene(const Device& device, const SceneOptions& options = {});

    /// Reads a source into GPU memory. A scene file is merged into one asset.
    Asset load(const std::string& source, const ReadOptions& options = {}, const JobControl& control = {});

    /// Copies splats into GPU memory. Unusable ones are dropped and counted in a warning.
    Asset upload(const Splats& splats, const JobControl& control = {});

    /// The asset must come from this scene. Entities of one asset share its memory.
    Entity add(const Asset& asset, const EntityOptions& options = {});

    /// Loads a source and adds it, or adds each entity of a scene file, loading every file once.
    std::vector<Entity> addSource(const std::string& source, const ReadOptions& options = {},
                                  const JobControl& control = {});

    EntityOptions options(Entity entity) const;
    void setOptions(Entity entity, const EntityOptions& options);
    void remove(Entity entity);

    /// Upright cameras that frame the scene's subject, leaving out stray splats and a far background.
    std::vector<Camera> orbit(const OrbitOptions& options = {}) const;

    /// From all sources so far.
    std::uint64_t bytesRead() const;

    /// The bytes held under the ceiling.
    std::uint64_t memoryUsed() const;

private:
    friend class Asset;
    friend class View;
    struct State;

    std::shared_ptr<State> state_;
};

} // namespace stipple
