#include "load/first_view.hpp"

#include "core/bake.hpp"
#include "core/camera.hpp"
#include "core/fail.hpp"
#include "core/framing/orbit.hpp"

namespace stipple::inline loading {
namespace {

constexpr int kMaxOrbitCameras = 100'000;

Camera lensFor(const OrbitOptions& options) {
    if (options.count < 1 || options.count > kMaxOrbitCameras)
        fail(ErrorKind::invalidArgument, "an orbit has 1 to {} cameras, not {}", kMaxOrbitCameras,
             options.count);
    Camera lens{.width = options.width, .height = options.height};
    lens.setFieldOfView(options.verticalDegrees);
    if (const std::optional<std::string> fault = faultOf(lens))
        fail(ErrorKind::invalidArgument, "the camera is unusable: {}", *fault);
    return lens;
}

} // namespace

void Framer::add(const AssetFacts& facts, const Transform& toWorld,
                 std::function<std::span<const Surfel>()> sample) {
    assets_.push_back({&facts, toWorld, std::move(sample)});
}

void Framer::addPoints(std::span<const Vec3> points) {
    for (const Vec3& point : points)
        otherPoints_.push_back(toGlm(point));
}

void Framer::choose(const std::optional<Vec3>& up, const std::optional<StartCamera>& start) {
    checkChosenView(up, start);
    chosenUp_ = up ? up : chosenUp_;
    chosenStart_ = start ? start : chosenStart_;
}

std::span<const Surfel> Framer::surfels() {
    if (surfels_)
        return *surfels_;
    double total = 0;
    for (const Asset& asset : assets_)
        total += static_cast<double>(asset.facts->count);
    std::vector<Surfel> all;
    for (const Asset& asset : assets_) {
        const std::span<const Surfel> own = asset.sample();
        const double share = static_cast<double>(asset.facts->count) / std::max(total, 1.0);
        const std::size_t count =
            std::min<std::size_t>(std::max(std::lround(share * kMostSurfels), 1L), own.size());
        for (std::size_t i = 0; i < count; ++i)
            all.push_back(own[(2 * i + 1) * own.size() / (2 * count)]);
        transformSurfels(std::span(all).last(count), asset.toWorld);
    }
    std::erase_if(all, [](const Surfel& surfel) { return !std::isfinite(glm::length(surfel.position)); });
    return surfels_.emplace(std::move(all));
}

PointSample Framer::points() {
    PointSample points = positionsOf(surfels());
    points.insert(points.end(), otherPoints_.begin(), otherPoints_.end());
    return points;
}

/// The hints come from the largest asset, but its view estimate holds only for that asset alone.
ViewHints Framer::hints() const {
    if (assets_.empty())
        return {};
    const Asset& largest =
        *std::ranges::max_element(assets_, {}, [](const Asset& asset) { return asset.facts->count; });
    ViewHints hints =
        transformedHints(largest.facts->view,
                         largest.toWorld * Transform{.translation = toArray(-toGlm(largest.facts->origin))});
    if (assets_.size() > 1)
        hints.estimate.reset();
    return hints;
}

ViewEstimate Framer::estimate(const Job& job) {
    if (!otherPoints_.empty() && chosenUp_)
        return {toArray(glm::normalize(toGlm(*chosenUp_))), true};
    std::optional<Vec3> up = chosenUp_;
    for (std::uint64_t most = 0; const Asset& asset : assets_)
        if (!chosenUp_ && asset.facts->up && asset.facts->count > most) {
            most = asset.facts->count;
            up = turnedUp(asset.facts->up, asset.toWorld);
        }
    ViewHints known = hints();
    known.isUpConfirmed |= chosenUp_.has_value();
    return estimateOf([&] { return surfels(); }, up, known, job);
}

FirstView Framer::firstView(const OrbitOptions& options, const Job& job) {
    const Camera lens = lensFor(options);
    Camera widened = lens;
    if (options.widensPortrait && lens.width < lens.height)
        widened.fx = widened.fy = lens.fy * lens.width / lens.height;
    choose(options.up, options.start);
    const auto [up, isUpSure, kind, estimatedStart] = estimate(job);
    for (const std::optional<StartCamera>& start : {chosenStart_, hints().start, estimatedStart})
        if (start)
            return {cameraFrom(*start, up, widened), start->target, up, isUpSure, kind};
    const Orbit orbit = frontViewOf(surfels(), otherPoints_, up, lens);
    return {orbit.cameras.front(), orbit.target, up, isUpSure, kind};
}

std::vector<Camera> Framer::orbit(const OrbitOptions& options, const Job& job) {
    const FirstView first = firstView(options, job);
    if (options.start || first.kind == SubjectKind::interior)
        return turnAbout(options.start ? first.target : first.camera.position, first.up, first.camera,
                         options.count);
    return orbitAround(points(), typicalReachOf(surfels()), first.up, lensFor(options), options.count)
        .cameras;
}

Camera Framer::topDown(double pixelSize, const Job& job) {
    if (!(pixelSize > 1e-30 && pixelSize < 1e30))
        fail(ErrorKind::invalidArgument, "the size of a pixel must be above 0 and finite, but is {}",
             pixelSize);
    const FirstView first = firstView({}, job);
    Camera camera = cameraAbove(points(), typicalReachOf(surfels()), first.up, pixelSize);
    // An interior is cut at eye level, or its ceiling would be all there is to see.
    if (const glm::dvec3 up = toGlm(first.up); first.kind == SubjectKind::interior)
        camera.position = toArray(toGlm(camera.position) +
                                  glm::dot(toGlm(first.camera.position) - toGlm(camera.position), up) * up);
    return camera;
}

Bounds Framer::bulk() {
    const PointSample all = points();
    if (all.empty())
        return {};
    const PointSample subject = pointsIn(subjectOf(all), all);
    Bounds box;
    for (int axis = 0; axis < 3; ++axis) {
        const std::vector<double> values = coordinatesAlong(subject, axis);
        box.min[axis] = quantile(values, 0.001);
        box.max[axis] = quantile(values, 0.999);
    }
    return box;
}

} // namespace stipple::inline loading
