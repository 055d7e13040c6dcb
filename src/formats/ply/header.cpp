#include "formats/ply/header.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kUsualHeaderBytes = 8192;
constexpr std::size_t kMaxHeaderBytes = 1 << 20;

struct TypeNames {
    std::string_view classic;
    std::string_view sized;
    std::size_t size;
};

constexpr std::array<TypeNames, 8> kTypes{{{"char", "int8", 1},
                                           {"uchar", "uint8", 1},
                                           {"short", "int16", 2},
                                           {"ushort", "uint16", 2},
                                           {"int", "int32", 4},
                                           {"uint", "uint32", 4},
                                           {"float", "float32", 4},
                                           {"double", "float64", 8}}};

/// Indexed by SplatModel.
constexpr std::array<std::string_view, 3> kRenderModes{"default", "mip", "2dgs"};

bool isSpace(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

std::string_view trimmed(std::string_view text) {
    while (!text.empty() && isSpace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isSpace(text.back()))
        text.remove_suffix(1);
    return text;
}

std::optional<PlyType> parseType(std::string_view word) {
    for (std::size_t type = 0; type < kTypes.size(); ++type)
        if (word == kTypes[type].classic || word == kTypes[type].sized)
            return static_cast<PlyType>(type);
    return std::nullopt;
}

bool parseFormat(std::string_view words, PlyHeader& header) {
    constexpr std::array<std::string_view, 3> kNames{"binary_little_endian", "binary_big_endian", "ascii"};
    const auto* const name = std::ranges::find(kNames, takeWord(words));
    header.encoding = static_cast<PlyEncoding>(name - kNames.begin());
    return name != kNames.end();
}

bool parseElement(std::string_view words, PlyHeader& header) {
    PlyElement& element = header.elements.emplace_back(PlyElement{std::string(takeWord(words))});
    const std::string_view count = takeWord(words);
    const auto [end, error] = std::from_chars(count.begin(), count.end(), element.count);
    return error == std::errc() && end == count.end();
}

bool parseProperty(std::string_view words, PlyElement& element) {
    PlyProperty property{.offset = element.rowSize};
    std::string_view word = takeWord(words);
    if (word == "list") {
        property.listCountType = parseType(takeWord(words));
        if (!property.listCountType)
            return false;
        element.hasLists = true;
        word = takeWord(words);
    }
    const auto type = parseType(word);
    property.name = trimmed(words);
    if (!type || property.name.empty())
        return false;
    property.type = *type;
    element.rowSize += sizeOf(property.listCountType.value_or(*type));
    element.properties.push_back(std::move(property));
    return true;
}

bool parseLine(std::string_view keyword, std::string_view words, PlyHeader& header) {
    if (keyword == "format")
        return parseFormat(words, header);
    if (keyword == "element")
        return parseElement(words, header);
    if (keyword == "property")
        return !header.elements.empty() && parseProperty(words, header.elements.back());
    if (keyword == "comment")
        header.comments.emplace_back(trimmed(words));
    return keyword == "comment" || keyword == "obj_info" || keyword.empty();
}

void checkLength(const PlyHeader& header, const ByteSource& source, const Job& job) {
    const bool ascii = header.encoding == PlyEncoding::ascii;
    std::uint64_t left = source.size() - header.size;
    bool exact = !ascii;
    for (const PlyElement& element : header.elements) {
        const std::uint64_t leastRow = ascii ? element.properties.size() : element.rowSize;
        if (leastRow > 0 && element.count > left / leastRow)
            fail(ErrorKind::corrupt,
                 "{}: cut short: the header promises {} rows of \"{}\", but there is room for only {}",
                 source.name(), element.count, element.name, left / leastRow);
        left -= element.count * leastRow;
        exact &= !element.hasLists || element.count == 0;
    }
    if (exact && left > 0)
        job.warn(fmt::format("{}: ignored {} bytes after the last row", source.name(), left));
}

/// In lower case, with ':' and '=' as spaces.
std::string normalised(std::string comment) {
    for (char& letter : comment) {
        if (letter >= 'A' && letter <= 'Z')
            letter += 'a' - 'A';
        else if (letter == ':' || letter == '=')
            letter = ' ';
    }
    return comment;
}

bool interpretUp(std::string_view word, StreamHeader& header) {
    if (word.empty() || word.back() < 'x' || word.back() > 'z')
        return false;
    const int axis = word.back() - 'x';
    const std::string_view sign = word.substr(0, word.size() - 1);
    if (!sign.empty() && sign != "+" && sign != "-")
        return false;
    // A trained scene's y points down.
    header.up.emplace()[axis] = sign == "-" || (sign.empty() && axis == 1) ? -1 : 1;
    return true;
}

bool interpretOffset(std::string_view words, StreamHeader& header) {
    Vec3 offset{};
    for (double& value : offset)
        value = parseNumber(takeWord(words)).value_or(NAN);
    if (allFinite(offset))
        header.origin = offset;
    return allFinite(offset);
}

bool interpret(std::string_view words, StreamHeader& header) {
    const std::string_view key = takeWord(words);
    if (key == "offset")
        return interpretOffset(words, header);
    const std::string_view value = takeWord(words);
    if (key == "vertical" && value == "axis")
        return interpretUp(takeWord(words), header);
    const auto* const mode = std::ranges::find(kRenderModes, value);
    if (key == "splatrendermode" && mode != kRenderModes.end())
        header.model = static_cast<SplatModel>(mode - kRenderModes.begin());
    else if ((key == "postshot.anti_aliasing" || key == "antialiased") && (value == "0" || value == "1"))
        header.model = value == "1" ? SplatModel::antialiased : SplatModel::standard;
    else
        return false;
    return true;
}

} // namespace

