#include "core/splat_arrays.hpp"

#include "core/parallel.hpp"

#include <cassert>

namespace stipple::inline core {

Splats emptyLike(const Splats& splats) {
    return {.shDegree = splats.shDegree,
            .model = splats.model,
            .origin = splats.origin,
            .columns = splats.columns,
            .clip = splats.clip};
}

void appendSplats(Splats& to, const Splats& from, std::size_t begin, std::size_t end) {
    assert(to.shDegree == from.shDegree && to.origin == from.origin && to.columns == from.columns &&
           (!to.clip || from.clip));
    const std::size_t stride = from.shStride();
    to.items.insert(to.items.end(), from.items.data() + begin, from.items.data() + end);
    to.sh.insert(to.sh.end(), from.sh.data() + begin * stride, from.sh.data() + end * stride);
    to.columnValues.insert(to.columnValues.end(), from.columnsOf(begin).data(), from.columnsOf(end).data());
    if (to.clip)
        to.motions.insert(to.motions.end(), from.motions.data() + begin, from.motions.data() + end);
}

void appendSplats(Splats& to, const Splats& from) {
    appendSplats(to, from, 0, from.size());
}

Splats gatherSplats(const Splats& splats, std::span<const std::uint32_t> indices) {
    Splats gathered = emptyLike(splats);
    gathered.resize(indices.size());
    parallelBlocks(indices.size(), 16384, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            gathered.items[i] = splats.items[indices[i]];
            std::ranges::copy(splats.shOf(indices[i]), gathered.shOf(i).begin());
            std::ranges::copy(splats.columnsOf(indices[i]), gathered.columnsOf(i).begin());
            if (splats.clip)
                gathered.motions[i] = splats.motions[indices[i]];
        }
    });
    return gathered;
}

void setShDegree(Splats& splats, int degree) {
    if (degree == splats.shDegree)
        return;
    const std::size_t stride = 3 * shCoefficientCount(degree);
    const std::size_t shared = std::min(stride, splats.shStride());
    std::vector<float> sh(splats.size() * stride);
    for (std::size_t i = 0; i < splats.size(); ++i)
        std::copy_n(splats.shOf(i).data(), shared, sh.data() + i * stride);
    splats.sh = std::move(sh);
    splats.shDegree = degree;
}

void setColumns(Splats& splats, const std::vector<SplatColumn>& columns) {
    if (columns == splats.columns)
        return;
    std::vector<double> values(splats.size() * columns.size());
    for (std::size_t from = 0; from < splats.columns.size(); ++from) {
        const std::size_t to =
            std::ranges::find(columns, splats.columns[from].name, &SplatColumn::name) - columns.begin();
        for (std::size_t i = 0; to < columns.size() && i < splats.size(); ++i)
            values[i * columns.size() + to] = splats.columnsOf(i)[from];
    }
    splats.columnValues = std::move(values);
    splats.columns = columns;
}

void setClip(Splats& splats, const std::optional<Clip>& clip) {
    splats.clip = clip;
    splats.resize(splats.size());
}

Bounds boundsOf(const Splats& splats) {
    Bounds bounds;
    for (const Splat& splat : splats.items) {
        for (int axis = 0; axis < 3; ++axis) {
            const double value = splats.origin[axis] + splat.position[axis];
            bounds.min[axis] = std::min(bounds.min[axis], value);
            bounds.max[axis] = std::max(bounds.max[axis], value);
        }
    }
    return bounds;
}

} // namespace stipple::inline core
