// Each command's help ends with these examples. The tests of the manual run every line.

#include "commands.hpp"

#include <CLI/CLI.hpp>

namespace stipple::cli {
namespace {

struct Examples {
    std::string_view command;
    std::string_view lines;
};

constexpr std::array<Examples, 11> kExamples{{
    {"", R"(
  stipple view garden.ply
  stipple convert garden.ply garden.stipple
  stipple render garden.stipple --out garden.png
  stipple render --help)"},
    {"info", R"(
  stipple info garden.ply
  stipple info garden.stipple --verify --json)"},
    {"convert", R"(
  stipple convert garden.ply --clean --upright garden.stipple
  stipple convert garden.ply --rotate 180,0,0 --decimate 25% small.spz
  stipple convert garden.ply room.sog --memory 4G web/lod-meta.json
  stipple convert dance --source-fps 24 dance.stipple)"},
    {"publish", R"(
  stipple publish garden.ply --clean --title Garden site)"},
    {"export", R"(
  stipple export --input garden.ply --output garden.untoldgs --splat-up-axis=-y --lod-levels 4)"},
    {"gaussian-link", R"(
  stipple gaussian-link --untold room.untold --entity 1 --payload chair.untoldgs --in-place
  stipple gaussian-link --untold room.untold --list)"},
    {"view", R"(
  stipple view https://example.com/city.stipple --memory 2G)"},
    {"render", R"(
  stipple render garden.ply --out garden.png
  stipple render garden.ply --top-down 0.01 --out plan.tif
  stipple render garden.stipple --orbit 12 --size 640x360 --budget 2M --out frames
  stipple render garden.stipple --cameras flight.json --quality full --out frames
  stipple render dance.stipple --size 320x180 --out dance.mp4)"},
    {"bench", R"(
  stipple bench garden.stipple --cameras flight.json --quality full --json
  stipple bench dance.stipple --size 320x180 --play 0.2)"},
    {"compare", R"(
  stipple compare garden.ply garden.sog --size 640x360 --diff differences)"},
    {"demo", R"(
  stipple demo --size 640x360 --out demo.png)"},
}};

} // namespace

void addExamples(CLI::App& app) {
    for (const auto& [command, lines] : kExamples)
        (command.empty() ? &app : app.get_subcommand(std::string(command)))
            ->footer("Examples:" + std::string(lines));
}

} // namespace stipple::cli
