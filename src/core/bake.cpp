#include "core/bake.hpp"

#include "core/covariance.hpp"
#include "core/eigen.hpp"
#include "core/parallel.hpp"
#include "core/sh.hpp"

#include <algorithm>
#include <limits>
#include <optional>

namespace stipple::inline core {
namespace {

constexpr std::size_t kBlockSize = 4096;
constexpr double kMillimetreReach = 16384;
constexpr int kMaxBakingSweeps = 12;

/// Turns two columns within their plane until they are perpendicular, which leaves `axes * transpose(axes)`
/// as it was. Returns false if they were already.
bool makePerpendicular(glm::dvec3& a, glm::dvec3& b) {
    const double aa = glm::dot(a, a), bb = glm::dot(b, b), ab = glm::dot(a, b);
    if (ab * ab <= 1e-18 * aa * bb)
        return false;
    const double gap = bb - aa;
    const double tangent = 2 * ab / (gap + std::copysign(std::sqrt(gap * gap + 4 * ab * ab), gap));
    const double cosine = 1 / std::sqrt(tangent * tangent + 1);
    const glm::dvec3 turnedA = cosine * (a - tangent * b);
    b = cosine * (b + tangent * a);
    a = turnedA;
    return true;
}

/// One-sided Jacobi (Demmel and Veselic, 1992). Unlike a decomposition of the covariance it keeps thin axes
/// accurate and each axis in its place, so that a disc stays flat along its own z.
void stretchShape(Splat& splat, const glm::dmat3& linear) {
    glm::dmat3 axes = linear * scaledAxes(splat);
    for (int sweep = 0; sweep < kMaxBakingSweeps; ++sweep) {
        bool turned = makePerpendicular(axes[0], axes[1]);
        turned |= makePerpendicular(axes[0], axes[2]);
        turned |= makePerpendicular(axes[1], axes[2]);
        if (!turned)
            break;
    }
    int flatAxes = 0;
    int spare = 2;
    for (int axis = 0; axis < 3; ++axis) {
        const double length = glm::length(axes[axis]);
        if (length > std::numeric_limits<float>::min()) {
            splat.logScale[axis] = static_cast<float>(std::log(length));
            axes[axis] /= length;
        } else {
            splat.logScale[axis] = -std::numeric_limits<float>::infinity();
            axes[axis] = glm::dvec3(0);
            ++flatAxes;
            spare = axis;
        }
    }
    if (flatAxes > 1)
        axes = nearestOrthogonal(axes);
    axes[spare] = glm::cross(axes[(spare + 1) % 3], axes[(spare + 2) % 3]);
    splat.rotation = toWxyz(glm::quat(glm::normalize(glm::quat_cast(axes))));
}

/// A ShapeChange applies a linear map to everything of a splat but its centre.
class ShapeChange {
public:
    explicit ShapeChange(const glm::dmat3& linear)
        : linear_(linear), orthogonal_(nearestOrthogonal(linear)), shRotation_(orthogonal_),
          // An ellipsoid is its own reflection through its centre, so a mirror acts on it as a rotation.
          turn_(glm::quat_cast(orthogonal_ * glm::determinant(orthogonal_))) {
        const double scale = largestStretch(linear);
        const glm::dmat3 rest = linear - orthogonal_ * scale;
        if (scale > 0 && largestStretch(rest) <= 1e-7 * scale)
            uniformLogScale_ = std::abs(scale - 1) < 1e-12 ? 0 : static_cast<float>(std::log(scale));
    }

