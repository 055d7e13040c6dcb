#include "scene/scene_core.hpp"

#include "core/fail.hpp"
#include "io/memory.hpp"
#include "load/built_levels.hpp"
#include "load/chunked_splats.hpp"
#include "load/sequence_tree.hpp"
#include "render/paged_asset.hpp"
#include "render/resident_asset.hpp"
#include "render/tree_asset.hpp"

namespace stipple::inline scene {
namespace {

constexpr std::uint64_t kDefaultHostMemory = 1 << 30;

/// Each refusal lowers the ceiling, so this limit is neared only if other programs keep taking memory.
constexpr int kMaxPlans = 8;

std::uint64_t defaultCeiling(const gpu::DeviceTraits& device) {
    // A software driver's heap is the host's memory, whatever size it claims.
    return device.isSoftware ? UINT64_MAX : device.memoryBytes / 10 * 9;
}

/// Playing a sequence as it is takes room for a few whole frames, and for a view of one.
bool needsLevels(const SequenceTree& sequence, const ReadOptions& options, std::uint64_t ceiling) {
    constexpr std::uint64_t kLeastFrames = 3;
    const AssetFacts& facts = sequence.facts();
    const std::uint64_t bytes = kLeastFrames * (facts.recordBytes() + facts.shBytes()) + kBytesPerBudgetSplat;
    return sequence.largestFrame() > std::min(options.buildLevelsAbove.value_or(UINT64_MAX), ceiling / bytes);
}

} // namespace

// Of the host's memory, half is for decoded files. What is being fetched may take twice its size meanwhile.
SceneCore::SceneCore(std::shared_ptr<gpu::Device> owner, const SceneOptions& options)
    : device(std::move(owner)), profile(options.profile), limits(limitsOf(options)),
      pageAbove(options.pageAbove),
      hostMemory(options.hostMemory > 0 ? options.hostMemory
                                        : std::min(kDefaultHostMemory, freeMemory() / 4)),
      onError(options.onError), opener(hostMemory / 2),
      ledger(options.memory > 0 ? options.memory : defaultCeiling(device->traits())), pool(*device, ledger),
      cache(*device, pool, hostMemory / 4), isCeilingGiven_(options.memory > 0),
      streamer(ledger, cache, hostMemory / 4, bytesRead) {
    if (!isCeilingGiven_)
        ledger.lowerTo(possibleCeiling());
}

std::uint64_t SceneCore::possibleCeiling() const {
    const gpu::DeviceTraits& traits = device->traits();
    if (traits.isSoftware)
        return UINT64_MAX;
    const std::uint64_t bytes =
        ledger.used() + std::min(device->freeBytes(), traits.isIntegrated ? freeMemory() : UINT64_MAX);
    return isCeilingGiven_ ? bytes : bytes / 10 * 9;
}

void SceneCore::reviewCeiling() {
    if (ledger.ceiling() == ledger.fullCeiling())
        return;
    // Views plan again whenever the ceiling changes, and free memory is never quite still.
    const std::uint64_t worthwhile = ledger.ceiling() + ledger.ceiling() / 8;
    if (const std::uint64_t possible = possibleCeiling();
        possible >= std::min(worthwhile, ledger.fullCeiling()))
        ledger.raiseTo(possible);
}

void SceneCore::runLoad(const JobControl& control, const std::function<void(const Job&)>& work) {
    reviewCeiling();
    Job::run(control, [&](const Job& job) {
        work(job);
        bytesRead += job.bytesRead();
    });
}

void SceneCore::requireWithinLimit(const AssetFacts& facts, const std::string& name) const {
    const std::uint64_t limit = facts.isCooked ? limits.cooked : limits.uncooked;
    if (facts.count > limit)
        fail(ErrorKind::limit,
             "{}: {} splats exceeds maximum {} of {} asset; cook it with fewer, or cut it into tiles", name,
             facts.count, limit, facts.isCooked ? "a cooked" : "an uncooked");
}

std::uint64_t SceneCore::hostBytesFor(const OpenedChunks& source) const {
    const bool sharesMemory = device->traits().isSoftware || device->traits().isIntegrated;
    return source.page ? 0
                       : ChunkedSplats::bytesFor(source.facts) +
                             (sharesMemory ? ResidentAsset::bytesFor(source.facts) : 0);
}

bool SceneCore::isTooLarge(const OpenedChunks& source) const {
    const std::uint64_t viewBytes = source.facts.count * (kBytesPerBudgetSplat * 3 / 4);
    return !source.page && (hostBytesFor(source) > freeMemory() ||
                            ResidentAsset::bytesFor(source.facts) + viewBytes > ledger.ceiling());
}

std::shared_ptr<void> SceneCore::planWhole(const OpenedChunks& source) {
    const std::uint64_t bytes = ResidentAsset::bytesFor(source.facts);
    const std::scoped_lock lock(planning_);
    const std::uint64_t pooled = ledger.used(Account::pool);
    const std::uint64_t lasting = pooled - std::min(pooled, pool.cacheBytes()) + plannedBytes_;
    // What cannot be evicted leaves half the ceiling to views and to streaming.
    if (source.page &&
        (bytes > pageAbove.value_or(pagingThresholdOf(profile, source.file->description().isRemote)) ||
         lasting + bytes > ledger.ceiling() / 2))
        return nullptr;
    plannedBytes_ += bytes;
    return {this, [this, bytes](void*) { plannedBytes_ -= bytes; }};
}

void SceneCore::makeRoomFor(std::uint64_t bytes, const std::string& what) {
    if (bytes > ledger.available())
        streamer.evictIdleLinked();
    if (ledger.shortfall(bytes) <= pool.cacheBytes())
        streamer.makeRoom(bytes + bytes / 64, 0);
    ledger.require(bytes, what);
}

template <typename Make>
auto SceneCore::replanning(const Make& make) {
    for (int plan = 1;; ++plan) {
        std::uint64_t bytes = 0;
        try {
            return make(bytes);
        } catch (const gpu::OutOfMemory& refusal) {
            if (plan == kMaxPlans)
                throw;
            // A small asset is refused with the whole block that it was to share.
            ledger.lowerTo(std::min(possibleCeiling(), ledger.used() + std::max(bytes, refusal.bytes()) / 2));
        }
    }
}

std::shared_ptr<GpuAsset> SceneCore::makeAsset(const OpenedChunks& source, const Job& job) {
    requireWithinLimit(source.facts, source.name);
    if (const std::uint64_t free = freeMemory(); hostBytesFor(source) > free)
        fail(ErrorKind::limit,
             "{}: its {} splats are read whole, which takes {} MiB of memory, and {} MiB are free; convert "
             "it to "
             ".stipple, which is read as views need it",
             source.name, source.facts.count, hostBytesFor(source) >> 20, free >> 20);
    // A source that is not cooked can be read only once.
    std::unique_ptr<ChunkSource> chunks;
    return replanning([&](std::uint64_t& bytes) -> std::shared_ptr<GpuAsset> {
        const std::shared_ptr<void> whole = planWhole(source);
        bytes = whole ? ResidentAsset::bytesFor(source.facts) : tableBytes(source.facts);
        const Streamer::Reservation room(streamer, std::min(bytes + bytes / 64, ledger.ceiling() / 2 + 1));
        makeRoomFor(bytes, fmt::format("{}: {}its {} splats", source.name, whole ? "" : "the index of ",
                                       source.facts.count));
        if (!whole)
            return streamer.adopt(std::make_shared<PagedAsset>(source.page(job), *device, cache));
        if (!chunks)
            chunks = source.prepare(job.part(0, source.preparation));
        return std::make_shared<ResidentAsset>(*chunks, *device, pool,
                                               job.part(source.preparation, 1, "upload"));
    });
}

std::shared_ptr<GpuAsset> SceneCore::makeAsset(const std::shared_ptr<TreeSource>& tree) {
    return streamer.adopt(std::make_shared<TreeAsset>(tree, cache));
}

std::shared_ptr<GpuAsset> SceneCore::openAsset(const std::string& source, const ReadOptions& options,
                                               const Job& job) {
    const auto opened = opener.open(source, options, job);
    const auto* const chunks = std::get_if<OpenedChunks>(&opened);
    if (!chunks) {
        const auto& tree = std::get<std::shared_ptr<TreeSource>>(opened);
        const auto* const sequence = dynamic_cast<const SequenceTree*>(tree.get());
        return makeAsset(sequence && needsLevels(*sequence, options, ledger.ceiling())
                             ? withBuiltLevels(source, options, job)
                             : tree);
    }
    const bool wantsLevels =
        !chunks->page && chunks->facts.count > options.buildLevelsAbove.value_or(UINT64_MAX);
    if (wantsLevels || (isTooLarge(*chunks) && chunks->facts.count <= limits.uncooked))
        return makeAsset(withBuiltLevels(source, options, job));
    return makeAsset(*chunks, job);
}

std::shared_ptr<const GpuModel> SceneCore::upload(const Model& model, const std::string& name,
                                                  const Job& job) {
    return replanning([&](std::uint64_t& bytes) {
        bytes = GpuModel::bytesFor(model);
        const Streamer::Reservation room(streamer, bytes);
        makeRoomFor(bytes, name + ": its meshes");
        return std::make_shared<const GpuModel>(model, *device, ledger, job);
    });
}

void SceneCore::report(const Error& error) const {
    if (onError)
        onError(error);
}

} // namespace stipple::inline scene
