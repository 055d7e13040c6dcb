#include "render/history.hpp"

#include "render/frame_setup.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline render {
namespace {

/// What is hidden depends on what is drawn, which depends on what is hidden. So that this cannot go round for
/// ever, visibility is left as it is after this many frames in which nothing has moved. That is time for the
/// cap to climb, levels to fade and visibility to follow: what is left undone would all start with the next
/// motion.
constexpr std::uint32_t kSettlingFrames = 3 * shader::kFadeFrames;

bool canFollow(const History::Circumstances& last, const History::Circumstances& now) {
    return last.detail.rule == now.detail.rule && last.debug.noBudget == now.debug.noBudget &&
           last.cameras.size() == now.cameras.size();
}

} // namespace

std::uint64_t History::growthFor(std::uint64_t chunks) const {
    const std::uint64_t bytes = (chunks + 2) * sizeof(glm::uvec4);
    return bytes > buffer_.size() ? bytes + bytes / 4 : 0;
}

void History::reserve(std::uint64_t chunks) {
    const std::uint64_t bytes = growthFor(chunks);
    if (bytes == 0)
        return;
    Ledger::Charge charge = ledger_.charge(Account::views, bytes, "a view's history");
    const gpu::Buffer smaller = std::exchange(buffer_, gpu::Buffer(device_, bytes, gpu::Memory::device));
    outgrown_ = outgrown_.value_or(smaller);
    charge_ = std::move(charge);
}

void History::record(gpu::Commands& commands) {
    commands.keep(buffer_);
    if (!outgrown_)
        return;
    commands.keep(*outgrown_);
    if (outgrown_->size() > 0)
        commands.copy({*outgrown_}, {buffer_}, outgrown_->size());
    commands.clear({buffer_, outgrown_->size()}, buffer_.size() - outgrown_->size());
    outgrown_.reset();
}

void History::advance(shader::Frame& frame, Circumstances now, const glm::dvec3& origin,
                      Continuity continuity) {
    frame.number = ++frames_;
    frame.histories = buffer_.address();
    stillFrames_ = last_ == now ? std::min(stillFrames_ + 1, kSettlingFrames) : 0;
    std::ranges::copy(frame.cullEyes, frame.lastEyes);
    if (last_ && canFollow(*last_, now)) {
        const Camera& then = last_->cameras.front();
        // What other eyes see says nothing of what is hidden from frozen ones.
        const bool isFrozen = now.debug.freezeCulling;
        for (std::size_t eye = 0; eye < now.cameras.size() && !isFrozen; ++eye)
            frame.lastEyes[eye] = describeCamera(last_->cameras[eye], origin);
        if (!isFrozen && frame.surface != 0 && frame.surface == lastSurface_ &&
            glm::uvec2(then.width, then.height) == frame.imageSize &&
            then.projection == now.cameras.front().projection)
            frame.flags |= shader::kReadSurface;
        if (continuity == Continuity::follows)
            frame.flags |= shader::kFollowsOn |
                           (isFrozen || stillFrames_ == kSettlingFrames ? shader::kKeepVisibility : 0);
        else
            stillFrames_ = kSettlingFrames;
    }
    if (!now.debug.noFades)
        frame.flags |= shader::kFade;
    last_ = std::move(now);
    lastSurface_ = frame.surface;
}

} // namespace stipple::inline render