    void apply(Splat& splat, std::span<float> sh) const {
        shRotation_.apply(sh);
        if (!uniformLogScale_) {
            stretchShape(splat, linear_);
            return;
        }
        splat.rotation = toWxyz(turn_ * toQuat(splat.rotation));
        for (float& logScale : splat.logScale)
            logScale += *uniformLogScale_;
    }

private:
    glm::dmat3 linear_;
    glm::dmat3 orthogonal_;
    ShRotation shRotation_;
    glm::quat turn_;
    std::optional<float> uniformLogScale_;
};

/// The spin turns as the rotation has, from `before` to `after`. That is exact unless the map stretches.
void transformMotion(Motion& motion, const glm::dmat3& linear, const Splat& before, const Splat& after) {
    for (std::array<float, 3>* term : {&motion.velocity, &motion.acceleration, &motion.jerk})
        *term = toArray(glm::vec3(linear * glm::dvec3(toGlm(*term))));
    motion.spin =
        toWxyz(toQuat(after.rotation) * glm::conjugate(toQuat(before.rotation)) * toQuat(motion.spin));
}

/// Normals go by the inverse transpose, which the cofactors give without a division. They keep their length.
void turnNormals(Splats& splats, const glm::dmat3& linear) {
    std::array<std::size_t, 3> places{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        places[axis] = std::ranges::find(splats.columns, kNormalNames[axis], &SplatColumn::name) -
                       splats.columns.begin();
        if (places[axis] == splats.columns.size())
            return;
    }
    const glm::dmat3 cofactors =
        std::copysign(1.0, glm::determinant(linear)) * glm::dmat3(glm::cross(linear[1], linear[2]),
                                                                  glm::cross(linear[2], linear[0]),
                                                                  glm::cross(linear[0], linear[1]));
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const std::span<double> values = splats.columnsOf(i);
        const glm::dvec3 normal(values[places[0]], values[places[1]], values[places[2]]);
        const glm::dvec3 turned = cofactors * normal;
        for (int axis = 0; axis < 3 && turned != glm::dvec3(0); ++axis)
            values[places[axis]] = turned[axis] * (glm::length(normal) / glm::length(turned));
    }
}

} // namespace

Vec3 originNear(const Vec3& centre) {
    Vec3 origin{};
    for (int axis = 0; axis < 3; ++axis)
        if (std::abs(centre[axis]) >= kMillimetreReach)
            origin[axis] = std::round(centre[axis]);
    return origin;
}

void bakeTransform(Splats& splats, const Transform& transform, const Vec3& newOrigin) {
    const glm::dmat3 linear = toGlm(transform.linear);
    const glm::dvec3 shift = toGlm(transform.apply(splats.origin)) - toGlm(newOrigin);
    splats.origin = newOrigin;
    std::optional<ShapeChange> shapeChange;
    if (transform.linear != kIdentity)
        shapeChange.emplace(linear);
    else if (shift == glm::dvec3(0))
        return;

    parallelBlocks(splats.size(), kBlockSize, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            Splat& splat = splats.items[i];
            const Splat before = splat;
            splat.position = toArray(glm::vec3(linear * glm::dvec3(toGlm(splat.position)) + shift));
            if (shapeChange)
                shapeChange->apply(splat, splats.shOf(i));
            if (shapeChange && splats.clip)
                transformMotion(splats.motions[i], linear, before, splat);
        }
    });
    if (shapeChange)
        turnNormals(splats, linear);
}

void bakeTransform(Splats& splats, const Transform& transform) {
    bakeTransform(splats, transform, originNear(transform.apply(splats.origin)));
}

std::optional<Vec3> turnedUp(const std::optional<Vec3>& up, const Transform& transform) {
    if (!up)
        return up;
    return toArray(nearestOrthogonal(toGlm(transform.linear)) * toGlm(*up));
}

bool turns(const Transform& transform) {
    return transform.linear != kIdentity &&
           largestStretch(nearestOrthogonal(toGlm(transform.linear)) - glm::dmat3(1)) > 1e-9;
}

Transform uprightTurn(const Vec3& up) {
    const glm::dvec3 from = glm::normalize(toGlm(up));
    const glm::dvec3 axis = glm::cross(from, toGlm(kUsualUp));
    const double cosine = glm::dot(from, toGlm(kUsualUp));
    if (cosine < -1 + 1e-9)
        return Transform::compose({}, {}, {1, -1, -1});
    // Rodrigues' formula takes no root, so a quarter turn comes out exact.
    const glm::dmat3 cross(0, axis.z, -axis.y, -axis.z, 0, axis.x, axis.y, -axis.x, 0);
    return {toRows(glm::dmat3(1) + cross + cross * cross / (1 + cosine))};
}

} // namespace stipple::inline core
