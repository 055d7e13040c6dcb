#include "scene/streaming_fixture.hpp"

#include "formats/sog/writer.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <thread>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kLevels = 3;

/// Each level has a quarter of the splats of the one before, at twice the size.
void appendOctant(const Splats& whole, int octant, int level, Splats& into) {
    for (std::size_t i = 0; i < whole.size(); i += 1 << 2 * level) {
        Splat splat = whole.items[i];
        if ((splat.position[0] > 0) + 2 * (splat.position[1] > 0) + 4 * (splat.position[2] > 0) != octant)
            continue;
        for (float& logScale : splat.logScale)
            logScale += 0.8F * static_cast<float>(level);
        into.items.push_back(splat);
        into.sh.insert(into.sh.end(), whole.shOf(i).begin(), whole.shOf(i).end());
    }
}

void saveSog(const Splats& splats, const fs::path& folder) {
    fs::create_directories(folder);
    for (const NamedBytes& file : encodeSog(splats, {}, {}))
        std::ofstream(folder / file.name, std::ios::binary) << asText(file.bytes);
}

std::string boundOf(int octant) {
    std::array<double, 3> low{};
    std::array<double, 3> high{};
    for (int axis = 0; axis < 3; ++axis) {
        low[axis] = (octant >> axis & 1) != 0 ? -0.03 : -1.03;
        high[axis] = low[axis] + 1.06;
    }
    return fmt::format(R"({{"min": [{}], "max": [{}]}})", fmt::join(low, ","), fmt::join(high, ","));
}

std::string writeLeafGlobe(const fs::path& folder) {
    const Splats whole = globe();
    std::vector<std::string> files;
    std::array<std::vector<std::string>, 8> lods;
    for (int level = 0; level < kLevels; ++level) {
        for (int pair = 0; pair < 4; ++pair) {
            Splats splats{.shDegree = whole.shDegree};
            for (const int octant : {2 * pair, 2 * pair + 1}) {
                const std::size_t offset = splats.size();
                appendOctant(whole, octant, level, splats);
                lods[octant].push_back(fmt::format(R"("{}": {{"file": {}, "offset": {}, "count": {}}})",
                                                   level, files.size(), offset, splats.size() - offset));
            }
            files.push_back(fmt::format("\"{}_{}/meta.json\"", level, pair));
            saveSog(splats, folder / fmt::format("{}_{}", level, pair));
        }
    }
    saveSog({.items = {ball({0, 0, 30}, 3, 0.5F, {1, 0, 0})}}, folder / "sky");

    std::vector<std::string> leaves;
    for (int octant = 0; octant < 8; ++octant)
        leaves.push_back(
            fmt::format(R"({{"bound": {}, "lods": {{{}}}}})", boundOf(octant), fmt::join(lods[octant], ",")));
    std::ofstream(folder / "lod-meta.json") << fmt::format(
        R"({{"lodLevels": {}, "environment": "sky/meta.json", "filenames": [{}],
             "tree": {{"bound": {{"min": [-1.03, -1.03, -1.03], "max": [1.03, 1.03, 1.03]}}, "children": [{}]}}}})",
        kLevels, fmt::join(files, ","), fmt::join(leaves, ","));
    return (folder / "lod-meta.json").string();
}

std::string writeHierarchicalGlobe(const fs::path& folder) {
    const Splats whole = globe();
    Splats fine{.shDegree = whole.shDegree};
    Splats coarse = fine;
    std::vector<std::string> leaves;
    for (int octant = 0; octant < 8; ++octant) {
        const std::size_t offset = fine.size();
        appendOctant(whole, octant, 0, fine);
        appendOctant(whole, octant, 2, coarse);
        leaves.push_back(
            fmt::format(R"({{"bound": {}, "lods": {{"0": {{"file": 0, "offset": {}, "count": {}}}}}}})",
                        boundOf(octant), offset, fine.size() - offset));
    }
    saveSog(fine, folder / "fine");
    saveSog(coarse, folder / "coarse");
    std::ofstream(folder / "lod-meta.json") << fmt::format(
        R"({{"lodLevels": 2, "hierarchical": true, "filenames": ["fine/meta.json", "coarse/meta.json"],
             "tree": {{"bound": {{"min": [-1.03, -1.03, -1.03], "max": [1.03, 1.03, 1.03]}},
                       "lods": {{"1": {{"file": 1, "offset": 0, "count": {}}}}}, "children": [{}]}}}})",
        coarse.size(), fmt::join(leaves, ","));
    return (folder / "lod-meta.json").string();
}

} // namespace

const std::string& hierarchicalGlobeIndex() {
    static const TempFolder folder;
    static const std::string path = writeHierarchicalGlobe(folder.path());
    return path;
}

const std::string& treeGlobeFile() {
    static const TempFolder folder;
    static const std::string path = writeSplats(globe(), folder / "globe.stipple").path;
    return path;
}

const std::string& pagedGlobeFile() {
    static const std::string path = cooked(globe(), {.chunkSplats = 1024, .coarseLevels = 2});
    return path;
}

const std::string& leafGlobeIndex() {
    static const TempFolder folder;
    static const std::string index = writeLeafGlobe(folder.path());
    return index;
}

std::vector<FrameStats> streamUntilSettled(View& view, const Camera& camera,
                                           const std::function<void(const FrameStats&)>& afterEach) {
    std::vector<FrameStats> frames;
    EXPECT_TRUE(eventually([&] {
        frames.push_back(view.draw(camera));
        if (afterEach)
            afterEach(frames.back());
        return frames.back().settled;
    }));
    return frames;
}

std::vector<float> residentLayer(const std::string& source, const ViewOptions& options,
                                 const Camera& camera) {
    Scene scene(testDevice(), {.pageAbove = UINT64_MAX});
    if (source == leafGlobeIndex()) {
        scene.add(scene.upload(readSplats(source, {.environment = false})));
        scene.addSource(fs::path(source).replace_filename("sky").string());
    } else {
        scene.addSource(source);
    }
    View view(scene, options);
    view.settle(camera);
    return view.layer();
}

double shareOfHoles(const std::vector<float>& reference, const std::vector<float>& layer) {
    double covered = 0;
    double holes = 0;
    for (std::size_t alpha = 3; alpha < reference.size(); alpha += 4) {
        covered += reference[alpha] > 0.95F;
        holes += reference[alpha] > 0.95F && layer[alpha] < 0.6F;
    }
    return holes / covered;
}

} // namespace stipple::test
