#pragma once

#include <string>
#include <string_view>

namespace stipple::inline io {

/// Whether a source is to be fetched over HTTP or HTTPS.
bool isUrl(std::string_view source);

/// A source's path: of a URL, what lies between its server and its query.
std::string pathOf(const std::string& source);

/// Of a name that one file gives another, the length before any query or fragment. Writers seldom escape a
/// `?` or `#` in a file's name, so one counts only if a parameter follows it, or if it follows the extension.
std::size_t lengthOfPath(std::string_view name);

/// Whether such a name starts from the folder of the file that gives it, on every system.
bool isRelativePath(std::string_view name);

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
    std::string name() const;

    /// Without the password, and the parameters that only sign it. Whatever else a query says may choose the
    /// file.
    std::string unsignedText() const;

    /// Scheme, host and port.
    const std::string& origin() const { return origin_; }

    /// In lower case.
    const std::string& host() const { return host_; }

    const std::string& path() const { return path_; }
    bool isSecure() const { return origin_.starts_with("https"); }

    /// `relativePath` is a file's name and not a URL, so a `%` in it stays what it is. Unless it has a query
    /// of its own, this one's is kept, since that may be what grants access.
    Url beside(std::string_view relativePath) const;

private:
    std::string text_;
    std::string origin_;
    std::string host_;
    std::string path_;
    std::string query_;
};

std::string percentDecoded(const std::string& text);

std::string lowerCased(std::string_view text);

} // namespace stipple::inline io
