#include "core/framing/estimate.hpp"

#include "core/bake.hpp"
#include "core/camera.hpp"
#include "core/eigen.hpp"
#include "core/framing/standpoint.hpp"
#include "core/framing/up_axis.hpp"

namespace stipple::inline core {
namespace {

// These are the weights of an UpPrior.
constexpr double kWeightOfHabit = 1;
constexpr double kWeightOfFile = 5;
constexpr double kWeightOfPhotos = 7;

constexpr std::size_t kFewestPhotos = 8;

/// A Photo holds a camera, and the depths at which it sees the subject.
struct Photo {
    const Camera* camera;
    std::vector<double> depths;
};

/// Returns none unless nearly all of the cameras face the subject, as those do that it was trained with.
std::vector<Photo> photosOf(const Survey& survey, const std::vector<Camera>& cameras) {
    constexpr std::size_t kMostPhotos = 128;
    constexpr std::size_t kMostProbes = 2048;
    std::vector<Photo> photos;
    std::size_t tried = 0;
    for (std::size_t i = 0; i < cameras.size(); i += cameras.size() / kMostPhotos + 1, ++tried) {
        const Lens lens = lensOf(cameras[i]);
        const glm::dmat3 toCamera = worldToCamera(cameras[i]);
        Photo photo{&cameras[i]};
        for (std::size_t j = 0; j < survey.subject.size(); j += survey.subject.size() / kMostProbes + 1) {
            const glm::dvec3 seen =
                toCamera * (survey.centre + survey.subject[j].position - toGlm(cameras[i].position));
            const glm::dvec2 pixel = lens.focal * glm::dvec2(seen) / seen.z + lens.centre;
            if (seen.z > 0 && glm::clamp(pixel, glm::dvec2(0), lens.size) == pixel)
                photo.depths.push_back(seen.z);
        }
        if (photo.depths.size() >= 8)
            photos.push_back(std::move(photo));
    }
    return photos.size() >= kFewestPhotos && 10 * photos.size() >= 8 * tried ? photos : std::vector<Photo>();
}

/// People tilt a camera up and down, but seldom sideways. So up is at right angles to the pictures' rows, and
/// near their mean top if those all run one way.
std::optional<glm::dvec3> upOf(const std::vector<Photo>& photos) {
    glm::dvec3 top(0);
    glm::dmat3 rows(0);
    for (const Photo& photo : photos) {
        const glm::dmat3 axes = toGlm(photo.camera->rotation);
        top -= axes[1] / static_cast<double>(photos.size());
        rows += glm::outerProduct(axes[0], axes[0]) / static_cast<double>(photos.size());
    }
    if (glm::length(top) < 0.2)
        return std::nullopt;
    const glm::dvec3 up = decomposeSymmetric(0.02 * glm::outerProduct(top, top) - rows).vectors[0];
    return glm::dot(up, top) < 0 ? -up : up;
}

/// Takes the most level of the photographs that see much. A splat is surest to look right from where it was
/// trained.
StartCamera startAmong(const std::vector<Photo>& photos, const glm::dvec3& up) {
    const auto forwardOf = [](const Photo& photo) { return toGlm(photo.camera->rotation)[2]; };
    const Photo& best = *std::ranges::max_element(photos, {}, [&](const Photo& photo) {
        const double rise = glm::dot(forwardOf(photo), up);
        return static_cast<double>(photo.depths.size()) * std::pow(1 - rise * rise, 2);
    });
    return {best.camera->position,
            toArray(toGlm(best.camera->position) + quantile(best.depths, 0.3) * forwardOf(best))};
}

/// Rounds to a power of ten below `step`, which people can read and type.
Vec3 rounded(const Vec3& vector, double step) {
    const double perUnit = std::pow(10, -std::floor(std::log10(step)));
    return toArray(glm::round(toGlm(vector) * perUnit) / perUnit + 0.0);
}

} // namespace

ViewEstimate estimateView(std::span<const Surfel> surfels, const ViewEvidence& evidence) {
    const glm::dvec3 stated = glm::normalize(toGlm(evidence.up.value_or(kUsualUp)));
    if (surfels.empty())
        return {toArray(stated), true};
    const Survey survey(surfels);
    const Directions directions(survey);
    const std::vector<Photo> photos = photosOf(survey, evidence.photos);
    const std::optional<glm::dvec3> upOfPhotos = upOf(photos);

    std::vector<UpPrior> priors{{stated, evidence.up ? kWeightOfFile : kWeightOfHabit}};
    if (upOfPhotos)
        priors.push_back({*upOfPhotos, kWeightOfPhotos});
    const UpEstimate found =
        evidence.isUpConfirmed ? UpEstimate{stated, true} : estimateUp(survey, directions, priors);
    const SubjectKind kind = kindOf(survey, directions, found.levelled);

    // A slight tilt shows on a horizon, and is only a guess for an object. Trainers state y however they are
    // tilted.
    const bool isStated = evidence.up && glm::dot(found.up, stated) > 0.9996 &&
                          (evidence.isUpConfirmed || stated != toGlm(kUsualUp));
    const glm::dvec3 up =
        isStated ? stated
                 : glm::normalize(toGlm(
                       rounded(toArray(kind == SubjectKind::object ? found.up : found.levelled), 1e-4)));

    std::optional<StartCamera> start;
    if (upOfPhotos && glm::dot(*upOfPhotos, up) > 0.9)
        start = startAmong(photos, up);
    else if (const auto standpoint =
                 kind == SubjectKind::object ? std::nullopt : standpointIn(survey, up, kind))
        start = {toArray(survey.centre + toGlm(standpoint->position)),
                 toArray(survey.centre + toGlm(standpoint->target))};
    if (start) {
        const double step = glm::distance(toGlm(start->position), toGlm(start->target)) / 1000;
        start = {rounded(start->position, step), rounded(start->target, step)};
    }
    const bool isUsable = start && allFinite(start->position) && allFinite(start->target);
    return {toArray(up), found.isSure, kind, isUsable ? start : std::nullopt};
}

} // namespace stipple::inline core
