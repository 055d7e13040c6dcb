#pragma once

#include "gpu/commands.hpp"
#include "render/candidates.hpp"
#include "render/history.hpp"
#include "render/passes.hpp"
#include "render/pictures.hpp"
#include "render/tallies.hpp"
#include "render/tuning.hpp"
#include "render/working_set.hpp"

#include <stipple/view.hpp>

#include <chrono>
#include <span>

namespace stipple {

struct FrameRequest {
    /// Splats at the same depth are drawn in this order.
    std::span<const Placement* const> placements;

    /// Changes whenever the placements do.
    std::uint64_t sceneRevision = 0;

    /// Must have passed checkEyes().
    std::span<const Eye> eyes;

    const ViewOptions& options;

    /// As budgetOf() gives it.
    std::uint64_t budget = UINT64_MAX;

    /// Of the ceiling, what the view should not grow into.
    std::uint64_t bytesToLeave = 0;

    /// Only finds out what it would draw, and leaves the pictures as they are.
    bool isProbe = false;

    /// When the host began its work on this frame.
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

/// Runs the frame's passes for one view, and keeps its pictures.
class Renderer {
public:
    Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning);

    /// Takes what it needs from the placements, which may then change. Their assets must stay in the pool
    /// until draw() has returned.
    void gather(const FrameRequest& request);

    /// The memory that drawing it would like to take beyond what the view holds.
    std::uint64_t growthFor(const FrameRequest& request) const;

    /// Draws what was gathered, and waits for it.
    FrameStats draw(const FrameRequest& request, Sequel sequel = Sequel::follows);

    /// What the last frame would have drawn of paged assets.
    Wishlist wishlist() const;

    /// The next frame does not follow from the last.
    void cut() { history_.forget(); }

    Pictures& pictures() { return pictures_; }

private:
    /// What the host writes before a frame, and reads back after it.
    struct Header {
        shader::Frame frame;
        std::array<shader::Queue, shader::kQueueCount> queues;
        Tallies tallies;
    };

    Header& header() const;
    shader::Frame describe(const FrameRequest& request) const;
    shader::Frame prepare(const FrameRequest& request, Sequel sequel);
    void recordInputs(const shader::Frame& frame);
    void recordPasses(const std::vector<Pass>& passes, bool timeStages);
    FrameStats run(shader::Frame& frame, const FrameRequest& request, bool chooses);
    Load wantedLoad() const;

    gpu::Device& device_;
    Ledger& ledger_;
    Tuning tuning_;
    Candidates candidates_;
    WorkingSet workingSet_;
    History history_;
    Pictures pictures_;
    gpu::Commands commands_;

    Ledger::Charge headerCharge_;
    gpu::Buffer header_;
    gpu::Buffer stagedHeader_;
    gpu::Buffer stagedDemands_;
};

} // namespace stipple
