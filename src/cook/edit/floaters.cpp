// A floater touches nothing. Centres are counted into grids whose cells double in size from level to level,
// and a splat is judged at every level whose cells are as large as itself. So fine splats must have close
// neighbours, while those of a sky need only far ones. An island is a small group of adjacent cells with
// empty ones all around it. A wire or a branch is thin but long, and so is not an island.

#include "cook/edit/floaters.hpp"

#include "cook/edit/cell_grid.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

#include <atomic>
#include <numbers>

namespace stipple::inline cooking {
namespace {

/// Fewer splats than this tell nothing of what is usual among them.
constexpr std::uint64_t kFewestSplats = 1000;

/// The finest cells are at least this wide, counted in typical gaps between splats and in typical splats.
constexpr double kCellInGaps = 2;
constexpr double kCellInSplats = 0.7;

/// The subject's box holds at most the cube of this many finest cells. Twigs and fences are sparse, and a gap
/// that is small beside the whole scene should not cut them off.
constexpr double kMostCellsAcross = 200;

/// A splat's own cells are at least this many of its standard deviations wide: the first if it is small, and
/// up to the second if it is several times as long as is typical.
constexpr double kTightSigmas = 0.6;
constexpr double kLooseSigmas = 2.5;

/// A ball is stray if the balls around it form an island. Its cells then shrink by this factor.
constexpr double kTightnessOfStrays = 0.2;

/// An island spans no more cells than this along any axis.
constexpr int kMostIslandSpan = 10;

/// An island at the finest level has at most this many splats, and four times as many at each level above.
constexpr double kMostFinestIsland = 24;

/// No larger island holds more of the capture than this, within the subject and beyond it.
constexpr double kMostNearShare = 0.001;
constexpr double kMostFarShare = 0.02;

/// A splat of this opacity keeps the islands that lie on it, out to this many standard deviations.
constexpr float kLeastHoldingOpacity = 0.2F;
constexpr double kHeldSigmas = 2;

/// Haze is fainter than this, in every direction thicker than this many typical splats, and has this few
/// centres near its own.
constexpr float kMostHazeOpacity = 0.2F;
constexpr double kLeastHazeThickness = 8;
constexpr double kMostCentresInHaze = 3;

/// A capture that has more cells gets larger ones, which bounds the memory at any size.
constexpr std::size_t kMostCells = 11'000'000;

constexpr int kLevels = 24;

template <typename Visit>
void forEachAround(const glm::ivec3& low, const glm::ivec3& high, const Visit& visit) {
    for (int z = low.z; z <= high.z; ++z)
        for (int y = low.y; y <= high.y; ++y)
            for (int x = low.x; x <= high.x; ++x)
                visit(glm::ivec3(x, y, z));
}

/// A ball's longest axis is less than twice its shortest.
bool isBall(const Splat& splat) {
    const auto [shortest, longest] = std::ranges::minmax(splat.logScale);
    return longest - shortest < std::numbers::ln2;
}

class Floaters {
public:
    Floaters(const Recording& recording, const Job& job)
        : count_(static_cast<double>(recording.header().maxCount)) {
        const Survey survey(surfelsOf(recording.sample(), {}));
        const PointSample points = positionsOf(survey.subject);
        subject_ = {
            toArray(survey.centre),
            quantile(measured(points, [](const glm::dvec3& point) { return glm::length(point); }), 1)};
        // On a surface, the gaps in a sample grow as the root of its stride.
        const double gap = spacingOf(points) / std::sqrt(static_cast<double>(recording.sample().stride()));
        size_ = survey.size;
        length_ = survey.length;
        double volume = 1;
        for (int axis = 0; axis < 3; ++axis) {
            const std::vector<double> values = coordinatesAlong(points, axis);
            volume *= quantile(values, 0.98) - quantile(values, 0.02);
        }
        cell_ = std::max({kCellInGaps * (std::isfinite(gap) ? gap : 0), kCellInSplats * size_,
                          std::cbrt(volume) / kMostCellsAcross, 1e-20});
        countCentres(recording, job.part(0, 0.4));
        parallelTasks(kLevels, [&](std::size_t level) {
            for (auto* levels : {&all_, &balls_})
                findIslands((*levels)[level], static_cast<int>(level));
        });
        for (int level = 1; level < kLevels; ++level) {
            islandsBelow_[level] = islandsBelow_[level - 1].coarser();
            for (const auto& [place, island] : all_[level - 1].islands.slots())
                if (island != 0)
                    islandsBelow_[level].add(place >> 1, 1);
        }
        isHeld_ = std::vector<std::atomic<bool>>(kLevels * islandsPerLevel());
        recording.scan(job.part(0.6, 1), [&](std::span<const Splat> batch) {
            parallelBlocks(batch.size(), 4096, [&](std::size_t begin, std::size_t end) {
                for (const Splat& splat : batch.subspan(begin, end - begin))
                    holdIslands(splat);
            });
        });
    }

