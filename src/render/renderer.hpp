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
#include <deque>
#include <span>

namespace stipple::inline render {

struct FrameRequest {
    /// Splats at the same depth are drawn in this order.
    std::span<const Placement* const> placements;

    /// Changes whenever the placements do.
    std::uint64_t sceneRevision = 0;

    /// Must have passed checkEyes().
    std::span<const Eye> eyes;

    /// Those for which chunks are chosen, which differ only while culling is frozen.
    std::span<const Eye> choosers = eyes;

    const ViewOptions& options;

    /// As budgetOf() gives it.
    std::uint64_t budget = UINT64_MAX;

    /// Of the ceiling, what the view should not grow into.
    std::uint64_t bytesToLeave = 0;

    /// Only finds out what it would draw, and leaves the pictures as they are.
    bool isProbe = false;

    /// What is on the GPU already, as Frame has it. These occluders take the place of the eyes' own.
    std::uint64_t occluders = 0;
    std::uint64_t backdrop = 0;

    /// When the host began its work on this frame.
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    /// As in FrameStats.
    double selectMs = 0;
};

struct PixelOfEye {
    int x = 0;
    int y = 0;
    int eye = 0;
};

/// Runs the frame's passes for one view, and keeps its pictures. It either draws frames and waits for each,
/// or records them for a host, which has several in flight.
class Renderer {
public:
    Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning, std::size_t hostsFrames = 0);

    /// Takes what it needs from the placements, which may then change. Their assets must stay in the pool
    /// until the frame has ended.
    void gather(const FrameRequest& request);

    /// The memory that drawing it would like to take beyond what the view holds.
    std::uint64_t growthFor(const FrameRequest& request) const;

    /// Has the next frame make use of memory that has come free.
    void reconsiderMemory() { workingSet_.reconsider(); }

    /// Gives back the working set, which the next frame plans afresh.
    void releaseMemory() { workingSet_.release(); }

    /// Draws what was gathered, and waits for it.
    FrameStats draw(const FrameRequest& request, Sequel sequel = Sequel::follows);

    /// The limit of the device that the last frame passed, in words, if more memory would not have helped it.
    std::optional<std::string> passedLimit() const;

    /// Of the frame that was drawn last.
    std::optional<Pick> pick(const PixelOfEye& pixel);

    /// Before each of a host's frames. Returns the statistics of the oldest, which must have ended.
    std::optional<FrameStats> takeOldest();

    /// Starts the recording of a host's frame.
    gpu::Commands& begin(VkCommandBuffer_T* hosts);

    /// Adds what was gathered to that recording.
    void record(const FrameRequest& request, const std::optional<PixelOfEye>& picked);

    /// These two are of the frame that has just been drawn or taken. The first is what it would have drawn of
    /// paged assets.
    Wishlist wishlist() const;
    std::optional<Pick> picked() const;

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

    /// What a frame has to itself until it has ended.
    struct Flight {
        explicit Flight(const gpu::Device& device);

        Header& header() const;

        Candidates candidates;
        gpu::Commands commands;
        gpu::Buffer stagedHeader;
        gpu::Buffer stagedDemands;
        std::vector<Camera> cameras;
        std::vector<Pass> timedPasses;

        /// As much as the host knows.
        std::optional<FrameStats> stats;
    };

    Flight& flight() { return flights_[turn_]; }
    const Flight& flight() const { return flights_[turn_]; }

    shader::Frame describe(const FrameRequest& request) const;
    FrameShape shapeFor(const shader::Frame& frame, const FrameRequest& request) const;
    shader::Frame prepare(const FrameRequest& request, Sequel sequel);
    void recordInputs(const shader::Frame& frame);
    void recordPasses(const std::vector<Pass>& passes, bool timeStages);
    void submit(shader::Frame& frame, const FrameRequest& request, bool chooses, bool picks = false);
    FrameStats conclude(const std::vector<double>& times);
    FrameStats run(shader::Frame& frame, const FrameRequest& request, bool chooses);
    Load wantedLoad() const;
    std::uint64_t bytesWith(const Load& load) const;

    gpu::Device& device_;
    Ledger& ledger_;
    Tuning tuning_;
    bool isHosts_;
    WorkingSet workingSet_;
    History history_;
    Pictures pictures_;
    std::deque<Flight> flights_;
    std::size_t turn_ = 0;

    /// What a host's next frames should have room for.
    Load expected_;

    /// Of the last frame that was waited for.
    Load lastLoad_;

    Ledger::Charge headerCharge_;
    gpu::Buffer header_;
};

} // namespace stipple::inline render
