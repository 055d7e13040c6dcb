#pragma once

#include <cstdint>
#include <optional>
#include <span>

// Which tier of a progressive asset an entity should show. Tier 0 is the finest.

namespace stipple::inline select {

struct TierFacts {
    double maxDistance = 0;
    std::uint64_t splats = 0;

    /// The mean of each splat's largest standard deviation, squared; 0 if the file does not say.
    double meanSquaredExtent = 0;
};

/// An entity as a camera sees it.
struct Sighting {
    /// To the centre of its box, in world units.
    double distance = 0;

    /// Half the diagonal of its asset's box, and the size on the screen of one of that asset's units where
    /// the box is nearest. Infinite from inside.
    double radius = 0;
    double pixelsPerUnit = 0;
};

/// Going finer than `current` takes a margin, so that an entity at a boundary does not flicker.
std::size_t tierByDistance(std::span<const TierFacts> tiers, double distance,
                           std::optional<std::size_t> current);

/// The samples that an entity blends in each pixel that it covers. A splat counts as one pixel at most:
/// merging keeps the area that splats cover, so a coarser tier saves only where they are smaller than that.
double overdrawOf(const TierFacts& tier, const Sighting& sighting);

/// `tier`, or the first coarser one whose overdraw is within the limit, or the coarsest. A limit of 0 is
/// none. Going finer than `current` takes a margin here too.
std::size_t clampedByOverdraw(std::span<const TierFacts> tiers, std::size_t tier, const Sighting& sighting,
                              double maxOverdraw, std::optional<std::size_t> current = {});

/// `wanted` if its bit is set in `resident`, else `current` if that is finer, else the nearest coarser tier
/// whose bit is set, else the nearest finer. `resident` must not be 0.
std::size_t bestResident(std::size_t wanted, std::uint64_t resident, std::optional<std::size_t> current = {});

} // namespace stipple::inline select
