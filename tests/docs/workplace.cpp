#include "docs/workplace.hpp"

#include "docs/samples.hpp"
#include "support/clip_files.hpp"
#include "support/eventually.hpp"
#include "support/mesh_files.hpp"
#include "support/random_splats.hpp"

#include <stipple/camera.hpp>
#include <stipple/convert.hpp>

#include <fmt/format.h>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;

// `./run test` is what runs this, and has done the rest of what `./run` does.
constexpr std::string_view kPrelude = R"(
set -e
cd "$HOME"
stipple() {
    local program=(build/bin/stipple "$@" ${CERTIFICATE:+--ca-file "$CERTIFICATE"})
    [[ $1 == view ]] || { "${program[@]}"; return; }
    DISPLAY=$SCREEN timeout --preserve-status -s INT 2 "${program[@]}" 2>complaints || (($? == 130))
    ! grep -v -i interrupted complaints >&2
}
./run() { [[ $1 == test ]] || stipple "$@"; }
)";

} // namespace

Workplace::Workplace(const std::string& directives) : directives_(directives) {
    const Splats splats = randomSplats({.count = 200});
    for (const char* name : {"garden.ply", "sky.ply", "garden.sog", "garden.stipple", "garden.untoldgs",
                             "city.ply", "city.stipple", "city/lod-meta.json", "room.sog", "robot/meta.json",
                             "chair.untoldgs", "fountain.stipple"})
        writeSplats(splats, folder / name);

    Splats dance = splats;
    dance.clip = Clip{.duration = 0.2};
    dance.motions.assign(dance.size(), {.velocity = {1, 0, 0}});
    for (const char* name : {"dance.stipple", "dance/frame_%04d.ply"})
        writeSplats(dance, folder / name);
    folder.write("dance.splatv",
                 clipFile(ClipDialect::splatv, reducedTo(ClipDialect::splatv, randomClip({}, 1))));

    Model model = modelOf({boxMesh()});
    saveModel(model, folder, "chair.glb");
    model.nodes = {{}, model.nodes[0]};
    saveModel(model, folder, "room.untold");
    folder.write("city.json", R"({"version": 3,
        "streaming_defaults": {"streaming_radius": 90, "unload_radius": 120, "priority": 0},
        "tiles": [{"tile_id": "a", "path_relative_to_manifest": "room.untold", "file_size_bytes": 1,
                   "center": [0, 0, 0], "bounds": {"min": [-50, -50, -50], "max": [50, 50, 50]}}]})");

    const Camera camera{.width = 64, .height = 48, .fx = 50, .fy = 50, .position = {0, 0, -4}};
    writeCameras({camera, camera}, folder / "flight.json");
    fs::create_directory_symlink(STIPPLE_BINARY_DIR, folder / "build");
}

Outcome Workplace::run(const std::string& script) {
    std::vector<std::string> settings{"HOME=" + folder.path().string(), "DISPLAY=", "WAYLAND_DISPLAY=/none"};
    std::string local = script;
    if (script.find("https://example.com/") != std::string::npos) {
        if (!server_)
            server_.emplace(folder.path(), directives_);
        local = replaced(script, "https://example.com/", server_->secureUrl(""));
        settings.push_back("CERTIFICATE=" + server_->caFile());
    }
    if (script.find(" view ") != std::string::npos) {
        if (!display_)
            display_.emplace(std::vector<std::string>{"-displayfd", "1", "-nolisten", "tcp"},
                             std::vector<std::string>{}, STIPPLE_XVFB);
        EXPECT_TRUE(eventually([&] { return display_->output().ends_with('\n'); }));
        settings.push_back(fmt::format("SCREEN=:{}", std::stoi(display_->output())));
        // Only a software driver can present on Xvfb.
        settings.emplace_back("VK_ICD_FILENAMES=" STIPPLE_LAVAPIPE);
    }
    // A shell takes the last of two settings, so these cannot be left to Program.
    settings.insert(settings.end(), {"bash", "-c", std::string(kPrelude) + local});
    return Program(settings, {}, "/usr/bin/env").wait();
}

} // namespace stipple::test
