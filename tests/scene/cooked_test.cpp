// Cooked assets as they are stored, and the culling of their chunks.

#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"

#include <cmath>

namespace stipple::test {
namespace {

using Cooked = SceneTest;

ViewOptions fullWith(const DebugOptions& debug) {
    return {.detail = {.quality = Quality::full}, .debug = debug};
}

TEST_F(Cooked, MatchesTheOracleAtEveryStoredAndDrawnDegree) {
    for (int stored = 0; stored <= 3; ++stored) {
        // Odd counts, so that splats' SH start at every place in a word.
        const std::string file =
            cooked(randomSplats({.count = 1501, .shDegree = stored}), {.chunkSplats = 512});
        for (int drawn = 0; drawn <= stored; ++drawn) {
            const Entity entity = scene.add(scene.load(file, {.maxShDegree = drawn}));
            const Picture expected = drawOracle({{readSplats(file, {.maxShDegree = drawn})}}, kGlobeCamera);
            EXPECT_GT(psnrOf(layerOf(kFullQuality), expected.layer), 60) << stored << ' ' << drawn;
            scene.remove(entity);
        }
    }
}

TEST_F(Cooked, TakesTheBytesOfItsRecordsAndLittleMore) {
    const std::uint64_t withoutSh = kGlobeSplats * 16 * (64 + 8 + 1) / 64 + globeChunks() * 256;
    const std::uint64_t withSh = withoutSh + kGlobeSplats * 9;
    const Asset asset = scene.load(globeFile());
    EXPECT_TRUE(asset.isCooked());
    EXPECT_PRED3(isWithin, asset.gpuBytes(), withSh, withSh + 2048);
    EXPECT_PRED3(isWithin, scene.load(globeFile(), {.maxShDegree = 0}).gpuBytes(), withoutSh,
                 withoutSh + 2048);
}

TEST_F(Cooked, CullingSavesWorkAndChangesNothing) {
    const EntityOptions stretched{
        Transform::compose({}, Quaternion::fromEulerDegrees({20, 30, 0}), {1, 1.5, 0.7})};
    const std::string file = cooked(globe(), {.chunkSplats = 16});
    scene.add(scene.load(file), stretched);
    Camera flat = cameraAt({0, 0, -3});
    flat.projection = Projection::orthographic;
    flat.position[0] = 0.9;
    Camera grazing = cameraAt({0.3, 0, -1}, 150, 100, 90);
    grazing.lookAt(grazing.position, {5, 1, -2}, {0, -1, 0});
    for (const Camera& camera : {cameraAt({0.2, 0.1, -0.3}), grazing, flat}) {
        const std::vector<float> layer = layerOf(kFullQuality, camera);
        EXPECT_GT(psnrOf(layer, drawOracle({{readSplats(file), stretched}}, camera).layer), 55);
        EXPECT_TRUE(layer == layerOf(fullWith({.noChunkCull = true}), camera));

        const BudgetStats all = statsOf(fullWith({.noChunkCull = true}), camera).budget;
        const BudgetStats culled = statsOf(kFullQuality, camera).budget;
        EXPECT_EQ(all.requested, kGlobeSplats);
        EXPECT_LT(culled.requested, kGlobeSplats / 2);
        EXPECT_LE(culled.visibleChunks, culled.testedChunks);
    }
}

TEST_F(Cooked, WholeBranchesAndEntitiesOutOfViewNeverReachTheGpu) {
    Splats strip = randomSplats({.count = 16384});
    for (Splat& splat : strip.items)
        splat.position[0] *= 100;
    const Asset asset = scene.load(cooked(strip, {.chunkSplats = 16}));
    scene.add(asset);
    scene.add(asset, {movedBy({0, 0, -500})});
    const BudgetStats budget = statsOf(kFullQuality).budget;
    EXPECT_GT(budget.visibleChunks, 10);
    EXPECT_LE(budget.testedChunks, 256);
}

TEST_F(Cooked, InterleavedEntitiesMatchTheOracleInEitherOrder) {
    const std::string first = cooked(randomSplats({.count = 3000, .shDegree = 2}));
    const std::string second = cooked(randomSplats({.count = 2000, .seed = 2}));
    const EntityOptions turned{Transform::compose({0.3, 0, 0}, Quaternion::fromEulerDegrees({0, 40, 10}))};
    const Splats uncooked = randomSplats({.count = 300, .shDegree = 1, .seed = 3});
    scene.add(scene.load(first), turned);
    scene.add(scene.load(second));
    scene.add(scene.upload(uncooked));
    const std::vector<float> forward = layerOf(kFullQuality);
    const Picture expected =
        drawOracle({{readSplats(first), turned}, {readSplats(second)}, {uncooked}}, kGlobeCamera);
    EXPECT_GT(psnrOf(forward, expected.layer), 55);

    scene = Scene(testDevice());
    scene.add(scene.upload(uncooked));
    scene.add(scene.load(second));
    scene.add(scene.load(first), turned);
    EXPECT_TRUE(layerOf(kFullQuality) == forward);
}

TEST_F(Cooked, CoarseLevelsAreDrawnAgainstTheirOwnRangesWithBaseColour) {
    for (const int levels : {1, 2}) {
        const std::string file = cooked(globe(), {.chunkSplats = 128, .coarseLevels = levels});
        const Entity entity = scene.add(scene.load(file));
        const Picture expected = drawOracle({{readSplats(file, {.level = levels})}}, kGlobeCamera);
        EXPECT_GT(psnrOf(layerOf({.filter = Filter::trained, .debug = {.levelMode = LevelMode::coarseOnly}}),
                         expected.layer),
                  50)
            << levels;
        scene.remove(entity);
    }
}

TEST_F(Cooked, ADamagedChunkOrLevelFailsTheLoad) {
    const TempFolder folder;
    const std::string whole = readFile(globeFile());
    const std::size_t lastRecord = whole.find_last_not_of('\0');
    const std::size_t firstRecord = whole.find_first_not_of('\0', std::size_t{20} * 16384);
    for (const std::size_t place : {firstRecord, lastRecord}) {
        std::string bytes = whole;
        bytes[place] ^= 1;
        const std::string file = folder.write("damaged.untoldgs", bytes);
        EXPECT_TRUE(throwsError(ErrorKind::corrupt, "CRC", [&] { scene.load(file); })) << place;
        EXPECT_EQ(scene.memory().pool, 0);
    }
}

TEST_F(Cooked, UntoldEnginesOwnFilesMatchTheOracle) {
    SKIP_WITHOUT_SHARED_DATA();
    for (const char* name : {"v1_random200", "v3_grid", "v4_grid_lod1_coarse", "v5_budget_sh1"}) {
        const std::string file = sharedData("untold/") + name + ".untoldgs";
        const Entity entity = scene.addSource(file).front();
        const Camera camera = scene.orbit({.width = 160, .height = 120}).front();
        EXPECT_GT(psnrOf(layerOf(kFullQuality, camera), drawOracle({{readSplats(file)}}, camera).layer), 50)
            << name;
        EXPECT_LE(statsOf(withBudget(100), camera).drawn, 100) << name;
        scene.remove(entity);
    }
}

/// A wall at `depth` over the columns from `first` to before `end`.
std::vector<float> wall(const Camera& camera, int first, int end, float depth) {
    std::vector<float> depths;
    for (int i = 0; i < camera.width * camera.height; ++i)
        depths.push_back(i % camera.width >= first && i % camera.width < end ? depth : 0);
    return depths;
}

TEST_F(Cooked, OccludersHideEachSampleByItsSplatsCentre) {
    scene.addSource(globeFile());
    const Camera camera = cameraAt({0, 0, -3}, 150, 100);
    Splats splats = readSplats(globeFile());
    const Picture unhidden = drawOracle({{splats}}, camera);
    std::erase_if(splats.items, [](const Splat& splat) { return splat.position[2] + 3 > 2.3F; });
    const Picture inFront = drawOracle({{{.items = splats.items}}}, camera);

    const std::vector<float> depths = wall(camera, 0, 70, 2.3F);
    const Picture drawn{layerOf(kAsTrained, {camera, depths}), {}, unhidden.image};
    for (int y = 0; y < camera.height; ++y)
        for (int x = 0; x < camera.width; ++x)
            ASSERT_NEAR(drawn.at(x, y, 3), (x < 70 ? inFront : unhidden).at(x, y, 3), 0.01) << x << ' ' << y;
    EXPECT_TRUE(layerOf(fullWith({.noDepthTest = true}), {camera, depths}) == layerOf(kFullQuality, camera));
}

TEST_F(Cooked, OcclusionCullingSavesWorkAndIsNeverLate) {
    scene.addSource(globeFile());
    const Camera camera = cameraAt({0, 0, -3}, 600, 400);
    View view(scene, kFullQuality);
    // The wall leaps about, and leaves gaps of a single pixel.
    for (const auto& [first, end] : {std::pair{0, 400}, {200, 600}, {0, 299}, {301, 600}, {0, 0}}) {
        std::vector<float> depths = wall(camera, first, end, 1);
        depths[200 * 600 + 250] = 0;
        const FrameStats culled = view.draw({camera, depths});
        EXPECT_GT(psnrOf(view.layer(), layerOf(fullWith({.noOcclusionCull = true}), {camera, depths})), 90)
            << first;
        if (end - first == 400) {
            EXPECT_LT(culled.budget.visibleChunks, globeChunks() * 2 / 3);
            EXPECT_LT(culled.drawn, kGlobeSplats / 3);
        }
    }
}

} // namespace
} // namespace stipple::test
