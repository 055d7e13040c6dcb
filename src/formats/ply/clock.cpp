#include "formats/ply/clock.hpp"

#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/unit_clock.hpp"
#include "formats/words.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <map>

namespace stipple::inline formats {
namespace {

using Method = PlyMotionDialect::Method;

/// Holds the numbers that a file states, by their keys.
class Statements {
public:
    explicit Statements(const ByteSource& source) : source_(source) {}

    /// Takes the comments that are one of `keys` and then its value. Of two with one key, the later counts.
    void take(std::vector<std::string>& comments, std::initializer_list<std::string_view> keys) {
        std::erase_if(comments, [&](const std::string& comment) {
            std::string_view words = comment;
            const std::string_view key = takeWord(words);
            const bool isStatement = std::ranges::count(keys, key) > 0;
            if (isStatement)
                values_[std::string(key)] = trimmed(words);
            return isStatement;
        });
    }

    /// Takes a comment such as "cfg_args: duration=2.0 start=0.0".
    void takeArguments(std::vector<std::string>& comments) {
        std::erase_if(comments, [&](const std::string& comment) {
            std::string_view words = comment;
            if (takeWord(words) != "cfg_args:")
                return false;
            for (std::string_view word = takeWord(words); !word.empty(); word = takeWord(words))
                if (const std::size_t sign = word.find('='); sign != std::string_view::npos)
                    values_[std::string(word.substr(0, sign))] = word.substr(sign + 1);
            return true;
        });
    }

    void set(const std::string& key, double value) { values_[key] = fmt::format("{}", value); }

    std::optional<double> find(const std::string& key) const {
        const auto found = values_.find(key);
        if (found == values_.end())
            return std::nullopt;
        const double value = parseNumber(found->second).value_or(NAN);
        if (!std::isfinite(value))
            fail(ErrorKind::corrupt, "{}: its header gives {} as {:?}, which is not a finite number",
                 source_.name(), key, found->second.substr(0, 60));
        return value;
    }

private:
    const ByteSource& source_;
    std::map<std::string, std::string> values_;
};

std::optional<Json> sidecarOf(const ByteSource& source, const Job& job) {
    const std::string name = source.name().substr(lengthOfFolder(source.name()));
    ByteSourcePtr file;
    try {
        file = source.sibling(clockFileOf(isUrl(source.name()) ? percentDecoded(name) : name));
    } catch (const Error&) {
        job.throwIfCancelled();
        return std::nullopt;
    }
    // Some servers answer with a page for any name.
    return asText(file->head(1)) == "<" ? std::nullopt : std::optional(Json::parse(*file));
}

class ClockFinder {
public:
    ClockFinder(const std::function<std::vector<double>()>& sampleTimes, const ByteSource& source,
                const ReadOptions& options, const Job& job)
        : sampleTimes_(sampleTimes), source_(source), options_(options), job_(job), stated_(source) {}

    PlyClock unitClock() const {
        const double seconds = secondsOfUnitClock(source_.name(), options_, job_);
        return {.clip = {.duration = seconds}, .scale = seconds};
    }

    /// Trainers spread the times a little beyond the clip at both ends.
    PlyClock unstated() const {
        constexpr double kLatestOfUnitClock = 1.5;
        const double latest = latestTime();
        return latest <= kLatestOfUnitClock ? unitClock() : secondsFrom(0, latest);
    }

    PlyClock ofSogst(std::vector<std::string>& comments) {
        stated_.take(comments, {"sogst.time_min", "sogst.time_max", "sogst.fps", "sogst.motion_degree"});
        if (const std::optional<Json> sidecar = sidecarOf(source_, job_))
            for (const std::string key : {"time_min", "time_max", "fps"})
                if (const auto value = sidecar->find(key))
                    stated_.set("sogst." + key, value->number());
        const double start = stated_.find("sogst.time_min").value_or(0);
        const std::optional<double> end = stated_.find("sogst.time_max");
        return withRate(end ? statedSeconds(start, *end - start) : secondsFrom(start, latestTime()),
                        "sogst.fps");
    }

