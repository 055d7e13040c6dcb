#pragma once

#include "io/gather.hpp"
#include "io/opener.hpp"

#include <stipple/error.hpp>

namespace stipple::inline loading {

/// A file that is read by range long after it was opened, and so may fail for a while or be replaced. Any
/// number of threads may use it.
class RangedFile {
public:
    /// Reads that lie within so many bytes of the file are made in one batch.
    static constexpr std::uint64_t kBatchBytes = 2 << 20;

    RangedFile(ResourcePtr file, const Job& job)
        : opener_(Opener::of(job)), description_(file->description()), file_(std::move(file)) {}

    const std::string& name() const { return description_.name; }
    ByteSourcePtr bytes(const Job& job) const { return opener_->sourceOver(file(), job); }

    void read(std::span<RangeToRead> ranges, const Job& job);

    /// Implements StreamSource::reopen(). Another file takes this one's place if `hasSameIndex` holds for it.
    bool reopen(const std::function<bool(const ByteSourcePtr&)>& hasSameIndex, const Job& job);

private:
    /// Throws the last failure while too many reads in a row have failed.
    ResourcePtr file() const;

    const std::shared_ptr<Opener> opener_;
    const Resource::Description description_;

    mutable std::mutex mutex_;
    ResourcePtr file_;
    int failuresInARow_ = 0;
    std::optional<Error> lastFailure_;
};

} // namespace stipple::inline loading
