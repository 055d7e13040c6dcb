#pragma once

#include <string>
#include <string_view>

namespace stipple::inline io {

/// Whether a source is to be fetched over HTTP or HTTPS.
bool isUrl(std::string_view source);

/// A source with `ending` added to its path, which for a URL lies before the query.
std::string withEnding(const std::string& source, std::string_view ending);

/// The reverse: a source without the last `length` characters of its path.
std::string withoutEnding(const std::string& source, std::size_t length);

/// An HTTP or HTTPS URL.
class Url {
public:
    /// Throws unless it is one. Spaces are taken as people paste them.
    explicit Url(const std::string& text);

    const std::string& text() const { return text_; }

    /// Without the password and the query, which may be secrets.
    std::string name() const { return origin_ + path_; }

    /// Scheme, host and port.
    const std::string& origin() const { return origin_; }

    /// In lower case.
    const std::string& host() const { return host_; }

    const std::string& path() const { return path_; }
    bool isSecure() const { return origin_.starts_with("https"); }

    /// `relativePath` is a file's name and not a URL, so a `?`, `#` or `%` in it stays what it is. The query
    /// is kept, since it may be what grants access.
    Url beside(std::string_view relativePath) const;

private:
    std::string text_;
    std::string origin_;
    std::string host_;
    std::string path_;
};

std::string percentDecoded(const std::string& text);

std::string lowerCased(std::string_view text);

} // namespace stipple::inline io
