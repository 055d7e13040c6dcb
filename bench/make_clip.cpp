// make_clip moving SPLATS SECONDS OUTPUT.ply
// make_clip frames SPLATS SECONDS FOLDER
//
// Writes a patterned banner that waves and scrolls, with SPLATS alive at any moment. `moving` has splats that
// each move and fade for about a second, in random order. `frames` has a file of new splats for each of 30
// frames a second. Memory does not grow.

#include "random.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <exception>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <vector>

namespace {

using stipple::Random;

constexpr float kHalfWidth = 1.6F;
constexpr float kHalfHeight = 0.9F;
constexpr float kScrollSpeed = 0.02F;
constexpr float kWaveSpeed = 0.5F;

/// A splat shows for about kLife seconds, which is kFadesPerLife times its fade.
constexpr float kLife = 1;
constexpr float kFadesPerLife = 6.5F;

class Banner {
public:
    Banner(double splats, bool moves, std::uint64_t seed)
        : moves_(moves), random_(seed),
          // A splat that fades is on average far fainter than at its best, and is larger to make up for that.
          logSize_(std::log((moves ? 1.1F : 0.7F) *
                            std::sqrt(4 * kHalfWidth * kHalfHeight / static_cast<float>(splats)))) {}

    /// The splats are spread evenly over the time from `start` to `end`.
    void write(const std::string& path, std::uint64_t count, float start, float end,
               const std::string& comments) {
        std::ofstream file;
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file.open(path, std::ios::binary);
        file << fmt::format("ply\nformat binary_little_endian 1.0\n{}element vertex {}\n", comments, count);
        std::vector<const char*> names{"x",      "y",       "z",       "f_dc_0",  "f_dc_1",
                                       "f_dc_2", "opacity", "scale_0", "scale_1", "scale_2",
                                       "rot_0",  "rot_1",   "rot_2",   "rot_3"};
        if (moves_)
            names.insert(names.end(), {"t_center", "t_sigma", "vx", "vy", "vz"});
        for (const char* name : names)
            file << "property float " << name << '\n';
        file << "end_header\n";
        std::vector<float> rows;
        for (std::uint64_t written = 1; written <= count; ++written) {
            append(rows, std::lerp(start, end, (random_.uniform() + 1) / 2));
            if (written % 4096 == 0 || written == count) {
                file.write(reinterpret_cast<const char*>(rows.data()),
                           static_cast<std::streamsize>(rows.size() * sizeof(float)));
                rows.clear();
            }
        }
        file.close();
    }

private:
    void append(std::vector<float>& row, float time) {
        constexpr float kHeight = 0.06F;
        const float x = kHalfWidth * random_.uniform();
        const float y = kHalfHeight * random_.uniform();
        const float phase = 4 * x + 2 * y - kWaveSpeed * time;
        const float slope = kHeight * std::cos(phase);
        const float size = logSize_ + 0.25F * random_.normal();
        row.insert(row.end(),
                   {x, y, kHeight * std::sin(phase) + 0.2F * std::exp(logSize_) * random_.normal()});

        const float along = x - kScrollSpeed * time;
        const float tile =
            (std::sin(30 * along) * std::sin(30 * y) > 0 ? 0.6F : -0.6F) + 0.3F * std::sin(170 * (along + y));
        for (const float tint : {y, 0.7F * std::sin(2 * along), 0.7F * std::cos(3 * along + y)})
            row.push_back(tile + tint + 0.05F * random_.normal());
        row.insert(row.end(), {1.5F + random_.normal(), size + 0.25F * random_.normal(),
                               size + 0.25F * random_.normal(), size - 2});

        // The rotation is a spin about the thin axis, then the tilt that lays the splat on the slope.
        const float spin = 1.5707964F * random_.uniform();
        const float cosine = std::cos(spin);
        const float sine = std::sin(spin);
        row.insert(row.end(), {cosine, slope * (cosine - 2 * sine), -slope * (sine + 2 * cosine), sine});
        if (moves_)
            row.insert(row.end(), {time, kLife / kFadesPerLife * (1 + 0.25F * random_.uniform()),
                                   kScrollSpeed, 0, slope * (4 * kScrollSpeed - kWaveSpeed)});
    }

    bool moves_;
    Random random_;
    float logSize_;
};

void writeFrames(double splats, int frames, const std::string& folder) {
    constexpr int kThreads = 8;
    std::filesystem::create_directories(folder);
    std::array<std::future<void>, kThreads> writers;
    for (int first = 0; first < kThreads; ++first) {
        writers[first] = std::async(std::launch::async, [=] {
            for (int frame = first; frame < frames; frame += kThreads) {
                const float time = static_cast<float>(frame) / 30;
                Banner(splats, false, std::uint64_t{1} * frame << 40)
                    .write(fmt::format("{}/frame_{:05}.ply", folder, frame),
                           static_cast<std::uint64_t>(splats), time, time, "");
            }
        });
    }
    for (std::future<void>& writer : writers)
        writer.get();
}

} // namespace

int main(int argc, char** argv) try {
    const std::string kind = argc == 5 ? argv[1] : "";
    if (kind != "moving" && kind != "frames") {
        fmt::print(stderr, "Usage: make_clip moving|frames SPLATS SECONDS OUTPUT\n");
        return 2;
    }
    const double splats = std::stod(argv[2]);
    const float seconds = std::stof(argv[3]);
    if (kind == "frames")
        writeFrames(splats, static_cast<int>(std::lround(30 * seconds)), argv[4]);
    else
        Banner(splats, true, 0)
            .write(argv[4], static_cast<std::uint64_t>(splats * (seconds + kLife) / kLife), -kLife / 2,
                   seconds + kLife / 2,
                   fmt::format("comment sogst.time_min 0\ncomment sogst.time_max {}\ncomment sogst.fps 30\n",
                               seconds));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "make_clip: %s\n", error.what());
    return 1;
}
