#include "formats/gltf/gltf.hpp"
#include "model_fixture.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <stipple/scene_file.hpp>

#include <nlohmann/json.hpp>

// Mesh files as sources, and in scene files.

namespace stipple::test {
namespace {

using testing::ElementsAre;

struct MeshScene : ModelTest {
    std::string scene(const std::string& entities, std::string_view name = "a.scene.json") const {
        return folder.write(name, R"({"entities": [)" + entities + "]}");
    }

    std::vector<SceneFileEntity> entitiesOf(const std::string& entities) {
        return readScene(scene(entities), warnings.control()).entities;
    }

    const std::string ply = savePly(randomSplats({.count = 10}), folder / "a.ply");
    const std::string glb = saveModel(sampleModel(), folder, "a.glb");
    const std::string untold = saveModel(sampleModel(), folder, "a.untold");
};

TEST_F(MeshScene, AMeshFileIsOneEntityAndGltfWithSplatsIsNot) {
    for (const std::string& file : {glb, untold}) {
        const std::vector<SceneFileEntity> entities = readScene(file).entities;
        ASSERT_EQ(entities.size(), 1);
        EXPECT_EQ(entities[0].mesh, file);
        EXPECT_EQ(entities[0].splat, "");
    }
    OutputSet outputs;
    writeGlb(*readerOver(randomSplats({.count = 10})), outputs.create(folder / "splats.glb"), {});
    outputs.commit();
    EXPECT_EQ(readScene(folder / "splats.glb").entities.at(0).splat, folder / "splats.glb");
}

TEST_F(MeshScene, AnUntoldPackPlacesItsModelsAndNamesNothingOutsideItsFolder) {
    const auto packOf = [&](const std::string& path, const std::string& version = "1") {
        return folder.write("site.untoldpack", R"({"formatVersion": )" + version +
                                                   R"(, "sourceAsset": "site.blend",
            "models": [{"displayName": "Lamp", "path": ")" +
                                                   path + R"(",
                        "transform": [[0, -2, 0, 5], [2, 0, 0, 6], [0, 0, 2, 7], [0, 0, 0, 1]]}]})");
    };
    const std::vector<SceneFileEntity> entities = readScene(packOf("a.untold"), warnings.control()).entities;
    ASSERT_EQ(entities.size(), 1);
    EXPECT_EQ(entities[0].mesh, untold);
    EXPECT_EQ(entities[0].name, "Lamp");
    EXPECT_EQ(entities[0].transform.apply(Vec3{1, 0, 0}), (Vec3{5, 8, 7}));
    EXPECT_EQ(warnings.text, "");
    EXPECT_TRUE(
        throwsError(ErrorKind::unsupported, ".untoldpack", [&] { readScene(packOf("a.untold", "2")); }));
    EXPECT_THROW(readScene(packOf(untold)), Error);
    EXPECT_THROW(readScene(packOf("../a.untold")), Error);
}

TEST_F(MeshScene, MeshesAndTwinsPassThroughNestedFiles) {
    scene(R"({"mesh": "a.glb", "translation": [1, 0, 0]},
             {"mesh": "../a.untold", "splat": "../a.ply", "swapDistance": 8, "occluderShrink": 0.5})",
          "in/b.scene.json");
    const std::vector<SceneFileEntity> entities = entitiesOf(R"({"splat": "in/b.scene.json", "scale": 2})");
    ASSERT_EQ(entities.size(), 2);
    EXPECT_EQ(entities[0].mesh, folder / "in/a.glb");
    EXPECT_EQ(entities[0].splat, "");
    EXPECT_EQ(entities[0].transform.translation, (Vec3{2, 0, 0}));
    EXPECT_EQ(entities[1].mesh, folder / "in/../a.untold");
    EXPECT_EQ(entities[1].splat, folder / "in/../a.ply");
    EXPECT_EQ(entities[1].swapDistance, 8);
    EXPECT_EQ(entities[1].occluderShrink, 0.5);
    EXPECT_EQ(warnings.text, "");

    EXPECT_EQ(readSplats(folder / "a.scene.json").size(), 10);
    EXPECT_THAT(inspect(folder / "a.scene.json").levels, ElementsAre(10));
}

TEST_F(MeshScene, MistakesAreNamed) {
    const auto refusedEntity = [&](ErrorKind kind, std::string_view text, const std::string& entity) {
        return throwsError(kind, text, [&] { entitiesOf(entity); });
    };
    scene(R"({"splat": "a.ply"})", "b.scene.json");
    EXPECT_TRUE(refusedEntity(ErrorKind::unsupported, "entities[0].splat names a scene file",
                              R"({"mesh": "a.glb", "splat": "b.scene.json"})"));
    EXPECT_TRUE(refusedEntity(ErrorKind::unsupported, R"(use "mesh")", R"({"splat": "a.glb"})"));
    EXPECT_TRUE(refusedEntity(ErrorKind::corrupt, "mesh is empty", R"({"mesh": ""})"));
    EXPECT_TRUE(refusedEntity(ErrorKind::corrupt, "swapDistance cannot be negative",
                              R"({"mesh": "a.glb", "swapDistance": -1})"));
    EXPECT_TRUE(
        refusedEntity(ErrorKind::corrupt, "too large", R"({"mesh": "a.glb", "occluderShrink": 1e300})"));
}