std::size_t sizeOf(PlyType type) {
    return kTypes[static_cast<std::size_t>(type)].size;
}

std::string_view takeWord(std::string_view& text) {
    const auto* const begin = std::ranges::find_if_not(text, isSpace);
    const auto* const end = std::find_if(begin, text.end(), isSpace);
    text = {end, text.end()};
    return {begin, end};
}

std::optional<double> parseNumber(std::string_view word) {
    if (word.starts_with('+'))
        word.remove_prefix(1);
    double value = 0;
    const auto [end, error] = fast_float::from_chars(word.begin(), word.end(), value);
    return error == std::errc() && end == word.end() ? std::optional(value) : std::nullopt;
}

const PlyProperty* PlyElement::find(std::string_view propertyName) const {
    const auto found = std::ranges::find(properties, propertyName, &PlyProperty::name);
    return found == properties.end() || found->listCountType ? nullptr : &*found;
}

const PlyElement* PlyHeader::find(std::string_view elementName) const {
    const auto found = std::ranges::find(elements, elementName, &PlyElement::name);
    return found == elements.end() ? nullptr : &*found;
}

PlyHeader readPlyHeader(const ByteSource& source, const Job& job) {
    Bytes head = source.head(kUsualHeaderBytes);
    if (asText(head).find("\nend_header") > kUsualHeaderBytes / 2)
        head = source.head(kMaxHeaderBytes);
    const std::string_view text = asText(head);
    PlyHeader header;
    for (int number = 1;; ++number) {
        const std::size_t end = text.find('\n', header.size);
        if (end == std::string_view::npos && source.size() > text.size())
            fail(ErrorKind::limit, "{}: no end_header within the limit of {} bytes", source.name(),
                 text.size());
        if (end == std::string_view::npos)
            fail(ErrorKind::corrupt, "{}: cut short in the header: no line feed follows an end_header",
                 source.name());
        const std::string_view line = trimmed(text.substr(header.size, end - header.size));
        header.size = end + 1;
        if (line == "end_header")
            break;
        std::string_view words = line;
        const std::string_view keyword = takeWord(words);
        if (number > 1 && !parseLine(keyword, words, header))
            fail(ErrorKind::corrupt, "{}: line {} of the header is not valid PLY: {:?}", source.name(),
                 number, line.substr(0, 60));
    }
    checkLength(header, source, job);
    return header;
}

StreamHeader interpretComments(const std::vector<std::string>& comments) {
    StreamHeader header;
    for (const std::string& comment : comments) {
        const std::string words = normalised(comment);
        // What a file says of its own making would be untrue of a copy.
        if (!interpret(words, header) && !words.starts_with("generated by") &&
            !words.starts_with("sh degree"))
            header.comments.push_back(comment);
    }
    return header;
}

std::string plyPreamble(const StreamHeader& header, const Job& job) {
    std::string text = "ply\nformat binary_little_endian 1.0\ncomment Generated by Stipple\n";
    for (std::string comment : header.comments) {
        std::ranges::replace_if(comment, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
        if (StreamHeader ignored;
            text.size() + comment.size() < kMaxHeaderBytes / 2 && !interpret(normalised(comment), ignored))
            text += fmt::format("comment {}\n", comment);
    }
    if (header.model != SplatModel::standard)
        text += fmt::format("comment SplatRenderMode: {}\n", kRenderModes[static_cast<int>(header.model)]);
    for (int axis = 0; header.up && axis < 3; ++axis) {
        const double usualSign = axis == 1 ? -1 : 1;
        if (const double along = (*header.up)[axis]; std::abs(along) > 0.999)
            text += fmt::format("comment Vertical Axis: {}{}\n",
                                along * usualSign > 0 ? "" : (along > 0 ? "+" : "-"), "xyz"[axis]);
    }
    if (const auto [x, y, z] = header.origin; header.origin != Vec3{}) {
        text += fmt::format("comment Offset: {} {} {}\n", x, y, z);
        job.warn(fmt::format("to keep their precision, positions are written relative to ({}, {}, {}); the "
                             "file's Offset comment says so, but most other tools ignore it",
                             x, y, z));
    }
    return text;
}

int shDegreeOf(const PlyElement& element, const ByteSource& source) {
    const std::size_t count = std::ranges::count_if(
        element.properties, [](const PlyProperty& property) { return property.name.starts_with("f_rest_"); });
    for (int degree = 0; degree <= kMaxShDegree; ++degree)
        if (count == 3 * shCoefficientCount(degree))
            return degree;
    fail(ErrorKind::unsupported,
         "{}: has {} f_rest properties, but SH degrees 0 to 4 take 0, 9, 24, 45 or 72", source.name(), count);
}

} // namespace stipple::inline formats
