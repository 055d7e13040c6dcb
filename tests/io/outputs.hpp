#pragma once

#include "io/output_set.hpp"
#include "support/files.hpp"

#include <functional>

namespace stipple::test {

using Contents = std::map<std::string, std::string>;

/// Allows all, and has some files removed.
struct Removing final : OutputGuard {
    explicit Removing(std::vector<std::string> files) : leftOver(std::move(files)) {}
    void checkName() const override {}
    void check(const std::string& /*path*/) const override {}
    std::vector<std::string> approve(std::span<const File> /*files*/) const override { return leftOver; }

    std::vector<std::string> leftOver;
};

struct Outputs : testing::Test {
    Outputs() { reset(); }

    void reset() {
        for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
            std::filesystem::remove_all(entry);
        for (const char* name : {"index", "part", "stale/file"})
            folder.write(name, "old");
        before = contents();
    }

    Contents contents() const {
        Contents found;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path()))
            found[entry.path().lexically_relative(folder.path()).generic_string()] =
                entry.is_directory() ? "folder" : readFile(entry);
        return found;
    }

    void write(
        std::string_view text = "new", const Job& job = {},
        const std::function<void()>& beforeCommit = [] {}) const {
        OutputSet outputs(folder / "index", std::make_unique<Removing>(std::vector{folder / "stale/file"}),
                          job);
        outputs.create(folder / "part").append(asBytes(text));
        outputs.add(folder / "made/part", asBytes(text));
        outputs.add(folder / "index", asBytes(text));
        beforeCommit();
        outputs.commit();
    }

    static Contents written(const std::string& text = "new") {
        return {{"index", text}, {"part", text}, {"made", "folder"}, {"made/part", text}};
    }

    static void writeAlone(const std::string& path, ByteView bytes) {
        OutputSet outputs(path);
        outputs.create(path).append(bytes);
        outputs.commit();
    }

    TempFolder folder;
    Contents before;
};

} // namespace stipple::test
