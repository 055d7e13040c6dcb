#include "formats/rad/reader.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"
#include "formats/quantise.hpp"
#include "formats/rad/container.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {
namespace {

using namespace rad;

constexpr std::uint64_t kMaxRadShDegree = 3;

/// The palette stays in memory while the file is read.
constexpr std::uint64_t kMaxPaletteRows = 1 << 20;

std::size_t valuesInBand(int band) {
    return 3 * (shCoefficientCount(band) - shCoefficientCount(band - 1));
}

/// Returns the arrays `sh1`, `sh2` and so on, each name followed by `suffix`.
std::vector<Property> bandsOf(const Chunk& chunk, int degree, std::string_view suffix, std::size_t rows) {
    std::vector<Property> bands;
    for (int band = 1; band <= degree; ++band)
        bands.push_back(chunk.property(fmt::format("sh{}{}", band, suffix), valuesInBand(band), rows));
    return bands;
}

/// Returns the values in the order of Splats::sh.
std::vector<float> readBands(const std::vector<Property>& bands, std::size_t rows) {
    const std::size_t stride = 3 * shCoefficientCount(static_cast<int>(bands.size()));
    std::vector<float> sh(rows * stride);
    parallelTasks(bands.size(), [&](std::size_t below) {
        const std::size_t start = 3 * shCoefficientCount(static_cast<int>(below));
        const std::size_t width = valuesInBand(static_cast<int>(below) + 1);
        const std::vector<float> values = bands[below].read();
        for (std::size_t row = 0; row < rows; ++row)
            std::copy_n(&values[row * width], width, &sh[row * stride + start]);
    });
    return sh;
}

/// In a tree, an alpha above 1 is a code for the opacity of splats that were merged.
float opacityInTree(float alpha) {
    const float spread = 4 * alpha - 3;
    return alpha > 1 ? rounded::exp((spread * spread - 1) / std::numbers::e_v<float>) : alpha;
}

/// Every chunk has these arrays.
struct Basics {
    explicit Basics(const Chunk& chunk)
        : properties{chunk.property("center", 3), chunk.property("scales", 3),
                     chunk.property("orientation", 3), chunk.property("rgb", 3), chunk.property("alpha", 1)} {
    }

    std::vector<Splat> read() const {
        std::array<std::vector<float>, 5> values;
        parallelTasks(values.size(), [&](std::size_t i) { values[i] = properties[i].read(); });
        const auto& [centres, scales, orientations, colours, alphas] = values;
        std::vector<Splat> splats(alphas.size());
        for (std::size_t i = 0; i < splats.size(); ++i) {
            Splat& splat = splats[i];
            float squaredW = 1;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const std::size_t at = 3 * i + axis;
                splat.position[axis] = centres[at];
                splat.logScale[axis] = rounded::log(scales[at]);
                splat.dc[axis] = dcFromColour(colours[at]);
                splat.rotation[1 + axis] = orientations[at];
                squaredW -= orientations[at] * orientations[at];
            }
            splat.rotation[0] = std::sqrt(std::max(0.0F, squaredW));
            splat.opacity = alphas[i];
        }
        return splats;
    }

    std::array<Property, 5> properties;
};

class RadReader final : public SplatReader {
public:
    RadReader(const ByteSourcePtr& source, const ReadOptions& options, const Job& job)
        : name_(source->name()), index_(source), job_(job) {
        const Json& json = index_.json();
        isTree_ = json.has("lodTree") && json["lodTree"].boolean();
        if (const auto degree = json.find("maxSh"))
            header_.shDegree =
                std::min(static_cast<int>(degree->count(kMaxRadShDegree)), options.maxShDegree);
        countSplats();
    }

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        while (!current_ || !current_->read(batch)) {
            current_.reset();
            if (nextChunk_ == index_.chunkCount())
                return false;
            job_.throwIfCancelled();
            auto splats = std::make_shared<const Splats>(decode(index_.openChunk(nextChunk_)));
            // A chunk's own file is opened again here, and consumers rely on the count in the header.
            if (splats->size() != counts_[nextChunk_])
                fail(ErrorKind::io, "{}: chunk {} has changed since it was opened", name_, nextChunk_);
            ++nextChunk_;
            current_ = readerOver(std::move(splats), header_);
        }
        return true;
    }

private:
    void countSplats() {
        std::uint64_t stored = 0;
        for (std::size_t number = 0; number < index_.chunkCount(); ++number) {
            job_.throwIfCancelled();
            const Chunk chunk = index_.openChunk(number);
            if (chunk.base() != stored)
                fail(ErrorKind::corrupt, "{}: chunk {} starts at splat {}, but {} come before it", name_,
                     number, chunk.base(), stored);
            // Finding the arrays refuses a count that their bytes cannot hold.
            const Basics checked(chunk);
            stored += chunk.count();
            counts_.push_back(isTree_ ? std::ranges::count(childCounts(chunk), 0U) : chunk.count());
            header_.maxCount += counts_.back();
        }
        if (const Json count = index_.json()["count"]; count.count() != stored)
            count.refuse(fmt::format("is {}, but the chunks hold {} splats", count.count(), stored));
    }

    static std::vector<std::uint32_t> childCounts(const Chunk& chunk) {
        return chunk.property("child_count", 1).readIntegers();
    }

    void readPalette() {
        const Json rows = index_.json()["shCodeCount"];
        if (rows.count() > kMaxPaletteRows)
            rows.refuse(fmt::format("is {}, more than the limit of {}", rows.count(), kMaxPaletteRows),
                        ErrorKind::limit);
        palette_ =
            readBands(bandsOf(index_.openChunk(0), header_.shDegree, "_code", rows.count()), rows.count());
    }

    std::vector<float> readSh(const Chunk& chunk) {
        if (header_.shDegree == 0 || !chunk.has("sh_label"))
            return readBands(bandsOf(chunk, header_.shDegree, "", chunk.count()), chunk.count());
        if (palette_.empty())
            readPalette();
        const std::size_t stride = 3 * shCoefficientCount(header_.shDegree);
        const std::size_t rows = palette_.size() / stride;
        const std::vector<std::uint32_t> labels = chunk.property("sh_label", 1).readIntegers();
        std::vector<float> sh(labels.size() * stride);
        for (std::size_t i = 0; i < labels.size(); ++i) {
            if (labels[i] >= rows)
                fail(ErrorKind::corrupt, "{}: splat {} names row {} of an SH palette of {}", name_,
                     chunk.base() + i, labels[i], rows);
            std::copy_n(&palette_[labels[i] * stride], stride, &sh[i * stride]);
        }
        return sh;
    }

    Splats decode(const Chunk& chunk) {
        Splats splats{.items = Basics(chunk).read(), .sh = readSh(chunk), .shDegree = header_.shDegree};
        if (isTree_) {
            const std::vector<std::uint32_t> children = childCounts(chunk);
            removeSplats(splats, [&](std::size_t i) { return children[i] > 0; });
            for (Splat& splat : splats.items)
                splat.opacity = opacityInTree(splat.opacity);
        }
        return splats;
    }

    std::string name_;
    Index index_;
    Job job_;
    StreamHeader header_;
    bool isTree_ = false;
    std::vector<float> palette_;
    std::vector<std::size_t> counts_;
    std::size_t nextChunk_ = 0;
    std::unique_ptr<SplatReader> current_;
};

} // namespace

std::unique_ptr<SplatReader> openRad(const ByteSourcePtr& source, const ReadOptions& options,
                                     const Job& job) {
    return std::make_unique<RadReader>(source, options, job);
}

} // namespace stipple::inline formats
