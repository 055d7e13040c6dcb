#pragma once

#include "gpu/commands.hpp"
#include "render/candidates.hpp"
#include "render/history.hpp"
#include "render/occlusion_culling.hpp"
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

struct PixelOfEye {
    int x = 0;
    int y = 0;
    int eye = 0;
};

struct FrameRequest {
    /// Splats at the same depth are drawn in this order.
    std::span<const Drawable> drawables;

    /// Changes whenever the drawables do.
    std::uint64_t sceneRevision = 0;

    /// Must have passed checkEyes().
    std::span<const Eye> eyes;

    /// Those for which chunks are chosen, which differ only while culling is frozen.
    std::span<const Eye> cullEyes = eyes;

    const ViewOptions& options;

    /// As budgetOf() gives it.
    std::uint64_t budget = UINT64_MAX;

    /// Of the ceiling, what the view should not grow into.
    std::uint64_t bytesToLeave = 0;

    /// Only finds out what it would draw, and leaves the pictures as they are.
    bool isProbe = false;

    /// Whether frames of this view query the visibility of nodes at all, and whether this one does.
    bool mayQueryVisibility = false;
    bool queriesVisibility = false;

    /// What is on the GPU already, as Frame has it. These occluders take the place of the eyes' own.
    std::uint64_t occluders = 0;
    std::uint64_t backdrop = 0;

    /// As Frame has it.
    glm::vec4 depthMap{0};

    /// When the CPU began its work on this frame.
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    /// As in FrameStats.
    double selectMs = 0;

    Continuity continuity = Continuity::follows;

    /// Asks for FrameResult::pick.
    std::optional<PixelOfEye> picked;
};

struct FrameResult {
    FrameStats stats;
    std::optional<Pick> pick;

    /// Whether a frame that was waited for lacked room in the working set.
    bool overflows = false;
};

/// Runs the passes of one view's frames, and keeps its pictures. Every frame goes the same way: gather(),
/// then begin() and record(), and later collect(), which takes frames in the order of their recording.
class Renderer {
public:
    /// With `embeddedFrames`, so many may be in flight in an application's command buffers. Without, the
    /// renderer submits one at a time itself, in slices if the device might take too long over it.
    Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning, std::size_t embeddedFrames = 0);

    /// Takes what it needs from the drawables, which may then change. Their assets must stay in the pool
    /// until the frame has ended.
    void gather(const FrameRequest& request);

    /// Whether what was last gathered depends on the time.
    bool drawsClips() const { return flight().candidates.totals().hasClips; }

    /// The memory that drawing it would like to take beyond what the view holds.
    std::uint64_t growthFor(const FrameRequest& request) const;

    /// Has the next frame make use of memory that has come free.
    void reconsiderMemory() { workingSet_.reconsider(); }

    /// Gives back the working set, which the next frame plans afresh.
    void releaseMemory() { workingSet_.release(); }

    /// Starts the frame's commands, to which the caller may add its own before record().
    gpu::Commands& begin(VkCommandBuffer_T* applications = nullptr);

    void record(const FrameRequest& request);

    /// Makes room for the next frame, and returns the result of the one whose place that takes, if there was
    /// one. It waits for a frame that the renderer submitted. An embedded one must have ended.
    std::optional<FrameResult> collect();

    /// Records and collects a frame, again and again while that finds it more room. It must have been
    /// gathered. `meanwhile` is called once, while the GPU works.
    FrameStats draw(FrameRequest request, const std::function<void()>& meanwhile = {});

    /// Adds what the frame that was collected last would have drawn of paged assets. It lasts until gather().
    void addRequests(ViewRequests& requests) const;

    /// Returns how much of each node the frame that was collected last could see, if it was asked that.
    std::optional<std::vector<NodeVisibility>> nodeVisibilities() const;

    /// The limit of the device that the last frame passed, in words, if more memory would not have helped it.
    std::optional<std::string> passedLimit() const;

    /// Picks from what the frame that was collected last has left in the working set.
    std::optional<Pick> pick(const PixelOfEye& pixel);

    /// The next frame does not follow from the last.
    void cut() {
        history_.forget();
        occlusionCulling_.forget();
    }

    Pictures& pictures() { return pictures_; }

private:
    using Queues = std::array<shader::Queue, shader::kQueueCount>;

    /// What the CPU writes before a frame, and reads back after it.
    struct Header {
        /// No device asks more of a uniform block's offset.
        static constexpr std::size_t kBlockAlignment = 256;

        alignas(kBlockAlignment) shader::Frame frame;
        alignas(kBlockAlignment) shader::Frame repair;
        std::array<Queues, shader::kSweeps> queues;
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
        gpu::Buffer stagedVisibility;
        std::vector<Camera> cameras;
        std::vector<Pass> timedPasses;

        /// These run after the frame if it turns out to need them.
        std::vector<Pass> repairs;

        /// Is set from recording to collecting, and has as much as the CPU knows.
        std::optional<FrameStats> stats;
        bool isProbe = false;
    };

    /// Describes the submission that is being recorded, in a frame that takes several.
    struct Submission {
        std::uint64_t allowance = 0;
        std::uint64_t work = 0;
        bool isEmpty = false;

        /// Whether the staged header holds the queues as all that has been recorded will leave them.
        bool areQueuesKnown = false;
    };

    Flight& flight() { return flights_[turn_]; }
    const Flight& flight() const { return flights_[turn_]; }

    shader::Frame describe(const FrameRequest& request) const;
    FrameShape shapeFor(const shader::Frame& frame, const FrameRequest& request) const;
    shader::Frame prepare(const FrameRequest& request);
    void clear(WorkingSet::Field field);
    void readBack(WorkingSet::Field field, gpu::Buffer& staged, std::uint64_t bytes);
    void recordInputs(const shader::Frame& frame);
    void bindSweep(std::uint32_t sweep);
    void readHeaderBack();
    void recordSliced(const Pass& pass, const gpu::Kernel& kernel, Submission& submission);
    void recordPasses(const std::vector<Pass>& passes, bool timeStages,
                      std::optional<Submission> sliced = {});
    std::optional<Submission> slicingFor(const shader::Frame& frame) const;
    std::vector<double> waitAndRepair();
    FrameStats conclude(const std::vector<double>& times);
    std::optional<Pick> picked() const;
    void growAhead(FrameStats& stats);
    Load wantedLoad() const;
    std::uint64_t bytesWith(const Load& load) const;

    gpu::Device& device_;
    Ledger& ledger_;
    Tuning tuning_;
    bool isEmbedded_;
    WorkingSet workingSet_;
    History history_;
    OcclusionCulling occlusionCulling_;
    Pictures pictures_;
    std::deque<Flight> flights_;
    std::size_t turn_ = 0;

    /// What the next embedded frames should have room for.
    Load expected_;

    /// Is that of the last frame that was waited for.
    Load lastLoad_;

    Ledger::Charge headerCharge_;
    gpu::Buffer header_;
};

} // namespace stipple::inline render
