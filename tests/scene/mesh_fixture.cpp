#include "scene/mesh_fixture.hpp"

#include "core/math.hpp"

namespace stipple::test {

std::vector<float> depthsOfPlane(const Transform& plane, const Camera& camera) {
    const glm::dvec3 normal = toGlm(plane.linear)[2];
    const glm::dmat3 axes = toGlm(camera.rotation);
    const bool isOrthographic = camera.projection == Projection::orthographic;
    std::vector<float> depths;
    for (int y = 0; y < camera.height; ++y) {
        for (int x = 0; x < camera.width; ++x) {
            const glm::dvec3 sideways =
                axes[0] * (x + 0.5 - camera.cx.value_or(camera.width / 2.0)) / camera.fx +
                axes[1] * (y + 0.5 - camera.cy.value_or(camera.height / 2.0)) / camera.fy;
            const glm::dvec3 start = toGlm(camera.position) + (isOrthographic ? sideways : glm::dvec3(0));
            const glm::dvec3 ray = axes[2] + (isOrthographic ? glm::dvec3(0) : sideways);
            depths.push_back(static_cast<float>(glm::dot(normal, toGlm(plane.translation) - start) /
                                                glm::dot(normal, ray)));
        }
    }
    return depths;
}

} // namespace stipple::test
