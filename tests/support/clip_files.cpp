#include "support/clip_files.hpp"

#include "core/math.hpp"

#include <glm/gtc/packing.hpp>
#include <glm/mat4x4.hpp>

#include <numbers>
#include <random>

namespace stipple::test {
namespace {

using enum ClipDialect;

/// The quaternions are saved at this length, as PlyFile saves them.
constexpr float kLength = 2;

/// The motion on a clock that runs from 0 to 1 in `seconds`.
Motion perClock(Motion motion, double seconds) {
    for (double* time : {&motion.time, &motion.start, &motion.end})
        *time /= seconds;
    const auto factor = static_cast<float>(seconds);
    motion.fade /= factor;
    for (int i = 0; i < 3; ++i) {
        motion.velocity[i] *= factor;
        motion.acceleration[i] *= factor * factor;
        motion.jerk[i] *= factor * factor * factor;
    }
    for (float& component : motion.spin)
        component *= factor;
    return motion;
}

float asHalf(double value) {
    return glm::unpackHalf1x16(glm::packHalf1x16(static_cast<float>(value)));
}

std::uint8_t byteOf(float share) {
    return static_cast<std::uint8_t>(std::lround(255 * std::clamp(share, 0.0F, 1.0F)));
}

/// The rotation and the spin are left as they are, since their half floats are divided by a length
/// afterwards.
void roundForSplatv(Splat& splat, Motion& motion, double seconds) {
    for (int i = 0; i < 3; ++i) {
        splat.logScale[i] = std::log(asHalf(std::exp(splat.logScale[i])));
        splat.dc[i] = (static_cast<float>(byteOf(0.5F + kShDc * splat.dc[i])) / 255 - 0.5F) / kShDc;
    }
    splat.opacity = static_cast<float>(byteOf(splat.opacity)) / 255;
    motion = perClock(motion, seconds);
    motion.time = asHalf(motion.time);
    motion.fade = asHalf(motion.fade * std::numbers::sqrt2) / std::numbers::sqrt2_v<float>;
    for (auto* term : {&motion.velocity, &motion.acceleration, &motion.jerk})
        std::ranges::transform(*term, term->begin(), asHalf);
    motion = perClock(motion, 1 / seconds);
}

std::string splatvOf(const Splats& clip) {
    const std::size_t rows = (clip.size() + 1023) / 1024;
    const std::string json = fmt::format(
        R"([{{"type":"splat","size":{},"texwidth":4096,"texheight":{},"cameras":[]}}])", rows << 16, rows);
    std::string bytes;
    const auto addHalves = [&](std::span<const float> values, float factor = 1) {
        for (const float value : values)
            bytes += packed(glm::packHalf1x16(factor * value));
    };
    for (std::size_t i = 0; i < clip.size(); ++i) {
        const Splat& splat = clip.items[i];
        const Motion motion = perClock(clip.motions[i], clip.clip.value().duration);
        const auto [x, y, z] = splat.logScale;
        bytes += packed(splat.position);
        addHalves(splat.rotation, kLength);
        addHalves(std::array{std::exp(x), std::exp(y), std::exp(z), 0.0F});
        for (const float dc : splat.dc)
            bytes += packed(byteOf(0.5F + kShDc * dc));
        bytes += packed(byteOf(splat.opacity));
        for (const auto& term : {motion.velocity, motion.acceleration, motion.jerk})
            addHalves(term);
        addHalves(std::array{0.0F});
        addHalves(motion.spin, kLength);
        addHalves(std::array{static_cast<float>(motion.time), motion.fade * std::numbers::sqrt2_v<float>});
    }
    bytes.resize(rows << 16);
    return packed(0x674BU, static_cast<std::uint32_t>(json.size())) + json + bytes;
}

/// Jacobi's method. It leaves the eigenvalues on the diagonal, and returns the eigenvectors as a rotation.
glm::dmat4 diagonalise(glm::dmat4& matrix) {
    glm::dmat4 vectors(1);
    for (int sweep = 0; sweep < 8; ++sweep) {
        for (int i = 0; i < 4; ++i) {
            for (int j = i + 1; j < 4; ++j) {
                const double angle =
                    matrix[i][j] == 0 ? 0 : std::atan(2 * matrix[i][j] / (matrix[i][i] - matrix[j][j])) / 2;
                glm::dmat4 turn(1);
                turn[i][i] = turn[j][j] = std::cos(angle);
                turn[j][i] = -(turn[i][j] = std::sin(angle));
                matrix = glm::transpose(turn) * matrix * turn;
                vectors = vectors * turn;
            }
        }
    }
    return vectors;
}

/// The trainer's rotation in four dimensions. It is linear in each of its two rotors.
glm::dmat4 rotationOf(const glm::dvec4& left, const glm::dvec4& right) {
    const double a = left[0], b = left[1], c = left[2], d = left[3];
    const double p = right[0], q = right[1], r = right[2], s = right[3];
    const double first[4][4]{{a, -b, -c, -d}, {b, a, -d, c}, {c, d, a, -b}, {d, -c, b, a}};
    const double second[4][4]{{p, q, r, s}, {-q, p, -s, r}, {-r, s, p, -q}, {-s, -r, q, p}};
    glm::dmat4 product(0);
    for (int row = 0; row < 4; ++row)
        for (int column = 0; column < 4; ++column)
            for (int k = 0; k < 4; ++k)
                product[3 - column][3 - row] += first[row][k] * second[k][column];
    return product;
}

/// The rotations of the sixteen pairs of unit rotors are orthogonal, so a rotation's share of each is the
/// product of one component of its left rotor and one of its right.
std::array<glm::dvec4, 2> rotorsOf(const glm::dmat4& rotation) {
    const glm::dmat4 units(1);
    glm::dmat4 products(0);
    int longest = 0;
    for (int j = 0; j < 4; ++j) {
        for (int i = 0; i < 4; ++i)
            for (int column = 0; column < 4; ++column)
                products[j][i] += glm::dot(rotationOf(units[i], units[j])[column], rotation[column]) / 4;
        longest = glm::length(products[j]) > glm::length(products[longest]) ? j : longest;
    }
    const glm::dvec4 left = glm::normalize(products[longest]);
    return {left, left * products};
}

/// Replaces the shape by that of the Gaussian in space and time whose cross-sections the splat is.
void addNativeShape(PlyFile& file, const Splats& clip, std::span<const Motion> motions) {
    for (const char* name : {"scale_t", "rot_r_0", "rot_r_1", "rot_r_2", "rot_r_3"})
        file.columns.push_back({name, std::vector<double>(clip.size())});
    for (std::size_t row = 0; row < clip.size(); ++row) {
        glm::dmat4 axes(glm::mat3_cast(glm::dquat(toQuat(clip.items[row].rotation))));
        for (int axis = 0; axis < 3; ++axis)
            axes[axis] *= std::exp(clip.items[row].logScale[axis]);
        axes[3] = glm::dvec4(toGlm(motions[row].velocity), 1) * double{motions[row].fade};
        glm::dmat4 covariance = axes * glm::transpose(axes);
        const auto [left, right] = rotorsOf(diagonalise(covariance));
        for (int i = 0; i < 4; ++i) {
            file[i < 3 ? fmt::format("scale_{}", i) : "scale_t"].values[row] = std::log(covariance[i][i]) / 2;
            file[fmt::format("rot_{}", i)].values[row] = kLength * left[i];
            file[fmt::format("rot_r_{}", i)].values[row] = right[i] / kLength;
        }
    }
}

} // namespace

std::string fileNameOf(ClipDialect dialect) {
    return std::array{
        "clip.splatv",   "spacetime.ply", "super-splat.ply", "free-time.ply",
        "clip.ftgs.ply", "sogst.ply",     "unity.ply",       "native.ply"}[static_cast<int>(dialect)];
}

Splats randomClip(const RandomSplats& recipe, double duration) {
    Splats clip = randomSplats(recipe);
    clip.clip = {.duration = duration};
    std::mt19937 engine(recipe.seed);
    const auto next = [&] { return static_cast<float>(engine() % 65536) / 65536; };
    for (std::size_t i = 0; i < clip.size(); ++i) {
        Motion motion{.time = next(), .fade = 0.1F + 0.3F * next()};
        for (const std::span<float> term : std::initializer_list<std::span<float>>{
                 motion.velocity, motion.acceleration, motion.jerk, motion.spin})
            for (float& value : term)
                value = next() - 0.5F;
        clip.motions.push_back(perClock(motion, 1 / duration));
    }
    return clip;
}

Splats reducedTo(ClipDialect dialect, Splats clip) {
    const bool isSpacetime = dialect == splatv || dialect == spacetime;
    if (isSpacetime) {
        clip.shDegree = 0;
        clip.sh.clear();
    }
    for (std::size_t i = 0; i < clip.size(); ++i) {
        const Motion whole = clip.motions[i];
        Motion& motion =
            clip.motions[i] = {.time = whole.time, .fade = whole.fade, .velocity = whole.velocity};
        if (isSpacetime || dialect == sogst)
            motion.acceleration = whole.acceleration;
        if (isSpacetime) {
            motion.jerk = whole.jerk;
            motion.spin = whole.spin;
        }
        if (dialect == unity && std::isfinite(whole.fade))
            motion = {.time = whole.time - whole.fade,
                      .start = whole.time - whole.fade,
                      .end = whole.time + whole.fade,
                      .velocity = whole.velocity};
        else if (dialect == unity)
            motion = {.start = 0, .end = 2 * clip.clip.value().duration, .velocity = whole.velocity};
        if (dialect == splatv)
            roundForSplatv(clip.items[i], motion, clip.clip.value().duration);
    }
    return clip;
}

PlyFile clipPly(ClipDialect dialect, const Splats& clip) {
    const Clip& length = clip.clip.value();
    std::vector<Motion> motions = clip.motions;
    for (Motion& motion : motions)
        motion = perClock(motion, dialect == superSplat || dialect == sogst ? 1 : length.duration);
    PlyFile file(clip);
    const auto add = [&](const std::string& name, const std::function<double(const Motion&)>& valueOf) {
        PlyFile::Column& column = file.columns.emplace_back(PlyFile::Column{name});
        std::ranges::transform(motions, std::back_inserter(column.values), valueOf);
    };
    const auto addTerm = [&](const std::string& prefix, std::string_view endings, auto Motion::* term,
                             double factor = 1) {
        for (std::size_t i = 0; i < endings.size(); ++i)
            add(prefix + endings[i], [&](const Motion& motion) { return factor * (motion.*term)[i]; });
    };
    const auto logFade = [](const Motion& motion) { return std::log(motion.fade); };
    // The two dialects that state their clock start it here.
    constexpr double kStart = 3;
    const auto lateTime = [](const Motion& motion) { return kStart + motion.time; };
    switch (dialect) {
    case splatv:
    case spacetime:
        add("trbf_center", &Motion::time);
        add("trbf_scale", [](const Motion& motion) { return std::log(motion.fade * std::numbers::sqrt2); });
        addTerm("motion_", "012", &Motion::velocity);
        addTerm("motion_", "345", &Motion::acceleration);
        addTerm("motion_", "678", &Motion::jerk);
        addTerm("omega_", "0123", &Motion::spin, kLength);
        for (const char* name : {"f_dc_0", "f_dc_1", "f_dc_2"})
            for (double& value : file[name].values)
                value = 0.5 + kShDc * value;
        break;
    case superSplat:
        file.linesBefore = {fmt::format("comment cfg_args: duration={} start={} fps={} sh_degree={}",
                                        length.duration, kStart, length.frameRate, clip.shDegree)};
        add("trbf_center", lateTime);
        add("trbf_scale", [](const Motion& motion) { return std::log(motion.fade * std::numbers::sqrt2); });
        addTerm("motion_", "012", &Motion::velocity);
        break;
    case freeTime:
        add("t", &Motion::time);
        add("t_scale", logFade);
        addTerm("motion_", "012", &Motion::velocity);
        break;
    case ftgs:
        file.linesBefore = {"comment ftgs_version 1", "comment min_duration 0.02", "comment use_velocity 1"};
        add("time", &Motion::time);
        add("log_duration", logFade);
        addTerm("velocity_", "012", &Motion::velocity);
        break;
    case sogst:
        file.linesBefore = {fmt::format("comment sogst.time_min {}", kStart),
                            fmt::format("comment sogst.time_max {}", kStart + length.duration),
                            fmt::format("comment sogst.fps {}", length.frameRate)};
        add("t_center", lateTime);
        add("t_sigma", &Motion::fade);
        addTerm("v", "xyz", &Motion::velocity);
        addTerm("a", "xyz", &Motion::acceleration);
        break;
    case unity:
        add("time", &Motion::start);
        add("duration", [](const Motion& motion) { return motion.end - motion.start; });
        addTerm("v", "xyz", &Motion::velocity);
        break;
    case native4d:
        add("t", &Motion::time);
        addNativeShape(file, clip, motions);
        break;
    }
    return file;
}

std::string clipFile(ClipDialect dialect, const Splats& clip) {
    return dialect == splatv ? splatvOf(clip) : clipPly(dialect, clip).bytes();
}

} // namespace stipple::test
