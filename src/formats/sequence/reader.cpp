#include "formats/sequence/reader.hpp"

#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/concatenation.hpp"
#include "formats/open.hpp"
#include "formats/ply/ply.hpp"
#include "formats/sequence/matching.hpp"
#include "formats/sequence/near_matching.hpp"
#include "formats/splat_streams.hpp"

#include <oneapi/tbb/task_group.h>

#include <future>
#include <utility>

namespace stipple::inline formats {
namespace {

/// The headers of this many frames are read at a time.
constexpr std::size_t kHeadersAtOnce = 256;

OpenedAsset openStill(const std::string& frame, ReadOptions options, const Job& job) {
    options.time.reset();
    auto [format, reader] = openAsset(detectSource(frame, job), options, job);
    if (reader->header().capture.clip)
        fail(ErrorKind::unsupported,
             "{}: is a clip itself, so it cannot be a frame of a sequence; name it alone, or in a scene file",
             frame);
    return {format, withGainBaked(withEnvironmentMerged(std::move(reader), job))};
}

StreamHeader headerOfFrame(const std::string& frame, const ReadOptions& options, const Job& job) {
    job.throwIfCancelled();
    StreamHeader header = openFrame(frame, options, job)->header();
    if (header.maxCount >= kNoMatch)
        fail(ErrorKind::limit, "{}: has more than the limit of {} splats for a frame", frame, kNoMatch - 1);
    // A PLY's other elements describe one frame alone, and would keep its file open.
    if (const auto elements = std::exchange(header.capture.elements, nullptr))
        std::ranges::copy(elements->names, std::back_inserter(header.capture.unread));
    return header;
}

StreamHeader headerOfSequence(const std::vector<std::string>& frames, const ReadOptions& options,
                              const Job& job) {
    std::vector<StreamPart> parts;
    StreamHeader all;
    for (std::size_t first = 0; first < frames.size(); first += kHeadersAtOnce) {
        parts.assign(std::min(kHeadersAtOnce, frames.size() - first), {});
        parallelTasks(parts.size(), [&](std::size_t i) {
            parts[i].header = headerOfFrame(frames[first + i], options, job);
        });
        parts.insert(parts.begin(), {all});
        // An empty frame has no say in the origin.
        std::erase_if(parts, [](const StreamPart& part) { return part.header.maxCount == 0; });
        all = commonHeader(parts, job);
    }
    all.capture.motionTerms = {.hasWindows = true};
    return all;
}

/// Copies the values of its match into a row that matched only nearly.
void adoptValues(const IndexedFrame& from, std::size_t fromRow, IndexedFrame& to, std::size_t toRow) {
    if (from.positionErrors.empty() || to.positionErrors.empty())
        return;
    to.splats.items[toRow] = from.splats.items[fromRow];
    std::ranges::copy(from.splats.shOf(fromRow), to.splats.shOf(toRow).begin());
    to.positionErrors[toRow] = from.positionErrors[fromRow];
}

/// Reads a frame while its owner does other work. It takes a thread only if the job has one to spare.
class FrameAhead {
public:
    FrameAhead() = default;
    FrameAhead(const FrameAhead&) = delete;
    FrameAhead& operator=(const FrameAhead&) = delete;
    ~FrameAhead() noexcept {
        group_.cancel();
        group_.wait();
    }

    void start(std::function<IndexedFrame()> read) {
        task_ = std::packaged_task<IndexedFrame()>(std::move(read));
        frame_ = task_.get_future();
        group_.run([this] { task_(); });
    }

    /// Throws what the reading threw.
    IndexedFrame take() {
        group_.wait();
        task_ = {};
        return frame_.get();
    }

private:
    std::packaged_task<IndexedFrame()> task_;
    std::future<IndexedFrame> frame_;
    tbb::task_group group_;
};

class SequenceReader final : public SplatReader {
public:
    SequenceReader(std::vector<std::string> frames, const Clip& clip, const ReadOptions& options, Job job)
        : frames_(std::move(frames)), frameRate_(clip.frameRate), options_(options), job_(std::move(job)),
          header_(headerOfSequence(frames_, options_, job_)) {
        header_.capture.clip = clip;
    }

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        while (given_ == ended_.size()) {
            if (next_ > frames_.size())
                return false;
            advance();
        }
        const std::span rows =
            std::span(ended_).subspan(given_, std::min(kBatchSize, ended_.size() - given_));
        given_ += rows.size();
        batch = gatherSplats(previous_.frame.splats, rows);
        setClip(batch, header_.capture.clip);
        const double end = secondsOf(periodOfFrame(next_ - 2, frameRate_).end);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            batch.motions[i].start =
                secondsOf(periodOfFrame(previous_.firstFrames[rows[i]], frameRate_).start);
            batch.motions[i].end = end;
        }
        return true;
    }

private:
    /// Holds the splats that one frame shows, and for each the frame in which its run began.
    struct Runs {
        IndexedFrame frame;
        std::vector<std::uint32_t> firstFrames;
    };

