#include "formats/sog_reader.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/sog_codec.hpp"
#include "formats/webp_image.hpp"
#include "io/memory.hpp"

#include <utility>

namespace stipple {
namespace {

/// An image may have this many times the texels it needs, or be this small, whichever allows more.
constexpr std::size_t kMaxPaddingFactor = 8;
constexpr std::size_t kAlwaysAllowedTexels = 2048 * 2048;

class SogReader final : public ParallelReader {
public:
    SogReader(ByteSourcePtr source, SogMeta meta, const ReadOptions& options, std::vector<SogRun> runs)
        : ParallelReader(meta.header), source_(std::move(source)), meta_(std::move(meta)),
          runs_(std::move(runs)) {
        header_.shDegree = std::min(header_.shDegree, options.maxShDegree);
        if (header_.shDegree == 0)
            meta_.images.resize(SogMeta::kPalette);
        const std::uint64_t stored = std::exchange(header_.maxCount, 0);
        if (runs_.empty())
            runs_.push_back({0, stored});
        for (const auto& [offset, count] : runs_) {
            if (offset > stored || count > stored - offset)
                fail(ErrorKind::corrupt, "{}: has {} splats, but the index wants {} from number {}",
                     source_->name(), stored, count, offset);
            runEnds_.push_back(header_.maxCount += count);
        }
    }

private:
    std::size_t paletteStride() const { return shCoefficientCount(meta_.header.shDegree); }

    std::size_t checkedTexels(const ByteSource& image, bool isPalette) const {
        const ImageSize size = webpSize(image);
        const std::size_t count = meta_.header.maxCount;
        if (isPalette && size.width != kSogPaletteColumns * paletteStride())
            fail(ErrorKind::corrupt, "{}: is {} texels wide, but a palette of SH degree {} takes {}",
                 image.name(), size.width, meta_.header.shDegree, kSogPaletteColumns * paletteStride());
        if (!isPalette && size.area() < count)
            fail(ErrorKind::corrupt, "{}: has {} x {} texels, too few for {} splats", image.name(),
                 size.width, size.height, count);
        if (!isPalette && size.area() > std::max(kMaxPaddingFactor * count, kAlwaysAllowedTexels))
            fail(ErrorKind::limit, "{}: has {} x {} texels, over {} times what {} splats need", image.name(),
                 size.width, size.height, kMaxPaddingFactor, count);
        return size.area();
    }

    void fetch(std::uint64_t first, std::size_t /*count*/) override {
        if (first > 0)
            return;
        std::vector<ByteSourcePtr> files;
        std::size_t bytes = 0;
        for (const std::string& name : meta_.images) {
            const bool isPalette = files.size() == SogMeta::kPalette;
            bytes += sizeof(Texel) * checkedTexels(*files.emplace_back(source_->sibling(name)), isPalette);
        }
        if (bytes > (std::size_t{1} << 28) && bytes > freeMemory())
            fail(ErrorKind::limit, "{}: its images take {} MiB, which is more memory than is free",
                 source_->name(), bytes >> 20);
        parallelTasks(files.size(), [&](std::size_t image) { images_[image] = decodeWebp(*files[image]); });
    }

    void decode(const SplatBlock& block) const override {
        std::size_t run = std::ranges::upper_bound(runEnds_, block.first) - runEnds_.begin();
        for (std::size_t i = 0; i < block.items.size(); ++i) {
            while (runEnds_[run] <= block.first + i)
                ++run;
            const std::size_t texel =
                runs_[run].offset + runs_[run].count - (runEnds_[run] - block.first - i);
            block.items[i] = decodeSplat(texel);
            if (block.shStride > 0)
                decodeSh(images_[SogMeta::kLabels][texel], block.shOf(i));
        }
    }

    Splat decodeSplat(std::size_t texel) const {
        const Texel& low = images_[SogMeta::kMeansLow][texel];
        const Texel& high = images_[SogMeta::kMeansHigh][texel];
        const Texel& scale = images_[SogMeta::kScales][texel];
        const Texel& rotation = images_[SogMeta::kRotations][texel];
        const Texel& colour = images_[SogMeta::kColours][texel];
        Splat splat;
        for (int i = 0; i < 3; ++i) {
            const double step = (meta_.logMax[i] - meta_.logMin[i]) / 65535;
            splat.position[i] = sogPositionFromLog(meta_.logMin[i] + step * (low[i] + 256 * high[i]));
            splat.logScale[i] = meta_.logScale[i][scale[i]];
            splat.dc[i] = meta_.dc[i][colour[i]];
        }
        splat.opacity = meta_.opacity[colour[3]];
        splat.rotation = meta_.version < 3 ? sogRotationFromSmallestThree(rotation)
                                           : sogRotationFromExponentialMap(rotation);
        return splat;
    }

    void decodeSh(const Texel& labelTexel, std::span<float> sh) const {
        const std::vector<Texel>& palette = images_[SogMeta::kPalette];
        const std::size_t label =
            labelTexel[0] | labelTexel[1] << 8 | (meta_.version < 3 ? 0 : labelTexel[2] << 16);
        const std::size_t entry = label * paletteStride();
        if (label >= meta_.paletteCount || entry >= palette.size()) {
            std::ranges::fill(sh, 0.0F);
            return;
        }
        for (std::size_t k = 0; 3 * k < sh.size(); ++k)
            for (std::size_t channel = 0; channel < 3; ++channel)
                sh[3 * k + channel] = meta_.sh[palette[entry + k][channel]];
    }

    ByteSourcePtr source_;
    SogMeta meta_;
    std::vector<SogRun> runs_;
    std::vector<std::uint64_t> runEnds_;
    std::array<std::vector<Texel>, SogMeta::kLabels + 1> images_;
};

} // namespace

std::unique_ptr<SplatReader> openSog(ByteSourcePtr source, SogMeta meta, const ReadOptions& options,
                                     std::vector<SogRun> runs) {
    return std::make_unique<SogReader>(std::move(source), std::move(meta), options, std::move(runs));
}

} // namespace stipple
