#include "load/chunked_splats.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"

#include <glm/gtc/packing.hpp>

#include <algorithm>

namespace stipple {
namespace {

constexpr std::size_t kSampleCount = 8192;
constexpr float kFaintestSample = 0.05F;

} // namespace

ChunkedSplats::ChunkedSplats(SplatReader& reader, std::size_t chunkSize, const Job& job)
    : chunkSize_(chunkSize) {
    const StreamHeader& header = reader.header();
    if (header.maxCount > UINT32_MAX)
        fail(ErrorKind::limit, "{} splats exceeds maximum {} of one asset", header.maxCount, UINT32_MAX);
    facts_ = {.shDegree = std::min(header.shDegree, kMaxDrawnShDegree),
              .model = header.model,
              .up = header.up,
              .origin = header.origin};
    records_.reserve(header.maxCount);
    sh_.reserve(header.maxCount * wideShWords(facts_.shDegree));
    order_.reserve(header.maxCount);

    const Job reading = job.part(0, 0.7, "read");
    for (Splats batch; reader.read(batch);) {
        append(batch);
        reading.progress(static_cast<double>(order_.size()) / static_cast<double>(header.maxCount));
    }
    facts_.count = order_.size();

    const Job cutting = job.part(0.7, 1, "chunk");
    cutting.progress(0);
    partitionIntoRuns(order_, chunkSize_);
    for (const IndexedPoint& point : order_)
        facts_.bounds.include(Vec3{point.position[0], point.position[1], point.position[2]});
    takeSamples();
    cutting.progress(1);
}

void ChunkedSplats::append(const Splats& batch) {
    const std::size_t first = records_.size();
    const std::size_t words = wideShWords(facts_.shDegree);
    records_.resize(first + batch.size());
    sh_.resize(records_.size() * words);
    order_.resize(records_.size());
    parallelBlocks(batch.size(), 2048, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            records_[first + i] = encodeWide(batch.items[i]);
            encodeWideSh(batch.shOf(i).first(3 * shCoefficientCount(facts_.shDegree)),
                         std::span(sh_).subspan((first + i) * words, words));
            order_[first + i] = {batch.items[i].position, static_cast<std::uint32_t>(first + i)};
        }
    });
}

void ChunkedSplats::takeSamples() {
    // The order follows space, so an even stride is a stratified sample.
    const std::size_t stride = order_.size() / kSampleCount + 1;
    std::vector<float> reaches;
    for (const float faintest : {kFaintestSample, 0.0F}) {
        for (std::size_t place = 0; place < order_.size(); place += stride) {
            const WideRecord& record = records_[order_[place].index];
            if (glm::unpackHalf1x16(record.rgba[3]) >= faintest) {
                facts_.samples.push_back({record.position[0], record.position[1], record.position[2]});
                reaches.push_back(reachOf(record));
            }
        }
        if (!reaches.empty()) {
            std::ranges::sort(reaches);
            facts_.typicalReach = reaches[reaches.size() / 2];
            return;
        }
    }
}

ChunkedSplats::Extent ChunkedSplats::gather(std::size_t chunk, std::span<WideRecord> records,
                                            std::span<std::uint32_t> sh) const {
    const std::span members = std::span(order_).subspan(chunk * chunkSize_, records.size());
    const std::size_t words = wideShWords(facts_.shDegree);
    Extent extent{members.front().position, members.front().position, 0};
    for (std::size_t i = 0; i < members.size(); ++i) {
        const WideRecord& record = records_[members[i].index];
        records[i] = record;
        std::ranges::copy(std::span(sh_).subspan(members[i].index * words, words),
                          sh.subspan(i * words).begin());
        for (int axis = 0; axis < 3; ++axis) {
            extent.low[axis] = std::min(extent.low[axis], record.position[axis]);
            extent.high[axis] = std::max(extent.high[axis], record.position[axis]);
        }
        extent.reach = std::max(extent.reach, reachOf(record));
    }
    return extent;
}

} // namespace stipple
