#pragma once

#include "formats/untoldgs/layout.hpp"

#include <string>

// These checks refuse what Untold Engine refuses, in its order. Both throw ErrorKind::corrupt or unsupported,
// naming `file`.

namespace stipple::inline formats::untoldgs {

/// Takes the first kHeaderBytes of a file, or all of a shorter one. Afterwards both indexes and the tree are
/// known to lie within `fileSize`.
Header checkHeader(ByteView start, const std::string& file);

/// Afterwards every payload lies within `fileSize`, and every chunk or node that is named exists. Ranges of
/// fine chunks may still be anything, and children come after their parent but need not divide its chunks.
void checkIndex(const Index& index, const std::string& file);

} // namespace stipple::inline formats::untoldgs
