// What a source may be wrapped in, what it may name, and what is said of those that cannot be read.

#include "formats/open.hpp"
#include "io/compression.hpp"
#include "io/zip.hpp"
#include "support/caps.hpp"
#include "support/errors.hpp"
#include "support/mesh_files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/servers.hpp"
#include "support/system.hpp"

#include <stipple/camera.hpp>
#include <stipple/convert.hpp>
#include <stipple/scene_file.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cstring>
#include <fstream>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Files = std::map<std::string, std::string>;
using testing::HasSubstr;
using testing::Not;

class Sources : public testing::Test {
protected:
    /// Converts the test's splats to `name`, and returns its path.
    std::string make(const std::string& name) const {
        convert({ply}, folder / name);
        return folder / name;
    }

    /// The PLY that a source converts to.
    std::string splatsOf(const std::string& source) const {
        const TempFolder scratch;
        convert({source}, scratch / "out.ply", {}, control);
        return readFile(scratch / "out.ply");
    }

    testing::AssertionResult refused(const std::string& source, std::string_view text,
                                     ErrorKind kind = ErrorKind::unsupported) const {
        return throwsError(kind, text, [&] { inspect(source, {.verify = true}, control); });
    }

    static std::string zipOf(const Files& files) {
        std::vector<NamedBytes> entries;
        for (const auto& [name, bytes] : files)
            entries.push_back({name, {bytes.begin(), bytes.end()}});
        return std::string(asText(storeInZip(entries)));
    }

    std::string gzipOf(std::string_view bytes) const {
        TempFile plain(folder / "plain");
        TempFile packed(folder / "packed");
        plain.append(asBytes(bytes));
        appendGzip(packed, std::array<const TempFile*, 1>{&plain}, {});
        std::string result(packed.size(), 0);
        packed.read(0, asWritableBytes(result));
        return result;
    }

    /// Writes a .gltf whose buffer has this URI, and returns the buffer.
    std::string writeGltf(const std::string& name, const std::string& uri) const {
        const std::string glb = readFile(make("whole.glb"));
        const auto length = load<std::uint32_t>(asBytes(glb).data() + 12);
        std::string text = glb.substr(20, length);
        folder.write(name, text.insert(text.find('{', text.find("\"buffers\"")) + 1,
                                       fmt::format(R"("uri":"{}",)", uri)));
        return glb.substr(28 + length);
    }

    void replaceIn(const std::string& name, const std::string& old, const std::string& text) const {
        std::string content = readFile(folder / name);
        folder.write(name, content.replace(content.find(old), old.size(), text));
    }

    TempFolder folder;
    JobControl control;
    const std::string ply = savePly(randomSplats({.count = 300}), folder / "a.ply");
};

TEST_F(Sources, AZipOrGzipAroundAnyFormatReadsAsTheFileDoes) {
    for (const std::string name :
         {"b.ply", "a.compressed.ply", "a.spz", "a.sog", "a.untoldgs", "a.splat", "a.glb"}) {
        const std::string bytes = readFile(make(name));
        const std::string expected = splatsOf(folder / name);
        const std::string zip = zipOf({{"scan/" + name, bytes},
                                       {"__MACOSX/scan/._" + name, "litter"},
                                       {"scan/._" + name, "litter"},
                                       {"scan/meta.json", R"({"device": "phone"})"},
                                       {"README.txt", "notes"}});
        EXPECT_TRUE(splatsOf(folder.write("scan.zip", zip)) == expected) << name;
        EXPECT_TRUE(splatsOf(folder.write("scan.gz", gzipOf(bytes))) == expected) << name;
    }
    const std::string bytes = readFile(ply);
    EXPECT_TRUE(splatsOf(folder.write("members.gz", gzipOf(bytes.substr(0, 999)) +
                                                        gzipOf(bytes.substr(999)))) == splatsOf(ply));
    const std::string buffer = writeGltf("a.gltf", "data/b.bin");
    EXPECT_TRUE(splatsOf(folder.write(
                    "gltf.zip", zipOf({{"a.gltf", readFile(folder / "a.gltf")}, {"data/b.bin", buffer}}))) ==
                splatsOf(folder / "whole.glb"));
}

