#include "io/zip.hpp"

#include "core/fail.hpp"
#include "io/compression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <ranges>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// libzip over a ByteSource.
class Archive {
public:
    explicit Archive(ByteSourcePtr bytes) : bytes_(std::move(bytes)) {
        zip_error_init(&error_);
        zip_source_t* source = zip_source_function_create(&Archive::serve, this, &error_);
        zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error_));
        if (zip_) {
            listEntries();
            return;
        }
        zip_source_free(source);
        const std::string reason = zip_error_strerror(&error_);
        zip_error_fini(&error_);
        refuse("the zip archive is cut short or damaged", reason);
    }

    const std::string& name() const { return bytes_->name(); }

    const std::map<std::string, zip_uint64_t>& entries() const { return entries_; }

    zip_stat_t find(const std::string& path) {
        const std::scoped_lock lock(mutex_);
        zip_stat_t status;
        if (!entries_.contains(path) || zip_stat_index(zip_.get(), entries_.at(path), 0, &status) != 0)
            fail(ErrorKind::corrupt, "{}: the archive has no {}", name(), path);
        if (status.size > kMaxZipEntryBytes)
            fail(ErrorKind::limit, "{}: {} unpacks to {} bytes, and the limit is {}", name(), path,
                 status.size, kMaxZipEntryBytes);
        if (status.size / GzipDecompressor::kMaxRatio >
            std::min<std::uint64_t>(status.comp_size, bytes_->size()))
            fail(ErrorKind::corrupt, "{}: cannot hold the {} bytes that it claims for {}", name(),
                 status.size, path);
        return status;
    }

    /// The first `count` bytes. If those are all, the size and the CRC are checked.
    Bytes unpack(const zip_stat_t& status, std::uint64_t count) {
        const std::scoped_lock lock(mutex_);
        const std::string what = fmt::format("cannot unpack {}", status.name);
        const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
            zip_fopen_index(zip_.get(), status.index, 0), zip_fclose);
        if (!file)
            refuse(what, zip_strerror(zip_.get()));

        // Asking for more than there is reaches the end, where the CRC is checked.
        Bytes bytes(count == status.size ? count + 1 : count);
        std::size_t done = 0;
        for (zip_int64_t arrived = 1; arrived > 0 && done < bytes.size(); done += arrived) {
            arrived = zip_fread(file.get(), &bytes[done], bytes.size() - done);
            if (arrived < 0)
                refuse(what, zip_file_strerror(file.get()));
        }
        if (done != count)
            refuse(what, "its size is not the one stated");
        bytes.resize(count);
        return bytes;
    }

private:
    void listEntries() {
        for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
            const char* const name = zip_get_name(zip_.get(), index, 0);
            std::string path = name ? name : "";
            // Some tools on Windows store its separator.
            std::ranges::replace(path, '\\', '/');
            entries_.try_emplace(std::move(path), index);
        }
    }

    [[noreturn]] void refuse(std::string_view what, std::string_view reason) {
        if (readFailure_)
            std::rethrow_exception(std::exchange(readFailure_, nullptr));
        fail(ErrorKind::corrupt, "{}: {} ({})", name(), what, reason);
    }

    zip_int64_t readNext(std::uint8_t* into, std::uint64_t count) noexcept {
        try {
            count = std::min(count, bytes_->size() - position_);
            bytes_->read(position_, std::span(into, count));
            position_ += count;
            return static_cast<zip_int64_t>(count);
        } catch (...) {
            readFailure_ = std::current_exception();
            zip_error_set(&error_, ZIP_ER_READ, 0);
            return -1;
        }
    }

    static zip_int64_t serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
        Archive& archive = *static_cast<Archive*>(self);
        switch (command) {
        case ZIP_SOURCE_SUPPORTS:
            return ZIP_SOURCE_SUPPORTS_SEEKABLE;
        case ZIP_SOURCE_READ:
            return archive.readNext(static_cast<std::uint8_t*>(data), length);
        case ZIP_SOURCE_SEEK: {
            const zip_int64_t target = zip_source_seek_compute_offset(
                archive.position_, archive.bytes_->size(), data, length, &archive.error_);
            if (target < 0)
                return -1;
            archive.position_ = target;
            return 0;
        }
        case ZIP_SOURCE_TELL:
            return static_cast<zip_int64_t>(archive.position_);
        case ZIP_SOURCE_STAT: {
            auto* status = static_cast<zip_stat_t*>(data);
            status->size = archive.bytes_->size();
            status->valid |= ZIP_STAT_SIZE;
            return sizeof *status;
        }
        case ZIP_SOURCE_ERROR:
            return zip_error_to_data(&archive.error_, data, length);
        default:
            return 0;
        }
    }

    ByteSourcePtr bytes_;
    std::uint64_t position_ = 0;
    std::exception_ptr readFailure_;
    zip_error_t error_{};
    std::mutex mutex_;
    std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
    std::map<std::string, zip_uint64_t> entries_;
};