    bool contains(const Splat& splat) const {
        const glm::ivec3 finest = cellOf(toGlm(splat.position));
        for (int level = levelOf(splat); level < kLevels; ++level)
            if (const std::uint32_t island = all_[level].islands.at(finest >> level);
                island != 0 && !isHeld_[island * kLevels + level])
                return true;
        return isHaze(splat, finest);
    }

private:
    struct Level {
        /// These grids hold the count of centres in a cell, and the number of the island that it belongs to.
        CellGrid centres;
        CellGrid islands;
        std::uint32_t islandCount = 0;
    };

    struct Disc {
        glm::dvec3 centre;
        glm::dmat3 axes;
        glm::dvec3 radii;
    };

    glm::ivec3 cellOf(const glm::dvec3& point) const {
        return {glm::floor(glm::clamp((point - toGlm(subject_.centre)) / cell_, -1e9, 1e9))};
    }

    glm::dvec3 middleOf(const glm::ivec3& place, int level) const {
        return toGlm(subject_.centre) + (glm::dvec3(place) + 0.5) * std::ldexp(cell_, level);
    }

    int levelOf(double width) const {
        return static_cast<int>(std::clamp<double>(std::ceil(std::log2(width / cell_)), 0, kLevels));
    }

    /// A large splat may be all there is of a wall or a sky, and its neighbours are then far off. Trainers
    /// make surfaces of flat splats, so that does not hold for a stray ball near the subject. It does hold
    /// for the balls of a point cloud, which are too many to form an island.
    int levelOf(const Splat& splat) const {
        const double length = rounded::exp(std::ranges::max(splat.logScale));
        const double width = length * std::clamp(length / (1.5 * length_), kTightSigmas, kLooseSigmas);
        const int level = levelOf(width);
        const glm::dvec3 centre = toGlm(splat.position);
        const bool isStray = level < kLevels && isBall(splat) && isInSubject(centre, 2) &&
                             balls_[level].islands.at(cellOf(centre) >> level) != 0;
        return isStray ? levelOf(kTightnessOfStrays * width) : level;
    }

    bool isInSubject(const glm::dvec3& point, double radii = 1) const {
        return glm::distance(point, toGlm(subject_.centre)) <= radii * subject_.radius;
    }

    std::size_t islandsPerLevel() const {
        return 1 + std::ranges::max_element(all_, {}, &Level::islandCount)->islandCount;
    }

    void countCentres(const Recording& recording, const Job& job) {
        recording.scan(job, [&](std::span<const Splat> batch) {
            for (const Splat& splat : batch) {
                const glm::ivec3 place = cellOf(toGlm(splat.position));
                all_[0].centres.add(place, 1);
                if (isBall(splat))
                    balls_[0].centres.add(place, 1);
            }
            for (; all_[0].centres.size() + balls_[0].centres.size() > kMostCells; cell_ *= 2) {
                all_[0].centres = all_[0].centres.coarser();
                balls_[0].centres = balls_[0].centres.coarser();
            }
        });
        for (int level = 1; level < kLevels; ++level) {
            all_[level].centres = all_[level - 1].centres.coarser();
            balls_[level].centres = balls_[level - 1].centres.coarser();
        }
    }

    void findIslands(Level& grids, int level) const {
        const CellGrid& grid = grids.centres;
        const std::span slots = grid.slots();
        // A search stops as soon as its group is too large, or meets a cell of one that was.
        std::vector<bool> isMainland(slots.size());
        std::vector<std::size_t> group;
        for (std::size_t first = 0; first < slots.size(); ++first) {
            if (slots[first].value == 0 || isMainland[first] || grids.islands.at(slots[first].place) != 0)
                continue;
            group.assign(1, first);
            bool isSmall = true;
            for (std::size_t next = 0; next < group.size() && isSmall; ++next) {
                const glm::ivec3 place = slots[group[next]].place;
                forEachAround(place - 1, place + 1, [&](const glm::ivec3& beside) {
                    if (const std::size_t slot = isSmall ? grid.slotOf(beside) : first;
                        slots[slot].value != 0 && std::ranges::count(group, slot) == 0) {
                        group.push_back(slot);
                        isSmall = !isMainland[slot];
                    }
                });
                isSmall = isSmall && isIsland(grid, group, level);
            }
            grids.islandCount += isSmall ? 1 : 0;
            for (const std::size_t slot : group) {
                isMainland[slot] = !isSmall;
                if (isSmall)
                    grids.islands.add(slots[slot].place, grids.islandCount);
            }
        }
    }