    /// Returns a frame with the degree, origin and columns of the whole.
    IndexedFrame readFrame(std::size_t number) const {
        const auto [format, reader] = openStill(frames_[number], options_, job_);
        Splats frame = readAll(*reader, {});
        std::vector<float> errors = positionErrorsOf(frame, format);
        bakeTransform(frame, {}, header_.capture.origin);
        setShDegree(frame, header_.shDegree);
        setColumns(frame, header_.capture.columns);
        frame.model = header_.capture.model;
        return {std::move(frame), std::move(errors)};
    }

    /// Takes the next frame, or an empty one after the last, and finds the runs that do not go on in it.
    void advance() {
        previous_ = std::exchange(current_, {});
        if (next_ < frames_.size())
            current_.frame = next_ == 0 ? readFrame(0) : ahead_.take();
        if (next_ + 1 < frames_.size())
            ahead_.start([this, number = next_ + 1] { return readFrame(number); });

        const std::vector<std::uint32_t> matches = matchesIn(previous_.frame, current_.frame);
        std::vector<bool> goesOn(previous_.firstFrames.size());
        current_.firstFrames.assign(matches.size(), static_cast<std::uint32_t>(next_));
        for (std::size_t row = 0; row < matches.size(); ++row) {
            if (matches[row] != kNoMatch) {
                goesOn[matches[row]] = true;
                current_.firstFrames[row] = previous_.firstFrames[matches[row]];
                // The next frame is compared with the run's first splat, so that small changes cannot add up.
                adoptValues(previous_.frame, matches[row], current_.frame, row);
            }
        }
        ended_.clear();
        for (std::uint32_t row = 0; row < goesOn.size(); ++row)
            if (!goesOn[row])
                ended_.push_back(row);
        given_ = 0;
        ++next_;
    }

    std::vector<std::string> frames_;
    double frameRate_;
    ReadOptions options_;
    Job job_;
    StreamHeader header_;

    std::size_t next_ = 0;
    Runs previous_;
    Runs current_;

    /// These are the rows of `previous_` whose runs end with it, and how many of them have been handed out.
    std::vector<std::uint32_t> ended_;
    std::size_t given_ = 0;

    /// This member comes last, since its task uses the other members until it is destroyed.
    FrameAhead ahead_;
};

} // namespace

Clip clipOfSequence(std::size_t frames, double frameRate, const std::string& name) {
    const Clip clip{
        .duration = static_cast<double>(frames) / frameRate, .frameRate = frameRate, .isSequence = true};
    checkClip(clip, name);
    return clip;
}

std::uint64_t frameAt(const Clip& clip, double seconds) {
    const Tick tick = instantOf(clip, seconds).tick;
    auto frame = static_cast<std::uint64_t>(secondsOf(tick) * clip.frameRate);
    // A frame starts on a whole tick, which may be a little before its time.
    while (periodOfFrame(frame, clip.frameRate).end <= tick)
        ++frame;
    return frame;
}

std::unique_ptr<SplatReader> openFrame(const std::string& frame, const ReadOptions& options, const Job& job) {
    return openStill(frame, options, job).reader;
}

std::unique_ptr<SplatReader> openSequence(const std::vector<std::string>& frames, const ReadOptions& options,
                                          const Job& job) {
    const Clip clip = clipOfSequence(frames.size(), options.sourceFps, frames.front());
    if (options.time)
        return openFrame(frames.at(frameAt(clip, *options.time)), options, job);
    return std::make_unique<SequenceReader>(frames, clip, options, job);
}

} // namespace stipple::inline formats
