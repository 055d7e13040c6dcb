// Cameras, PNG files and the scores of pictures.

#include "formats/image/webp_image.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

#include <stipple/camera.hpp>
#include <stipple/image.hpp>

#include <cmath>
#include <random>

namespace stipple::test {
namespace {

Image filled(std::uint8_t value, std::uint8_t alpha = 255) {
    Image image{20, 14, std::vector<std::uint8_t>(20UL * 14 * 4, value)};
    for (std::size_t i = 3; i < image.rgba.size(); i += 4)
        image.rgba[i] = alpha;
    return image;
}

std::string camerasWith(const std::string& lens,
                        const std::string& rotation = "[[0, 0, 1], [0, 1, 0], [-1, 0, 0]]") {
    return R"([{"id": 0, "position": [1, 2, 6000000.25], "rotation": )" + rotation + ", " + lens + "}]";
}

TEST(Cameras, AreReadAsTrainersWriteThem) {
    const TempFolder folder;
    const std::string text =
        camerasWith(R"("width": 640.0, "height": 480, "fx": 500, "fy": 510.5, "cx": 300, "img_name": "é")");
    for (const std::string& saved : {text, "\xEF\xBB\xBF" + text + "\r\n"}) {
        const Camera camera = readCameras(folder.write("cameras.json", saved)).at(0);
        EXPECT_EQ(camera.width, 640);
        EXPECT_EQ(camera.fy, 510.5);
        EXPECT_EQ(camera.cx, 300);
        EXPECT_EQ(camera.cy, std::nullopt);
        EXPECT_EQ(camera.position[2], 6000000.25);
        EXPECT_EQ(camera.rotation[2][0], -1);
        EXPECT_EQ(camera.name, "é");
    }
}

TEST(Cameras, ComeBackExactlyAsTheyWereWritten) {
    const TempFolder folder;
    std::vector<Camera> cameras{{.fx = 1.0 / 3, .cy = 7.25, .name = "a \"é\"\n"}, {}};
    cameras[1].lookAt({0.1, 6000000.2, -3}, {1, 2, 3}, {0, 0, 1});
    const std::string path = folder / "cameras.json";
    writeCameras(cameras, path);
    EXPECT_EQ(readCameras(path), cameras);

    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no cameras", [&] { writeCameras({}, path); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "camera 1 is unusable",
                            [&] { writeCameras({{}, {.fx = 0}}, path); }));
    EXPECT_EQ(readCameras(path), cameras);
}

TEST(Cameras, AFaultIsNamed) {
    const TempFolder folder;
    const std::string lens = R"("width": 64, "height": 48, "fx": 50, "fy": 50)";
    for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
             {"[]", "no cameras"},
             {camerasWith(R"("width": 64, "height": 48, "fx": 50)"), "fy"},
             {camerasWith(R"("width": 64, "height": 48, "fx": 0, "fy": 50)"), "focal"},
             {camerasWith(R"("width": 64000, "height": 48, "fx": 50, "fy": 50)"), "16384"},
             {camerasWith(lens, "[1, 0, 0, 0]"), "three rows"},
             {camerasWith(lens, "[[2, 0, 0], [0, 2, 0], [0, 0, 2]]"), "length 1"}}) {
        const std::string path = folder.write("cameras.json", text);
        EXPECT_TRUE(throwsError(ErrorKind::corrupt, complaint, [&] { readCameras(path); })) << text;
    }
}

TEST(Cameras, ResizingKeepsWhatIsSeenFromTopToBottom) {
    Camera camera{.width = 200, .height = 100, .fx = 80, .fy = 90, .cx = 110, .cy = 40};
    camera.resize(300, 200);
    EXPECT_EQ((std::array{camera.fx, camera.fy, *camera.cx, *camera.cy}),
              (std::array{160.0, 180.0, 170.0, 80.0}));
}

TEST(Png, KeepsEveryByteWithAndWithoutAlpha) {
    const TempFolder folder;
    for (Image image : {filled(10), filled(10, 3)}) {
        for (std::size_t i = 0; i < image.rgba.size(); i += 4)
            image.rgba[i] = static_cast<std::uint8_t>(i / 4);
        writePng(image, folder / "a.png");
        EXPECT_TRUE(readPng(folder / "a.png") == image);
    }
    const std::string cut = folder.write("cut.png", readFile(folder / "a.png").substr(0, 70));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "cut.png", [&] { readPng(cut); }));
}

TEST(Png, KeepsNoiseOfAnySize) {
    const TempFolder folder;
    std::mt19937 random(1);
    for (const auto& [width, height] : {std::pair(1, 1), {1, 9}, {33, 2}, {1500, 1000}}) {
        for (const bool isOpaque : {true, false}) {
            Image image{width, height, std::vector<std::uint8_t>(std::size_t{4} * width * height)};
            for (std::size_t i = 0; i < image.rgba.size(); ++i)
                image.rgba[i] = isOpaque && i % 4 == 3 ? 255 : static_cast<std::uint8_t>(random());
            // Rows that repeat the one above take a path of their own.
            for (std::ptrdiff_t y = 0, row = 4 * width; y < height; ++y)
                if (y % 4 >= 2)
                    std::copy_n(image.rgba.begin() + (y - 1) * row, row, image.rgba.begin() + y * row);
            writePng(image, folder / "a.png");
            EXPECT_TRUE(readPng(folder / "a.png") == image) << width << 'x' << height;
        }
    }
}

TEST(Likeness, OfFlatPicturesIsKnown) {
    const Likeness likeness = compareImages(filled(100), filled(110));
    EXPECT_NEAR(likeness.psnr, 20 * std::log10(25.5), 1e-9);
    EXPECT_NEAR(likeness.ssim, (2 * 100 * 110 + 6.5025) / (100 * 100 + 110 * 110 + 6.5025), 1e-9);
    EXPECT_TRUE(std::isinf(compareImages(filled(0), filled(200, 0)).psnr));
    EXPECT_EQ(differenceImage(filled(100), filled(110), 8).rgba[0], 80);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "20x14", [] { compareImages(filled(0), {}); }));
}

TEST(Likeness, SeesStructureThatIsTurnedInsideOut) {
    Image stripes = filled(0);
    Image inverse = filled(255);
    for (std::size_t i = 0; i < stripes.rgba.size(); ++i)
        if (i / 4 % 2 == 1)
            std::swap(stripes.rgba[i], inverse.rgba[i]);
    EXPECT_LT(compareImages(stripes, inverse).ssim, -0.7);
    EXPECT_NEAR(compareImages(stripes, stripes).ssim, 1, 1e-12);
}

TEST(Webp, APictureThatIsTooWideIsRefusedAsThat) {
    const std::vector<std::array<std::uint8_t, 4>> row(20'000);
    EXPECT_TRUE(
        throwsError(ErrorKind::limit, "16383 pixels a side", [&] { encodeWebp(row, row.size(), {}); }));
}

} // namespace
} // namespace stipple::test
