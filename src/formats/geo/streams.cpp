#include "formats/geo/streams.hpp"

#include "core/bake.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/geo/crs_text.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/peeked_reader.hpp"
#include "formats/splat_streams.hpp"
#include "formats/transformed_capture.hpp"

#include <fmt/ranges.h>

#include <map>

namespace stipple::inline formats {
namespace {

/// Shapes and SH turn alike within a cube of this side. In metres, that is out by under 0.01 degrees.
constexpr double kCellSide = 1024;

constexpr std::size_t kBlockSize = 4096;

/// Turns and stretches each splat as the reprojection does around it. This leaves the centres in disorder.
void changeShapes(Splats& batch, const Reprojection& reprojection, const glm::dvec3& gridCentre) {
    std::map<Vec3, std::vector<std::uint32_t>> cells;
    for (std::uint32_t i = 0; i < batch.size(); ++i) {
        const glm::dvec3 offset =
            toGlm(batch.origin) + glm::dvec3(toGlm(batch.items[i].position)) - gridCentre;
        cells[toArray(gridCentre + kCellSide * glm::round(offset / kCellSide))].push_back(i);
    }
    const std::vector<std::pair<Vec3, std::vector<std::uint32_t>>> groups(cells.begin(), cells.end());
    parallelTasks(groups.size(), [&](std::size_t group) {
        const auto& [centre, indices] = groups[group];
        Splats some = gatherSplats(batch, indices);
        bakeTransform(some, {reprojection.near(centre).linear});
        for (std::size_t i = 0; i < indices.size(); ++i) {
            batch.items[indices[i]] = some.items[i];
            std::ranges::copy(some.shOf(i), batch.shOf(indices[i]).begin());
            std::ranges::copy(some.columnsOf(i), batch.columnsOf(indices[i]).begin());
            if (batch.clip)
                batch.motions[indices[i]] = some.motions[i];
        }
    });
}

void reproject(Splats& batch, const Reprojection& reprojection, const Vec3& centre, const Vec3& newOrigin) {
    std::vector<Vec3> centres(batch.size());
    parallelBlocks(batch.size(), kBlockSize, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i)
            centres[i] = toArray(toGlm(batch.origin) + glm::dvec3(toGlm(batch.items[i].position)));
        reprojection.apply(std::span(centres).subspan(begin, end - begin));
    });
    changeShapes(batch, reprojection, toGlm(centre));
    batch.origin = newOrigin;
    for (std::size_t i = 0; i < batch.size(); ++i)
        batch.items[i].position = toArray(glm::vec3(toGlm(centres[i]) - toGlm(newOrigin)));
}

} // namespace

void applyCrs(const std::string& crs, Capture& capture) {
    if (!crs.empty())
        capture.georeference.crs = checkedCrs(crs);
    if (const std::optional<Vec3> sky = skyOf(capture.georeference, capture.origin);
        sky && (!capture.up || !crs.empty())) {
        capture.up = sky;
        capture.view.isUpConfirmed = true;
    }
}

void adoptStatedCrs(Capture& capture) {
    std::erase_if(capture.comments, [&](const std::string& comment) {
        const std::optional<std::string> crs = crsStatedBy(comment);
        if (crs && capture.georeference.crs.empty())
            capture.georeference.crs = *crs;
        return crs.has_value();
    });
}

Vec3 centreOf(std::unique_ptr<SplatReader>& reader) {
    auto peeked = std::make_unique<PeekedReader>(std::move(reader));
    const glm::dvec3 centre = toGlm(peeked->header().capture.origin) + toGlm(medianOf(peeked->first()));
    reader = std::move(peeked);
    return toArray(glm::round(centre));
}

std::unique_ptr<SplatReader> reprojected(std::unique_ptr<SplatReader> reader, const Georeference& to,
                                         const Job& job) {
    StreamHeader header = reader->header();
    Capture& capture = header.capture;
    const Georeference from = capture.georeference;
    if (haveSameFrame(from, to)) {
        capture.georeference = to;
        return described(std::move(reader), header);
    }
    const Vec3 centre = centreOf(reader);
    const Transform near = placementIn(to, from, centre);
    if (const auto sky = skyOf(from, centre);
        sky && capture.up && glm::dot(toGlm(*sky), toGlm(*capture.up)) < 0.9)
        job.warn(fmt::format(
            "the capture's up is ({:.3g}), but its georeference has the sky at ({:.3g}), which is used",
            fmt::join(*capture.up, ", "), fmt::join(*sky, ", ")));
    transformCapture(capture, near);
    capture.georeference = to;
    capture.origin = originNear(near.apply(centre));
    capture.up = skyOf(to, near.apply(centre));
    capture.view.isUpConfirmed = capture.up.has_value();
    return changed(std::move(reader), header,
                   [reprojection = Reprojection(from, to), centre, origin = capture.origin](Splats& batch) {
                       reproject(batch, reprojection, centre, origin);
                   });
}

void warnIfUnplaced(const Georeference& before, const Capture& after, std::string_view cause,
                    const Job& job) {
    if (!before.empty() && after.georeference.empty())
        job.warn(fmt::format(
            "{} moves the splats off their coordinates on the Earth, so the georeference is left out",
            cause));
}

} // namespace stipple::inline formats
