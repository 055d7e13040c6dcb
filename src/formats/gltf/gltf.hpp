#pragma once

#include "formats/format_limits.hpp"
#include "formats/json.hpp"
#include "formats/splat_reader.hpp"
#include "io/temp_file.hpp"

// This header reads and writes glTF 2.0 with KHR_gaussian_splatting.

namespace stipple::inline formats {

/// Reads every splat primitive of the default scene, with its node's transform, in a trained PLY's axes.
/// `json` is the content of a .gltf file, and absent for a GLB. `placement` takes glTF's axes elsewhere
/// instead, as a tileset does.
std::unique_ptr<SplatReader> openGltf(const ByteSourcePtr& source, const std::optional<Json>& json,
                                      const ReadOptions& options, const Job& job,
                                      const std::optional<Transform>& placement = {});

inline constexpr FormatLimits kGlbLimits{
    .maxShDegree = 3, .storesComments = true, .placesOrigin = true, .definesUp = true};

std::uint64_t mostGlbSplats(int shDegree);

/// Writes one primitive of floats, from up to mostGlbSplats. An origin becomes its node's translation. A
/// capture whose up is known is stood upright, and the asset's `extras` tell the reader how to turn it back.
void writeGlb(SplatReader& reader, TempFile& file, const Job& job);

namespace gltf {

inline constexpr std::string_view kExtension = "KHR_gaussian_splatting";
inline constexpr std::string_view kSpzExtension = "KHR_gaussian_splatting_compression_spz_2";
inline constexpr std::string_view kDraftSpzExtension = "KHR_spz_gaussian_splats_compression";
inline constexpr int kMaxShDegree = 3;

/// Stipple's own object has this key in `asset.extras`.
inline constexpr const char* kOwnExtras = "stipple";

inline constexpr std::uint32_t kMagic = 0x46546C67;
inline constexpr std::uint32_t kJsonChunk = 0x4E4F534A;
inline constexpr std::uint32_t kBinaryChunk = 0x004E4942;

/// The transform goes either way between glTF's left, up, front and a PLY's right, down, front.
inline constexpr Transform kAxisChange{.linear = {{{-1, 0, 0}, {0, -1, 0}, {0, 0, 1}}}};

/// Returns all of a GLB that comes before its buffer, whose size is a multiple of 4.
Bytes headOfGlb(std::string json, std::uint64_t bufferBytes);

/// Returns the attribute of SH coefficient `index`, counting from the constant one.
std::string shAttributeName(std::size_t index);

} // namespace gltf
} // namespace stipple::inline formats
