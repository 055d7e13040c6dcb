#include "cook/untoldgs_cook.hpp"

#include "cook/chunk_encoding.hpp"
#include "cook/edit/upright.hpp"
#include "cook/tiers.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/tier_names.hpp"

#include <algorithm>
#include <bit>

namespace stipple::inline cooking {
namespace {

/// Untold Engine has the same thresholds for writing coarse levels by default.
constexpr std::uint64_t kMinChunksForCoarseLevels = 64;
constexpr int kMinCapacityForCoarseLevels = 16;

/// This limit keeps the width of any box, and the square of any size, well within a float.
constexpr float kMaxReach = 1e12F;

std::size_t dropBeyondReach(Splats& batch) {
    return removeSplats(batch, [&](std::size_t i) {
        const auto [x, y, z] = batch.items[i].position;
        return std::max({std::abs(x), std::abs(y), std::abs(z)}) > kMaxReach ||
               std::ranges::max(batch.items[i].logScale) > std::log(kMaxReach);
    });
}

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
    if (!holds)
        fail(ErrorKind::invalidArgument, otherwise, std::forward<Args>(args)...);
}

int log2ChunkSplats(const CookOptions& options) {
    return std::countr_zero(static_cast<unsigned>(options.chunkSplats));
}

void checkTierOptions(const CookOptions& options) {
    const std::vector<double>& fractions = options.tierFractions;
    require(options.tiers >= 0 && options.tiers <= untoldgs::kMaxTiers &&
                fractions.size() <= untoldgs::kMaxTiers,
            "there may be 1 to {} tiers", untoldgs::kMaxTiers);
    require(fractions.empty() || (fractions[0] == 1 && std::ranges::is_sorted(fractions, std::greater()) &&
                                  std::ranges::all_of(fractions, [](double share) { return share >= 0; })),
            "the tier fractions must start with 1 and fall towards 0");
}

void checkCoarseOptions(const CookOptions& options) {
    const std::vector<int>& ratios = options.coarseRatioLog2;
    require((ratios.size() == 1 || (ratios.size() == 2 && ratios[0] < ratios[1])) && ratios[0] >= 1 &&
                ratios.back() <= untoldgs::kMaxLog2ChunkSplats,
            "the coarse ratios must be one or two rising numbers from 1 to {}",
            untoldgs::kMaxLog2ChunkSplats);
    const int levels = options.coarseLevels.value_or(0);
    require(levels >= 0 && levels <= untoldgs::kMaxCoarseLevels,
            "there may be 0, 1 or 2 coarse levels, not {}", levels);
    require(levels <= std::ssize(ratios), "2 coarse levels need 2 ratios");
    if (levels > 0)
        require(ratios[levels - 1] <= log2ChunkSplats(options),
                "a coarse ratio of {} is too great for chunks of {} splats, which allow {}",
                ratios[levels - 1], options.chunkSplats, log2ChunkSplats(options));
}

untoldgs::Header::Coarse coarseLevelsFor(std::uint64_t chunks, const CookOptions& options) {
    const bool worthwhile =
        chunks >= kMinChunksForCoarseLevels && options.chunkSplats >= kMinCapacityForCoarseLevels;
    const auto wanted = options.coarseLevels.value_or(worthwhile ? std::ssize(options.coarseRatioLog2) : 0);
    untoldgs::Header::Coarse coarse;
    for (const int ratio : std::span(options.coarseRatioLog2).first(wanted)) {
        const auto lowered = static_cast<std::uint8_t>(std::min(ratio, log2ChunkSplats(options)));
        if (lowered != coarse.ratioLog2[0])
            coarse.ratioLog2[coarse.levelCount++] = lowered;
    }
    return coarse;
}

untoldgs::Header headerFor(std::uint64_t chunks, const StreamHeader& stream, const CookOptions& options) {
    untoldgs::Header header;
    if (options.antialiased || stream.capture.model == SplatModel::antialiased)
        header.flags |= untoldgs::kAntialiased;
    const CaptureLabels& labels = stream.capture.labels;
    if (options.environment || labels.isEnvironment)
        header.flags |= untoldgs::kEnvironment;
    header.shDegree = static_cast<std::uint8_t>(stream.shDegree);
    header.log2ChunkSplats = static_cast<std::uint8_t>(log2ChunkSplats(options));
    header.captureExposureEv = options.exposureEv.value_or(labels.exposureEv);
    header.captureWhiteBalance = options.whiteBalance.value_or(labels.whiteBalance);
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 3; ++column)
            header.splatToMesh[4 * column + row] = static_cast<float>(options.transform.linear[row][column]);
        header.splatToMesh[12 + row] = static_cast<float>(options.transform.translation[row]);
    }
    header.coarse = coarseLevelsFor(chunks, options);
    return header;
}

