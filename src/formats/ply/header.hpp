#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple::inline formats {

enum class PlyEncoding { littleEndian, bigEndian, ascii };
using PlyType = ColumnType;

std::size_t sizeOf(PlyType type);
std::string_view nameOf(PlyType type);

struct PlyProperty {
    std::string name;
    PlyType type = PlyType::f32;
    std::optional<PlyType> listCountType;
    std::size_t offset = 0; ///< In a binary row without lists.

    /// If this is set, the bits of the u16 are a half float, for which PLY has no type.
    bool isHalf = false;
};

struct PlyElement {
    std::string name;
    std::uint64_t count = 0;
    std::vector<PlyProperty> properties;
    std::size_t rowSize = 0; ///< In binary, when every list is empty.
    bool hasLists = false;

    const PlyProperty* find(std::string_view propertyName) const;
};

struct PlyHeader {
    PlyEncoding encoding = PlyEncoding::littleEndian;

    /// An `obj_info` line is a comment that begins with that word.
    std::vector<std::string> comments;

    std::vector<PlyElement> elements;
    std::uint64_t size = 0;

    const PlyElement* find(std::string_view elementName) const;
};

/// Also checks that the file is long enough for the rows it claims, and reports bytes after them.
PlyHeader readPlyHeader(const ByteSource& source, const Job& job);

/// Reports anything but white space that follows the last row, which ends at offset `end`.
void reportSurplus(const ByteSource& source, std::uint64_t end, const Job& job);

/// Returns the first lines of a binary file, with the capture's comments.
std::string plyPreamble(const Capture& capture);

/// Returns the SH degree for which the element has `f_rest_*` properties.
int shDegreeOf(const PlyElement& element, const ByteSource& source);

/// PLY numbers SH by channel and then by coefficient. This returns the number of value `index` of
/// Splats::shOf.
constexpr std::size_t plyShNumber(std::size_t index, int degree) {
    return index % 3 * shCoefficientCount(degree) + index / 3;
}

} // namespace stipple::inline formats