    PlyClock ofSuperSplat(std::vector<std::string>& comments) {
        stated_.takeArguments(comments);
        const std::optional<double> duration = stated_.find("duration");
        return withRate(duration ? statedSeconds(stated_.find("start").value_or(0), *duration) : unstated(),
                        "fps");
    }

    PlyClock ofFtgs(std::vector<std::string>& comments) {
        constexpr double kUsualShortestFade = 0.02;
        stated_.take(comments, {"ftgs_version", "min_duration", "use_velocity", "opacity_floor", "n_frames"});
        if (const double version = stated_.find("ftgs_version").value_or(1); version != 1)
            fail(ErrorKind::unsupported, "{}: has ftgs_version {}, and Stipple reads version 1",
                 source_.name(), version);
        PlyClock clock = unitClock();
        clock.shortestFade = stated_.find("min_duration").value_or(kUsualShortestFade);
        clock.usesVelocity = stated_.find("use_velocity").value_or(1) != 0;
        // The clip's first frame is at time 0 and its last at 1.
        if (const double frames = stated_.find("n_frames").value_or(0); frames >= 2)
            clock.clip.frameRate = std::min((frames - 1) / clock.clip.duration, kMaxFrameRate);
        return clock;
    }

private:
    /// The latest few times may be strays.
    double latestTime() const {
        std::vector<double> times = sampleTimes_();
        std::erase_if(times, [](double time) { return !std::isfinite(time); });
        std::ranges::sort(times);
        return times.empty() ? 0 : times[times.size() - 1 - times.size() / 100];
    }

    /// The clock is in seconds, but the file does not say where it ends.
    PlyClock secondsFrom(double start, double latest) const {
        const double guess = latest - start >= 1 / kMaxFrameRate ? latest - start : 1;
        if (!options_.duration)
            job_.warn(fmt::format(
                "{}: does not say how long it lasts; by its splats' times that is taken to be {:.3g} "
                "seconds, and --duration sets it",
                source_.name(), guess));
        return {.clip = {.duration = options_.duration.value_or(guess)}, .offset = -start};
    }

    /// A clip of a single frame ends where it starts.
    PlyClock statedSeconds(double start, double duration) const {
        if (duration < 0)
            fail(ErrorKind::corrupt, "{}: its clock ends {} seconds before it starts", source_.name(),
                 -duration);
        return {.clip = {.duration = std::max(duration, 1 / kMaxFrameRate)}, .offset = -start};
    }

    PlyClock withRate(PlyClock clock, const std::string& key) const {
        clock.clip.frameRate = stated_.find(key).value_or(clock.clip.frameRate);
        return clock;
    }

    const std::function<std::vector<double>()>& sampleTimes_;
    const ByteSource& source_;
    const ReadOptions& options_;
    const Job& job_;
    Statements stated_;
};

} // namespace

PlyClock clockOf(Method method, std::vector<std::string>& comments,
                 const std::function<std::vector<double>()>& sampleTimes, const ByteSource& source,
                 const ReadOptions& options, const Job& job) {
    ClockFinder finder(sampleTimes, source, options, job);
    switch (method) {
    case Method::sogst:
        return finder.ofSogst(comments);
    case Method::superSplat:
        return finder.ofSuperSplat(comments);
    case Method::ftgs:
        return finder.ofFtgs(comments);
    case Method::spacetime:
    case Method::unity:
        return finder.unitClock();
    default:
        return finder.unstated();
    }
}

std::string clockFileOf(std::string ply) {
    for (const std::string_view ending : {".gz", ".ply"})
        if (hasEnding(ply, ending))
            ply.erase(ply.size() - ending.size());
    return ply + ".sogst.json";
}

std::vector<std::string> statementsOf(const Clip& clip) {
    return {"sogst.time_min 0.0", fmt::format("sogst.time_max {}", clip.duration),
            fmt::format("sogst.fps {}", clip.frameRate)};
}

} // namespace stipple::inline formats
