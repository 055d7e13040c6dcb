#pragma once

#include <stipple/splats.hpp>

namespace stipple::python {

/// Columns hold splats as gsplat does: an array for each attribute, linear scales, and band 0 among the SH.
template <typename Array>
struct Columns {
    Array means, quats, scales, opacities, sh;
};

Columns<std::vector<float>> columnsOf(const Splats& splats);

/// Throws if the arrays do not hold the same number of splats of that degree.
Splats splatsOf(const Columns<std::span<const float>>& columns, int shDegree);

/// Takes the bytes of a NumPy array whose records are laid out as Motion is. Throws unless it has `count`.
std::vector<Motion> motionsOf(std::span<const std::uint8_t> records, std::size_t count);

} // namespace stipple::python
