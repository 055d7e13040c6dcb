#include "scene/tier_set.hpp"

#include "core/fail.hpp"
#include "io/crc32.hpp"
#include "io/url.hpp"
#include "load/tier_tree.hpp"

#include <algorithm>

namespace stipple::inline scene {
namespace {

constexpr std::size_t kMaxTiers = 64;

/// Tells a tier from that of another cook, which may have taken its place since the others were loaded.
std::uint32_t fingerprintOf(const AssetFacts& facts) {
    const std::array sizes{static_cast<double>(facts.count), facts.meanSquaredExtent};
    return crc32Of(asBytes(sizes), crc32Of(asBytes(std::array{facts.bounds.min, facts.bounds.max})));
}

/// Linked tiers take each other's place whole. A part's id is its tier.
class LinkedTiers final : public TreeSource {
public:
    LinkedTiers(SceneCore& core, TierSet set, std::vector<AssetFacts> tiers, const ReadOptions& options,
                const Job& job)
        : core_(core), set_(std::move(set)), tiers_(std::move(tiers)), options_(options),
          control_(job.controlForLater()), coarsest_(load(tiers_.size() - 1, job)) {
        facts_ = coarsest_->facts();
        fingerprint_ = coarsest_->fingerprint();
        facts_.count = tiers_.front().count;
        facts_.hasTiers = true;
        facts_.chunkCount = 0;
        std::vector<DraftNode> finer;
        for (std::size_t tier = 0; tier < tiers_.size(); ++tier) {
            DraftNode draft{nodeOf(tier), std::exchange(finer, {})};
            finer.push_back(std::move(draft));
            facts_.chunkCount += tiers_[tier].chunkCount;
        }
        setRoot(std::move(finer.front()));
        root()->setLink(0, coarsest_);
    }

    std::uint64_t linkedBytesOf(const Part& part) const override {
        const auto asset = std::static_pointer_cast<const GpuAsset>(part.page->link(part.index));
        return asset && asset != coarsest_ ? asset->bytesHeld() : 0;
    }

    std::uint64_t batchOf(const Part& part, int /*step*/) const override { return part.id; }

    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override {
        JobControl control = control_;
        control.isCancelled = [&] { return job.isCancelled(); };
        return deliverEach(slices, job, [&](Delivery& delivery, std::size_t) {
            const PartId tier = delivery.slice.part.id;
            core_.runLoad(control, [&](const Job& own) {
                delivery.link = tier + 1 == tiers_.size() ? coarsest_ : warmed(load(tier, own), own);
            });
        });
    }

    /// Each load opens its file anew.
    bool reopen(const Job& /*job*/) override { return true; }

    std::vector<Surfel> sample(const Job& job) override { return coarsest_->sample(job); }

private:
    Node nodeOf(std::size_t tier) const {
        const AssetFacts& facts = tiers_[tier];
        const Bounds box = facts_.bounds.empty() ? Bounds{{}, {}} : facts_.bounds;
        Node node{.extent = {toGlm(box.min), toGlm(box.max), 1e30F},
                  .splats = std::max<std::uint64_t>(facts.count, 1),
                  .content = tier,
                  .chunks = static_cast<std::uint32_t>(facts.chunkCount),
                  .level = static_cast<std::uint8_t>(tier),
                  .isLinked = true};
        estimateSpacing(node, outlineAreaOf(node.extent));
        if (!set_.maxDistances.empty())
            node.limits = {set_.maxDistances[tier], facts.meanSquaredExtent};
        return node;
    }

    std::shared_ptr<GpuAsset> load(std::size_t tier, const Job& job) const {
        const std::string path = pathOfTier(set_, tier);
        const OpenedChunks chunks = openChunks(path, options_, job, tiers_.front().count);
        std::shared_ptr<GpuAsset> asset = core_.makeAsset(chunks, job);
        if (fingerprintOf(chunks.facts) != fingerprintOf(tiers_[tier]) ||
            asset->facts().chunkCount > tiers_[tier].chunkCount)
            fail(ErrorKind::corrupt, "{}: has changed since its set was opened", path);
        return asset;
    }

    /// A paged tier starts empty, and may take another's place only once it has a coarse picture.
    std::shared_ptr<GpuAsset> warmed(const std::shared_ptr<GpuAsset>& asset, const Job& job) const {
        if (asset->kind() == GpuAsset::Kind::resident)
            return asset;
        using Both = std::pair<std::shared_ptr<GpuAsset>, std::shared_ptr<Streamer::Client>>;
        return {std::make_shared<Both>(asset, core_.streamer.keepCoarsest(asset->streamId(), job)),
                asset.get()};
    }

    SceneCore& core_;
    const TierSet set_;
    const std::vector<AssetFacts> tiers_;
    const ReadOptions options_;
    const JobControl control_;
    const std::shared_ptr<GpuAsset> coarsest_;
};

} // namespace

void checkTierSet(const TierSet& set, const ReadOptions& options) {
    const std::vector<double>& distances = set.maxDistances;
    if (distances.size() > kMaxTiers)
        fail(ErrorKind::invalidArgument, "{}: a set has 1 to {} tiers, not {}", set.base, kMaxTiers,
             distances.size());
    if (!std::ranges::all_of(distances, [](double distance) { return distance >= 0; }) ||
        !std::ranges::is_sorted(distances))
        fail(ErrorKind::invalidArgument, "{}: the distances of tiers cannot be negative or fall", set.base);
    if (options.level != 0)
        fail(ErrorKind::invalidArgument, "{}: a set of tiers has no level {}", set.base, options.level);
}

std::string pathOfTier(const TierSet& set, std::size_t tier) {
    return withEnding(set.base, fmt::format("_lod{}.{}", tier, set.extension));
}

std::shared_ptr<TreeSource> openTierSet(SceneCore& core, const TierSet& set, const ReadOptions& options,
                                        const Job& job) {
    checkTierSet(set, options);
    const auto hasTier = [&](std::size_t tier) {
        if (!set.maxDistances.empty())
            return tier < set.maxDistances.size();
        return tier == 0 || (tier < kMaxTiers && Opener::of(job)->exists(pathOfTier(set, tier), job));
    };
    std::vector<AssetFacts> tiers;
    std::vector<ResourcePtr> files;
    while (hasTier(tiers.size())) {
        const std::string path = pathOfTier(set, tiers.size());
        const OpenedChunks opened = openChunks(path, options, job);
        core.requireWithinLimit(opened.facts, path);
        tiers.push_back(opened.facts);
        files.push_back(opened.file);
    }
    if (set.maxDistances.empty() && std::ranges::count(files, nullptr) == 0)
        if (std::shared_ptr<TierTree> shared = TierTree::open(files, options.maxShDegree, job))
            return shared;
    return std::make_shared<LinkedTiers>(core, set, std::move(tiers), options, job);
}

} // namespace stipple::inline scene
