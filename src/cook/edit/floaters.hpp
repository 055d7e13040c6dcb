#pragma once

#include "cook/edit/recording.hpp"

namespace stipple::inline cooking {

/// Returns the recording without its floaters, haze and far islands, or with `inverts` only those.
/// `dropped` counts the others, and must outlive the result. docs/cleaning.md has the rules.
std::unique_ptr<SplatReader> withoutFloaters(std::unique_ptr<Recording> recording, bool inverts,
                                             std::uint64_t& dropped, const Job& job);

} // namespace stipple::inline cooking
