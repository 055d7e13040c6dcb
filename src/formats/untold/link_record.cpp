#include "formats/untold/link_record.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"

#include <algorithm>

namespace stipple::inline formats::untold {

std::string_view faultOf(const LinkRecord& record) {
    if (record.levelCount > kMaxLinkLevels)
        return "it has more than 4 levels";
    if (!(record.occluderShrink >= 0))
        return "its occluder shrink is negative or not a number";
    if (!(record.swapDistance >= 0))
        return "its swap distance is negative or not a number";
    if (!(record.flags & kAligned))
        return {};
    if (!allFinite(record.translation) || !allFinite(std::array{record.yawDegrees, record.scale}))
        return "its alignment is not finite";
    return record.scale > 0 ? "" : "its alignment's scale is not above 0";
}

SplatLink toLink(const LinkRecord& record, std::string_view payload) {
    SplatLink link{.payload = std::string(payload),
                   .isMeshTwin = (record.flags & kMeshTwin) != 0,
                   .isEnvironment = (record.flags & kEnvironment) != 0,
                   .isWindowWorld = (record.flags & kWindowWorld) != 0,
                   .occluderShrink = record.occluderShrink,
                   .exposureOffsetEv = record.exposureOffsetEv,
                   .swapDistance = record.swapDistance};
    for (std::size_t level = 0; level < record.levelCount; ++level)
        link.levels.push_back({record.levelSplats[level], record.switchHeights[level]});
    if (const auto [x, y, z] = record.translation; record.flags & kAligned)
        link.alignment = Alignment{{x, y, z}, record.yawDegrees, record.scale};
    return link;
}

LinkRecord toRecord(const SplatLink& link) {
    LinkRecord record{.flags = (link.isMeshTwin ? kMeshTwin : 0) | (link.isEnvironment ? kEnvironment : 0) |
                               (link.isWindowWorld ? kWindowWorld : 0) | (link.alignment ? kAligned : 0),
                      .levelCount = static_cast<std::uint32_t>(link.levels.size()),
                      .occluderShrink = link.occluderShrink,
                      .exposureOffsetEv = link.exposureOffsetEv,
                      .swapDistance = link.swapDistance};
    for (std::size_t level = 0; level < std::min(link.levels.size(), kMaxLinkLevels); ++level) {
        record.levelSplats[level] = link.levels[level].splats;
        record.switchHeights[level] = link.levels[level].switchHeight;
    }
    if (link.alignment) {
        record.translation = toArray(glm::vec3(toGlm(link.alignment->translation)));
        record.yawDegrees = static_cast<float>(link.alignment->yawDegrees);
        record.scale = static_cast<float>(link.alignment->scale);
    }
    if (const std::string_view fault = faultOf(record); !fault.empty())
        fail(ErrorKind::invalidArgument, "the link is invalid: {}", fault);
    if (!allFinite(record.switchHeights) ||
        !allFinite(std::array{record.occluderShrink, record.exposureOffsetEv, record.swapDistance}))
        fail(ErrorKind::invalidArgument,
             "the link is invalid: a height, a distance or the exposure is not finite");
    return record;
}

} // namespace stipple::inline formats::untold
