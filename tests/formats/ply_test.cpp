#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "io/bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <random>

namespace stipple {
namespace {

using test::sameSplats;
using test::throwsError;
using testing::HasSubstr;

/// A PLY file, spelled out without the help of the product's writer.
struct PlyFile {
    struct Column {
        std::string name;
        std::vector<double> values;
        std::string type = "float";
    };

    std::vector<Column> columns;
    std::string format = "binary_little_endian";
    std::string newline = "\n";
    std::vector<std::string> linesBefore, linesAfter;
    std::string bodyBefore, rowEnd, bodyAfter;

    explicit PlyFile(const Splats& splats) {
        const auto add = [&](const std::string& name, const std::function<double(std::size_t)>& valueOf) {
            Column& column = columns.emplace_back(Column{name});
            for (std::size_t i = 0; i < splats.size(); ++i)
                column.values.push_back(valueOf(i));
        };
        for (int j = 0; j < 3; ++j) {
            add({"xyz"[j]}, [&](auto i) { return splats.origin[j] + splats.items[i].position[j]; });
            add(fmt::format("f_dc_{}", j), [&](auto i) { return splats.items[i].dc[j]; });
            add(fmt::format("scale_{}", j), [&](auto i) { return splats.items[i].logScale[j]; });
        }
        for (int j = 0; j < 4; ++j)
            add(fmt::format("rot_{}", j), [&](auto i) { return 2 * splats.items[i].rotation[j]; });
        add("opacity", [&](auto i) { return -std::log(1.0 / splats.items[i].opacity - 1); });
        const std::size_t perChannel = splats.shStride() / 3;
        for (std::size_t j = 0; j < splats.shStride(); ++j)
            add(fmt::format("f_rest_{}", j),
                [&](auto i) { return splats.shOf(i)[j % perChannel * 3 + j / perChannel]; });
    }

    Column& operator[](std::string_view name) { return *std::ranges::find(columns, name, &Column::name); }

    void remove(std::string_view prefix) {
        std::erase_if(columns, [&](const Column& column) { return column.name.starts_with(prefix); });
    }

    void setTypes(const std::string& type) {
        for (Column& column : columns)
            column.type = type;
    }

    std::string header(std::uint64_t count) const {
        std::string text = fmt::format("ply{0}format {1} 1.0{0}", newline, format);
        for (const std::string& line : linesBefore)
            text += line + newline;
        text += fmt::format("element vertex {}{}", count, newline);
        for (const Column& column : columns)
            text += fmt::format("property {} {}{}", column.type, column.name, newline);
        for (const std::string& line : linesAfter)
            text += line + newline;
        return text + "end_header" + newline;
    }

    std::string encode(const std::string& type, double value) const {
        if (format == "ascii")
            return fmt::format("{}\t ", value);
        Bytes bytes;
        if (type == "double")
            appendValue(bytes, value);
        else if (type == "uchar")
            appendValue(bytes, static_cast<std::uint8_t>(value));
        else
            appendValue(bytes, static_cast<float>(value));
        if (format == "binary_big_endian")
            std::ranges::reverse(bytes);
        return std::string(asText(bytes));
    }

    std::string rows() const {
        std::string text;
        for (std::size_t i = 0; i < columns[0].values.size(); ++i) {
            for (const Column& column : columns)
                text += encode(column.type, column.values[i]);
            text += rowEnd + (format == "ascii" ? newline : "");
        }
        return text;
    }

    std::string bytes() const { return header(columns[0].values.size()) + bodyBefore + rows() + bodyAfter; }
};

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
    EXPECT_EQ(warnings.text, "");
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
