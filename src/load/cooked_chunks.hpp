#pragma once

#include "formats/untoldgs/file.hpp"
#include "load/chunk_source.hpp"

namespace stipple {

/// The chunks of a .untoldgs file, checked against their CRCs and handed on as they are stored.
class CookedChunks final : public ChunkSource {
public:
    /// Reads the index alone.
    CookedChunks(const ByteSourcePtr& bytes, int maxShDegree);

    /// From the header alone.
    static AssetFacts factsOf(const ByteSource& bytes, int maxShDegree);

    const AssetFacts& facts() const override { return facts_; }
    LevelCounts counts(std::size_t chunk) const override;
    ChunkShape read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) override;
    std::vector<SampledSplat> sample() const override { return samples_; }

private:
    void takeSamples(std::size_t chunk, ByteView records);

    untoldgs::File file_;
    AssetFacts facts_;
    std::vector<std::uint64_t> splatsBefore_;
    std::vector<SampledSplat> samples_;
};

} // namespace stipple