/// Is unpacked only when it is read, so that a reader can refuse it by its size or its header.
class Entry final : public ByteSource {
public:
    Entry(std::shared_ptr<Archive> archive, fs::path path, const zip_stat_t& status)
        : ByteSource(archive->name() + "/" + path.generic_string(), status.size),
          archive_(std::move(archive)), path_(std::move(path)), status_(status) {}

    static ByteSourcePtr open(const std::shared_ptr<Archive>& archive, const fs::path& path) {
        return std::make_shared<Entry>(archive, path, archive->find(path.generic_string()));
    }

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        return open(archive_, (path_.parent_path() / relativePath).lexically_normal());
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        constexpr std::uint64_t kHeadBytes = 4096;
        const std::scoped_lock lock(mutex_);
        if (const std::uint64_t end = offset + into.size(); end > bytes_.size())
            bytes_ = archive_->unpack(status_, end <= kHeadBytes ? std::min(kHeadBytes, size()) : size());
        std::memcpy(into.data(), bytes_.data() + offset, into.size());
    }

    std::shared_ptr<Archive> archive_;
    fs::path path_;
    zip_stat_t status_;
    mutable std::mutex mutex_;
    mutable Bytes bytes_;
};

} // namespace

ByteSourcePtr openZipEntry(ByteSourcePtr archive, std::span<const std::string_view> fileNames) {
    const auto zip = std::make_shared<Archive>(std::move(archive));
    const auto depth = [](const fs::path& path) { return std::distance(path.begin(), path.end()); };
    std::optional<fs::path> best;
    for (const std::string_view fileName : fileNames)
        for (const fs::path path : std::views::keys(zip->entries()))
            if (path.filename() == fileName && (!best || depth(path) < depth(*best)))
                best = path;
    if (!best)
        fail(ErrorKind::unsupported, "{}: is a zip archive with no {}", zip->name(),
             fmt::join(fileNames, " or "));
    return Entry::open(zip, *best);
}

Bytes storeInZip(std::span<const NamedBytes> files) {
    constexpr zip_uint16_t kFirstDosDate = (1 << 5) | 1;
    const auto require = [](bool done) {
        if (!done)
            fail(ErrorKind::limit, "there is not enough memory to build a zip archive");
    };
    const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> buffer(
        zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
    std::unique_ptr<zip_t, void (*)(zip_t*)> zip(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr),
                                                 zip_discard);
    require(zip != nullptr);
    zip_source_keep(buffer.get());
    for (const auto& [name, bytes] : files) {
        zip_source_t* content = zip_source_buffer(zip.get(), bytes.data(), bytes.size(), 0);
        const zip_int64_t index = zip_file_add(zip.get(), name.c_str(), content, ZIP_FL_ENC_UTF_8);
        if (index < 0)
            zip_source_free(content);
        require(index >= 0 && zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) == 0 &&
                zip_file_set_dostime(zip.get(), index, 0, kFirstDosDate, 0) == 0);
    }
    require(zip_close(zip.get()) == 0);
    std::ignore = zip.release();

    zip_stat_t status;
    require(zip_source_stat(buffer.get(), &status) == 0 && zip_source_open(buffer.get()) == 0);
    Bytes archive(status.size);
    require(zip_source_read(buffer.get(), archive.data(), archive.size()) == std::ssize(archive));
    return archive;
}

} // namespace stipple::inline io
