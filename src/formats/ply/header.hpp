#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple::inline formats {

enum class PlyEncoding { littleEndian, bigEndian, ascii };
enum class PlyType { i8, u8, i16, u16, i32, u32, f32, f64 };

std::size_t sizeOf(PlyType type);

struct PlyProperty {
    std::string name;
    PlyType type = PlyType::f32;
    std::optional<PlyType> listCountType;
    std::size_t offset = 0; ///< In a binary row without lists.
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
    std::vector<std::string> comments;
    std::vector<PlyElement> elements;
    std::uint64_t size = 0;

    const PlyElement* find(std::string_view elementName) const;
};

/// Also checks that the file is long enough for the rows it claims, and warns of bytes after them.
PlyHeader readPlyHeader(const ByteSource& source, const Job& job);

/// The model, origin and up axis that comments give, and the comments that say something else.
StreamHeader interpretComments(const std::vector<std::string>& comments);

/// The first lines of a binary file, with the comments that interpretComments turns back into `header`.
std::string plyPreamble(const StreamHeader& header, const Job& job);

/// The SH degree for which the element has `f_rest_*` properties.
int shDegreeOf(const PlyElement& element, const ByteSource& source);

/// PLY numbers SH by channel and then by coefficient: the number of value `index` of Splats::shOf.
constexpr std::size_t plyShNumber(std::size_t index, int degree) {
    return index % 3 * shCoefficientCount(degree) + index / 3;
}

/// Removes the first word from `text` and returns it; empty if there is none.
std::string_view takeWord(std::string_view& text);

/// Reads the whole of `word`, which may be nan or inf.
std::optional<double> parseNumber(std::string_view word);

} // namespace stipple::inline formats
