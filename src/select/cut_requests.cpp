// The cut asks for the nodes that it wants, and for those that it still draws in their place.

#include "select/cut.hpp"

namespace stipple::inline select {

/// Ancestry holds what a node's request takes from the nodes above it.
struct Cut::Ancestry {
    bool isLive = false;
    bool isWanted = true;

    /// The parent here is the nearest ancestor that has content.
    const Visit* parent = nullptr;

    PartId standIn = kNoPart;
};

void Cut::request(std::uint32_t number, Ancestry above, std::vector<Request>& requests) const {
    const Visit& visit = now_.visits[number];
    const Node& node = *visit.node;
    const std::optional<Playback>& playback = now_.playbacks[visit.instance];
    if (playback && !node.period.contains(playback->drawn.tick))
        return;
    // A moment that only stands in for the wanted one keeps its coarsest nodes, and is not made any better.
    const bool standsIn = playback && !node.period.contains(playback->playhead.instant().tick);
    above.isWanted = above.isWanted && !(standsIn && above.parent);
    if (above.isWanted ? !visit.isInView && !(above.isLive && above.parent) : !visit.isReached)
        return;
    const float log2Pixels = log2PixelsOf(visit, above.parent);
    const Showing showing = playback && !standsIn ? playback->playhead.showingOf(node.period) : Showing{};
    if (visit.wantsPage && above.isWanted && !(standsIn && node.splats > 0))
        requests.push_back({.part = {node.childPage, visit.page, visit.index(), Part::Kind::nodePage},
                            .isCoarsest = !above.parent && node.isGroup(),
                            .log2Pixels = log2Pixels,
                            .showing = showing});

    const bool isWanted = above.isWanted;
    above.isWanted = isWanted && visit.isRefined;
    if (node.splats > 0) {
        const bool isOnlyChild = above.parent && above.parent->node->childCount == 1;
        // Spares for a leaf are coarser than it, so a still must learn of the fault.
        const bool isLost = node.hasSpares && node.level == 0;
        const Need need = !isWanted                             ? Need::shown
                          : !visit.isInView                     ? Need::nearby
                          : !visit.isRefined || isLost          ? Need::drawn
                          : isOnlyChild && node.childCount == 1 ? Need::standIn
                                                                : Need::nearby;
        const Request own{contentOf(*visit.page, visit.index()),
                          1,
                          need,
                          !above.parent,
                          log2Pixels,
                          above.standIn,
                          showing};
        if (need != Need::shown || visit.blend < 1)
            requests.push_back(own);
        if (need == Need::standIn && visit.isReached && visit.blend < 1)
            requests.push_back({.part = own.part, .need = Need::shown, .log2Pixels = log2Pixels});
        above.standIn = need == Need::standIn ? node.content : kNoPart;
    }
    if (!node.isGroup())
        above.parent = &visit;
    if (visit.firstChild != kNone)
        for (std::uint32_t child = 0; child < node.childCount; ++child)
            request(visit.firstChild + child, above, requests);
}

void Cut::addRequests(std::size_t instance, bool isLive, std::vector<Request>& requests) const {
    request(static_cast<std::uint32_t>(instance), {.isLive = isLive}, requests);
}

} // namespace stipple::inline select
