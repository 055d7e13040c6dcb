#pragma once

#include "load/stream_source.hpp"

// These interfaces are all that streaming knows of the pool. The renderer implements them, and so do the
// tests.

namespace stipple::inline stream {

/// The part of the pool that holds what is streamed, in blocks that can be given back.
class Cache {
public:
    virtual ~Cache() = default;

    /// Counts the bytes of the blocks that are not closed.
    virtual std::uint64_t bytes() const = 0;

    /// Frees the room that ended frames held, and returns whether more will be free once those in flight end.
    virtual bool reclaim() = 0;

    /// Closes the newest blocks until the cache is within `limit`, and returns whether any was closed. A
    /// closed block is freed with the last allocation in it.
    virtual bool closeAbove(std::uint64_t limit) = 0;
    virtual bool hasClosedBlocks() = 0;

    /// Makes visible to frames all that has been stored and evicted since the last call. A part takes one
    /// change between two calls.
    virtual void commit() = 0;

    /// Keeps all that it holds for good, for when nothing can be evicted any more.
    virtual void freeze() = 0;

    /// Waits until what has been let go of so far is free.
    virtual void waitForFrames() = 0;

    /// Whether this thread has recorded a frame that is in flight, and so must not wait for a commit.
    virtual bool hasEmbeddedFrame() = 0;
};

/// An asset whose parts come and go. One thread at a time may change it, while any number of frames draw it.
class StreamedAsset {
public:
    explicit StreamedAsset(std::shared_ptr<StreamSource> source) : source_(std::move(source)) {}
    virtual ~StreamedAsset() = default;

    /// No other asset ever has the same id, even after this one has gone.
    std::uint64_t id() const { return id_; }

    const std::shared_ptr<StreamSource>& source() const { return source_; }

    /// Turns the GPU's demand for a chunk, which says what it would have drawn, into a request.
    virtual std::optional<Request> requestOf(PartId /*chunk*/, std::uint32_t /*demand*/) const { return {}; }

    // These three are for chunks and for nodes' content.

    /// Returns false, and changes nothing, if there is no room in a cache of `cacheLimit` bytes.
    virtual bool store(const Delivery& delivery, std::uint64_t cacheLimit) = 0;

    virtual void evict(const Part& part, int keptSteps) = 0;

    /// Returns how many of a resident part's steps may stay if closed blocks are to go.
    virtual int stepsInOpenBlocks(const Part& part) const = 0;

    /// The scheduler keeps these counts up to date.
    std::atomic<std::uint64_t> splatBytes = 0;
    std::atomic<std::uint64_t> failures = 0;

private:
    static inline std::atomic<std::uint64_t> assetsMade = 0;

    const std::uint64_t id_ = ++assetsMade;
    const std::shared_ptr<StreamSource> source_;
};

} // namespace stipple::inline stream
