#include "cook/edit/filter.hpp"

#include "cook/edit/condition.hpp"
#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/geo/streams.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline cooking {
namespace {

void checkBox(const Bounds& box) {
    for (int axis = 0; axis < 3; ++axis)
        if (!(box.min[axis] <= box.max[axis]))
            fail(ErrorKind::invalidArgument, "the crop box's least {} is {}, which is above its greatest, {}",
                 "xyz"[axis], box.min[axis], box.max[axis]);
}

void checkSphere(const Sphere& sphere) {
    if (!allFinite(sphere.centre) || !(sphere.radius >= 0))
        fail(ErrorKind::invalidArgument, "a sphere needs a finite centre, and a radius that is not negative");
}

void check(const SplatFilter& filter) {
    if (!(filter.minOpacity >= 0 && filter.minOpacity <= 1))
        fail(ErrorKind::invalidArgument, "the least opacity must be from 0 to 1, but is {}",
             filter.minOpacity);
    if (!allFinite(filter.transform))
        fail(ErrorKind::invalidArgument, "the transform has a number that is not finite");
    if (filter.transform.linear == decltype(filter.transform.linear){})
        fail(ErrorKind::invalidArgument, "a scale of 0 would leave nothing to see");
    std::ranges::for_each(filter.cutBoxes, checkBox);
    std::ranges::for_each(filter.cutSpheres, checkSphere);
    checkBox(filter.crop.value_or(Bounds{{}, {}}));
    checkSphere(filter.cropSphere.value_or(Sphere{}));
    if (!(filter.maxSize.value_or(1) > 0))
        fail(ErrorKind::invalidArgument, "the greatest size must be above 0");
}

/// A splat that moves is kept or dropped whole, by where it is at the moment of the clip nearest to its own
/// time.
glm::vec3 centreOf(const Splats& batch, std::size_t index) {
    const glm::vec3 position = toGlm(batch.items[index].position);
    if (!batch.clip)
        return position;
    const Motion& motion = batch.motions[index];
    const double time =
        std::clamp(std::min(std::max(motion.time, motion.start), motion.end), 0.0, batch.clip->duration);
    return position + glm::vec3(displacementOf(motion, time - motion.time));
}

std::size_t cropTo(const SplatFilter& filter, Splats& batch) {
    const glm::dvec3 origin = toGlm(batch.origin);
    return removeSplats(batch, [&](std::size_t i) {
        const glm::vec3 centre = centreOf(batch, i);
        // The test is in the precision of the positions, so that a splat at 0.1 is inside a box that ends at
        // 0.1.
        const auto isInBox = [&](const Bounds& box) {
            return glm::clamp(centre, glm::vec3(toGlm(box.min) - origin),
                              glm::vec3(toGlm(box.max) - origin)) == centre;
        };
        const auto isInSphere = [&](const Sphere& sphere) {
            return glm::distance(centre, glm::vec3(toGlm(sphere.centre) - origin)) <=
                   static_cast<float>(sphere.radius);
        };
        return (filter.crop && !isInBox(*filter.crop)) ||
               (filter.cropSphere && !isInSphere(*filter.cropSphere)) ||
               std::ranges::any_of(filter.cutBoxes, isInBox) ||
               std::ranges::any_of(filter.cutSpheres, isInSphere);
    });
}

} // namespace

void requireSomeKept(const FilterCounts& counts) {
    if (counts.input == 0)
        fail(ErrorKind::unsupported, "there is nothing to write: the source holds no usable splats");
    if (counts.kept == 0 && counts.tooFaint + counts.cropped + counts.failedConditions < counts.input)
        fail(ErrorKind::unsupported, "there is nothing to write: the transform leaves no usable splats");
    if (counts.kept == 0)
        fail(ErrorKind::unsupported,
             "there is nothing to write: of {} splats, {} are below the least opacity and {} outside the "
             "crop box or cut out{}",
             counts.input, counts.tooFaint, counts.cropped,
             counts.failedConditions > 0 ? fmt::format(", and {} fail a condition", counts.failedConditions)
                                         : "");
}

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
    warnIfUnplaced(header.capture.georeference, reader->header().capture, "the transform", job);
    header = reader->header();
    header.capture.isPosed |= turns(filter.transform);
    if (filter.mayDrop())
        header.capture.view.estimate.reset();
    std::vector<Condition> conditions;
    for (const std::string& text : filter.conditions)
        conditions.emplace_back(text, header);
    const auto maxLogScale = static_cast<float>(std::log(filter.maxSize.value_or(INFINITY)));
    return changed(
        std::move(reader), header,
        [&counts, filter, conditions, maxLogScale](Splats& batch) {
            if (filter.mayDrop()) {
                counts.cropped += cropTo(filter, batch);
                counts.failedConditions += removeSplats(batch, [&](std::size_t i) {
                    return std::ranges::max(batch.items[i].logScale) > maxLogScale ||
                           !std::ranges::all_of(conditions, [&](const Condition& condition) {
                               return condition.holdsFor(batch, i);
                           });
                });
            }
            counts.kept += batch.size();
        },
        [&counts, mayKeepNone = filter.mayKeepNone] {
            if (!mayKeepNone)
                requireSomeKept(counts);
        });
}

} // namespace stipple::inline cooking
