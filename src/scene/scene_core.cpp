#include "scene/scene_core.hpp"

#include "core/fail.hpp"
#include "io/memory.hpp"
#include "render/leaf_asset.hpp"
#include "render/paged_asset.hpp"
#include "render/resident_asset.hpp"

namespace stipple::inline scene {
namespace {

constexpr std::uint64_t kDefaultHostMemory = 1 << 30;

std::uint64_t defaultCeiling(const gpu::DeviceTraits& device) {
    // A software driver's heap is the host's memory, whatever size it claims.
    return device.isSoftware ? UINT64_MAX : device.memoryBytes / 10 * 9;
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
      streamer(*device, ledger, pool, hostMemory / 4, bytesRead) {}

void SceneCore::runLoad(const JobControl& control, const std::function<void(const Job&)>& work) {
    Job::run(control, [&](const Job& job) {
        work(job);
        bytesRead += job.bytesRead();
    });
}

void SceneCore::requireWithinLimit(const AssetFacts& facts, const std::string& name) const {
    const std::uint64_t limit = facts.isOrdered ? limits.cooked : limits.uncooked;
    if (facts.count > limit)
        fail(ErrorKind::limit,
             "{}: {} splats exceeds maximum {} of {} asset; cook it with fewer, or cut it into tiles", name,
             facts.count, limit, facts.isOrdered ? "a cooked" : "an uncooked");
}

bool SceneCore::shouldPage(const OpenedChunks& source) const {
    const std::uint64_t bytes = ResidentAsset::bytesFor(source.facts);
    const std::uint64_t lasting =
        ledger.used(Account::pool) - std::min(ledger.used(Account::pool), pool.cacheBytes());
    // What cannot be evicted leaves half the ceiling to views and to streaming.
    return source.page && (bytes > pageAbove.value_or(pagingThresholdOf(profile, source.isRemote)) ||
                           lasting + bytes > ledger.ceiling() / 2);
}

void SceneCore::makeRoomFor(std::uint64_t bytes, const std::string& what) {
    if (bytes - std::min(bytes, pool.cacheBytes()) <= ledger.available())
        streamer.makeRoom(bytes + bytes / 64, 0);
    ledger.require(bytes, what);
}

std::shared_ptr<const GpuAsset> SceneCore::makeAsset(const OpenedChunks& source, const Job& job) {
    requireWithinLimit(source.facts, source.name);
    const bool pages = shouldPage(source);
    const std::uint64_t bytes = pages ? tableBytes(source.facts) : ResidentAsset::bytesFor(source.facts);
    const Streamer::Reservation room(streamer, std::min(bytes + bytes / 64, ledger.ceiling() / 2 + 1));
    makeRoomFor(bytes, fmt::format("{}: {}its {} splats", source.name, pages ? "the index of " : "",
                                   source.facts.count));
    if (pages)
        return streamer.adopt(std::make_shared<PagedAsset>(source.page(job), *device, pool));
    return std::make_shared<const ResidentAsset>(source, *device, pool, job);
}

std::shared_ptr<const GpuAsset> SceneCore::openAsset(const std::string& source, const ReadOptions& options,
                                                     const Job& job) {
    const auto opened = opener.open(source, options, job);
    if (const auto* chunks = std::get_if<OpenedChunks>(&opened))
        return makeAsset(*chunks, job);

    const auto& leaves = std::get<std::shared_ptr<LeafSource>>(opened);
    const std::uint64_t bytes = tableBytes(leaves->facts());
    const Streamer::Reservation room(streamer, bytes);
    makeRoomFor(bytes,
                fmt::format("{}: the index of its {} splats", nameOfSource(source), leaves->facts().count));
    return streamer.adopt(std::make_shared<LeafAsset>(leaves, pool));
}

std::shared_ptr<const GpuModel> SceneCore::upload(const Model& model, const std::string& name,
                                                  const Job& job) {
    const std::uint64_t bytes = GpuModel::bytesFor(model);
    const Streamer::Reservation room(streamer, bytes);
    makeRoomFor(bytes, name + ": its meshes");
    return std::make_shared<const GpuModel>(model, *device, ledger, job);
}

void SceneCore::report(const Error& error) const {
    if (onError)
        onError(error);
}

} // namespace stipple::inline scene
