// For clips, the cut also chooses the moment to draw, and asks for those to come.

#include "select/cut.hpp"

#include <algorithm>

namespace stipple::inline select {
namespace {

/// Returns whether every cohort that is alive has its coarsest node. A frame that has failed is skipped, but
/// a clip does not stand still for a fault that lasts.
bool hasWholePicture(const NodePage& page, std::uint32_t index, Tick tick) {
    constexpr double kLongestSkip = 1;
    const Node& node = page.nodes[index];
    if (!node.period.contains(tick))
        return true;
    if (node.splats > 0)
        return page.table(index) > NodePage::kFailed ||
               (page.table(index) == NodePage::kFailed && secondsOf(node.period.length()) > kLongestSkip);
    const auto loaded = std::static_pointer_cast<NodePage>(page.link(index));
    if (node.childPage != kNoPart && !loaded)
        return false;
    for (std::uint32_t child = 0; child < node.childCount; ++child)
        if (!hasWholePicture(loaded ? *loaded : page, node.firstChild + child, tick))
            return false;
    return true;
}

} // namespace

/// `last` is the instance's place in the last frame.
Cut::Playback Cut::playbackOf(const TreeInstance& instance, std::uint32_t last) const {
    const Playback opening{Playhead(instance.clip.value_or(Period{}), instance.instant, rules_.now)};
    Playback playback = last == kNone ? opening : last_.playbacks[last].value_or(opening);
    playback.playhead.moveTo(instance.instant, rules_.now);
    const bool isWhole = hasWholePicture(*instance.root, 0, instance.instant.tick);
    if (isWhole || !playback.isWhole || !hasWholePicture(*instance.root, 0, playback.drawn.tick)) {
        playback.drawn = instance.instant;
        playback.isWhole = isWhole;
    }
    return playback;
}

const Instant* Cut::instantOf(std::size_t instance) const {
    const std::optional<Playback>& playback = now_.playbacks[instance];
    return playback ? &playback->drawn : nullptr;
}

std::uint64_t Cut::lateClips() const {
    return std::ranges::count_if(now_.playbacks, [](const std::optional<Playback>& playback) {
        return playback && playback->drawn != playback->playhead.instant();
    });
}

std::shared_ptr<const LookAhead> Cut::lookAhead(std::size_t instance) {
    // A second of a sequence has thirty times the nodes of a frame, so while all goes well the requests are
    // listed less often.
    constexpr double kSecondsPerLook = 0.06;
    std::optional<Playback>& playback = now_.playbacks[instance];
    if (!playback)
        return nullptr;
    const bool goesWell = playback->playhead.isRunning() && playback->isWhole &&
                          playback->drawn == playback->playhead.instant();
    if (playback->ahead && goesWell && rules_.now < playback->lookedAt + kSecondsPerLook)
        return playback->ahead;
    LookAhead ahead{.pages = {instances_[instance].root}};
    ahead.requests.reserve(playback->ahead ? playback->ahead->requests.size() * 9 / 8 : 0);
    requestAhead(look(*ahead.pages[0], 0, static_cast<std::uint32_t>(instance), kNone, nullptr), nullptr,
                 *playback, ahead);
    if (!playback->ahead || playback->ahead->requests != ahead.requests)
        playback->ahead = std::make_shared<const LookAhead>(std::move(ahead));
    playback->lookedAt = rules_.now;
    return playback->ahead;
}

/// Cuts the moments to come as this frame's camera would, at the error that its budget reached. `parent` is
/// the nearest ancestor with content.
void Cut::requestAhead(Visit visit, const Visit* parent, const Playback& playback, LookAhead& ahead) const {
    const Node& node = *visit.node;
    const Showing showing = playback.playhead.showingOf(node.period);
    // The camera may turn, so the coarsest nodes are fetched wherever they lie.
    if (parent ? showing.dueIn > kDetailSecondsAhead || !visit.isInView : showing.dueIn > kCoarseSecondsAhead)
        return;
    const bool isInCut = node.period.contains(playback.drawn.tick);
    Request request{.part = contentOf(*visit.page, visit.index()),
                    .need = Need::ahead,
                    .isCoarsest = !parent,
                    .log2Pixels = log2PixelsOf(visit, parent),
                    .showing = showing};
    if (node.splats > 0) {
        if (!parent || !isInCut)
            ahead.requests.push_back(request);
        visit.error = errorOf(visit, parent ? parent->error : INFINITY);
        // Beneath still splats every node has the same period, so the cut has asked for all that it will
        // need.
        const bool isCovered = isInCut && node.motionBytes == 0;
        const bool isAfforded = visit.error > refusedError_ || instances_[visit.instance].forcedLevel;
        if (isCovered || showing.dueIn > kDetailSecondsAhead || !visit.isInView || !isAfforded ||
            !wantsChildren(visit))
            return;
        parent = &visit;
    }

    NodePage* page = visit.page;
    if (node.childPage != kNoPart) {
        request.part = {node.childPage, page, visit.index(), Part::Kind::nodePage};
        request.isCoarsest = node.splats == 0 && !parent;
        ahead.requests.push_back(request);
        const auto loaded = std::static_pointer_cast<NodePage>(page->link(visit.index()));
        if (!loaded)
            return;
        page = ahead.pages.emplace_back(loaded).get();
    }
    for (std::uint32_t child = 0; child < node.childCount; ++child)
        requestAhead(look(*page, node.firstChild + child, visit.instance, kNone, &visit), parent, playback,
                     ahead);
}

} // namespace stipple::inline select
