#include "io/url.hpp"

#include "core/fail.hpp"

#include <stipple/access.hpp>

#include <curl/curl.h>

#include <algorithm>
#include <memory>

namespace stipple::inline io {
namespace {

using Parsed = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;
using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::size_t endOfPath(const std::string& source) {
    return isUrl(source) ? std::min(source.find_first_of("?#"), source.size()) : source.size();
}

Parsed parse(const std::string& text) {
    std::string spaceless;
    for (const char letter : text)
        spaceless += letter == ' ' ? "%20" : std::string(1, letter);
    Parsed parsed(curl_url(), curl_url_cleanup);
    const CURLUcode code = isUrl(text) && text.find('\0') == std::string::npos
                               ? curl_url_set(parsed.get(), CURLUPART_URL, spaceless.c_str(), 0)
                               : CURLUE_UNSUPPORTED_SCHEME;
    if (code != CURLUE_OK)
        fail(ErrorKind::io, "{}: is not a usable URL: {}", text.substr(0, endOfPath(text)),
             curl_url_strerror(code));
    return parsed;
}

std::string partOf(const Parsed& parsed, CURLUPart part, unsigned flags = 0) {
    char* text = nullptr;
    curl_url_get(parsed.get(), part, &text, flags);
    return text ? CurlText(text, curl_free).get() : std::string();
}

std::string escapedPath(std::string_view path) {
    std::string escaped;
    for (const char& letter : path)
        escaped += letter == '/' ? "/" : CurlText(curl_easy_escape(nullptr, &letter, 1), curl_free).get();
    return escaped;
}

} // namespace

std::string percentDecoded(const std::string& text) {
    int size = 0;
    const CurlText decoded(curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size),
                           curl_free);
    if (!decoded)
        throw std::bad_alloc();
    return {decoded.get(), static_cast<std::size_t>(size)};
}

std::string lowerCased(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z')
            letter += 'a' - 'A';
    return lower;
}

bool isUrl(std::string_view source) {
    const std::string start = lowerCased(source.substr(0, 8));
    return start.starts_with("http://") || start.starts_with("https://");
}

std::string withEnding(const std::string& source, std::string_view ending) {
    return std::string(source).insert(endOfPath(source), ending);
}

std::string withoutEnding(const std::string& source, std::size_t length) {
    return std::string(source).erase(endOfPath(source) - length, length);
}

Url::Url(const std::string& text) {
    const Parsed parsed = parse(text);
    text_ = partOf(parsed, CURLUPART_URL);
    host_ = lowerCased(partOf(parsed, CURLUPART_HOST));
    const std::string port = partOf(parsed, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    origin_ =
        fmt::format("{}://{}{}{}", partOf(parsed, CURLUPART_SCHEME), host_, port.empty() ? "" : ":", port);
    path_ = partOf(parsed, CURLUPART_PATH);
}

Url Url::beside(std::string_view relativePath) const {
    const Parsed parsed = parse(text_);
    const std::string path = path_.substr(0, path_.rfind('/') + 1) + escapedPath(relativePath);
    curl_url_set(parsed.get(), CURLUPART_PATH, path.c_str(), 0);
    return Url(partOf(parsed, CURLUPART_URL));
}

} // namespace stipple::inline io

namespace stipple {

std::string originOf(const std::string& source) {
    return isUrl(source) ? Url(source).origin() : "";
}

} // namespace stipple
