#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace stipple {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool isLetterOrDigit(char letter) {
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
}

std::size_t firstOf(std::string_view text, std::string_view marks, std::size_t from = 0) {
    return std::min(text.find_first_of(marks, from), text.size());
}

/// Returns where the first URL's scheme begins. One slash is enough, since a URL that was taken for a path
/// loses the other.
std::size_t findUrl(std::string_view text, std::size_t from = 0) {
    for (std::size_t colon = text.find(":/", from); colon != kNowhere; colon = text.find(":/", colon + 1)) {
        std::size_t start = colon;
        while (start > from && isLetterOrDigit(text[start - 1]))
            --start;
        if (colon - start >= 2)
            return start;
    }
    return kNowhere;
}

/// Returns how far a URL may reach in `text`, which begins after its scheme. People paste URLs with spaces in
/// them.
std::size_t reachOfUrl(std::string_view text) {
    std::size_t end = 0;
    while ((end = firstOf(text, " ", end + 1)) < text.size()) {
        const std::string_view word = text.substr(end + 1, firstOf(text, " ", end + 1) - end - 1);
        if (text[end - 1] == ':' || findUrl(word) <= 1)
            break;
    }
    return end;
}

/// Tells "example.com:8080" from "user:pass", the start of a password that has a slash in it.
bool isServer(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon == kNowhere || text.ends_with(']'))
        return true;
    const std::string_view host = text.substr(0, colon);
    return text.find_first_not_of("0123456789", colon + 1) == kNowhere &&
           (host.find('.') != kNowhere || host.ends_with(']') || host == "localhost");
}

std::size_t lengthOfCredentials(std::string_view url) {
    const std::size_t at = url.find('@');
    const std::size_t end = firstOf(url, "/?# ");
    if (at == kNowhere || (at > end && isServer(url.substr(0, end))))
        return 0;
    const std::size_t length = url.rfind('@', firstOf(url, "/?# ", at)) + 1;
    // What follows is more of the password if it is no host's name, and another `@` comes before the query.
    const std::string_view rest = url.substr(length, firstOf(url, "? ", length) - length);
    const std::string_view host = rest.substr(0, firstOf(rest, "/#"));
    const bool goesOn =
        host.find_first_of(".[:") == kNowhere && host != "localhost" && rest.find('@') != kNowhere;
    return goesOn ? length + rest.find('@') + 1 : length;
}

/// Returns where the query or fragment begins. Later words may be prose, so only a `?` within one counts
/// there.
std::size_t startOfQuery(std::string_view url) {
    if (const std::size_t mark = firstOf(url, "?# "); mark == url.size() || url[mark] != ' ')
        return mark;
    const std::size_t mark = firstOf(url, "?");
    return mark + 1 < url.size() && url[mark + 1] != ' ' ? mark : url.size();
}

/// The query ends with the last word that adds a parameter, less the punctuation of the text around it.
std::size_t endOfQuery(std::string_view url, std::size_t start, char opening, bool isLast) {
    const std::size_t parameter = url.rfind('&');
    std::size_t end = firstOf(url, " ", parameter == kNowhere ? start : std::max(start, parameter));
    if (end > start && (end < url.size() || !isLast) &&
        std::string_view(":;,").find(url[end - 1]) != kNowhere)
        --end;
    const bool isQuoted = opening == '"' || opening == '\'' || opening == '(';
    return end > start && isQuoted && url[end - 1] == (opening == '(' ? ')' : opening) ? end - 1 : end;
}

/// A relative URL, or one typed without its scheme, shows only by its "?name=". It may be a file's name too,
/// so dots say that something is left out.
std::string withoutBareQueries(std::string_view text) {
    std::string shown;
    for (std::size_t mark = 0; (mark = text.find('?')) != kNowhere;) {
        shown += text.substr(0, mark + 1);
        text.remove_prefix(mark + 1);
        if (const std::size_t equals = firstOf(text, "= ?"); text.substr(equals).starts_with('=')) {
            const std::size_t end = firstOf(text, " ");
            shown += "...";
            text.remove_prefix(text.find_last_not_of(":;,\"')", end - 1) + 1);
        }
    }
    return shown += text;
}

struct Character {
    std::uint32_t code = 0;
    std::size_t bytes = 0; ///< 0 if the text does not begin with UTF-8.
};

Character firstCharacter(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text[0]);
    const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
    if (bytes == 0)
        return {lead, 1};
    if (bytes == 1 || bytes > 4 || bytes > text.size())
        return {};
    std::uint32_t code = lead & (0x7FU >> bytes);
    for (const char next : text.substr(1, bytes - 1)) {
        if ((next & 0xC0) != 0x80)
            return {};
        code = code << 6 | (next & 0x3F);
    }
    const std::uint32_t least = bytes == 2 ? 0x80 : bytes == 3 ? 0x800 : 0x10000;
    const bool isSurrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least || code > 0x10FFFF || isSurrogate ? Character{} : Character{code, bytes};
}

/// Matches the C0 and C1 controls, Unicode's line breaks, and its controls of bidirectional text.
bool isControl(std::uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
           code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

} // namespace

std::string withoutSecrets(std::string_view text) {
    std::string shown;
    for (std::size_t scheme = 0; (scheme = findUrl(text)) != kNowhere;) {
        const char opening = scheme > 0 ? text[scheme - 1] : ' ';
        const std::size_t server =
            std::min(text.find_first_not_of('/', text.find(':', scheme) + 1), text.size());
        shown += text.substr(0, server);
        text.remove_prefix(server);

        std::string_view url = text.substr(0, reachOfUrl(text));
        text.remove_prefix(url.size());
        url.remove_prefix(lengthOfCredentials(url));
        const std::size_t query = startOfQuery(url);
        shown += url.substr(0, query);
        shown += url.substr(endOfQuery(url, query, opening, text.empty()));
    }
    return withoutBareQueries(shown += text);
}

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const auto [code, bytes] = firstCharacter(text);
        if (bytes == 0)
            shown += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text[0]));
        else if (isControl(code))
            shown += fmt::format("\\u{:04x}", code);
        else
            shown += text.substr(0, bytes);
        text.remove_prefix(std::max<std::size_t>(bytes, 1));
    }
    return shown;
}

Error::Error(ErrorKind kind, const std::string& message)
    : std::runtime_error(printable(withoutSecrets(message))), kind_(kind) {}

} // namespace stipple
