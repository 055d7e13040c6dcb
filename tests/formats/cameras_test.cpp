#include "core/math.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/packed.hpp"
#include "support/warnings.hpp"

#include <stipple/camera.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

/// Each file has a camera at (1, 2, 3) that looks along +x with -y up, and this lens.
void expectKnownCamera(const Camera& camera, const std::string& name) {
    Camera wanted{.width = 640, .height = 480};
    wanted.lookAt({1, 2, 3}, {2, 2, 3}, {0, -1, 0});
    EXPECT_EQ(
        std::tuple(camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy, camera.name),
        std::tuple(640, 480, 500.0, 510.0, 321.0, 239.0, name));
    EXPECT_LT(glm::distance(toGlm(camera.position), toGlm(wanted.position)), 1e-6);
    for (std::size_t row = 0; row < 3; ++row)
        EXPECT_LT(glm::distance(toGlm(camera.rotation[row]), toGlm(wanted.rotation[row])), 1e-6);
}

TEST(Cameras, ComeFromAColmapModelAsPeopleSaveIt) {
    const TempFolder folder;
    folder.write("text/sparse/0/cameras.txt",
                 "\xEF\xBB\xBF# Camera list\r\n7 OPENCV 640 480 500 510 321 239 0.1 0 0 0\r\n");
    const std::string pose = " 0.70710678 0 -0.70710678 0 3 -2 -1 7 ";
    for (const std::string points : {"1.5 2 -1 3 4 12\n", "\n", ""}) {
        folder.write("text/sparse/0/images.txt",
                     "# Image list\n1" + pose + "z.jpg\n" + points + "2" + pose + "a b c.jpg");
        for (const char* path :
             {"text", "text/sparse/0", "text/sparse/0/cameras.txt", "text/sparse/0/images.txt"}) {
            Warnings warnings;
            const std::vector<Camera> cameras = readCameras(folder / path, warnings.control());
            ASSERT_EQ(cameras.size(), 2) << path;
            expectKnownCamera(cameras[0], "a b c.jpg");
            EXPECT_THAT(warnings.text, HasSubstr("lens distortion of its OPENCV cameras is ignored"));
        }
    }
    folder.write("text/sparse/0/images.txt", "1 1 0 0 0 0 0 0 8 a.jpg");
    for (const char* path : {"text", "text/sparse/0/images.txt"})
        EXPECT_TRUE(throwsError(ErrorKind::corrupt, "camera 8, which the model lacks",
                                [&] { readCameras(folder / path); }));
    // This name leaves the line with twelve words, as four points have.
    folder.write("text/sparse/0/images.txt", "1" + pose + "a.jpg\n2" + pose + "Scan day 1");
    EXPECT_EQ(readCameras(folder / "text").size(), 2);

    folder.write("bin/cameras.bin", packed(1ULL, 7U, 1U, 640ULL, 480ULL, 500.0, 510.0, 321.0, 239.0));
    const std::string image =
        packed(1U, 1.0, 0.0, -1.0, 0.0, 3.0, -2.0, -1.0, 7U) + "a.jpg\0"s + packed(1ULL, 1.0, 2.0, 3ULL);
    folder.write("bin/images.bin", packed(2ULL) + image + image);
    Warnings warnings;
    expectKnownCamera(readCameras(folder / "bin", warnings.control()).at(1), "a.jpg");
    EXPECT_EQ(warnings.text, "");
}

TEST(Cameras, ComeFromNerfstudioAndTheSyntheticScenes) {
    const TempFolder folder;
    const std::string matrix =
        R"("transform_matrix": [[0, 0, -1, 1], [0, -1, 0, 2], [-1, 0, 0, 3], [0, 0, 0, 1]])";
    Warnings warnings;
    const std::string studio =
        R"({"w": 640.0, "h": 480, "fl_x": 1, "fl_y": 510, "cx": 321, "cy": 239, "k1": 0.2, "frames": [{"fl_x": 500, "file_path": "images/a.png", )";
    expectKnownCamera(
        readCameras(folder.write("transforms.json", studio + matrix + "}]}"), warnings.control()).at(0),
        "a.png");
    EXPECT_THAT(warnings.text, HasSubstr("lens distortion"));

    const Camera synthetic =
        readCameras(folder.write("b.json", R"({"camera_angle_x": 1.5707963, "frames": [{)" + matrix + "}]}"))
            .at(0);
    EXPECT_NEAR(synthetic.fy, 400, 1e-3);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "transposed", [&] {
        readCameras(folder.write("d.json", R"({"camera_angle_x": 1, "frames": [{"transform_matrix":
            [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 2, 3, 1]]}]})"));
    }));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "no focal length", [&] {
        readCameras(folder.write("c.json", R"({"frames": [{)" + matrix + "}]}"));
    }));
}

TEST(Cameras, FollowWhatNerfstudioDidBeforeTraining) {
    const TempFolder folder;
    const std::string path = folder.write("transforms.json", R"({"w": 8, "h": 6, "fl_x": 9,
        "applied_transform": [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]],
        "frames": [{"transform_matrix": [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3]]}]})");
    Warnings warnings;
    EXPECT_EQ(readCameras(path, warnings.control()).at(0).position, (Vec3{1, 2, 3}));
    EXPECT_THAT(warnings.text, HasSubstr("dataparser_transforms.json"));

    folder.write("dataparser_transforms.json",
                 R"({"transform": [[1, 0, 0, 4], [0, 1, 0, 0], [0, 0, 1, 0]], "scale": 0.5})");
    const Camera camera = readCameras(path).at(0);
    EXPECT_EQ(camera.position, (Vec3{3, 0.5, -1.5}));
    EXPECT_EQ(camera.rotation, (Mat3{{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}}));
}

TEST(Cameras, APathKeepsItsKeyframesAndItsLengthAtAnyRate) {
    const TempFolder folder;
    std::vector<Camera> keyframes(3);
    for (std::size_t i = 0; i < keyframes.size(); ++i) {
        keyframes[i].position[0] = static_cast<double>(i);
        keyframes[i].keyframeSeconds = 2.0 * static_cast<double>(i);
    }
    writeCameras(framesOf(keyframes, 30), folder / "path.json");
    const std::vector<Camera> stored = readCameras(folder / "path.json");
    EXPECT_EQ(stored.size(), 121);
    EXPECT_EQ(stored[60], keyframes[1]);
    const std::vector<Camera> slow = framesOf(stored, 5);
    ASSERT_EQ(slow.size(), 21);
    EXPECT_NEAR(slow[3].position[0], stored[18].position[0], 1e-12);
    EXPECT_GT(slow[3].position[0], 0.1);

    keyframes[2].keyframeSeconds = 1;
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "keyframe 3", [&] { framesOf(keyframes, 30); }));
    keyframes[2].keyframeSeconds = 1e9;
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "at most", [&] { framesOf(keyframes, 30); }));
}

} // namespace
} // namespace stipple::test
