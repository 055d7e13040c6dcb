#pragma once

#include "io/byte_source.hpp"
#include "io/resource.hpp"

#include <mutex>
#include <set>

namespace stipple::inline io {

class DiskCache;
class HttpClient;
class Url;

/// Turns paths and URLs into files under one set of AccessOptions. Any thread may use it.
class Opener : public std::enable_shared_from_this<Opener> {
public:
    explicit Opener(AccessOptions options) : options_(std::move(options)) {}

    /// The one that a job's sources share, and with it their connections.
    static std::shared_ptr<Opener> of(const Job& job);

    /// For a source as the user gave it. A remote one that has just been opened is not asked for again.
    ResourcePtr openSource(const std::string& location, IndexNames indexNames, const Job& job);

    ResourcePtr open(const std::string& location, const Job& job, IndexNames indexNames = {});

    enum class Trust {
        index,     ///< May name files beside it, and the allowed hosts.
        sceneFile, ///< The same if it is remote. Otherwise it is the user's own, and may name anything.
    };

    /// What `path` stands for when the file at `referrer` names it. Throws if it may not.
    std::string locate(const std::string& referrer, const std::string& path, Trust trust) const;

    /// The file as readers take it. Its reads, and its siblings', are counted to the job and end with it.
    ByteSourcePtr sourceOver(ResourcePtr file, const Job& job);

    /// The paths of the files on this machine that have been opened so far.
    std::vector<std::string> openedFiles();

private:
    ResourcePtr openUrl(const Url& url, const Job& job);
    ResourcePtr openUrlOrFolder(const Url& url, IndexNames indexNames, const Job& job);

    const AccessOptions options_;
    std::mutex mutex_;
    std::shared_ptr<HttpClient> client_;
    std::shared_ptr<DiskCache> cache_;
    std::pair<std::string, ResourcePtr> lastRemote_;
    std::set<std::string> openedFiles_;
};

/// Opens a file on this machine. If `path` is a folder, opens the first of `indexNames` that it holds.
ByteSourcePtr openFile(const std::string& path, IndexNames indexNames = {});

/// Opens a path, a URL or a pipe as the user gave it.
ByteSourcePtr openBytes(const std::string& source, const Job& job);

} // namespace stipple::inline io
