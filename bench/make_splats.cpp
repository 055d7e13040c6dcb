// make_splats COUNT OUTPUT.ply [SH_DEGREE]
//
// Writes splats that lie on a rolling, patterned terrain, in the layout and the random order of a trainer's
// output. The terrain grows with the count, so its density stays the same. Memory does not grow.

#include "random.hpp"

#include <stipple/splats.hpp>

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <exception>
#include <fstream>
#include <string>
#include <vector>

namespace {

using stipple::Random;

constexpr float kSpacing = 0.02F;

std::string header(std::uint64_t count, std::size_t coefficients) {
    std::string text = fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n", count);
    const auto addNumbered = [&](const char* name, std::size_t properties) {
        for (std::size_t i = 0; i < properties; ++i)
            text += fmt::format("property float {}_{}\n", name, i);
    };
    for (const char* name : {"x", "y", "z", "nx", "ny", "nz"})
        text += fmt::format("property float {}\n", name);
    addNumbered("f_dc", 3);
    addNumbered("f_rest", 3 * coefficients);
    text += "property float opacity\n";
    addNumbered("scale", 3);
    addNumbered("rot", 4);
    return text + "end_header\n";
}

void appendSplat(std::vector<float>& row, Random& random, float halfWidth, std::size_t coefficients) {
    const float x = halfWidth * random.uniform();
    const float z = halfWidth * random.uniform();
    const float y = std::sin(0.7F * x) * std::cos(0.5F * z);
    row.insert(row.end(), {x, y + 0.1F * kSpacing * random.normal(), z, 0, 0, 0});

    const float tile = std::sin(5 * x) * std::sin(5 * z) > 0 ? 0.6F : -0.6F;
    const float grain = 0.15F * random.normal();
    for (const float tint : {0.6F * y, 0.5F * std::sin(0.3F * x), 0.5F * std::cos(0.4F * z)})
        row.push_back(tile + tint + grain + 0.05F * random.normal());

    // As in real captures, the channels of a coefficient mostly agree, and higher bands are weaker.
    const std::size_t red = row.size();
    row.resize(red + 3 * coefficients);
    for (std::size_t k = 0; k < coefficients; ++k) {
        const float strength = k < 3 ? 0.06F : 0.03F;
        const float sheen = (k % 2 == 0 ? y : tile) + random.normal();
        for (std::size_t channel = 0; channel < 3; ++channel)
            row[red + channel * coefficients + k] = strength * (sheen + 0.3F * random.normal());
    }

    row.push_back(1.5F + 2 * random.normal());
    const float size = std::log(0.7F * kSpacing) + 0.3F * random.normal();
    row.insert(row.end(), {size + 0.3F * random.normal(), size - 2 + 0.3F * random.normal(),
                           size + 0.3F * random.normal()});

    // The rotation is a spin about the thin axis, then the tilt that lays the splat on the slope. Its
    // quaternion is not of unit length.
    const float tiltX = 0.25F * std::sin(0.7F * x) * std::sin(0.5F * z) + 0.05F * random.normal();
    const float tiltZ = 0.35F * std::cos(0.7F * x) * std::cos(0.5F * z) + 0.05F * random.normal();
    const float spin = 1.5707964F * random.uniform();
    const float cosine = std::cos(spin);
    const float sine = std::sin(spin);
    row.insert(row.end(), {cosine, tiltX * cosine - tiltZ * sine, sine, tiltX * sine + tiltZ * cosine});
}

void writeTerrain(std::uint64_t count, const char* path, int shDegree) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(path, std::ios::binary);
    const std::size_t coefficients = stipple::shCoefficientCount(shDegree);
    file << header(count, coefficients);

    const float halfWidth = kSpacing * std::sqrt(static_cast<float>(count)) / 2;
    Random random;
    std::vector<float> rows;
    for (std::uint64_t written = 1; written <= count; ++written) {
        appendSplat(rows, random, halfWidth, coefficients);
        if (written % 4096 == 0 || written == count) {
            file.write(reinterpret_cast<const char*>(rows.data()),
                       static_cast<std::streamsize>(rows.size() * sizeof(float)));
            rows.clear();
        }
    }
    file.close();
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 3 && argc != 4) {
        fmt::print(stderr, "Usage: make_splats COUNT OUTPUT.ply [SH_DEGREE, default 3]\n");
        return 2;
    }
    writeTerrain(static_cast<std::uint64_t>(std::stod(argv[1])), argv[2], argc == 4 ? std::stoi(argv[3]) : 3);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "make_splats: %s\n", error.what());
    return 1;
}
