#pragma once

#include <stipple/error.hpp>
#include <stipple/job.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace stipple::inline core {

/// The severity says how grave a fault is in data that can still be used, from slight to grave.
enum class Severity {
    damage, ///< The source is not as it was written, but little of it is affected.
    loss,   ///< The result would be visibly wrong or incomplete.
};

/// A Job is the library's side of a JobControl. It is cheap to copy, and safe to use from any thread.
class Job {
public:
    /// Makes a job that nobody watches.
    Job() = default;

    /// Runs `work` within the control's thread limit.
    static void run(const JobControl& control, const std::function<void(const Job&)>& work);

    /// Returns a job for the stretch of this job's progress from `begin` to `end`. `phase` must be a literal;
    /// leave it empty to keep this job's.
    Job part(double begin, double end, std::string_view phase = {}) const;

    /// Reports that `fraction` of this part is done, and throws if the job was cancelled.
    void progress(double fraction) const;

    bool isCancelled() const;
    void throwIfCancelled() const;

    /// A message is passed on once, however often it is raised.
    void warn(const std::string& message) const;

    /// Returns a copy of this job for which a fault as grave as `least` is an error of this kind.
    Job refusing(Severity least, ErrorKind kind = ErrorKind::loss) const;

    /// Throws if the job refuses such a fault, and otherwise warns of it.
    void report(Severity severity, const std::string& message) const;

    /// These two count the bytes that the whole job has taken from its sources.
    void countRead(std::uint64_t bytes) const;
    std::uint64_t bytesRead() const;

    /// Has the bytes that are read added to `total` too, as they arrive. Call it before any is read.
    void addReadsTo(std::atomic<std::uint64_t>& total) const;

    /// Returns this job's threads and access, without its callbacks, for loads that it leaves for later.
    JobControl controlForLater() const;

    /// Returns the io layer's Opener, which `make` builds from JobControl::access once for the whole job.
    std::shared_ptr<void>
    opener(const std::function<std::shared_ptr<void>(const AccessOptions&)>& make) const;

private:
    struct Shared;

    std::shared_ptr<Shared> shared_;
    std::string_view phase_;
    double begin_ = 0;
    double end_ = 1;
    std::optional<Severity> refused_;
    ErrorKind refusal_ = ErrorKind::loss;
};

} // namespace stipple::inline core