    bool isIsland(const CellGrid& grid, std::span<const std::size_t> group, int level) const {
        glm::ivec3 low(INT32_MAX);
        glm::ivec3 high(INT32_MIN);
        double splats = 0;
        bool isNear = false;
        for (const std::size_t slot : group) {
            const auto& [place, count] = grid.slots()[slot];
            low = glm::min(low, place);
            high = glm::max(high, place);
            splats += count;
            isNear = isNear || isInSubject(middleOf(place, level));
        }
        const double most = std::min(std::ldexp(kMostFinestIsland, 2 * level),
                                     (isNear ? kMostNearShare : kMostFarShare) * count_);
        return glm::all(glm::lessThan(high - low, glm::ivec3(kMostIslandSpan))) &&
               splats <= std::max(most, kMostFinestIsland);
    }

    /// A plain wall is a few large splats, whose centres may be far from a switch or a stain on it.
    void holdIslands(const Splat& splat) {
        const int own = levelOf(splat);
        if (own == 0 || own == kLevels || splat.opacity < kLeastHoldingOpacity)
            return;
        const Surfel disc = surfelOf(splat);
        if (all_[own].islands.at(cellOf(disc.position) >> own) != 0)
            return;
        const Disc held{disc.position,
                        {disc.normal, glm::cross(disc.tangent, disc.normal), disc.tangent},
                        kHeldSigmas * glm::dvec3(0, disc.scales.y, disc.scales.z)};
        const glm::dvec3 reach =
            glm::abs(held.axes[1]) * held.radii.y + glm::abs(held.axes[2]) * held.radii.z;
        forEachAround(cellOf(held.centre - reach) >> own, cellOf(held.centre + reach) >> own,
                      [&](const glm::ivec3& place) { holdBelow(held, place, own); });
    }

    void holdBelow(const Disc& disc, const glm::ivec3& parent, int parentLevel) {
        if (islandsBelow_[parentLevel].at(parent) == 0)
            return;
        const int level = parentLevel - 1;
        forEachAround(2 * parent, 2 * parent + 1, [&](const glm::ivec3& place) {
            const glm::dvec3 offset = (middleOf(place, level) - disc.centre) * disc.axes;
            const auto isWithin = [&](double cells) {
                return glm::length(offset / (disc.radii + cells * std::ldexp(cell_, level))) < 1;
            };
            if (const std::uint32_t island = isWithin(0.75) ? all_[level].islands.at(place) : 0; island != 0)
                isHeld_[island * kLevels + level] = true;
            if (isWithin(1.25))
                holdBelow(disc, place, level);
        });
    }

    /// Haze is a faint, thick splat in the open air of the subject.
    bool isHaze(const Splat& splat, const glm::ivec3& finest) const {
        const double thickness = rounded::exp(std::ranges::min(splat.logScale));
        if (splat.opacity > kMostHazeOpacity || thickness < kLeastHazeThickness * size_ ||
            !isInSubject(toGlm(splat.position)))
            return false;
        const int level = std::min(levelOf(thickness / 4), kLevels - 1);
        double around = 0;
        forEachAround((finest >> level) - 1, (finest >> level) + 1,
                      [&](const glm::ivec3& place) { around += all_[level].centres.at(place); });
        return around <= kMostCentresInHaze;
    }

    double count_;
    Sphere subject_;

    /// These are the size and the length of a typical splat, and the width of the finest cells.
    double size_ = 0;
    double length_ = 0;
    double cell_ = 0;

    /// One pyramid of grids counts every splat, and the other only the balls.
    std::array<Level, kLevels> all_;
    std::array<Level, kLevels> balls_;

    /// These grids mark the cells that hold an island of a finer level.
    std::array<CellGrid, kLevels> islandsBelow_;

    /// An island is held if it lies on a larger splat.
    std::vector<std::atomic<bool>> isHeld_;
};

} // namespace

std::unique_ptr<SplatReader> withoutFloaters(std::unique_ptr<Recording> recording, bool inverts,
                                             std::uint64_t& dropped, const Job& job) {
    StreamHeader header = recording->header();
    header.capture.view.estimate.reset();
    const auto floaters =
        header.maxCount < kFewestSplats ? nullptr : std::make_shared<const Floaters>(*recording, job);
    return changed(std::move(recording), header, [floaters, inverts, &dropped](Splats& batch) {
        std::vector<char> isFloater(batch.size());
        parallelBlocks(floaters ? batch.size() : 0, 4096, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i)
                isFloater[i] = floaters->contains(batch.items[i]) ? 1 : 0;
        });
        dropped += removeSplats(batch, [&](std::size_t i) { return (isFloater[i] != 0) != inverts; });
    });
}

} // namespace stipple::inline cooking
