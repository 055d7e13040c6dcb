#pragma once

#include <string>
#include <string_view>

namespace stipple::inline io {

/// Returns whether a source is to be fetched over HTTP or HTTPS.
bool isUrl(std::string_view source);

/// Returns a source's path. That of a URL lies between its server and its query.
std::string pathOf(const std::string& source);

/// Returns the length, before any query or fragment, of a name that one file gives another. Writers seldom
/// escape a `?` or `#` in a file's name, so one counts only if a parameter follows it, or if it follows the
/// extension.
std::size_t lengthOfPath(std::string_view name);

/// Returns whether such a name starts from the folder of the file that gives it.
bool isRelativePath(std::string_view name);

/// Returns a source with `ending` added to its path, which for a URL lies before the query.
std::string withEnding(const std::string& source, std::string_view ending);

/// Returns a source without the last `length` characters of its path.
std::string withoutEnding(const std::string& source, std::size_t length);

/// This is an HTTP or HTTPS URL.
class Url {
public:
    /// Throws unless it is one. Spaces are taken as people paste them.
    explicit Url(const std::string& text);

    const std::string& text() const { return text_; }

    /// Returns the URL without the password and the query, which may be secrets.
    std::string name() const;

    /// Returns the URL without the password and the parameters that only sign it. Whatever else a query says
    /// may choose the file.
    std::string unsignedText() const;

    /// Returns the scheme, the host and the port.
    const std::string& origin() const { return origin_; }

    /// Returns the host in lower case.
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
