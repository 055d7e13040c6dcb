// This file implements the calls on a view that need nothing of Vulkan.

#include "boundary.hpp"

using namespace stipple;
using namespace stipple::c;

namespace {

View& ownViewOf(AnyView& view) {
    if (!view.own)
        refuse("an embedded view has no pictures of its own");
    return *view.own;
}

template <typename Value>
void copyOut(const std::vector<Value>& values, Value* into, std::size_t room) {
    if (room < values.size())
        refuse("the picture has " + std::to_string(values.size()) + " values, and there is room for " +
               std::to_string(room));
    std::ranges::copy(values, into);
}

/// Returns nothing while the answer is on its way.
std::optional<std::optional<Pick>> pollPick(AnyView& view, int x, int y, int eye) {
    // A frame answers one question, so more than these would wait too long to be of use.
    constexpr std::size_t kMostPicks = 32;
    const auto asked = view.picks.find({x, y, eye});
    if (asked != view.picks.end() && isReady(asked->second))
        return view.picks.extract(asked).mapped().get();
    if (asked == view.picks.end() && view.picks.size() < kMostPicks)
        view.picks.emplace(std::array{x, y, eye}, view.embedded->pick(x, y, eye));
    return std::nullopt;
}

} // namespace

StippleResult stipple_view_create(StippleScene scene, const StippleViewOptions* options, StippleView* view) {
    return guarded([&] {
        handles().views.add(view, [&] {
            auto made = std::make_shared<AnyView>();
            made->own.emplace(*handles().scenes[scene], optionsOf(options));
            return made;
        });
    });
}

StippleResult stipple_view_release(StippleView view) {
    return guarded([&] { handles().views.release(view); });
}

StippleResult stipple_view_set_options(StippleView view, const StippleViewOptions* options) {
    return withView(view, [&](AnyView& any) {
        any.own ? any.own->setOptions(optionsOf(options)) : any.embedded->setOptions(optionsOf(options));
    });
}

StippleResult stipple_view_cut(StippleView view) {
    return withView(view, [](AnyView& any) { any.own ? any.own->cut() : any.embedded->cut(); });
}

StippleResult stipple_view_draw(StippleView view, const StippleCamera* camera, const StippleCamera* right) {
    return withView(view, [&](AnyView& any) {
        const Camera first = eyeOf(camera).camera;
        any.stats = right ? ownViewOf(any).draw(first, eyeOf(right).camera) : ownViewOf(any).draw(first);
    });
}

StippleResult stipple_view_settle(StippleView view, const StippleCamera* camera, const StippleCamera* right,
                                  const StippleJob* job) {
    return withView(view, [&](AnyView& any) {
        const Camera first = eyeOf(camera).camera;
        any.stats = right ? ownViewOf(any).settle(first, eyeOf(right).camera, controlOf(job))
                          : ownViewOf(any).settle(first, controlOf(job));
    });
}

StippleResult stipple_view_read_image(StippleView view, int32_t eye, uint8_t* rgba, size_t count) {
    return withView(
        view, [&](AnyView& any) { copyOut(ownViewOf(any).image(eye).rgba, required(rgba, "rgba"), count); });
}

StippleResult stipple_view_read_depth(StippleView view, int32_t eye, float* depths, size_t count) {
    return withView(
        view, [&](AnyView& any) { copyOut(ownViewOf(any).depth(eye), required(depths, "depths"), count); });
}

StippleResult stipple_view_save_image(StippleView view, int32_t eye, const char* path) {
    return withView(view,
                    [&](AnyView& any) { writeImage(ownViewOf(any).image(eye), required(path, "path")); });
}

StippleResult stipple_view_pick(StippleView view, int32_t eye, int32_t x, int32_t y, StipplePick* pick) {
    bool isPending = false;
    const StippleResult result = withView(view, [&](AnyView& any) {
        give(StipplePick{}, pick, "pick");
        const auto answer = any.own ? std::make_optional(any.own->pick(x, y, eye)) : pollPick(any, x, y, eye);
        isPending = !answer;
        if (const std::optional<Pick> hit = answer.value_or(std::nullopt)) {
            const auto [across, up, along] = hit->position;
            give(StipplePick{.is_hit = 1,
                             .entity = static_cast<StippleEntity>(hit->entity),
                             .position = {across, up, along},
                             .depth = hit->depth},
                 pick, "pick");
        }
    });
    return isPending ? failure(STIPPLE_PENDING, "the answer comes with a later frame") : result;
}

StippleResult stipple_view_get_stats(StippleView view, StippleStats* stats) {
    return withView(view, [&](AnyView& any) {
        const FrameStats& frame = any.stats;
        give(StippleStats{.is_settled = frame.settled,
                          .drawn = frame.drawn,
                          .overflow = frame.overflow,
                          .budget = frame.budget.capacity,
                          .gpu_bytes = frame.gpuBytes,
                          .pending_bytes = frame.streaming.pendingBytes,
                          .cpu_ms = frame.cpuMs,
                          .gpu_ms = frame.gpuMs},
             stats, "stats");
    });
}
