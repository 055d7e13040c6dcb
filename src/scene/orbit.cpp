// This file finds the cameras that a scene chooses for itself.

#include "load/first_view.hpp"
#include "scene/scene_state.hpp"

#include <algorithm>

namespace stipple {
namespace {

constexpr std::size_t kWholeOutlines = 16;

/// Meshes are the subject only where they stand in for splats, or there are none. Returns the way up of the
/// first, which is never in doubt.
std::optional<Vec3> addMeshes(const Registry& registry, bool hasSplats, std::vector<Vec3>& centres) {
    std::vector<const Registry::Member*> subjects;
    for (const Entity entity : registry.meshed())
        if (const Registry::Member& member = registry.member(entity); !hasSplats || member.link)
            subjects.push_back(&member);
    const std::size_t stride = subjects.size() / kWholeOutlines + 1;
    for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
        const std::vector<Vec3>& outline = subjects[subject]->mesh->outline;
        for (std::size_t i = subject % stride; i < outline.size(); i += stride)
            centres.push_back(subjects[subject]->options.transform.apply(outline[i]));
    }
    return subjects.empty() ? std::nullopt : std::optional(subjects.front()->mesh->up);
}

void addCorners(const std::vector<Bounds>& boxes, std::vector<Vec3>& centres) {
    for (const Bounds& box : boxes)
        for (int corner = 0; corner < 8; ++corner)
            centres.push_back(toArray(
                glm::mix(toGlm(box.min), toGlm(box.max), glm::bvec3(corner & 1, corner & 2, corner & 4))));
}

/// Returns what `use` makes of a Framer for the scene as it is now.
auto frame(Scene::State& scene, const JobControl& control, const auto& use) {
    return scene.core->resultOf(control, [&](const Job& job) {
        Framer framer;
        LockedRegistry& entities = *scene.entities;
        std::unique_lock lock(entities);
        bool hasSplats = false;
        for (const Registry::Member* member : entities.registry.inDrawOrder()) {
            if (member->placement->isDrawn()) {
                hasSplats = true;
                framer.add(member->asset->gpu->facts(), member->placement->toWorld(),
                           [asset = member->asset, &job] { return std::span(asset->gpu->sample(job)); });
            }
        }
        std::vector<Vec3> points;
        const std::optional<Vec3> up = addMeshes(entities.registry, hasSplats, points);
        // Streamed entities count by their boxes, but only if there is nothing better to go by.
        if (!hasSplats && points.empty())
            addCorners(entities.nearSplats.boxes(), points);
        if (!hasSplats && points.empty())
            addCorners(entities.nearMeshes.boxes(), points);
        framer.addPoints(points);
        framer.choose(up ? up : entities.nearMeshes.up(), {});
        framer.choose(entities.mapFrame.sky(entities.registry), {});
        framer.choose(entities.up, entities.start);
        lock.unlock();
        return use(framer, job);
    });
}

} // namespace

FirstView Asset::firstView(const OrbitOptions& options, const JobControl& control) const {
    return state_->core->resultOf(control, [&](const Job& job) {
        Framer framer;
        const GpuAsset& asset = *state_->gpu;
        framer.add(asset.facts(), Transform{.translation = asset.facts().origin},
                   [&] { return std::span(asset.sample(job)); });
        return framer.firstView(options, job);
    });
}

FirstView Scene::firstView(const OrbitOptions& options, const JobControl& control) const {
    return frame(*state_, control,
                 [&](Framer& framer, const Job& job) { return framer.firstView(options, job); });
}

Camera Scene::topDown(double pixelSize, const std::optional<Vec3>& up, const JobControl& control) const {
    return frame(*state_, control, [&](Framer& framer, const Job& job) {
        framer.choose(up, {});
        return framer.topDown(pixelSize, job);
    });
}

std::vector<Camera> Scene::orbit(const OrbitOptions& options, const JobControl& control) const {
    return frame(*state_, control,
                 [&](Framer& framer, const Job& job) { return framer.orbit(options, job); });
}

} // namespace stipple