TEST_F(Sources, AnArchiveThatIsUnclearOrDamagedIsRefused) {
    const std::string bytes = readFile(ply);
    const auto zip = [&](const Files& files) { return folder.write("a.zip", zipOf(files)); };
    EXPECT_TRUE(refused(zip({{"a.ply", bytes}, {"old/b.ply", bytes}}), "several sources (a.ply, old/b.ply)"));
    EXPECT_TRUE(refused(zip({{"a/meta.json", "{}"}, {"b/meta.json", "{}"}}), "(a/meta.json, b/meta.json)"));
    EXPECT_TRUE(refused(zip({{"photo.jpg", "x"}}), "it holds photo.jpg"));

    std::string damaged = zipOf({{"a.ply", bytes}});
    damaged[bytes.size() - 10] ^= 1;
    EXPECT_TRUE(refused(folder.write("a.zip", damaged), "CRC", ErrorKind::corrupt));
    EXPECT_TRUE(
        refused(folder.write("a.gz", gzipOf(bytes).substr(0, 5000)), "cut short", ErrorKind::corrupt));
    EXPECT_TRUE(refused(folder.write("a.gz", gzipOf(gzipOf(gzipOf(gzipOf(bytes))))), "limit of 3 times",
                        ErrorKind::limit));
    EXPECT_TRUE(refused(folder.write("a.gz", gzipOf(gzipOf("ply\n" + std::string(4 << 20, ' ')))),
                        "1032 times", ErrorKind::limit));
}

TEST_F(Sources, AnSpzReadsTheSameOnceAServerHasHadItUnpacked) {
    convert({ply}, folder / "a.spz", {.spzVersion = 3});
    FaultyServer server(folder.path());
    server.misbehave([](const FaultyServer::Request&) {
        return FaultyServer::Fault{.headers = {{"Content-Encoding", "gzip"}}};
    });
    EXPECT_TRUE(splatsOf(server.url("a.spz")) == splatsOf(folder / "a.spz"));
}

TEST_F(Sources, APipeReadsAsTheFileDoes) {
    SKIP_UNLESS_POSIX("a named pipe");
    const std::string pipe = folder / "pipe";
    test::makePipe(pipe);
    const auto throughPipe = [&](const std::string& bytes) {
        const std::jthread writer([&] { std::ofstream(pipe) << bytes; });
        return splatsOf(pipe);
    };
    for (const std::string& file : {ply, make("a.sog")}) {
        EXPECT_TRUE(throughPipe(readFile(file)) == splatsOf(file));
        EXPECT_TRUE(throughPipe(gzipOf(readFile(file))) == splatsOf(file));
    }
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "is empty", [&] { throughPipe(""); }));
    writeGltf("a.gltf", "pipe");
    EXPECT_TRUE(refused(folder / "a.gltf", "is a pipe"));
    control.isCancelled = [] { return true; };
    EXPECT_TRUE(refused(pipe, "cancelled", ErrorKind::cancelled));
}

TEST_F(Sources, ALinkToAnIndexOrASceneFileFindsWhatLiesBesideThat) {
    SKIP_UNLESS_POSIX("symbolic links");
    const std::string expected = splatsOf(make("v3/meta.json"));
    folder.write("v3/a.scene.json", R"({"entities": [{"splat": "meta.json"}]})");
    convert({savePly(randomSplats({.count = 9}), folder / "old.ply")}, folder / "old/meta.json");
    for (const std::string name : {"meta.json", "a.scene.json"}) {
        fs::create_symlink("../v3/" + name, folder / ("old/latest." + name));
        EXPECT_TRUE(splatsOf(folder / ("old/latest." + name)) == expected) << name;
    }

    // A store of files by their hashes has a link for each.
    fs::create_directory(folder / "snapshot");
    for (const auto& [name, bytes] : filesIn(folder / "v3"))
        fs::create_symlink(folder.write("blobs/" + sha256Of(bytes), bytes), folder / ("snapshot/" + name));
    EXPECT_TRUE(splatsOf(folder / "snapshot") == expected);
}

TEST_F(Sources, AnAssetStaysInItsFolderUnlessAnotherIsAllowed) {
    SKIP_UNLESS_POSIX("symbolic links");
    folder.write("scene2/b.bin", writeGltf("scene/a.gltf", ""));
    fs::create_symlink("../scene2/b.bin", folder / "scene/link.bin");
    fs::create_directory_symlink("../scene2", folder / "scene/linked");
    const std::string own = folder.write("own.scene.json", R"({"entities": [{"splat": "scene/a.gltf"}]})");
    for (const char* uri : {"../scene2/b.bin", "%2e%2e/scene2/b.bin", R"(..\\scene2\\b.bin)", "link.bin",
                            "linked/b.bin", "linked/../scene2/b.bin"}) {
        writeGltf("scene/a.gltf", uri);
        control.access.allowedFolders = {};
        EXPECT_TRUE(
            refused(folder / "scene/a.gltf", "--allow-folder " + fs::canonical(folder / "scene2").string()))
            << uri;
        EXPECT_TRUE(refused(own, "outside the source's folder")) << uri;
        control.access.allowedFolders = {folder / "scene2/"};
        EXPECT_EQ(inspect(own, {}, control).levels[0], 300) << uri;
    }
}

