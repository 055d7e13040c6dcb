#include "cook/filter.hpp"

#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline cooking {
namespace {

void check(const SplatFilter& filter) {
    if (!(filter.minOpacity >= 0 && filter.minOpacity <= 1))
        fail(ErrorKind::invalidArgument, "the least opacity must be from 0 to 1, but is {}",
             filter.minOpacity);
    if (!allFinite(filter.transform))
        fail(ErrorKind::invalidArgument, "the transform has a number that is not finite");
    if (filter.transform.linear == decltype(filter.transform.linear){})
        fail(ErrorKind::invalidArgument, "a scale of 0 would leave nothing to see");
    for (int axis = 0; filter.crop && axis < 3; ++axis)
        if (!(filter.crop->min[axis] <= filter.crop->max[axis]))
            fail(ErrorKind::invalidArgument, "the crop box's least {} is {}, which is above its greatest, {}",
                 "xyz"[axis], filter.crop->min[axis], filter.crop->max[axis]);
}

std::size_t cropTo(const Bounds& box, Splats& batch) {
    // In the precision of the positions, so that a splat at 0.1 is inside a box that ends at 0.1.
    const glm::vec3 low(toGlm(box.min) - toGlm(batch.origin));
    const glm::vec3 high(toGlm(box.max) - toGlm(batch.origin));
    return removeSplats(batch, [&](std::size_t i) {
        const glm::vec3 centre = toGlm(batch.items[i].position);
        return glm::clamp(centre, low, high) != centre;
    });
}

void requireSomeKept(const FilterCounts& counts) {
    if (counts.input == 0)
        fail(ErrorKind::unsupported, "there is nothing to write: the source holds no usable splats");
    if (counts.kept == 0 && counts.tooFaint + counts.cropped < counts.input)
        fail(ErrorKind::unsupported, "there is nothing to write: the transform leaves no usable splats");
    if (counts.kept == 0)
        fail(ErrorKind::unsupported,
             "there is nothing to write: of {} splats, {} are below the least opacity and {} outside the "
             "crop box",
             counts.input, counts.tooFaint, counts.cropped);
}

} // namespace

std::unique_ptr<SplatReader> filtered(std::unique_ptr<SplatReader> reader, const SplatFilter& filter,
                                      FilterCounts& counts, const Job& job) {
    check(filter);
    StreamHeader header = reader->header();
    reader = changed(std::move(reader), header, [&counts, least = filter.minOpacity](Splats& batch) {
        counts.input += batch.size();
        counts.tooFaint += removeSplats(batch, [&](std::size_t i) { return batch.items[i].opacity < least; });
    });
    // A transform can overflow a float.
    if (filter.transform != Transform{})
        reader = cleaned(transformed(std::move(reader), filter.transform), "after the transform", job);
    header = reader->header();
    header.capture.isPosed |= turns(filter.transform);
    return changed(
        std::move(reader), header,
        [&counts, crop = filter.crop](Splats& batch) {
            counts.cropped += crop ? cropTo(*crop, batch) : 0;
            counts.kept += batch.size();
        },
        [&counts] { requireSomeKept(counts); });
}

} // namespace stipple::inline cooking
