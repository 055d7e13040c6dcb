#include "scene/recipe.hpp"

#include "formats/geo/reprojection.hpp"
#include "formats/scene/scene.hpp"
#include "io/url.hpp"
#include "scene/tier_set.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stipple::inline scene {

Recipe Recipe::of(const SceneFileEntity& entity, const ReadOptions& ofScene) {
    ReadOptions options = ofScene;
    options.sourceFps = entity.sourceFps.value_or(options.sourceFps);
    options.duration = entity.duration ? entity.duration : options.duration;
    if (entity.maxDistances.empty() && !entity.tiersByRegion)
        return {entity.splat, options};
    const std::string path = pathOf(entity.splat);
    return {TierSet{withoutEnding(entity.splat, kFinestTierEnding.size()), entity.maxDistances,
                    path.substr(path.rfind('.') + 1)},
            options};
}

std::shared_ptr<Asset::State> Recipe::load(const std::shared_ptr<SceneCore>& core, const Job& job) const {
    job.throwIfCancelled();
    const std::string crs = options.crs.empty() ? "" : checkedCrs(options.crs);
    if (const auto* tiers = std::get_if<TierSet>(&source))
        return std::make_shared<Asset::State>(core, core->makeAsset(openTierSet(*core, *tiers, options, job)),
                                              tiers->entityBounds, crs);
    return std::make_shared<Asset::State>(
        core, core->openAsset(withImpliedExtension(std::get<0>(source)), options, job), std::nullopt, crs);
}

std::optional<Bounds> Recipe::peekBounds(const Job& job) const {
    const auto* tiers = std::get_if<TierSet>(&source);
    if (!tiers)
        return stipple::peekBounds(withImpliedExtension(std::get<0>(source)), job);
    checkTierSet(*tiers, options);
    return stipple::peekBounds(pathOfTier(*tiers, std::max<std::size_t>(tiers->maxDistances.size(), 1) - 1),
                               job);
}

std::string Recipe::key() const {
    std::string key = fmt::format(
        "{} {} {} {} {} {} {} {} {} ", options.buildLevelsAbove.value_or(UINT64_MAX), options.level,
        options.maxShDegree, options.spzFrame == SpzFrame::rdf, options.environment,
        options.time.value_or(NAN), options.sourceFps, options.duration.value_or(0), options.crs);
    const auto* tiers = std::get_if<TierSet>(&source);
    if (!tiers)
        return key + ": " + std::get<0>(source);
    const Bounds box = tiers->entityBounds.value_or(Bounds{});
    return key + fmt::format("{} {} {}: {}", fmt::join(tiers->maxDistances, " "), fmt::join(box.min, " "),
                             fmt::join(box.max, " "), pathOfTier(*tiers, 0));
}

std::string Recipe::name() const {
    const auto* tiers = std::get_if<TierSet>(&source);
    return nameOfSource(tiers ? tiers->base : std::get<0>(source));
}

} // namespace stipple::inline scene
