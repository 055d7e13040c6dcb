// The cut asks for the nodes that it wants, and for those that it still draws in their place.

#include "select/cut.hpp"

namespace stipple::inline select {

/// `parent` is the nearest ancestor that has content, and `standIn` the part that may take the node's place.
void Cut::request(std::uint32_t number, bool isLive, bool isWanted, const Visit* parent, PartId standIn,
                  std::vector<Request>& requests) const {
    const Visit& visit = now_.visits[number];
    const Node& node = *visit.node;
    const std::optional<Playback>& playback = now_.playbacks[visit.instance];
    if (playback && !node.period.contains(playback->drawn.tick))
        return;
    // A moment that only stands in for the wanted one keeps its coarsest nodes, and is not made any better.
    const bool standsIn = playback && !node.period.contains(playback->playhead.instant().tick);
    isWanted = isWanted && !(standsIn && parent);
    if (isWanted ? !visit.isInView && !(isLive && parent) : !visit.isReached)
        return;
    const float log2Pixels = log2PixelsOf(visit, parent);
    const Showing showing = playback && !standsIn ? playback->playhead.showingOf(node.period) : Showing{};
    if (visit.wantsPage && isWanted && !(standsIn && node.splats > 0))
        requests.push_back({.part = {node.childPage, visit.page, visit.index(), Part::Kind::nodePage},
                            .isCoarsest = !parent && node.isGroup(),
                            .log2Pixels = log2Pixels,
                            .showing = showing});

    if (node.splats > 0) {
        const bool isOnlyChild = parent && parent->node->childCount == 1;
        // Spares for a leaf are coarser than it, so a still must learn of the fault.
        const bool isLost = node.hasSpares && node.level == 0;
        const Need need = !isWanted                             ? Need::shown
                          : !visit.isInView                     ? Need::nearby
                          : !visit.isRefined || isLost          ? Need::drawn
                          : isOnlyChild && node.childCount == 1 ? Need::standIn
                                                                : Need::nearby;
        if (need != Need::shown || visit.blend < 1) {
            // A request that is built first and then copied takes twice as long, since the copy stalls.
            Request& own = requests.emplace_back();
            own.part = contentOf(*visit.page, visit.index());
            own.need = need;
            own.isCoarsest = !parent;
            own.log2Pixels = log2Pixels;
            own.replaces = standIn;
            own.showing = showing;
        }
        if (need == Need::standIn && visit.isReached && visit.blend < 1)
            requests.push_back({.part = requests.back().part, .need = Need::shown, .log2Pixels = log2Pixels});
        standIn = need == Need::standIn ? node.content : kNoPart;
    }
    if (!node.isGroup())
        parent = &visit;
    if (visit.firstChild != kNone)
        for (std::uint32_t child = 0; child < node.childCount; ++child)
            request(visit.firstChild + child, isLive, isWanted && visit.isRefined, parent, standIn, requests);
}

void Cut::addRequests(std::size_t instance, bool isLive, std::vector<Request>& requests) const {
    request(static_cast<std::uint32_t>(instance), isLive, true, nullptr, kNoPart, requests);
}

} // namespace stipple::inline select
