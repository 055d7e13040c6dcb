#include "formats/sog/reader.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/image/webp_image.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/sog/codec.hpp"
#include "io/memory.hpp"

#include <utility>

namespace stipple::inline formats {
namespace {

/// An image may have this many times the texels it needs, or be this small, whichever allows more.
constexpr std::size_t kMaxPaddingFactor = 8;
constexpr std::size_t kAlwaysAllowedTexels = 2048 * 2048;

std::size_t paletteStride(const SogMeta& meta) {
    return shCoefficientCount(meta.header.shDegree);
}

std::size_t checkedTexels(const ByteSource& image, const SogMeta& meta, bool isPalette) {
    const ImageSize size = webpSize(image);
    const std::size_t count = meta.header.maxCount;
    if (isPalette && size.width != kSogPaletteColumns * paletteStride(meta))
        fail(ErrorKind::corrupt, "{}: is {} texels wide, but a palette of SH degree {} takes {}",
             image.name(), size.width, meta.header.shDegree, kSogPaletteColumns * paletteStride(meta));
    if (!isPalette && size.area() < count)
        fail(ErrorKind::corrupt, "{}: has {} x {} texels, too few for {} splats", image.name(), size.width,
             size.height, count);
    if (!isPalette && size.area() > std::max(kMaxPaddingFactor * count, kAlwaysAllowedTexels))
        fail(ErrorKind::limit, "{}: has {} x {} texels, over {} times what {} splats need", image.name(),
             size.width, size.height, kMaxPaddingFactor, count);
    return size.area();
}

class SogReader final : public ParallelReader {
public:
    SogReader(ByteSourcePtr source, SogMeta meta, const ReadOptions& options, std::vector<SogRun> runs,
              std::shared_ptr<const SogImages> images)
        : ParallelReader(meta.header), source_(std::move(source)), meta_(std::move(meta)),
          runs_(std::move(runs)), images_(std::move(images)) {
        header_.shDegree = std::min(header_.shDegree, options.maxShDegree);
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
    const std::vector<Texel>& image(std::size_t index) const { return (*images_)[index]; }

    void fetch(std::uint64_t /*first*/, std::size_t /*count*/) override {
        if (!images_)
            images_ = decodeSogImages(*source_, meta_, header_.shDegree > 0);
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
                decodeSh(image(SogMeta::kLabels)[texel], block.shOf(i));
        }
    }

    Splat decodeSplat(std::size_t texel) const {
        const Texel& low = image(SogMeta::kMeansLow)[texel];
        const Texel& high = image(SogMeta::kMeansHigh)[texel];
        const Texel& scale = image(SogMeta::kScales)[texel];
        const Texel& rotation = image(SogMeta::kRotations)[texel];
        const Texel& colour = image(SogMeta::kColours)[texel];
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
        const std::vector<Texel>& palette = image(SogMeta::kPalette);
        const std::size_t label =
            labelTexel[0] | labelTexel[1] << 8 | (meta_.version < 3 ? 0 : labelTexel[2] << 16);
        const std::size_t entry = label * paletteStride(meta_);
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
    std::shared_ptr<const SogImages> images_;
};

} // namespace

std::shared_ptr<const SogImages> decodeSogImages(const ByteSource& source, const SogMeta& meta, bool withSh) {
    const std::vector<ByteSourcePtr> files =
        source.siblings(std::span(meta.images).first(withSh ? meta.images.size() : SogMeta::kPalette));
    std::size_t bytes = 0;
    for (std::size_t image = 0; image < files.size(); ++image)
        bytes += sizeof(Texel) * checkedTexels(*files[image], meta, image == SogMeta::kPalette);
    if (bytes > (std::size_t{1} << 28) && bytes > freeMemory())
        fail(ErrorKind::limit, "{}: its images take {} MiB, which is more memory than is free", source.name(),
             bytes >> 20);
    const auto images = std::make_shared<SogImages>();
    parallelTasks(files.size(), [&](std::size_t image) { (*images)[image] = decodeWebp(*files[image]); });
    return images;
}

std::unique_ptr<SplatReader> openSog(ByteSourcePtr source, SogMeta meta, const ReadOptions& options,
                                     std::vector<SogRun> runs, std::shared_ptr<const SogImages> images) {
    return std::make_unique<SogReader>(std::move(source), std::move(meta), options, std::move(runs),
                                       std::move(images));
}

} // namespace stipple::inline formats
