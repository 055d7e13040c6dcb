#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// This header has versions 1 to 4 of Untold Engine's scene container, as it lies on disk.

namespace stipple::inline formats::untold {

inline constexpr std::array<char, 8> kMagic{'U', 'N', 'T', 'O', 'L', 'D', 0, 0};
inline constexpr std::uint32_t kLatestVersion = 4;
inline constexpr std::uint32_t kAnimationFile = 5; ///< The last of the file types.
inline constexpr std::uint32_t kNone = 0xFFFFFFFF;
inline constexpr std::size_t kChunkAlignment = 16;

using Box = std::array<float, 6>;
using Matrix = std::array<float, 16>; ///< Column after column.
using Hash = std::array<std::uint8_t, 32>;

struct Header {
    std::array<char, 8> magic;
    std::uint32_t version;
    std::uint32_t fileType;
    std::uint32_t flags;
    std::uint32_t headerSize; ///< Some good files state a wrong size.
    std::uint32_t chunkCount;
    std::array<std::uint32_t, 4> informativeCounts;
    std::uint32_t vertexLayout;
    std::uint32_t reserved;
    Box worldBounds;
    Matrix rootTransform;
    Hash contentHash; ///< A hash of zeros is not checked.
    std::array<std::uint8_t, 32> padding;
};

/// Any other value is legal too.
enum class ChunkType : std::uint32_t {
    strings = 1,
    entities = 2,
    meshes = 3,
    materials = 4,
    textures = 5,
    vertices = 6,
    indices = 7,
    edges = 18,
    links = 25,
    lastKnown = 28,
};

enum class Compression : std::uint32_t { none, lz4, zstd };

struct ChunkEntry {
    ChunkType type;
    Compression compression;
    std::uint64_t offset;
    std::uint64_t storedBytes;
    std::uint64_t unpackedBytes;
    std::uint32_t recordCount;
    std::uint32_t reserved;
};

struct EntityRecord {
    std::uint32_t id;
    std::uint32_t parent;
    std::uint32_t name;
    std::uint32_t firstMesh;
    std::uint32_t meshCount;
    std::uint32_t flags;
    Box localBounds;
    Box worldBounds;
    Matrix transform;
};

struct MeshRecord {
    std::uint32_t entity;
    std::uint32_t name;
    std::uint32_t material;
    std::uint32_t indexType; ///< 1 for 16 bits and 2 for 32.
    std::uint32_t vertexCount;
    std::uint32_t indexCount;
    std::uint32_t vertexStride;
    std::uint32_t flags;
    std::uint64_t vertexOffset;
    std::uint64_t indexOffset;
    std::uint64_t vertexBytes;
    std::uint64_t indexBytes;
    std::uint64_t gpuBytes;
    std::uint32_t edgeOffset;
    std::uint32_t edgeCount;
    Box localBounds;

    std::uint64_t indexSize() const { return std::uint64_t{2} * indexType; }
};

struct VertexRecord {
    std::array<float, 3> position;
    std::uint32_t normal; ///< Ten signed bits an axis.
    std::uint32_t tangent;
    std::uint32_t uv; ///< Two half floats, from the texture's bottom left corner.
    std::uint32_t secondUv;
    std::array<std::uint8_t, 4> color;
};

/// All versions share this part of a material.
struct MaterialRecord {
    std::uint32_t name;
    std::uint32_t flags; ///< The low two bits are the alpha mode: opaque, mask or blend.
    std::array<float, 4> baseColor;
    std::array<float, 3> emissive;
    float normalScale;
    float metallic;
    float roughness;
    float occlusionStrength;
    float alphaCutoff;
    std::uint32_t baseColorTexture;
    std::array<std::uint32_t, 3> surfaceTextures;
    std::uint32_t emissiveTexture;
    std::uint32_t occlusionTexture;
    std::uint32_t heightTexture; ///< Versions before 3 have something else here.
};

/// The sizes are listed by version, from 1. The last word is the transmission, which older exporters leave at
/// 0.
inline constexpr std::array<std::size_t, kLatestVersion> kMaterialBytes{88, 88, 100, 108};

struct TextureRecord {
    std::uint32_t name;
    std::uint32_t uri;
    std::uint32_t format;
    std::array<std::uint32_t, 5> description;
};

inline constexpr std::uint32_t kLastTextureFormat = 9;

inline constexpr std::uint32_t kMeshTwin = 0x1;
inline constexpr std::uint32_t kEnvironment = 0x2;
inline constexpr std::uint32_t kWindowWorld = 0x4;
inline constexpr std::uint32_t kAligned = 0x8;
inline constexpr std::size_t kMaxLinkLevels = 4;

/// Untold Engine calls this record `gaussianAsset`.
struct LinkRecord {
    std::uint32_t entity;
    std::uint32_t payload;
    std::uint32_t flags;
    std::uint32_t levelCount;
    std::array<std::uint32_t, kMaxLinkLevels> levelSplats;
    std::array<float, kMaxLinkLevels> switchHeights;
    float occluderShrink;
    float exposureOffsetEv;
    float swapDistance;

    /// The remaining fields are all zeros without kAligned.
    std::array<float, 3> translation;
    float yawDegrees;
    float scale;
};

static_assert(sizeof(Header) == 204 && offsetof(Header, contentHash) == 140);
static_assert(sizeof(ChunkEntry) == 40 && sizeof(EntityRecord) == 136 && sizeof(MeshRecord) == 104);
static_assert(sizeof(VertexRecord) == 32 && sizeof(TextureRecord) == 32 && sizeof(LinkRecord) == 80);
static_assert(offsetof(MaterialRecord, baseColorTexture) == 56 && sizeof(MaterialRecord) == 84);

} // namespace stipple::inline formats::untold
