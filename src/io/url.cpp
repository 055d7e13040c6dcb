#include "io/url.hpp"

#include "core/fail.hpp"
#include "io/paths.hpp"

#include <stipple/access.hpp>
#include <stipple/text.hpp>

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>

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
        fail(ErrorKind::io, "{}: is not a usable URL: {}", text, curl_url_strerror(code));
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

/// Returns whether a parameter is one by which S3, CloudFront, Google Cloud or Azure signs a URL.
bool isOfSignature(std::string_view parameter, bool hasAzureSignature) {
    constexpr std::array kNames{"signature",      "expires",        "policy", "key-pair-id",
                                "awsaccesskeyid", "googleaccessid", "keyname"};
    constexpr std::array kAzureNames{"sig",   "se",    "st",  "sp",  "spr", "sr", "sv",
                                     "skoid", "sktid", "skt", "ske", "sks", "skv"};
    const std::string name = lowerCased(parameter.substr(0, parameter.find('=')));
    return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
           std::ranges::count(kNames, name) > 0 ||
           (hasAzureSignature && std::ranges::count(kAzureNames, name) > 0);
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

std::string pathOf(const std::string& source) {
    return isUrl(source) ? Url(source).path() : source;
}

std::size_t lengthOfPath(std::string_view name) {
    constexpr std::size_t kNowhere = std::string_view::npos;
    const std::size_t dot = name.find_last_of(std::string(kSeparators) + '.');
    const std::size_t afterExtension =
        dot != kNowhere && name[dot] == '.' ? name.find_first_of("?#", dot) : kNowhere;
    const std::size_t query = name.find('?');
    return std::min({name.size(), afterExtension, name.find('=', query) != kNowhere ? query : kNowhere});
}

bool isRelativePath(std::string_view name) {
    const std::string_view path = name.substr(0, lengthOfPath(name));
    return !path.empty() && kSeparators.find(path[0]) == std::string_view::npos &&
           path.find(':') >= path.find('/');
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
    query_ = partOf(parsed, CURLUPART_QUERY);
}

std::string Url::name() const {
    return withoutSecrets(text_);
}

std::string Url::unsignedText() const {
    const bool hasAzureSignature = ("&" + query_).find("&sig=") != std::string::npos;
    std::string text = origin_ + path_;
    std::istringstream parameters(query_);
    for (std::string parameter; std::getline(parameters, parameter, '&');)
        if (!isOfSignature(parameter, hasAzureSignature))
            text += "&" + parameter;
    return text;
}

Url Url::beside(std::string_view relativePath) const {
    const Parsed parsed = parse(text_);
    const std::string rest(relativePath.substr(lengthOfPath(relativePath)));
    relativePath.remove_suffix(rest.size());
    const std::string path = path_.substr(0, path_.rfind('/') + 1) + escapedPath(relativePath);
    curl_url_set(parsed.get(), CURLUPART_PATH, path.c_str(), 0);
    curl_url_set(parsed.get(), CURLUPART_FRAGMENT, nullptr, 0);
    if (rest.starts_with('?'))
        curl_url_set(parsed.get(), CURLUPART_QUERY, nullptr, 0);
    return Url(partOf(parsed, CURLUPART_URL) + rest);
}

} // namespace stipple::inline io

namespace stipple {

std::string originOf(const std::string& source) {
    return isUrl(source) ? Url(source).origin() : "";
}

} // namespace stipple