TEST_F(Sources, APartOfAStreamedSogMayNameWhatItsIndexMay) {
    const std::string index = make("lod/lod-meta.json");
    const std::string expected = splatsOf(index);
    fs::rename(folder / "lod/0_0/scales.webp", folder / "lod/scales.webp");
    replaceIn("lod/0_0/meta.json", "scales.webp", "../scales.webp?v=2");
    EXPECT_TRUE(splatsOf(index) == expected);
    fs::rename(folder / "lod/scales.webp", folder / "scales.webp");
    replaceIn("lod/0_0/meta.json", "../", "../../");
    EXPECT_TRUE(refused(index, "outside the source's folder"));
}

TEST_F(Sources, AnAssetCannotBorrowTheRightsOfASceneFile) {
    const std::string scene = fmt::format(R"({{"entities": [{{"splat": "{}"}}]}})", ply);
    EXPECT_EQ(inspect(folder.write("sent/own.json", scene)).levels[0], 300);
    EXPECT_TRUE(refused(folder.write("sent/capture.ply", scene), "under the name of an asset"));
    folder.write("sent/meta.json", scene);
    EXPECT_TRUE(refused(folder / "sent", "under the name of an asset"));
    EXPECT_TRUE(
        refused(folder.write("a.zip", zipOf({{"meta.json", scene}})), "cannot be read from an archive"));
}

TEST_F(Sources, NoMessageShowsTheBytesOfAFileThatIsNotSplats) {
    const std::string scene = folder.write("a.scene.json", R"({"entities": [{"splat": "key"}]})");
    for (const std::string& key : {std::string("SECRET-KEY"), std::string(R"({"key": "SECRET)"),
                                   std::string("[SECRET]"), gzipOf("SECRET-KEY")}) {
        folder.write("key", key);
        EXPECT_THAT([&] { inspect(scene); }, testing::ThrowsMessage<Error>(testing::AllOf(
                                                 HasSubstr("key: is not"), Not(HasSubstr("SEC")))));
    }
}

TEST_F(Sources, AGltfUriKeepsItsQuery) {
    const FaultyServer server(folder.path());
    const std::string query = "?sig=ab%2Bc%2Fd%3D";
    for (const std::string& uri : {"my%20data.bin" + query, server.url("my%20data.bin" + query)}) {
        folder.write("my data.bin", writeGltf("a.gltf", uri));
        EXPECT_EQ(inspect(server.url("a.gltf")).levels[0], 300);
        EXPECT_EQ(server.requests().back().query, query);
    }
}

TEST_F(Sources, OneThatChangesWhileItIsReadFails) {
    const auto saveAgain = [&](const std::string& path) {
        const auto before = fs::last_write_time(path);
        std::fstream(path, std::ios::in | std::ios::out | std::ios::binary) << readFile(path);
        fs::last_write_time(path, before + 1s);
    };
    folder.write("b.bin", writeGltf("a.gltf", "b.bin"));
    const std::string meta = make("sog/meta.json");
    for (const auto& [source, changed] :
         Files{{ply, ply}, {folder / "a.gltf", folder / "b.bin"}, {meta, meta}}) {
        const auto reader = openReader(source, {}, {});
        saveAgain(changed);
        EXPECT_TRUE(throwsError(ErrorKind::io, changed + ": has changed since it was opened",
                                [&] { readAll(*reader, {}); }));
    }

    // The parts of a merge are opened for their headers first, and again for their splats.
    Job::run({}, [&](const Job& job) {
        const auto reader = openMerged({meta, ply}, {}, job);
        fs::rename(savePly(randomSplats({.count = 9}), folder / "new.ply"), ply);
        EXPECT_TRUE(throwsError(ErrorKind::io, "a.ply: has changed", [&] { readAll(*reader, job); }));
    });
}

