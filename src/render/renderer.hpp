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

    /// The revision changes whenever the drawables do.
    std::uint64_t sceneRevision = 0;

    /// The eyes must have passed checkEyes().
    std::span<const Eye> eyes;

    /// Chunks are chosen for these eyes, which differ from `eyes` only while culling is frozen.
    std::span<const Eye> cullEyes = eyes;

    const ViewOptions& options;

    /// The budget is in splats, and comes from budgetOf().
    std::uint64_t budget = UINT64_MAX;

    /// The cut guessed that culling would keep this many of its nodes' splats.
    double guessedNodeSplats = 0;

    /// The view should leave this much of the ceiling free when it grows.
    std::uint64_t bytesToLeave = 0;

    /// A probe only finds out what it would draw, and leaves the pictures as they are.
    bool isProbe = false;

    /// The first flag says whether this view's frames ever query the visibility of nodes, and the second
    /// whether this frame does.
    bool mayQueryVisibility = false;
    bool queriesVisibility = false;

    /// These are device addresses, for the fields of the same names in shader::Frame. These occluders take
    /// the place of the eyes' own.
    std::uint64_t occluders = 0;
    std::uint64_t backdrop = 0;

    /// The depth map is passed on as shader::Frame::depthMap.
    glm::vec4 depthMap{0};

    /// The CPU began its work on the frame at this time.
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    /// The CPU spent this long choosing tiers, levels and chunks.
    double selectMs = 0;

    Continuity continuity = Continuity::follows;

    /// A pixel here asks for FrameResult::pick.
    std::optional<PixelOfEye> picked;
};

struct FrameResult {
    FrameStats stats;
    std::optional<Pick> pick;

    /// The flag is set if a frame that was waited for lacked room in the working set.
    bool overflows = false;
};

/// A renderer runs the passes of one view's frames, and keeps its pictures. Every frame goes the same way:
/// gather(), then begin() and record(), and later collect(), which takes frames in the order of their
/// recording.
class Renderer {
public:
    /// Up to `embeddedFrames` frames may be in flight in an application's command buffers. With 0, the
    /// renderer submits one at a time itself, in slices if the device might take too long over it.
    Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning, std::size_t embeddedFrames = 0);

    /// Takes what it needs from the drawables, which may then change. Their assets must stay in the pool
    /// until the frame has ended.
    void gather(const FrameRequest& request);

    /// Returns whether what was last gathered depends on the time.
    bool drawsClips() const { return flight().candidates.totals().hasClips; }

    /// Returns the memory that drawing the frame would like to take beyond what the view holds.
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

    /// Returns what the frame that was collected last could see, if it was asked that.
    std::optional<Visibility> visibility() const;

    /// Returns how the cut's guess fared in the frame that was collected last.
    Culling culling() const {
        return {flight().guessedNodeSplats, flight().header().tallies[shader::kKeptNodeSplats]};
    }

    /// Describes the device limit that the last frame exceeded, if more memory would not have helped it.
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

    /// The CPU writes the header before a frame, and reads it back afterwards.
    struct Header {
        /// No device asks more of a uniform block's offset.
        static constexpr std::size_t kBlockAlignment = 256;

        alignas(kBlockAlignment) shader::Frame frame;
        alignas(kBlockAlignment) shader::Frame repair;
        std::array<Queues, shader::kSweeps> queues;
        Tallies tallies;
    };

    /// A Flight holds what a frame has to itself until it has ended.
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

        /// These passes run after the frame if it turns out to need them.
        std::vector<Pass> repairs;

        /// The statistics are set from record() until collect(), and hold what the CPU alone knows.
        std::optional<FrameStats> stats;
        double guessedNodeSplats = 0;
        bool isProbe = false;
    };

    /// A Submission tracks the part that is being recorded of a frame that is submitted in several parts.
    struct Submission {
        std::uint64_t allowance = 0;
        std::uint64_t work = 0;
        bool isEmpty = false;

        /// The flag is set while the staged header holds the queues as all that has been recorded will leave
        /// them.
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

    /// The next embedded frames should have room for this load.
    Load expected_;

    /// The last frame that was waited for had this load.
    Load lastLoad_;

    Ledger::Charge headerCharge_;
    gpu::Buffer header_;
};

} // namespace stipple::inline render
