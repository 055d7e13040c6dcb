#pragma once

#include "core/extent.hpp"
#include "core/time.hpp"

#include <array>
#include <cstdint>
#include <string_view>

// This header has the fixed-size records of a .stipple file, which docs/stipple-format.md specifies.

namespace stipple::inline formats::dot_stipple {

inline constexpr std::string_view kMagic{"STIPPLE\0", 8};
inline constexpr std::uint32_t kVersion = 1;

inline constexpr std::uint32_t kMaxManifestBytes = 16 << 20;
inline constexpr std::uint32_t kMaxPageNodes = 1 << 16;
inline constexpr std::uint32_t kMaxNodeSplats = 1 << 14;
inline constexpr int kMaxLevel = 63;

/// No box reaches further from zero, so that distances can be squared in floats.
inline constexpr float kMaxCoordinate = 1e15F;

struct Header {
    std::array<char, 8> magic{};
    std::uint32_t version = kVersion;
    std::uint32_t manifestBytes = 0;
    std::uint64_t fileBytes = 0;
    std::uint32_t manifestCrc = 0;

    /// The checksum covers the fields before it.
    std::uint32_t crc = 0;

    bool operator==(const Header&) const = default;
};

/// A range is bytes of the body, which follows the manifest. Whatever names them holds their checksum, so one
/// header vouches for the whole file.
struct Range {
    std::uint64_t offset = 0;
    std::uint32_t bytes = 0;
    std::uint32_t crc = 0;
};

/// The movement says which columns a node's content has before those of still splats.
enum class Movement : std::uint16_t { none, straight, curved };

struct NodeRecord {
    /// These three members are as in select/tree.hpp.
    Extent extent;
    float spacing = 0;
    float error = 0;

    /// The values are those of FilterScale: the training pixel, the spacing and the focal length.
    std::array<float, 3> filterScale{};

    /// The shift is added to the content's positions, so that a part joins a larger file without being
    /// encoded again.
    glm::vec3 shift{0};

    /// A node of a clip may have no splats, and then only groups its children by time.
    std::uint32_t splats = 0;
    std::uint32_t childCount = 0;

    /// The level is 0 in a leaf, and else more than in any child.
    std::uint16_t level = 0;

    Movement movement = Movement::none;

    /// A node's period covers those of its children.
    Period period;

    Range content;

    /// The range has no bytes if the children are in the node's own page.
    Range childPage;
};

static_assert(sizeof(Header) == 32 && sizeof(NodeRecord) == 112, "these are copied to and from files whole");

} // namespace stipple::inline formats::dot_stipple
