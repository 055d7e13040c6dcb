#pragma once

#include "core/job.hpp"
#include "load/chunk_source.hpp"
#include "load/chunk_steps.hpp"
#include "select/catalogue.hpp"

#include <stipple/error.hpp>

namespace stipple::inline select {
class LeafTree;
}

namespace stipple::inline loading {

/// A slice in the pool's encoding, or why it cannot be had.
struct Delivery {
    Slice slice;
    std::vector<std::byte> records;
    std::vector<std::byte> sh;

    /// Of the chunks that it fills, where those were not known before.
    std::vector<ChunkShape> shapes;

    std::optional<Error> failure;
};

/// An asset that is read piece by piece for as long as it lives. Any number of threads may use it at once,
/// but a part is in one fetch at a time.
class StreamSource {
public:
    virtual ~StreamSource() = default;

    virtual const AssetFacts& facts() const = 0;
    virtual const Catalogue& catalogue() const = 0;

    /// Of its index, which orders assets whatever order they were opened in.
    virtual std::size_t fingerprint() const = 0;

    /// Steps with the same number are cheap to fetch together.
    virtual std::uint64_t tripOf(std::uint32_t part, int step) const = 0;

    /// The slices are of one trip. Throws if the fault is not that of single ones.
    virtual std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) = 0;

    /// Called before what has failed is tried again. Throws if that would be of no use yet. Returns
    /// whether a file may have been replaced, by one that suits the same index.
    virtual bool reopen(const Job& job) = 0;

    virtual std::vector<SampledSplat> sample(const Job& job) = 0;
};

/// Its parts are chunks, whose steps add to each other. A slice is of one level.
class PageSource : public StreamSource {
public:
    virtual ChunkSteps stepsOf(std::uint32_t chunk) const = 0;
    virtual ChunkShape shape(std::uint32_t chunk) const = 0;
};

/// Its parts are leaves, whose steps replace each other. A slice is one step.
class LeafSource : public StreamSource {
public:
    virtual const LeafTree& tree() const = 0;
};

} // namespace stipple::inline loading
