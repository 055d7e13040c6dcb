#include "cook/edit/upright.hpp"

#include "cook/edit/recording.hpp"
#include "core/bake.hpp"
#include "core/eigen.hpp"
#include "core/framing/orbit.hpp"
#include "formats/geo/streams.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/ranges.h>

namespace stipple::inline cooking {
namespace {

/// A capture tilted by less than 45 degrees has been stood up as well as a quarter turn could.
constexpr double kLeastUprightCosine = 0.7;

struct Remedy {
    glm::dvec3 up;
    std::string_view name;
    std::string_view flags;
};

constexpr std::array<Remedy, 6> kRemedies{{
    {{0, 1, 0}, "+y", "export --splat-up-axis=y, or convert with no --rotate,"},
    {{0, -1, 0}, "-y", "export --splat-up-axis=-y or convert --rotate=180,0,0"},
    {{0, 0, 1}, "+z", "export --splat-up-axis=z or convert --rotate=-90,0,0"},
    {{0, 0, -1}, "-z", "convert --rotate=90,0,0"},
    {{1, 0, 0}, "+x", "convert --rotate=0,0,90"},
    {{-1, 0, 0}, "-x", "convert --rotate=0,0,-90"},
}};

ViewEstimate estimateFrom(const SplatSample& sample, const Capture& capture, const Job& job) {
    const std::vector<Surfel> surfels = surfelsOf(sample, capture.origin);
    return estimateOf([&] { return std::span(surfels); }, capture.up, capture.view, job);
}

} // namespace

bool SampledReader::read(Splats& batch) {
    const bool hasMore = reader_.read(batch);
    if (hasMore)
        sample_.add(batch.items);
    return hasMore;
}

ViewEstimate SampledReader::estimate(const Job& job) const {
    return estimateFrom(sample_, header_.capture, job);
}

std::unique_ptr<SplatReader> stoodUpright(SplatReader& reader, const Vec3& sky, const FormatLimits& limits,
                                          Transform& turn, const Workspace& workspace, const Job& job) {
    auto recording = std::make_unique<Recording>(reader, workspace, job);
    StreamHeader header = recording->header();
    Capture& capture = header.capture;
    const std::vector<Surfel> surfels = surfelsOf(recording->sample(), capture.origin);
    const ViewEstimate estimate =
        estimateOf([&] { return std::span(surfels); }, capture.up, capture.view, job);
    if (!estimate.isUpSure)
        job.warn(fmt::format("it is not sure which way is up; ({:.3g}) is taken, and --up sets it",
                             fmt::join(estimate.up, ", ")));
    capture.view.estimate = estimate;
    if (!capture.view.start && limits.storesComments) {
        const OrbitOptions usual;
        Camera lens{.width = usual.width, .height = usual.height};
        lens.setFieldOfView(usual.verticalDegrees);
        const Orbit orbit = frontViewOf(surfels, {}, estimate.up, lens);
        capture.view.start = estimate.start.value_or(StartCamera{orbit.cameras[0].position, orbit.target});
    }

    turn = {toRows(glm::transpose(toGlm(uprightTurn(sky).linear)) * toGlm(uprightTurn(estimate.up).linear))};
    turn.translation = toArray(toGlm(capture.origin) - toGlm(turn.apply(capture.origin)));
    auto turned = transformed(described(std::move(recording), header), turn);
    warnIfUnplaced(capture.georeference, turned->header().capture, "standing the capture upright", job);
    header = turned->header();
    header.capture.up = sky;
    header.capture.view.isUpConfirmed = true;
    header.capture.view.estimate = {sky, true, estimate.kind,
                                    header.capture.view.estimate.value_or(estimate).start};
    return described(std::move(turned), header);
}

std::unique_ptr<SplatReader> withUpChecked(SplatReader& reader, const Workspace& workspace, const Job& job) {
    // Within 25 degrees the file is believed, since the ground may slope.
    constexpr double kLeastAgreeingCosine = 0.9;
    auto recording = std::make_unique<Recording>(reader, workspace, job);
    StreamHeader header = recording->header();
    Capture& capture = header.capture;
    const Vec3 up = estimateFrom(recording->sample(), capture, job).up;
    if (glm::dot(toGlm(up), toGlm(capture.up.value_or(up))) < kLeastAgreeingCosine)
        capture.up = up;
    return described(std::move(recording), header);
}

void warnUnlessUpright(const SampledReader& stream, const Transform& transform, const Job& job) {
    // The estimate leans on how captures usually lie, so it is made in the capture's own axes.
    const Capture& capture = stream.header().capture;
    const glm::dmat3 turn = nearestOrthogonal(toGlm(transform.linear));
    const Transform back{toRows(glm::transpose(turn))};
    std::vector<Surfel> surfels = surfelsOf(stream.sample(), capture.origin);
    transformSurfels(surfels, back);
    const glm::dvec3 sky =
        toGlm(estimateOf([&] { return std::span<const Surfel>(surfels); }, turnedUp(capture.up, back),
                         transformedHints(capture.view, back), Job())
                  .up);
    if ((turn * sky).y >= kLeastUprightCosine)
        return;
    const Remedy remedy =
        std::ranges::max(kRemedies, {}, [&](const Remedy& each) { return glm::dot(each.up, sky); });
    job.warn(fmt::format(
        "this capture seems to have {} up, and Untold Engine's world has +y up; {} would stand it "
        "upright there",
        remedy.name, remedy.flags));
}

} // namespace stipple::inline cooking