Bounds boundsFrom(const untoldgs::Box& box) {
    return {{box.min[0], box.min[1], box.min[2]}, {box.max[0], box.max[1], box.max[2]}};
}

} // namespace

void checkCookOptions(const CookOptions& options) {
    require(options.chunkSplats >= 2 && std::has_single_bit(static_cast<unsigned>(options.chunkSplats)) &&
                log2ChunkSplats(options) <= untoldgs::kMaxLog2ChunkSplats,
            "the splats in a chunk must be a power of two from 2 to 16384, not {}", options.chunkSplats);
    require(options.shDegree.value_or(0) >= 0, "the SH degree cannot be negative");
    require(std::min(options.shDegree.value_or(0), untoldgs::kMaxDegree) <= options.read.maxShDegree,
            "SH cannot be cooked at a higher degree than the {} that is read", options.read.maxShDegree);
    require(std::isfinite(options.exposureEv.value_or(0)), "the exposure must be a finite number");
    require(!options.whiteBalance ||
                (allFinite(*options.whiteBalance) && std::ranges::min(*options.whiteBalance) > 0),
            "the white balance must be three gains above 0");
    require(options.effort >= 0 && options.effort <= 2, "the effort must be 0, 1 or 2, not {}",
            options.effort);
    CookOptions onlyMoved;
    onlyMoved.transform = options.transform;
    require(std::ranges::all_of(headerFor(0, {}, onlyMoved).splatToMesh,
                                [](float value) { return std::isfinite(value); }),
            "the transform has a number that no float can hold");
    checkTierOptions(options);
    checkCoarseOptions(options);
}

CookReport writeUntoldgs(std::unique_ptr<SplatReader> reader, OutputSet& outputs, const std::string& path,
                         const CookOptions& options, const Workspace& workspace, const Job& job) {
    checkCookOptions(options);
    const bool isSet = options.tierFractions.empty() ? options.tiers != 1 : options.tierFractions.size() > 1;
    // A path that cannot be written should fail now, and not after the source has been read.
    std::vector<TierFile> tiers{{&outputs.create(isSet ? untoldgs::tierPath(path, 0) : path)}};

    const double stored = isSet ? 0.05 : 0.25;
    reader = thinned(std::move(reader), dropBeyondReach, [job](std::uint64_t dropped) {
        job.warn(fmt::format("dropped {} splats that reach further than {:g}", dropped, kMaxReach));
    });
    SampledReader sampled(*reader);
    BlockStore store(sampled, Precision::untoldgs, kBlockSplats, workspace, job.part(0, stored));
    reader.reset();
    const StreamHeader& stream = store.header();
    if (stream.maxCount == 0)
        fail(ErrorKind::unsupported, "{}: no splats are left to cook", path);
    warnUnlessUpright(sampled, options.transform, job);

    const std::size_t chunkSize = chunkSizeFor(options.chunkSplats, stream.shDegree);
    const TierPlan plan = planTiers(stream.maxCount, options, chunkSize);
    while (tiers.size() < plan.stepOfTier.size())
        tiers.push_back({&outputs.create(untoldgs::tierPath(path, tiers.size()))});
    for (std::size_t tier = 0; tier < tiers.size(); ++tier)
        tiers[tier].header =
            headerFor((plan.counts[plan.stepOfTier[tier]] + chunkSize - 1) / chunkSize, stream, options);
    writeTiers(store, plan, chunkSize, tiers, job.part(stored, 1, "cook"));

    CookReport report{.shDegree = stream.shDegree,
                      .centreBounds = boundsFrom(tiers[0].header.centreBox),
                      .assetBounds = boundsFrom(tiers[0].header.assetBox)};
    for (const TierFile& tier : tiers)
        report.tiers.push_back({.path = isSet ? untoldgs::tierPath(path, report.tiers.size()) : path,
                                .bytes = tier.header.fileSize,
                                .splats = tier.header.splatCount,
                                .chunks = tier.header.chunkCount,
                                .coarseSplats = tier.coarseSplats,
                                .meanSquaredSplatExtent = tier.header.meanSquaredSplatExtent});
    return report;
}

} // namespace stipple::inline cooking
