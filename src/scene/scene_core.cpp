#include "scene/scene_core.hpp"

#include "core/fail.hpp"

namespace stipple {
namespace {

std::uint64_t defaultCeiling(const gpu::DeviceTraits& device) {
    // A software driver's heap is the host's memory, whatever size it claims.
    return device.isSoftware ? UINT64_MAX : device.memoryBytes / 10 * 9;
}

} // namespace

SceneCore::SceneCore(std::shared_ptr<gpu::Device> owner, const SceneOptions& options)
    : device(std::move(owner)), profile(options.profile), limits(limitsOf(options)), onError(options.onError),
      ledger(options.memory > 0 ? options.memory : defaultCeiling(device->traits())), pool(*device, ledger) {}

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

std::unique_ptr<const ResidentAsset> SceneCore::makeResident(const OpenedChunks& source, const Job& job) {
    requireWithinLimit(source.facts, source.name);
    ledger.require(ResidentAsset::bytesFor(source.facts),
                   fmt::format("{}: its {} splats", source.name, source.facts.count));
    return std::make_unique<const ResidentAsset>(source, *device, pool, job);
}

void SceneCore::report(const Error& error) const {
    if (onError)
        onError(error);
}

Error currentError() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::limit, "the host ran out of memory"};
    } catch (const std::exception& other) {
        return {ErrorKind::invalidArgument, other.what()};
    }
}

} // namespace stipple
