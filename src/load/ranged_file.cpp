#include "load/ranged_file.hpp"

#include "core/fail.hpp"

#include <thread>

namespace stipple::inline loading {
namespace {

/// After this many reads have failed in a row, later ones fail at once instead of waiting.
constexpr int kMostFailures = 4;

/// Retries a failed local read after a pause. Remote reads have been retried already.
void gatherPatiently(const Resource& file, std::span<RangeToRead> ranges, const Job& job) {
    using namespace std::chrono_literals;
    for (auto pause = 10ms;; pause *= 4) {
        try {
            gather(file, ranges, job);
            break;
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::io || file.description().isRemote || pause > 200ms)
                throw;
        }
        std::this_thread::sleep_for(pause);
    }
}

} // namespace

ResourcePtr RangedFile::file() const {
    const std::scoped_lock lock(mutex_);
    if (failuresInARow_ >= kMostFailures)
        throw Error(*lastFailure_);
    return file_;
}

void RangedFile::read(std::span<RangeToRead> ranges, const Job& job) {
    const ResourcePtr opened = file();
    try {
        gatherPatiently(*opened, ranges, job);
    } catch (const Error& error) {
        const std::scoped_lock lock(mutex_);
        if (error.kind() != ErrorKind::cancelled) {
            ++failuresInARow_;
            lastFailure_ = error;
        }
        throw;
    }
    const std::scoped_lock lock(mutex_);
    failuresInARow_ = 0;
}

bool RangedFile::reopen(const std::function<bool(const ByteSourcePtr&)>& hasSameIndex, const Job& job) {
    const ResourcePtr fresh = opener_->open(description_.location, job);
    std::unique_lock lock(mutex_);
    const bool isNew = fresh->description().identity != file_->description().identity;
    lock.unlock();
    if (isNew && !hasSameIndex(opener_->sourceOver(fresh, job)))
        fail(ErrorKind::io, "{}: has changed since it was opened", description_.name);
    lock.lock();
    file_ = fresh;
    failuresInARow_ = 0;
    return isNew;
}

} // namespace stipple::inline loading
