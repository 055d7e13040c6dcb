#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "io/bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/ply_file.hpp"
#include "support/random_splats.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <fmt/format.h>
#include <glm/gtc/packing.hpp>
#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <sstream>

namespace stipple {
namespace {

using test::PlyFile;
using test::sameSplats;
using test::throwsError;
using testing::HasSubstr;

struct Ply : testing::Test {
    Splats read(const std::string& bytes) {
        return readSplats(folder.write("a.PLY", bytes), {}, warnings.control());
    }
    Splats read() { return read(ply.bytes()); }

    test::TempFolder folder;
    test::Warnings warnings;
    Splats splats = test::randomSplats({.count = 40, .shDegree = 2});
    PlyFile ply{splats};
};

TEST_F(Ply, EveryVariationInEveryEncodingGivesTheSameSplats) {
    const auto list = [](const PlyFile& file) {
        return file.encode("uchar", 2) + file.encode("float", 7) + file.encode("float", 8);
    };
    const std::vector<std::function<void(PlyFile&)>> variations{
        [](PlyFile&) {},
        [](PlyFile& file) { file.newline = "\r\n"; },
        [](PlyFile& file) { file.setTypes("double"); },
        [](PlyFile& file) { file.setTypes("float32"); },
        [](PlyFile& file) { std::ranges::shuffle(file.columns, std::mt19937(1)); },
        [](PlyFile& file) { file.linesAfter = {"comment end_header is near", "obj_info x", "", "comment"}; },
        [](PlyFile& file) { file.linesBefore = {"comment " + std::string(20000, 'x')}; },
        [](PlyFile& file) {
            file.columns.insert(file.columns.begin(), {"label", std::vector(40, 3.0), "uchar"});
        },
        [](PlyFile& file) { file.linesAfter = {"element face 0", "property list uchar int vertex_indices"}; },
        [](PlyFile& file) {
            file.linesBefore = {"element camera 1", "property double focal"};
            file.bodyBefore = file.encode("double", 50) + (file.format == "ascii" ? "\n" : "");
        },
        [&](PlyFile& file) {
            file.linesBefore = file.linesAfter = {"element track 1", "property list uchar float views"};
            file.bodyBefore = file.bodyAfter = list(file) + (file.format == "ascii" ? "\n\n" : "");
        },
        [&](PlyFile& file) {
            file.linesAfter = {"property list uchar float views"};
            file.rowEnd = list(file);
        },
    };
    for (const char* format : {"binary_little_endian", "binary_big_endian", "ascii"}) {
        for (std::size_t i = 0; i < variations.size(); ++i) {
            PlyFile file = ply;
            file.format = format;
            variations[i](file);
            EXPECT_TRUE(sameSplats(read(file.bytes()), splats)) << format << ", variation " << i;
        }
    }
    EXPECT_TRUE(sameSplats(read("\xEF\xBB\xBF" + ply.bytes()), splats));
    EXPECT_NE(warnings.text, "");
    std::istringstream lines(warnings.text);
    for (std::string line; std::getline(lines, line);)
        EXPECT_THAT(line, testing::StartsWith("left out these fields of the source: "));
}

TEST_F(Ply, TextLongerThanABatchIsReadInOrder) {
    splats = test::randomSplats({.count = kBatchSize + 7});
    ply = PlyFile(splats);
    ply.format = "ascii";
    EXPECT_TRUE(sameSplats(read(), splats));
}

TEST_F(Ply, EveryShDegreeIsReadAndCanBeCutDown) {
    for (int degree = 0; degree <= kMaxShDegree; ++degree) {
        splats = test::randomSplats({.count = 5, .shDegree = degree});
        EXPECT_TRUE(sameSplats(read(PlyFile(splats).bytes()), splats));
        setShDegree(splats, degree / 2);
        EXPECT_TRUE(sameSplats(readSplats(folder / "a.PLY", {.maxShDegree = degree / 2}), splats));
    }
}

TEST_F(Ply, UnusableSplatsAreDroppedAndCountedAndTheRestUnharmed) {
    ply["scale_1"].values[0] = splats.items[0].logScale[1] = -INFINITY;
    ply["opacity"].values[1] = INFINITY;
    splats.items[1].opacity = 1;
    ply["opacity"].values[2] = -INFINITY;
    splats.items[2].opacity = 0;
    ply["y"].values[3] = ply["f_rest_20"].values[4] = ply["opacity"].values[5] = NAN;
    ply["scale_0"].values[6] = INFINITY;
    for (const char* name : {"rot_0", "rot_1", "rot_2", "rot_3"})
        ply[name].values[7] = 0;
    removeSplats(splats, [](std::size_t i) { return i >= 3 && i <= 7; });
    for (const char* format : {"binary_little_endian", "ascii"}) {
        ply.format = format;
        EXPECT_TRUE(sameSplats(read(), splats));
    }
    EXPECT_THAT(warnings.text, HasSubstr("a.PLY: dropped 5 of 40 splats"));
}

TEST_F(Ply, GeoreferencedDoublesKeepTheirPrecision) {
    splats.origin = {512345.25, 5678598.75, 30};
    ply = PlyFile(splats);
    ply.setTypes("double");
    EXPECT_TRUE(sameSplats(read(), splats));
}

TEST_F(Ply, CommentsGiveTheModelOriginAndUp) {
    ply.linesBefore = {"comment SplatRenderMode: default", "comment Postshot.anti_aliasing=1",
                       "comment Vertical Axis: z", "comment Offset: 6e6 -2 0.5"};
    splats.origin = {6e6, -2, 0.5};
    EXPECT_TRUE(sameSplats(read(), splats));
    const SourceInfo info = inspect(folder / "a.PLY");
    EXPECT_EQ(info.model, SplatModel::antialiased);
    EXPECT_EQ(info.up, (Vec3{0, 0, 1}));
    EXPECT_NEAR(info.bounds.max[0], 6e6 + 1, 0.2);
}

TEST_F(Ply, TwoScalesMakeDiscs) {
    ply.remove("scale_2");
    for (Splat& splat : splats.items)
        splat.logScale[2] = -INFINITY;
    EXPECT_TRUE(sameSplats(read(), splats));
    EXPECT_EQ(read().model, SplatModel::flat);
}

TEST_F(Ply, BytesMayStandForColourAndOpacity) {
    ply.remove("f_dc");
    ply.remove("opacity");
    for (const auto& [name, value] :
         {std::pair("red", 255.0), {"green", 0.0}, {"blue", 51.0}, {"alpha", 102.0}})
        ply.columns.push_back({name, std::vector(40, value), "uchar"});
    for (Splat& splat : splats.items) {
        splat.dc = {0.5F / kShDc, -0.5F / kShDc, -0.3F / kShDc};
        splat.opacity = 0.4F;
    }
    EXPECT_TRUE(sameSplats(read(), splats));
}

TEST_F(Ply, AMipSplattingFilterIsBakedIn) {
    for (const char* name : {"scale_0", "scale_1", "scale_2"})
        ply[name].values.assign(40, std::log(3.0));
    ply.columns.push_back({"filter_3D", std::vector(40, 4.0)});
    ply.columns.push_back({"opacity_linear", std::vector(40, 1.25)});
    for (Splat& splat : splats.items) {
        splat.logScale.fill(std::log(5.0F));
        splat.opacity = 0.27F;
    }
    EXPECT_TRUE(sameSplats(read(), splats));
    EXPECT_EQ(std::pair(read().model, read().filterVariance), std::pair(SplatModel::antialiased, 0.1F));
    EXPECT_NEAR(read().trainingPixel.value_or(0), 4 / std::sqrt(0.2), 1e-6);
}

TEST_F(Ply, TheMipTagMeansItsTrainersVarianceUnlessOneIsStated) {
    for (const auto& [lines, variance] : std::vector<std::pair<std::vector<std::string>, float>>{
             {{"comment SplatRenderMode: mip"}, 0.1F},
             {{"comment Filter variance: 0.25", "comment SplatRenderMode: mip"}, 0.25F},
             {{"comment postshot.anti_aliasing=1"}, 0.3F}}) {
        ply.linesBefore = lines;
        EXPECT_EQ(std::pair(read().model, read().filterVariance),
                  std::pair(SplatModel::antialiased, variance))
            << lines[0];
    }
}

TEST_F(Ply, AnOriginMayBeGivenByAxisAndUpAsAVector) {
    ply.linesBefore = {"comment offsetx 500000.5", "comment offsety=5e6", "comment offsetz 20",
                       "comment Vertical axis: 0 3 4"};
    EXPECT_EQ(read().origin, (Vec3{500000.5, 5e6, 20}));
    EXPECT_THAT(*read().up, testing::Pointwise(testing::DoubleNear(1e-12), Vec3{0, 0.6, 0.8}));
    EXPECT_THAT(read().comments, testing::IsEmpty());
}

TEST_F(Ply, ProseThatBeginsLikeAStatementIsOnlyAComment) {
    const std::vector<std::string> prose{"offset 10 20 30 has already been applied",
                                         "Vertical axis: z was turned to y",
                                         "antialiased 1 gave worse results"};
    for (const std::string& line : prose)
        ply.linesBefore.push_back("comment " + line);
    const Splats back = read();
    EXPECT_EQ(std::tuple(back.origin, back.up, back.model),
              std::tuple(Vec3{}, std::nullopt, SplatModel::standard));
    EXPECT_EQ(back.comments, prose);
}

TEST_F(Ply, CloudComparesPrefixesAreSeenThrough) {
    for (PlyFile::Column& column : ply.columns)
        if (column.name.size() > 1)
            column.name.insert(0, "scalar_");
    EXPECT_TRUE(sameSplats(read(), splats));
    EXPECT_EQ(warnings.text, "");
}

TEST_F(Ply, UnsignedShortsAreHalfFloats) {
    for (PlyFile::Column& column : ply.columns)
        for (double& value : column.values)
            value = glm::packHalf1x16(static_cast<float>(value));
    ply.setTypes("ushort");
    EXPECT_TRUE(sameSplats(read(), splats, {1e-3, 4e-3, 1e-3, 1e-3, 2e-3, 1e-3}));
}

TEST_F(Ply, AnOpacityInAByteIsNoLogit) {
    ply["opacity"] = {"opacity", std::vector(40, 51.0), "uchar"};
    EXPECT_FLOAT_EQ(read().items[3].opacity, 0.2F);
}

TEST_F(Ply, BytesThatAreSavedAsFloatsAreStillBytes) {
    for (const auto& [from, to] : {std::pair{"f_dc_0", "red"}, {"f_dc_1", "green"}, {"f_dc_2", "blue"}}) {
        for (double& value : ply[from].values)
            value = 255 * (0.5 + kShDc * value);
        ply[from].name = to;
    }
    for (double& value : ply["opacity"].values)
        value = 255 / (1 + std::exp(-value));
    EXPECT_TRUE(sameSplats(read(), splats));
    ply["opacity"].values.assign(40, 100);
    EXPECT_EQ(read().items[0].opacity, 1);
}

TEST_F(Ply, AProgramsSignatureIsDroppedAndAPersonsIsKept) {
    ply.linesBefore = {"comment Generated by SuperSplat 2.7.1",
                       "comment Generated by the survey team, CC BY 4.0"};
    EXPECT_THAT(read().comments, testing::ElementsAre("Generated by the survey team, CC BY 4.0"));
}

TEST_F(Ply, OneScaleMakesSpheres) {
    ply.remove("scale_1");
    ply.remove("scale_2");
    for (Splat& splat : splats.items)
        splat.logScale.fill(splat.logScale[0]);
    EXPECT_TRUE(sameSplats(read(), splats));
}

TEST_F(Ply, ValuesSavedAfterExpAndSigmoidAreReadAsSuch) {
    splats = test::randomSplats({.count = 300});
    ply = PlyFile(splats);
    for (const char* name : {"scale_0", "scale_1", "scale_2"})
        for (double& value : ply[name].values)
            value = std::exp(value);
    for (double& value : ply["opacity"].values)
        value = 1 / (1 + std::exp(-value));
    EXPECT_TRUE(sameSplats(read(), splats));
    EXPECT_THAT(warnings.text, HasSubstr("scales and opacities were saved after exp and sigmoid"));

    ply["opacity"] = PlyFile(splats)["opacity"];
    EXPECT_TRUE(sameSplats(read(), splats));

    // The same scene in millimetres has scales above 0 too, and they are logarithms.
    splats = test::randomSplats({.count = 300, .minLogScale = 1, .maxLogScale = 4});
    for (Splat& splat : splats.items) {
        std::ranges::for_each(splat.position, [](float& value) { value *= 1000; });
        splat.opacity = 0.6F;
    }
    EXPECT_TRUE(sameSplats(read(PlyFile(splats).bytes()), splats));
}

TEST_F(Ply, OtherMethodsFilesAreCalledWhatTheyAre) {
    std::string reduced = ply.bytes();
    reduced.replace(reduced.find("vertex"), 6, "vertex_0");
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "reduced 3DGS", [&] { read(reduced); }));
    ply["f_dc_0"].name = "f_anchor_feat_0";
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "Scaffold-GS", [&] { read(); }));
}

