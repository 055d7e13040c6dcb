// Spacetime Gaussians (Li et al., 2024), FreeTimeGS (Wang et al., 2025) and 4D Gaussian Splatting (Yang et
// al., 2024) all fit the one formula of <stipple/clip.hpp>.

#include "formats/ply/motion_dialects.hpp"

#include "core/covariance.hpp"
#include "core/fail.hpp"

#include <glm/mat4x4.hpp>

#include <algorithm>
#include <numbers>

namespace stipple::inline formats {
namespace {

using Dialect = PlyMotionDialect;
using Method = Dialect::Method;
using Names = std::vector<std::string_view>;

struct Signature {
    std::string_view time;
    std::string_view lifetime;
    Method method;
};

/// A time alone may be that of a scanner's pulse, so a clip needs a lifetime too. Our own dialect comes
/// first, since its files may carry any further columns.
constexpr auto kSignatures = std::to_array<Signature>({
    {"t_center", "t_sigma", Method::sogst},
    {"trbf_center", "trbf_scale", Method::superSplat},
    {"t", "t_scale", Method::freeTime},
    {"time", "log_duration", Method::ftgs},
    {"t", "scale_t", Method::native4d},
    {"t", "scale_t_0", Method::native4d},
    {"time", "duration", Method::unity},
    {"time", "dt", Method::unity},
    {"t", "duration", Method::unity},
    {"t", "dt", Method::unity},
});

constexpr std::array<std::array<std::string_view, 3>, 4> kVelocityNames{
    {{"vx", "vy", "vz"},
     {"motion_0", "motion_1", "motion_2"},
     {"velocity_0", "velocity_1", "velocity_2"},
     {"velocity_x", "velocity_y", "velocity_z"}}};

class MotionFinder {
public:
    MotionFinder(const Signature& signature, const PlyElement& vertex, const ByteSource& source)
        : vertex_(vertex), source_(source), dialect_{signature.method} {
        add(Dialect::kTime, std::array{signature.time, signature.lifetime});
        if (signature.method == Method::native4d) {
            add(Dialect::kSpin, Names{"rot_r_0", "rot_r_1", "rot_r_2", "rot_r_3"});
            return;
        }
        for (const auto& names : kVelocityNames)
            if (addIfThere(Dialect::kVelocity, names))
                break;
        if (signature.method == Method::sogst)
            addTermsOfSogst();
        if (signature.method == Method::superSplat)
            addTermsOfSpacetime();
        dialect_.terms.hasWindows |= signature.method == Method::unity;
    }

    Dialect take() { return std::move(dialect_); }

private:
    void add(std::size_t slot, std::span<const std::string_view> names) {
        for (const std::string_view name : names) {
            const PlyProperty* const property = vertex_.find(name);
            if (!property)
                fail(ErrorKind::corrupt, "{}: its vertices move, but have no property {}", source_.name(),
                     name);
            dialect_.fields.push_back(
                {slot++, static_cast<std::size_t>(property - vertex_.properties.data())});
        }
    }

    bool addIfThere(std::size_t slot, std::span<const std::string_view> names) {
        const bool isThere =
            std::ranges::any_of(names, [&](std::string_view name) { return vertex_.find(name); });
        if (isThere)
            add(slot, names);
        return isThere;
    }

    void addTermsOfSogst() {
        MotionTerms& terms = dialect_.terms;
        terms.curves |= addIfThere(Dialect::kAcceleration, kAccelerationNames);
        terms.curves |= addIfThere(Dialect::kJerk, kJerkNames);
        terms.curves |= addIfThere(Dialect::kSpin, kSpinNames);
        terms.hasWindows = addIfThere(Dialect::kStart, kWindowNames);
    }

    /// Only the spin tells the trainer's own files from those of SuperSplat 4D.
    void addTermsOfSpacetime() {
        MotionTerms& terms = dialect_.terms;
        terms.curves |= addIfThere(Dialect::kAcceleration, Names{"motion_3", "motion_4", "motion_5"});
        terms.curves |= addIfThere(Dialect::kJerk, Names{"motion_6", "motion_7", "motion_8"});
        if (addIfThere(Dialect::kSpin, Names{"omega_0", "omega_1", "omega_2", "omega_3"})) {
            dialect_.method = Method::spacetime;
            terms.curves = true;
        }
    }