TEST_F(MeshScene, AMeshFileCanBeDescribedButHasNoSplatsToRead) {
    for (const auto& [file, format] : {std::pair{glb, "glb"}, {untold, "untold"}}) {
        const SourceInfo info = inspect(file, {.verify = true});
        EXPECT_EQ(info.format, format);
        EXPECT_THAT(info.levels, ElementsAre(0));
        EXPECT_EQ(info.bounds.min, file == glb ? (Vec3{-12, -6, -3}) : (Vec3{-1, -2, -3}));
        EXPECT_EQ(info.bounds.max, file == glb ? (Vec3{1, 2, 9}) : (Vec3{12, 6, 9}));
        EXPECT_TRUE(throwsError(ErrorKind::unsupported, "no Gaussian splats", [&] { readSplats(file); }));
    }
}

TEST_F(MeshScene, AWrittenSceneHasEveryKeyThatWasRead) {
    const std::string text = R"({"tiles": "city/manifest.json", "author": {"é": [1, null]}, "entities": [
        {"splat": "a.ply", "name": "100% \"é\" ##", "translation": [1, 6000000.25, 0.1], "mine": true,
         "rotation": [0, 0.6, 0, 0.8], "scale": [-2, 3, 0.5], "opacityScale": 0.3, "exposureOffsetEV": -1.1},
        {"mesh": "a.glb", "splat": "a.ply", "swapDistance": 8, "occluderShrink": 0.1, "name": 7,
         "alignment": {"translation": [0, 1, 0], "yawDegrees": -135, "scale": 0.7, "by": "eye"}},
        {"splat": "http://127.0.0.1/b_lod0.untoldgs?k=1", "maxDistances": [5, null],
         "streaming": {"streamingRadius": 1, "unloadRadius": 2, "priority": 3,
                       "boundingBoxHalfExtent": [4, 5, 6], "prefetch": 7}}]})";
    const std::string path = folder.write("a.scene.json", text);
    const SceneFile read = readScene(path);
    EXPECT_EQ(read.entities.at(0).name, "100% \"é\" ##");
    writeScene(read, path);
    EXPECT_EQ(nlohmann::json::parse(readFile(path)), nlohmann::json::parse(text));

    writeScene(read, folder / "new folder/b.scene.json");
    EXPECT_EQ(nlohmann::json::parse(readFile(folder / "new folder/b.scene.json"))["entities"][1]["mesh"],
              "../a.glb");
}

TEST_F(MeshScene, WhatASceneFileCannotSayIsRefusedAndTheFileKept) {
    const std::string path = folder.write("a.scene.json", "earlier");
    const Transform shear{.linear = {{{1, 1, 0}, {0, 1, 0}, {0, 0, 1}}}};
    const Transform pitch = Transform::compose({}, Quaternion::fromEulerDegrees({30, 0, 0}));
    for (const auto& [entity, complaint] : std::vector<std::pair<SceneFileEntity, std::string>>{
             {{}, "no splats and no mesh"},
             {{.splat = ply, .transform = shear}, "its transform"},
             {{.splat = ply, .transform = Transform::compose({}, {}, {1, 0, 1})}, "its transform"},
             {{.splat = ply, .splatToEntity = pitch}, "not an alignment"},
             {{.splat = ply, .exposureOffsetEv = NAN}, "not finite"},
             {{.splat = ply, .opacityScale = -1}, "opacityScale is negative"},
             {{.splat = ply, .maxDistances = {1}}, "_lod0.untoldgs"},
             {{.splat = "a_lod0.untoldgs", .maxDistances = {2, 1}}, "fall"},
             {{.splat = ply, .streaming = ProximityOptions{.loadRadius = INFINITY}}, "streamingRadius"},
             {{.splat = ply, .name = "\xFF"}, "not UTF-8"},
             {{.splat = ply, .otherKeys = "[]"}, "not a JSON object"}})
        EXPECT_TRUE(
            throwsError(ErrorKind::invalidArgument, complaint, [&] { writeScene({{entity}}, path); }));
    EXPECT_EQ(readFile(path), "earlier");
}

TEST_F(MeshScene, AKeyThatNestsWithoutEndIsRefused) {
    const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
    EXPECT_TRUE(throwsError(ErrorKind::limit, "nests deeper",
                            [&] { entitiesOf(R"({"splat": "a.ply", "mine": )" + deep + "}"); }));
}

} // namespace
} // namespace stipple::test
