#include "io/opener.hpp"

#include "core/fail.hpp"
#include "io/file_resource.hpp"
#include "io/http_resource.hpp"
#include "io/read_ahead.hpp"
#include "io/referrer.hpp"

#include <stipple/text.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <future>

namespace stipple::inline io {
namespace {

class OwnStorage final : public Resource {
public:
    OwnStorage(const std::string& location, std::shared_ptr<const Storage> storage)
        : Resource({location, isUrl(location) ? withoutSecrets(location) : location, storage->size()}),
          storage_(std::move(storage)) {}

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const override {
        try {
            storage_->read(offset, std::as_writable_bytes(into));
        } catch (const std::exception& error) {
            fail(ErrorKind::io, "{}: cannot be read: {}", description().name, error.what());
        } catch (...) {
            fail(ErrorKind::io, "{}: cannot be read: the application's storage failed", description().name);
        }
        job.countRead(into.size());
    }

private:
    std::shared_ptr<const Storage> storage_;
};

class ResourceSource final : public ByteSource {
public:
    ResourceSource(ResourcePtr file, std::shared_ptr<const Referrer> referrer, Job job)
        : ByteSource(file->description().name, file->description().size), file_(std::move(file)),
          referrer_(std::move(referrer)), job_(std::move(job)) {}

    void doneBefore(std::uint64_t offset) const override { file_->doneBefore(offset); }

    std::string identity() const override { return file_->description().identity; }

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        return referrer_->open(relativePath, job_);
    }

    /// These threads only wait for the server, so the job's limit on threads is not for them.
    std::vector<ByteSourcePtr> siblings(std::span<const std::string> relativePaths) const override {
        constexpr std::size_t kMostUnderWay = 8;
        if (!isUrl(file_->description().location))
            return ByteSource::siblings(relativePaths);
        std::vector<std::future<ByteSourcePtr>> asked;
        std::vector<ByteSourcePtr> opened;
        while (opened.size() < relativePaths.size())
            if (asked.size() < std::min(relativePaths.size(), opened.size() + kMostUnderWay))
                asked.push_back(std::async(std::launch::async, &ResourceSource::sibling, this,
                                           relativePaths[asked.size()]));
            else
                opened.push_back(asked[opened.size()].get());
        return opened;
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        file_->read(offset, into, job_);
    }

    ResourcePtr file_;
    std::shared_ptr<const Referrer> referrer_;
    Job job_;
};

/// Returns null unless the application supplies that file.
ResourcePtr openOwnStorage(const AccessOptions& options, const std::string& location) {
    try {
        std::shared_ptr<const Storage> storage = options.open ? options.open(location) : nullptr;
        return storage ? std::make_shared<OwnStorage>(location, std::move(storage)) : nullptr;
    } catch (const Error&) {
        throw;
    } catch (const std::exception& error) {
        fail(ErrorKind::io, "{}: cannot be opened: {}", location, error.what());
    } catch (...) {
        fail(ErrorKind::io, "{}: cannot be opened: the application's storage failed", location);
    }
}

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
    if (ResourcePtr own = openOwnStorage(options_, location))
        return own;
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
    if (const std::scoped_lock lock(mutex_); kept_.contains(location))
        return kept_[location];
    ResourcePtr file = drainPipe(location, job);
    if (!file)
        file = open(location, job, indexNames);
    const Resource::Description& description = file->description();
    if (const std::scoped_lock lock(mutex_);
        identities_.try_emplace(location, description.identity).first->second != description.identity)
        fail(ErrorKind::io, "{}: has changed since it was opened", description.name);
    if (description.isPiped || isUrl(location))
        keepSource(location, file);
    return file;
}

void Opener::keepSource(const std::string& location, const ResourcePtr& file) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(kept_, [](const auto& entry) { return !entry.second->description().isPiped; });
    kept_[location] = file;
}

bool Opener::exists(const std::string& location, const Job& job) {
    if (std::error_code absent; !isUrl(location))
        return openOwnStorage(options_, location) || std::filesystem::exists(location, absent);
    try {
        return !isPage(*open(location, job), job);
    } catch (const HttpRefusal&) {
        return false;
    }
}

ByteSourcePtr Opener::sourceOver(ResourcePtr file, const Job& job) {
    auto referrer = std::make_shared<Referrer>(shared_from_this(), file->description());
    return io::sourceOver(std::move(file), std::move(referrer), job);
}

ByteSourcePtr sourceOver(ResourcePtr file, std::shared_ptr<const Referrer> referrer, const Job& job) {
    return std::make_shared<ResourceSource>(std::move(file), std::move(referrer), job);
}

ByteSourcePtr openBytes(const std::string& source, const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    return opener->sourceOver(opener->openSource(source, {}, job), job);
}

ByteSourcePtr openFile(const std::string& path, IndexNames indexNames) {
    return Opener::of({})->sourceOver(openFileResource(path, indexNames), {});
}

} // namespace stipple::inline io
