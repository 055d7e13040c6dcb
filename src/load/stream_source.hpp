#pragma once

#include "core/job.hpp"
#include "load/chunk_source.hpp"
#include "select/catalogue.hpp"

#include <stipple/error.hpp>

namespace stipple::inline loading {

/// Consecutive steps of one part.
struct Slice {
    Part part;
    int firstStep = 0;
    int endStep = 1;
};

/// A delivery holds a slice in the pool's encoding, or the reason why it cannot be read.
struct Delivery {
    struct Chunk {
        ChunkShape shape;
        std::uint32_t splats = 0;
    };

    Slice slice;
    std::vector<std::byte> records;
    std::vector<std::byte> sh;

    /// A node's content divides those bytes into these chunks, of which there are at most Node::chunks.
    std::vector<Chunk> chunks;

    /// The link points to a NodePage, or to a linked asset.
    std::shared_ptr<void> link;

    std::optional<Error> failure;
};

/// An asset that is read piece by piece for as long as it lives. Any number of threads may use it at once,
/// but a part is in one fetch at a time.
class StreamSource : public Catalogue {
public:
    const AssetFacts& facts() const { return facts_; }

    /// Returns a hash of the index, which orders assets whatever order they were opened in.
    std::size_t fingerprint() const { return fingerprint_; }

    /// Steps with the same number are cheap to fetch together.
    virtual std::uint64_t batchOf(const Part& part, int step) const = 0;

    /// Reads slices that belong to one batch. Throws only for a fault that is not confined to single slices.
    virtual std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) = 0;

    /// The scheduler has this called before it retries what has failed. It throws if that would be of no use
    /// yet. Returns whether a file may have been replaced, by one that suits the same index.
    virtual bool reopen(const Job& job) = 0;

    virtual std::vector<Surfel> sample(const Job& job) = 0;

protected:
    AssetFacts facts_;
    std::size_t fingerprint_ = 0;
};

/// Calls `fill(delivery, i)` for each slice. What that throws is the failure of its slice alone.
template <typename Fill>
std::vector<Delivery> deliverEach(std::span<const Slice> slices, const Job& job, const Fill& fill) {
    std::vector<Delivery> deliveries;
    for (const Slice& slice : slices) {
        job.throwIfCancelled();
        deliveries.push_back({slice});
        try {
            fill(deliveries.back(), deliveries.size() - 1);
        } catch (const Error& error) {
            deliveries.back() = {.slice = deliveries.back().slice, .failure = error};
        }
    }
    return deliveries;
}

} // namespace stipple::inline loading
