#include "scene/recipe.hpp"

#include "formats/scene/scene.hpp"
#include "io/url.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stipple::inline scene {

Recipe Recipe::of(const std::string& splat, const std::vector<double>& maxDistances,
                  const ReadOptions& options) {
    if (maxDistances.empty())
        return {splat, options};
    const std::string path = pathOf(splat);
    return {TierSet{withoutEnding(splat, kFinestTierEnding.size()), maxDistances,
                    path.substr(path.rfind('.') + 1)},
            options};
}

std::shared_ptr<Asset::State> Recipe::load(const std::shared_ptr<SceneCore>& core, const Job& job) const {
    job.throwIfCancelled();
    if (const auto* tiers = std::get_if<TierSet>(&source))
        return Asset::State::progressive(core, *tiers, options, job);
    return Asset::State::single(core,
                                core->openAsset(withImpliedExtension(std::get<0>(source)), options, job));
}

std::optional<Bounds> Recipe::peekBounds(const Job& job) const {
    const auto* tiers = std::get_if<TierSet>(&source);
    if (tiers)
        checkTierSet(*tiers, options);
    return stipple::peekBounds(tiers ? pathOfTier(*tiers, tiers->maxDistances.size() - 1)
                                     : withImpliedExtension(std::get<0>(source)),
                               job);
}

std::string Recipe::key() const {
    std::string key = fmt::format("{} {} {} {} ", options.level, options.maxShDegree,
                                  options.spzFrame == SpzFrame::rdf, options.environment);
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
