#pragma once

#include "io/opener.hpp"
#include "load/cooked_index.hpp"
#include "load/stream_source.hpp"

namespace stipple::inline loading {

/// A .untoldgs file, read by range.
class CookedPages final : public PageSource {
public:
    /// Reads the index alone. `finestCount` is as for openChunks().
    CookedPages(const ResourcePtr& file, int maxShDegree, std::uint64_t finestCount, const Job& job);

    ChunkSteps stepsOf(std::uint32_t chunk) const override { return ChunkSteps(countsOf(index_, chunk)); }
    ChunkShape shape(std::uint32_t chunk) const override { return shapes_.of(chunk); }

    const AssetFacts& facts() const override { return facts_; }
    const Catalogue& catalogue() const override { return catalogue_; }
    std::size_t fingerprint() const override { return fingerprint_; }
    std::uint64_t tripOf(std::uint32_t part, int step) const override;
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& job) override;
    std::vector<SampledSplat> sample(const Job& job) override;

private:
    /// The CRCs of a chunk's first so many records, and of their SH.
    struct Checked {
        std::uint32_t splats = 0;
        std::uint32_t records = 0;
        std::uint32_t sh = 0;
    };

    struct Ranks {
        std::size_t level;
        std::uint32_t begin;
        std::uint32_t end;
    };

    CookedPages(ResourcePtr file, const ByteSourcePtr& bytes, int maxShDegree, std::uint64_t finestCount,
                const Job& job);

    Ranks ranksOf(const Slice& slice) const;
    void read(std::span<Delivery> deliveries, const Job& job);
    void verify(const Delivery& delivery);

    /// Throws while the file is given up.
    ResourcePtr file() const;

    const std::shared_ptr<Opener> opener_;
    const Resource::Description description_;
    const untoldgs::Index index_;
    const CookedShapes shapes_;
    AssetFacts facts_;
    Catalogue catalogue_{true};
    std::size_t fingerprint_ = 0;
    std::vector<Checked> checked_;

    mutable std::mutex mutex_;
    ResourcePtr file_;
    int failuresInARow_ = 0;
    std::optional<Error> lastFailure_;
};

} // namespace stipple::inline loading
