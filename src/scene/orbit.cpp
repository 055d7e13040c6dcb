#include "core/bake.hpp"
#include "core/camera.hpp"
#include "core/fail.hpp"
#include "core/framing.hpp"
#include "core/subject.hpp"
#include "scene/scene_state.hpp"

#include <algorithm>

namespace stipple {
namespace {

constexpr double kFramingSamples = 16384;
constexpr std::size_t kWholeOutlines = 16;
constexpr int kMaxOrbitCameras = 100'000;

struct SceneOutline : Outline {
    std::optional<Vec3> up;
};

/// An entity, as it was when the scene was locked.
struct Subject {
    std::shared_ptr<const Asset::State> asset;
    Transform toWorld;
    double stretch;
    double splats;
};

std::vector<Subject> subjectsOf(LockedRegistry& entities) {
    const std::scoped_lock lock(entities);
    std::vector<Subject> subjects;
    for (const Registry::Member* member : entities.registry.inDrawOrder())
        if (member->placement->isDrawn())
            subjects.push_back({member->asset, member->placement->toWorld(), member->placement->stretch(),
                                static_cast<double>(member->asset->gpu->facts().count)});
    return subjects;
}

SceneOutline outlineOf(std::span<const Subject> subjects, const Job& job) {
    double total = 0;
    for (const Subject& subject : subjects)
        total += subject.splats;

    SceneOutline scene;
    for (const auto& [asset, toWorld, stretch, splats] : subjects) {
        const Outline& outline = asset->gpu->outline(job);
        const double share = splats / total;
        const std::size_t count =
            std::min<std::size_t>(std::max(std::lround(share * kFramingSamples), 1L), outline.centres.size());
        for (std::size_t i = 0; i < count; ++i)
            scene.centres.push_back(
                toWorld.apply(outline.centres[(2 * i + 1) * outline.centres.size() / (2 * count)]));
        scene.typicalReach += share * outline.typicalReach * stretch;
        if (!scene.up)
            scene.up = turnedUp(asset->gpu->facts().up, toWorld);
    }
    return scene;
}

/// Meshes are the subject only where they stand in for splats, or there are none. Returns the way up of the
/// first, which is never in doubt.
std::optional<Vec3> addMeshes(const Registry& registry, std::vector<Vec3>& centres) {
    std::vector<const Registry::Member*> subjects;
    for (const Entity entity : registry.meshed())
        if (const Registry::Member& member = registry.member(entity); centres.empty() || member.link)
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

} // namespace

std::vector<Camera> Scene::orbit(const OrbitOptions& options, const JobControl& control) const {
    if (options.count < 1 || options.count > kMaxOrbitCameras)
        fail(ErrorKind::invalidArgument, "an orbit has 1 to {} cameras, not {}", kMaxOrbitCameras,
             options.count);
    if (options.up && !std::isnormal(glm::length(toGlm(*options.up))))
        fail(ErrorKind::invalidArgument, "the up direction must be finite and not zero");
    Camera lens{.width = options.width, .height = options.height};
    lens.setFieldOfView(options.verticalDegrees);
    if (const std::optional<std::string> fault = faultOf(lens))
        fail(ErrorKind::invalidArgument, "the camera is unusable: {}", *fault);

    SceneOutline outline;
    state_->core->runLoad(control,
                          [&](const Job& job) { outline = outlineOf(subjectsOf(*state_->entities), job); });
    std::unique_lock lock(*state_->entities);
    std::optional<Vec3> up = addMeshes(state_->entities->registry, outline.centres);
    // Streamed entities count by their boxes, but only if there is nothing better to go by.
    if (outline.centres.empty())
        addCorners(state_->entities->nearSplats.boxes(), outline.centres);
    if (outline.centres.empty())
        addCorners(state_->entities->nearMeshes.boxes(), outline.centres);
    up = up ? up : state_->entities->nearMeshes.up();
    lock.unlock();
    up = options.up ? options.up : up;
    return orbitAround(outline.centres, outline.typicalReach,
                       up ? *up : estimateUp(outline.centres, outline.up), lens, options.count);
}

} // namespace stipple
