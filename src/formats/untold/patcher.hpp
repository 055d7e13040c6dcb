#pragma once

#include "formats/untold/file.hpp"

namespace stipple::inline formats::untold {

/// Throws ErrorKind::invalidArgument unless the link may be stored.
void checkLink(const SplatLink& link);

/// Returns the file with this link, which has been checked, as the entity's only one, or with none. The
/// result has been read back.
Bytes withLink(const File& file, std::uint32_t entity, const std::optional<SplatLink>& link);

} // namespace stipple::inline formats::untold
