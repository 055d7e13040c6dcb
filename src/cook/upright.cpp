#include "cook/upright.hpp"

#include "core/eigen.hpp"
#include "core/subject.hpp"

#include <fmt/format.h>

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

} // namespace

void warnUnlessUpright(std::vector<Vec3> centres, std::optional<Vec3> up, const Transform& transform,
                       const Job& job) {
    // The estimate leans on how captures usually lie, so it is made in the capture's own axes.
    const glm::dmat3 turn = nearestOrthogonal(toGlm(transform.linear));
    const auto turnBack = [&](Vec3& vector) { vector = toArray(glm::transpose(turn) * toGlm(vector)); };
    std::ranges::for_each(centres, turnBack);
    if (up)
        turnBack(*up);
    const glm::dvec3 sky = glm::normalize(toGlm(estimateUp(centres, up)));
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
