#include "load/cooked_chunks.hpp"

#include <algorithm>

namespace stipple::inline loading {

CookedChunks::CookedChunks(const ByteSourcePtr& bytes, int maxShDegree, std::uint64_t finestCount)
    : bytes_(bytes), file_(bytes), facts_(cookedFacts(*bytes, maxShDegree)),
      shapes_(file_.index(), finestCount, bytes->name()) {}

ChunkShape CookedChunks::read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) {
    for (std::size_t level = 0; level < file_.index().levels.size(); ++level) {
        const std::uint32_t recordBytes = file_.entry(level, chunk).coreBytes;
        const Bytes payload = file_.readChunk(level, chunk);
        const std::span stored = std::as_bytes(std::span(payload));
        std::ranges::copy(stored.first(recordBytes), records.begin());
        records = records.subspan(recordBytes);
        if (level == 0)
            std::ranges::copy(stored.subspan(recordBytes, sh.size()), sh.begin());
    }
    return shapes_.of(chunk);
}

} // namespace stipple::inline loading
