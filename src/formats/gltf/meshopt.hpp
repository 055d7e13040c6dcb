#pragma once

#include "formats/json.hpp"

// These functions decode buffer views that meshoptimizer has compressed. The two extensions describe them
// alike.

namespace stipple::inline formats::gltf {

inline constexpr std::string_view kMeshoptExtension = "KHR_meshopt_compression";
inline constexpr std::string_view kFirstMeshoptExtension = "EXT_meshopt_compression";

/// Returns the bytes that a view's `extension` claims to unpack to. The caller must bound them.
std::uint64_t meshoptSize(const Json& extension);

/// Unpacks a view and applies its filter. Both arguments may be untrusted.
Bytes decodeMeshopt(const Json& extension, ByteView packed);

} // namespace stipple::inline formats::gltf
