#pragma once

#include "core/job.hpp"
#include "load/asset_facts.hpp"

namespace stipple::inline loading {

/// Chooses cameras for some placed assets. A scene and inspect() both go through it, and so agree.
class Framer {
public:
    /// `sample` returns the visible surfels of the asset, relative to its origin. It may have to read them,
    /// and is called only if they are needed. What it returns, and `facts`, must outlive this object.
    void add(const AssetFacts& facts, const Transform& toWorld,
             std::function<std::span<const Surfel>()> sample);

    /// Adds points of something that is not splats, and is framed as an object.
    void addPoints(std::span<const Vec3> points);

    /// Takes the place of what the assets say, and of earlier calls.
    void choose(const std::optional<Vec3>& up, const std::optional<StartCamera>& start);

    FirstView firstView(const OrbitOptions& options, const Job& job);
    std::vector<Camera> orbit(const OrbitOptions& options, const Job& job);
    Camera topDown(double pixelSize, const Job& job);

    /// Returns the box that SourceInfo::bulk describes.
    Bounds bulk();

private:
    struct Asset {
        const AssetFacts* facts;

        /// The transform takes positions that are relative to the asset's origin.
        Transform toWorld;
        std::function<std::span<const Surfel>()> sample;
    };

    std::span<const Surfel> surfels();
    PointSample points();
    ViewHints hints() const;
    ViewEstimate estimate(const Job& job);

    std::vector<Asset> assets_;
    PointSample otherPoints_;
    std::optional<Vec3> chosenUp_;
    std::optional<StartCamera> chosenStart_;
    std::optional<std::vector<Surfel>> surfels_;
};

} // namespace stipple::inline loading
