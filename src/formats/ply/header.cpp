#include "formats/ply/header.hpp"

#include "core/fail.hpp"
#include "formats/words.hpp"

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
    property.isHalf = word == "half" || word == "float16";
    const auto type = property.isHalf ? PlyType::u16 : parseType(word);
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
    if (keyword == "obj_info")
        header.comments.push_back(fmt::format("obj_info {}", trimmed(words)));
    return keyword == "comment" || keyword == "obj_info" || keyword.empty();
}

/// A transfer or checkout in text mode puts a carriage return before every line feed, in the rows too.
bool hasConvertedLineEnds(const PlyHeader& header, const ByteSource& source) {
    const Bytes bytes =
        source.read(header.size - 2, std::min<std::uint64_t>(source.size() - header.size, 1 << 16) + 2);
    std::size_t lineFeeds = 0;
    for (std::size_t i = 1; i < bytes.size(); ++i) {
        if (bytes[i] == '\n' && bytes[i - 1] != '\r')
            return false;
        lineFeeds += bytes[i] == '\n' && header.size - 2 + i + 1 < source.size();
    }
    return lineFeeds > 1;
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
    if (!ascii && left > 0 && hasConvertedLineEnds(header, source))
        fail(ErrorKind::corrupt,
             "{}: its line endings were converted to CRLF, which has damaged its binary rows; "
             "copy it again in binary mode",
             source.name());
    if (exact)
        reportSurplus(source, source.size() - left, job);
}

} // namespace

std::size_t sizeOf(PlyType type) {
    return kTypes[static_cast<std::size_t>(type)].size;
}

std::string_view nameOf(PlyType type) {
    return kTypes[static_cast<std::size_t>(type)].classic;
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

std::string plyPreamble(const Capture& capture) {
    std::string text = "ply\nformat binary_little_endian 1.0\ncomment Generated by Stipple\n";
    for (const std::string& line : creditsOf(capture))
        if (text.size() + line.size() < kMaxHeaderBytes / 2)
            text += fmt::format("{}{}\n", line.starts_with("obj_info ") ? "" : "comment ", line);
    for (const std::string& line : statementsOf(capture))
        text += fmt::format("comment {}\n", line);
    return text;
}

void reportSurplus(const ByteSource& source, std::uint64_t end, const Job& job) {
    const std::uint64_t count = source.size() - end;
    if (count > kUsualHeaderBytes ||
        asText(source.read(end, count)).find_first_not_of(" \t\r\n") != std::string_view::npos)
        job.report(Severity::damage,
                   fmt::format("{}: ignored {} bytes after the last row; the header may count too few rows",
                               source.name(), count));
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