TEST_F(Sources, EntitiesAreCountedBeforeAnyIsCopied) {
    if (!underCaps(64))
        return;
    const auto nest = [&](std::string inner) {
        for (int level = 0; level < 12; ++level)
            inner = folder.write(
                fmt::format("{}.json", level),
                fmt::format(R"({{"entities": [{}]}})",
                            fmt::join(std::vector(10, fmt::format(R"({{"splat": "{}"}})", inner)), ",")));
        return inner;
    };
    EXPECT_TRUE(refused(nest(ply), "more than the limit of 1048576 entities", ErrorKind::limit));
    EXPECT_TRUE(readScene(nest(folder.write("empty.json", R"({"entities": []})"))).entities.empty());
}

TEST_F(Sources, WhatIsNotReadIsRefusedAsWhatItIs) {
    using Row = std::tuple<std::string, std::string, std::string>;
    for (const auto& [name, bytes, words] :
         std::vector<Row>{{"city/meta.lcc", R"({"totalSplats": 5})", "XGRIDS LCC"},
                          {"tree-0.radc", "unknown bytes", "name the .rad"},
                          {"clip5/meta.json", R"({"frameCount": 2, "timeMapping": {}})", ".sog4d"},
                          {"clip6/meta.json", R"({"format": "sogst", "streams": []})", ".sogst"},
                          {"group0.mp4", "unknown bytes", "VideoGS"},
                          {"clip1", "ASOG", ".asog"},
                          {"clip2",
                           "\x89"
                           "4DGS1\r\n",
                           ".4dgs"},
                          {"clip3", "SP4D", ".splat4d"},
                          {"clip.splat4d", readFile(make("a.splat")), ".splat4d"},
                          {"clip.zip", zipOf({{"meta.json", R"({"means": {}, "timeline": {}})"}}), "TSOG"},
                          {"clip4/meta.json", R"({"means": {}, "trbf": {}})", ".sogst"},
                          {"colmap/points3D.bin", "unknown bytes", "COLMAP"},
                          {"colmap.zip", zipOf({{"sparse/0/cameras.bin", "x"}}), "COLMAP"},
                          {"scan.tar.gz", gzipOf("scan/a.ply"), "unpack it first"},
                          {"download", std::string(257, 'a') + "ustar", "unpack it first"},
                          {"pasted.json", "```json\n{}\n```", "Markdown"},
                          {"transforms.json", R"({"frames": []})", "lists cameras"}})
        EXPECT_TRUE(refused(folder.write(name, bytes), words)) << name;
    EXPECT_TRUE(refused("s3://scenes/a.ply", "presigned URL", ErrorKind::io));
    EXPECT_TRUE(refused(folder / "city", "XGRIDS LCC", ErrorKind::io));
    EXPECT_TRUE(throwsError(ErrorKind::io, "COLMAP", [&] { readCameras(folder / "colmap"); }));
}

TEST_F(Sources, NamesInAnApplicationsStorageKeepTheirScheme) {
    struct Held final : Storage {
        explicit Held(std::string all) : bytes(std::move(all)) {}
        std::uint64_t size() const override { return bytes.size(); }
        void read(std::uint64_t offset, std::span<std::byte> into) const override {
            std::memcpy(into.data(), bytes.data() + offset, into.size());
        }
        std::string bytes;
    };
    const std::size_t count = readSplats(make("set/meta.json")).size();
    control.access.open = [&](const std::string& name) {
        EXPECT_TRUE(name.starts_with("pak://set/")) << name;
        return std::make_shared<Held>(readFile(folder / name.substr(std::strlen("pak://"))));
    };
    EXPECT_EQ(readSplats("pak://set/meta.json", {}, control).size(), count);
}

TEST_F(Sources, WhateverAnApplicationsStorageThrowsIsAnErrorOfReading) {
    struct Failing final : Storage {
        std::uint64_t size() const override { return 9; }
        void read(std::uint64_t /*offset*/, std::span<std::byte> /*into*/) const override { throw 7; }
    };
    control.access.open = [](const std::string&) { return std::make_shared<Failing>(); };
    EXPECT_TRUE(refused("own", "own: cannot be read", ErrorKind::io));
    control.access.open = [](const std::string&) -> std::shared_ptr<const Storage> { throw 7; };
    EXPECT_TRUE(refused("own", "own: cannot be opened", ErrorKind::io));
    control.access.open = [](const std::string&) -> std::shared_ptr<const Storage> {
        throw std::out_of_range("no such key");
    };
    EXPECT_TRUE(refused("own", "own: cannot be opened: no such key", ErrorKind::io));
}

} // namespace
} // namespace stipple::test
