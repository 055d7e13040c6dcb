#include "cook/tileset_cook.hpp"

#include "cook/edit/upright.hpp"
#include "cook/forest.hpp"
#include "core/fail.hpp"
#include "formats/tiles3d/writer.hpp"

namespace stipple::inline cooking {
namespace {

/// Each tile is a file and a request, so they are larger than the nodes of a .stipple.
constexpr std::size_t kTileSplats = 16384;

/// Each level costs a client a round of requests, so the first should show something.
constexpr std::size_t kMostRootSplats = 4096;

} // namespace

void cookTileset(SplatReader& reader, OutputSet& outputs, const std::string& path, bool isPlain, int effort,
                 const Workspace& workspace, const Job& job) {
    const auto encode = [&](Splats splats, const dot_stipple::NodeRecord&, const dot_stipple::Steps&) {
        return tiles3d::encodeTile(std::move(splats), isPlain, path);
    };
    TempFile scratch(workspace.beside);
    SampledReader sampled(reader);
    const std::optional<dot_stipple::StoredTree> tree =
        cookStill(sampled, scratch, effort, workspace, job.part(0, 0.95),
                  {.splats = kTileSplats, .leastSplats = kTileSplats, .maxOpacity = 1, .encode = encode},
                  kMostRootSplats);
    if (!tree)
        fail(ErrorKind::invalidArgument, "{}: no splat is left to write", path);
    StreamHeader header = reader.header();
    header.capture.view.estimate = sampled.estimate(job);
    tiles3d::writeTileset(*tree, scratch, header, isPlain, outputs, path, job.part(0.95, 1, "write"));
}

} // namespace stipple::inline cooking
