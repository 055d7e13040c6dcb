#pragma once

#include "io/byte_source.hpp"
#include "io/resource.hpp"

#include <map>
#include <mutex>
#include <set>

namespace stipple::inline io {

class DiskCache;
class HttpClient;
class Referrer;
class Url;

/// Turns paths and URLs into files under one set of AccessOptions. Any thread may use it.
class Opener : public std::enable_shared_from_this<Opener> {
public:
    explicit Opener(AccessOptions options) : options_(std::move(options)) {}

    /// Returns the opener that a job's sources share, and with it their connections.
    static std::shared_ptr<Opener> of(const Job& job);

    const AccessOptions& options() const { return options_; }

    /// Opens a source as the user gave it, which may be a pipe. A job opens its sources several times, so
    /// what is costly or impossible to get again is kept, and a source that has changed in between is
    /// refused.
    ResourcePtr openSource(const std::string& location, IndexNames indexNames, const Job& job);

    /// Has openSource() return `file` for `location`, as when it was unpacked from what lies there.
    void keepSource(const std::string& location, const ResourcePtr& file);

    ResourcePtr open(const std::string& location, const Job& job, IndexNames indexNames = {});

    /// Throws if a server fails to say.
    bool exists(const std::string& location, const Job& job);

    /// Returns the file as readers take it. Its reads, and its siblings', are counted to the job and end with
    /// it.
    ByteSourcePtr sourceOver(ResourcePtr file, const Job& job);

    /// Returns the paths of the files on this machine that have been opened so far.
    std::vector<std::string> openedFiles();

private:
    ResourcePtr openUrl(const Url& url, const Job& job);
    ResourcePtr openUrlOrFolder(const Url& url, IndexNames indexNames, const Job& job);

    const AccessOptions options_;
    std::mutex mutex_;
    std::shared_ptr<HttpClient> client_;
    std::shared_ptr<DiskCache> cache_;
    std::set<std::string> openedFiles_;

    /// This holds every pipe, and the latest of the other sources that were kept, by location.
    std::map<std::string, ResourcePtr> kept_;

    /// This holds the identity of each source, by location.
    std::map<std::string, std::string> identities_;
};

/// Works as Opener::sourceOver() does, with `referrer` to find its siblings.
ByteSourcePtr sourceOver(ResourcePtr file, std::shared_ptr<const Referrer> referrer, const Job& job);

/// Opens a file on this machine. If `path` is a folder, opens the first of `indexNames` that it holds.
ByteSourcePtr openFile(const std::string& path, IndexNames indexNames = {});

/// Opens a path, a URL or a pipe as the user gave it.
ByteSourcePtr openBytes(const std::string& source, const Job& job);

} // namespace stipple::inline io