TEST_F(Ply, RowsBeyondTheCountAreToldOfAndDoNotVerify) {
    for (const char* format : {"ascii", "binary_little_endian"}) {
        ply.format = format;
        warnings.text.clear();
        EXPECT_EQ(read(ply.header(25) + ply.rows()).size(), 25);
        EXPECT_THAT(warnings.text, HasSubstr("after the last row"));
        EXPECT_TRUE(throwsError(ErrorKind::corrupt, "too few rows",
                                [&] { inspect(folder / "a.PLY", {.verify = true}); }));
        EXPECT_NO_THROW(inspect(folder.write("b.ply", ply.bytes() + "\r\n"), {.verify = true}));
    }
}

TEST_F(Ply, BinaryRowsWithConvertedLineEndsAreRefused) {
    std::string converted;
    for (const char letter : ply.bytes())
        converted += letter == '\n' ? "\r\n" : std::string(1, letter);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "converted to CRLF", [&] { read(converted); }));
}

TEST_F(Ply, DamagedEmptyAndBlankFilesDoNotVerify) {
    const auto verify = [&](const std::string& bytes) {
        inspect(folder.write("b.ply", bytes), {.verify = true});
    };
    std::string unfinished = ply.bytes();
    std::fill(unfinished.end() - 1000, unfinished.end(), '\0');
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "all zeros", [&] { verify(unfinished); }));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "holds no splats", [&] { verify(ply.header(0)); }));

    // Training leaves the odd NaN in a sound file.
    ply["x"].values[7] = NAN;
    EXPECT_NO_THROW(verify(ply.bytes()));
    ply["opacity"].values.assign(40, -30);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "transparent", [&] { verify(ply.bytes()); }));
    ply["x"].values.assign(40, NAN);
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "no usable splats", [&] { read(); }));
    EXPECT_THROW(verify(ply.bytes()), Error);
}

