#pragma once

#include <stipple/splats.hpp>

#include <algorithm>
#include <cstdint>
#include <span>

namespace stipple::inline core {

/// Returns an empty set with the degree, model, origin, columns and clip of `splats`.
Splats emptyLike(const Splats& splats);

/// Appends splats `begin` to `end` of `from`, which has the degree, origin and columns of `to`.
void appendSplats(Splats& to, const Splats& from, std::size_t begin, std::size_t end);
void appendSplats(Splats& to, const Splats& from);

/// Returns the splats at `indices`, in that order.
Splats gatherSplats(const Splats& splats, std::span<const std::uint32_t> indices);

/// Drops higher bands, or adds bands of zeros.
void setShDegree(Splats& splats, int degree);

/// Drops columns, or adds columns of zeros. They are matched by name.
void setColumns(Splats& splats, const std::vector<SplatColumn>& columns);

/// Drops the motions, or gives still splats motions that keep them still for ever.
void setClip(Splats& splats, const std::optional<Clip>& clip);

/// Returns the box around the centres, with the origin added.
Bounds boundsOf(const Splats& splats);

/// Removes the splats for which `unwanted(index)` holds, keeping the order, and returns how many those were.
template <typename Predicate>
std::size_t removeSplats(Splats& splats, const Predicate& unwanted) {
    const std::size_t count = splats.size();
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
        if (unwanted(i))
            continue;
        if (kept != i) {
            splats.items[kept] = splats.items[i];
            std::ranges::copy(splats.shOf(i), splats.shOf(kept).begin());
            std::ranges::copy(splats.columnsOf(i), splats.columnsOf(kept).begin());
            if (splats.clip)
                splats.motions[kept] = splats.motions[i];
        }
        ++kept;
    }
    splats.resize(kept);
    return count - kept;
}

} // namespace stipple::inline core
