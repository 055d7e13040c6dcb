#include "io/opener.hpp"

#include "core/fail.hpp"
#include "io/file_resource.hpp"
#include "io/http_resource.hpp"
#include "io/read_ahead.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace stipple::inline io {
namespace {

class OwnStorage final : public Resource {
public:
    OwnStorage(const std::string& name, std::shared_ptr<const Storage> storage)
        : Resource({name, name, storage->size()}), storage_(std::move(storage)) {}

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const override {
        try {
            storage_->read(offset, std::as_writable_bytes(into));
        } catch (const std::exception& error) {
            fail(ErrorKind::io, "{}: cannot be read: {}", description().name, error.what());
        }
        job.countRead(into.size());
    }

private:
    std::shared_ptr<const Storage> storage_;
};

class ResourceSource final : public ByteSource {
public:
    ResourceSource(std::shared_ptr<Opener> opener, ResourcePtr file, Job job)
        : ByteSource(file->description().name, file->description().size), opener_(std::move(opener)),
          file_(std::move(file)), job_(std::move(job)) {}

    void doneBefore(std::uint64_t offset) const override { file_->doneBefore(offset); }

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        const std::string location =
            opener_->locate(file_->description().location, relativePath, Opener::Trust::index);
        return opener_->sourceOver(withReadAhead(opener_->open(location, job_)), job_);
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        file_->read(offset, into, job_);
    }

    std::shared_ptr<Opener> opener_;
    ResourcePtr file_;
    Job job_;
};

bool isPage(const Resource& file, const Job& job) {
    std::uint8_t first = 0;
    if (file.description().size > 0)
        file.read(0, {&first, 1}, job);
    return first == '<';
}

} // namespace

std::shared_ptr<Opener> Opener::of(const Job& job) {
    return std::static_pointer_cast<Opener>(
        job.opener([](const AccessOptions& options) { return std::make_shared<Opener>(options); }));
}

ResourcePtr Opener::openUrl(const Url& url, const Job& job) {
    std::unique_lock lock(mutex_);
    if (!cache_ && !options_.cacheFolder.empty())
        cache_ = std::make_shared<DiskCache>(options_.cacheFolder, options_.cacheBytes);
    if (!client_)
        client_ = std::make_shared<HttpClient>(options_);
    lock.unlock();
    return openHttpResource(url, client_, cache_, job);
}

/// Servers answer for a folder with a listing, a refusal or nothing, and a file need not have an extension.
ResourcePtr Opener::openUrlOrFolder(const Url& url, IndexNames indexNames, const Job& job) {
    const std::string lastName = url.path().substr(url.path().rfind('/') + 1);
    if (indexNames.empty() || lastName.find('.') != std::string::npos)
        return openUrl(url, job);

    std::vector<Url> guesses;
    if (!lastName.empty())
        guesses.push_back(url);
    const Url folder(withEnding(url.text(), lastName.empty() ? "" : "/"));
    for (const std::string_view index : indexNames)
        guesses.push_back(folder.beside(index));
    std::string firstFault;
    for (const Url& guess : guesses) {
        try {
            if (ResourcePtr file = openUrl(guess, job); !isPage(*file, job))
                return file;
        } catch (const HttpRefusal& refusal) {
            firstFault = firstFault.empty() ? fmt::format(" ({})", refusal.what()) : firstFault;
        }
    }
    fail(ErrorKind::io, "{}: is neither splats nor a folder with {}{}", url.name(),
         fmt::join(indexNames, " or "), firstFault);
}

ResourcePtr Opener::open(const std::string& location, const Job& job, IndexNames indexNames) {
    if (options_.open)
        if (std::shared_ptr<const Storage> storage = options_.open(location))
            return std::make_shared<OwnStorage>(location, std::move(storage));
    if (isUrl(location))
        return openUrlOrFolder(Url(location), indexNames, job);
    ResourcePtr file = openFileResource(location, indexNames);
    const std::scoped_lock lock(mutex_);
    openedFiles_.insert(file->description().location);
    return file;
}

std::vector<std::string> Opener::openedFiles() {
    const std::scoped_lock lock(mutex_);
    return {openedFiles_.begin(), openedFiles_.end()};
}

ResourcePtr Opener::openSource(const std::string& location, IndexNames indexNames, const Job& job) {
    if (const std::scoped_lock lock(mutex_); lastRemote_.second && lastRemote_.first == location)
        return lastRemote_.second;
    ResourcePtr file = open(location, job, indexNames);
    if (const std::scoped_lock lock(mutex_); isUrl(location))
        lastRemote_ = {location, file};
    return file;
}

std::string Opener::locate(const std::string& referrer, const std::string& path, Trust trust) const {
    const std::string name = isUrl(referrer) ? Url(referrer).name() : referrer;
    // The system would take the path to end there, and open another file.
    if (path.find('\0') != std::string::npos)
        fail(ErrorKind::corrupt, "{}: names a path with a zero byte in it", name);
    if (!isUrl(referrer) && !isUrl(path))
        return (std::filesystem::path(referrer).parent_path() / path).string();
    if (!isUrl(referrer) && trust == Trust::sceneFile)
        return path;

    if (!isUrl(path)) {
        if (path.starts_with('/') || path.find(':') < path.find('/'))
            fail(ErrorKind::unsupported,
                 "{}: names {:?}, but a remote file may name only relative paths and URLs", name, path);
        return Url(referrer).beside(path).text();
    }
    const Url named(path);
    const auto isAllowed = [&](const std::string& host) { return lowerCased(host) == named.host(); };
    if ((!isUrl(referrer) || Url(referrer).origin() != named.origin()) &&
        std::ranges::none_of(options_.allowedHosts, isAllowed))
        fail(ErrorKind::unsupported, "{}: names {}, but {} is not an allowed host", name, named.name(),
             named.host());
    return named.text();
}

ByteSourcePtr Opener::sourceOver(ResourcePtr file, const Job& job) {
    return std::make_shared<ResourceSource>(shared_from_this(), std::move(file), job);
}

ByteSourcePtr openBytes(const std::string& source, const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    return opener->sourceOver(opener->openSource(source, {}, job), job);
}

ByteSourcePtr openFile(const std::string& path, IndexNames indexNames) {
    return Opener::of({})->sourceOver(openFileResource(path, indexNames), {});
}

} // namespace stipple::inline io