TEST_F(Ply, BytesAfterTheLastRowAreAWarning) {
    ply.bodyAfter = "extra";
    EXPECT_TRUE(sameSplats(read(), splats));
    EXPECT_THAT(warnings.text, HasSubstr("5 bytes after the last row"));
}

TEST_F(Ply, APointCloudOrAMeshIsCalledThat) {
    ply.remove("scale");
    ply.remove("rot");
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "plain point cloud", [&] { read(); }));
    ply.linesAfter = {"element face 1", "property list uchar int vertex_indices"};
    ply.bodyAfter = std::string(1, '\0');
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "is a mesh", [&] { read(); }));
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "Export the trained splats", [&] { read(); }));
}

TEST_F(Ply, FaultsAreNamedWithTheirPlace) {
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "promises 9000000000000000000 rows",
                            [&] { read(ply.header(9'000'000'000'000'000'000) + ply.rows()); }));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "line 3",
                            [&] { read("ply\nformat ascii 1.0\nelement vertex -1\n"); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::limit, "no end_header", [&] { read("ply\n" + std::string(2 << 20, '\n')); }));
    ply.format = "ascii";
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "row 41 of \"vertex\" has \"0,5\" for x",
                            [&] { read(ply.header(41) + ply.rows() + "0,5"); }));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "row 41 of \"vertex\" is missing",
                            [&] { read(ply.header(41) + ply.rows()); }));
    ply.remove("f_rest_23");
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "23 f_rest", [&] { read(); }));
    ply.remove("rot_3");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "no property rot_3", [&] { read(); }));
}

TEST_F(Ply, TheLastSplatsOfAFileAbove4GiBAreIntact) {
    // Wide rows keep the test quick. Those in the hole are all zeros, and so are dropped.
    for (int i = 0; i < 500; ++i)
        ply.columns.push_back({fmt::format("feature_{}", i), std::vector(40, 0.0), "double"});
    const std::string rows = ply.rows();
    const std::uint64_t holeRows = (std::uint64_t{1} << 32) / (rows.size() / 40) + 1;
    {
        std::ofstream file(folder / "big.ply", std::ios::binary);
        file << ply.header(holeRows + 40);
        file.seekp(static_cast<std::streamoff>(holeRows * (rows.size() / 40)), std::ios::cur) << rows;
    }
    EXPECT_TRUE(sameSplats(readSplats(folder / "big.ply"), splats));
}

} // namespace
} // namespace stipple