    const PlyElement& vertex_;
    const ByteSource& source_;
    Dialect dialect_;
};

template <std::size_t N>
std::array<float, N> floatsAt(const Dialect::Row& row, std::size_t slot) {
    std::array<float, N> values{};
    for (std::size_t i = 0; i < N; ++i)
        values[i] = static_cast<float>(row[slot + i]);
    return values;
}

/// The columns are the axes of the Gaussian in space and time, each one standard deviation long.
glm::dmat4 scaledAxesOf(const Dialect::Row& row, const Splat& splat) {
    const auto unit = [](const std::array<float, 4>& q) {
        const glm::dvec4 normalised = glm::normalize(glm::dvec4(q[0], q[1], q[2], q[3]));
        return std::array{normalised.x, normalised.y, normalised.z, normalised.w};
    };
    const auto [a, b, c, d] = unit(splat.rotation);
    const auto [p, q, r, s] = unit(floatsAt<4>(row, Dialect::kSpin));
    const glm::dmat4 left({a, b, c, d}, {-b, a, d, -c}, {-c, -d, a, b}, {-d, c, -b, a});
    const glm::dmat4 right({p, -q, -r, -s}, {q, p, s, -r}, {r, -s, p, q}, {s, r, -q, p});
    const glm::dmat4 rotation = left * right;
    glm::dmat4 axes;
    for (int column = 0; column < 4; ++column) {
        const double length = std::exp(column < 3 ? splat.logScale[column] : row[Dialect::kLifetime]);
        for (int i = 0; i < 4; ++i)
            axes[column][i] = rotation[3 - column][3 - i] * length;
    }
    return axes;
}

/// At any one time, a Gaussian in space and time is one in space whose shape stays and whose centre moves
/// evenly.
Motion crossSectionOf(const Dialect::Row& row, Splat& splat) {
    const glm::dmat4 axes = scaledAxesOf(row, splat);
    const glm::dmat4 covariance = axes * glm::transpose(axes);
    const double variance = covariance[3][3];
    const glm::dvec3 velocity = glm::dvec3(covariance[3]) / variance;
    const glm::dmat3 section = glm::dmat3(covariance) - variance * glm::outerProduct(velocity, velocity);
    if (std::isfinite(section[0][0] + section[1][1] + section[2][2]))
        setCovariance(splat, section);
    else
        splat.rotation = {};
    return {.time = row[Dialect::kTime],
            .fade = static_cast<float>(std::sqrt(variance)),
            .velocity = toArray(glm::vec3(velocity))};
}

double fadeOf(Method method, double lifetime) {
    switch (method) {
    case Method::sogst:
        return lifetime >= kEndlessFade ? Motion::kForever : lifetime;
    case Method::spacetime:
    case Method::superSplat:
        return std::exp(lifetime) / std::numbers::sqrt2;
    case Method::unity:
        return Motion::kForever;
    default:
        return std::exp(lifetime);
    }
}

} // namespace

Motion PlyMotionDialect::motionOf(const Row& row, double shortestFade, Splat& splat) const {
    if (method == Method::native4d)
        return crossSectionOf(row, splat);
    const bool isTimed = method == Method::unity;
    return {.time = row[kTime],
            .start = isTimed ? row[kTime] : row[kStart],
            .end = isTimed ? row[kTime] + row[kLifetime] : row[kEnd],
            .fade = static_cast<float>(std::max(std::abs(fadeOf(method, row[kLifetime])), shortestFade)),
            .velocity = floatsAt<3>(row, kVelocity),
            .acceleration = floatsAt<3>(row, kAcceleration),
            .jerk = floatsAt<3>(row, kJerk),
            .spin = floatsAt<4>(row, kSpin)};
}

std::optional<PlyMotionDialect> motionDialectOf(const PlyElement& vertex, const ByteSource& source) {
    for (const Signature& signature : kSignatures)
        if (vertex.find(signature.time) && vertex.find(signature.lifetime))
            return MotionFinder(signature, vertex, source).take();
    return std::nullopt;
}

std::string_view signOfMotionIn(const PlyElement& vertex) {
    for (const std::string_view name : {"t_center", "t_sigma", "trbf_center", "trbf_scale", "t_scale",
                                        "scale_t", "log_duration", "rot_r_0"})
        if (vertex.find(name))
            return name;
    for (const auto& names : kVelocityNames)
        if (vertex.find(names[0]) && (vertex.find("t") || vertex.find("time")))
            return names[0];
    return {};
}

} // namespace stipple::inline formats
