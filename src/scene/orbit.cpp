#include "core/bake.hpp"
#include "core/camera.hpp"
#include "core/fail.hpp"
#include "core/subject.hpp"
#include "scene/scene_state.hpp"
#include "select/framing.hpp"

#include <algorithm>

namespace stipple {
namespace {

constexpr double kFramingSamples = 16384;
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

std::vector<Subject> subjectsOf(LockedRoster& entities) {
    const std::scoped_lock lock(entities.mutex);
    std::vector<Subject> subjects;
    for (const Roster::Member* member : entities.roster.inDrawOrder())
        if (member->placement->isDrawn())
            subjects.push_back({member->asset, member->placement->toWorld(), member->placement->stretch(),
                                static_cast<double>(member->asset->tiers().front().splats)});
    return subjects;
}

SceneOutline outlineOf(std::span<const Subject> subjects, const Job& job) {
    double total = 0;
    for (const Subject& subject : subjects)
        total += subject.splats;

    SceneOutline scene;
    for (const auto& [asset, toWorld, stretch, splats] : subjects) {
        const Outline& outline = asset->coarsest().outline(job);
        const double share = splats / total;
        const std::size_t count =
            std::min<std::size_t>(std::max(std::lround(share * kFramingSamples), 1L), outline.centres.size());
        for (std::size_t i = 0; i < count; ++i)
            scene.centres.push_back(
                toWorld.apply(outline.centres[(2 * i + 1) * outline.centres.size() / (2 * count)]));
        scene.typicalReach += share * outline.typicalReach * stretch;
        if (!scene.up)
            scene.up = turnedUp(asset->coarsest().facts().up, toWorld);
    }
    return scene;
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
    // Streamed entities count by their boxes, but only if there is nothing better to go by.
    if (const std::scoped_lock lock(state_->entities->mutex); outline.centres.empty())
        for (const Bounds& box : state_->entities->proximity.emptyBoxes())
            for (int corner = 0; corner < 8; ++corner)
                outline.centres.push_back(toArray(glm::mix(toGlm(box.min), toGlm(box.max),
                                                           glm::bvec3(corner & 1, corner & 2, corner & 4))));
    return orbitAround(outline.centres, outline.typicalReach,
                       options.up ? *options.up : estimateUp(outline.centres, outline.up), lens,
                       options.count);
}

} // namespace stipple
