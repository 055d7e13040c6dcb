#pragma once

#include "core/framing/directions.hpp"

#include <stipple/first_view.hpp>

namespace stipple::inline core {

SubjectKind kindOf(const Survey& survey, const Directions& directions, const glm::dvec3& up);

/// Returns where a person could stand in a site or an interior and see most, relative to the survey's centre.
/// It returns nothing if there is no room to stand.
std::optional<StartCamera> standpointIn(const Survey& survey, const glm::dvec3& up, SubjectKind kind);

} // namespace stipple::inline core
