#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace stipple {

/// A file that the application reads for itself, such as one in a game's archive.
class Storage {
public:
    virtual ~Storage() = default;

    virtual std::uint64_t size() const = 0;

    /// Fills `into`, which lies within the size, or throws. Several threads may call this at once.
    virtual void read(std::uint64_t offset, std::span<std::byte> into) const = 0;
};

struct HttpHeader {
    /// The header goes to the server of this URL. No other scheme, host or port gets it, even by a redirect.
    std::string server;

    /// The line holds the name and the value, such as "Authorization: Bearer 123".
    std::string line;
};

/// These options say how sources are reached. A streamed asset keeps a copy for as long as it lives.
struct AccessOptions {
    std::vector<HttpHeader> headers;

    /// An asset may name any file on these hosts. Only a scene file on this machine may name any host.
    std::vector<std::string> allowedHosts;

    /// A request is tried again once it has gone this long without a byte.
    int timeoutSeconds = 30;

    /// The certificate authorities in this PEM file are trusted in place of the system's.
    std::string caFile;

    /// Downloaded ranges and built levels are kept here between runs. Several processes may share it. If it
    /// is empty, ranges are not kept, and levels go to the user's own cache folder.
    std::string cacheFolder;
    std::uint64_t cacheBytes = std::uint64_t{4} << 30;

    /// Stipple calls this first for every source, and for every file that one names, on any thread. A null
    /// result leaves the opening to Stipple.
    std::function<std::shared_ptr<const Storage>(const std::string& name)> open;

    /// An asset may name only files in or below its own folder, after links are followed, and in these.
    std::vector<std::string> allowedFolders;

    /// A request is retried for this long after a transient fault, such as a dropped connection or a 503.
    int retrySeconds = 30;
};

/// Returns the scheme, host and port of a URL, which tell servers apart, or "" for any other source.
std::string originOf(const std::string& source);

} // namespace stipple
