#pragma once

#include "formats/untold/layout.hpp"

#include <stipple/links.hpp>

#include <string_view>

namespace stipple::inline formats::untold {

/// Returns what makes Untold Engine refuse the record's numbers, or nothing.
std::string_view faultOf(const LinkRecord& record);

/// The record must have passed faultOf().
SplatLink toLink(const LinkRecord& record, std::string_view payload);

/// Leaves the entity and the payload zero. Throws ErrorKind::invalidArgument for numbers that may not be
/// stored.
LinkRecord toRecord(const SplatLink& link);

} // namespace stipple::inline formats::untold
