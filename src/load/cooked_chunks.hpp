#pragma once

#include "formats/untoldgs/file.hpp"
#include "load/cooked_index.hpp"

namespace stipple::inline loading {

/// The chunks of a .untoldgs file, checked against their CRCs and handed on as they are stored.
class CookedChunks final : public ChunkSource {
public:
    /// Reads the index alone. `finestCount` is as for openChunks().
    CookedChunks(const ByteSourcePtr& bytes, int maxShDegree, std::uint64_t finestCount);

    const AssetFacts& facts() const override { return facts_; }
    LevelCounts counts(std::size_t chunk) const override { return countsOf(file_.index(), chunk); }
    ChunkShape read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) override;
    std::vector<Surfel> sample() const override { return sampleCooked(file_.index(), *bytes_); }

private:
    ByteSourcePtr bytes_;
    untoldgs::File file_;
    AssetFacts facts_;
    CookedShapes shapes_;
};

} // namespace stipple::inline loading
