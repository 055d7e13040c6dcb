#include "core/fail.hpp"
#include "formats/geo/map_placement.hpp"
#include "formats/image/picture_files.hpp"
#include "formats/image/tiff.hpp"
#include "formats/output/guard.hpp"

#include <stipple/orthophoto.hpp>

#include <algorithm>

namespace stipple {
namespace {

constexpr int kTileSide = 8 * TiffWriter::kTileSide;

struct GeoTiff {
    GeoTiff(const std::string& path, const OutputOptions& options, const TiffLayout& layout)
        : outputs(guardedOutput({path, Content::picture, options}, {})),
          writer(outputs.create(path), layout) {}

    void commit() {
        writer.finish();
        outputs.commit();
    }

    OutputSet outputs;
    TiffWriter writer;
};

void paste(const Image& tile, int left, int top, Image& whole) {
    const std::size_t rowBytes = 4 * static_cast<std::size_t>(tile.width);
    for (std::size_t row = 0; row < static_cast<std::size_t>(tile.height); ++row)
        std::copy_n(&tile.rgba[row * rowBytes], rowBytes,
                    &whole.rgba[4 * ((top + row) * whole.width + left)]);
}

void check(const Camera& camera, const OrthophotoFiles& files) {
    if (camera.projection != Projection::orthographic || camera.fx != camera.fy)
        fail(ErrorKind::invalidArgument, "an orthophoto needs an orthographic camera with square pixels");
    if (std::min(camera.width, camera.height) < 1 ||
        std::max(camera.width, camera.height) > kMaxOrthophotoSide)
        fail(ErrorKind::invalidArgument, "an orthophoto has 1 to {} pixels a side, not {}x{}",
             kMaxOrthophotoSide, camera.width, camera.height);
    if (!files.depth.empty() && !namesTiff(files.depth))
        fail(ErrorKind::invalidArgument, "{}: depth is written as TIFF, so the name must end in .tif",
             files.depth);
    checkImageFits(files.picture, camera.width, camera.height);
    checkPngOutput(files.picture, files.options);
}

} // namespace

std::uint64_t writeOrthophoto(const Scene& scene, const Camera& camera, const OrthophotoFiles& files,
                              ViewOptions options, const JobControl& control) {
    check(camera, files);
    JobControl eachTile = control;
    eachTile.onProgress = nullptr;
    std::optional<TiffLayout::Placement> placement;
    if (namesTiff(files.picture) || !files.depth.empty())
        Job::run(eachTile,
                 [&](const Job& job) { placement = mapPlacementOf(camera, scene.georeference(), job); });
    const auto layoutOf = [&](TiffLayout::Samples samples) {
        return TiffLayout{camera.width, camera.height, samples, placement};
    };
    std::optional<GeoTiff> picture;
    std::optional<GeoTiff> depth;
    Image whole{camera.width, camera.height};
    if (namesTiff(files.picture))
        picture.emplace(files.picture, files.options, layoutOf(TiffLayout::rgba));
    else
        whole.rgba.resize(std::size_t{4} * camera.width * camera.height);
    if (!files.depth.empty())
        depth.emplace(files.depth, files.options, layoutOf(TiffLayout::depth));
    options.keepDepth = depth.has_value();
    View view(scene, options);

    const int columns = (camera.width + kTileSide - 1) / kTileSide;
    const int tiles = columns * ((camera.height + kTileSide - 1) / kTileSide);
    std::uint64_t drawn = 0;
    Job::run(control, [&](const Job& job) {
        for (int number = 0; number < tiles; ++number) {
            job.part(0, 1, "draw").progress(static_cast<double>(number) / tiles);
            const int left = number % columns * kTileSide;
            const int top = number / columns * kTileSide;
            Camera tile = camera;
            tile.crop(left, top, std::min(kTileSide, camera.width - left),
                      std::min(kTileSide, camera.height - top));
            drawn += view.settle(tile, eachTile).drawn;
            if (picture)
                picture->writer.add(left, top, tile.width, tile.height, view.image().rgba);
            else
                paste(view.image(), left, top, whole);
            if (depth)
                depth->writer.add(left, top, tile.width, tile.height, asBytes(view.depth()));
        }
    });
    if (picture)
        picture->commit();
    else
        writeImage(whole, files.picture, files.options);
    if (depth)
        depth->commit();
    return drawn;
}

} // namespace stipple
