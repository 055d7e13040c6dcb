#include "io/zip.hpp"

#include "core/fail.hpp"
#include "io/url.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <ranges>

namespace stipple::inline io {

namespace fs = std::filesystem;

/// This lets libzip read from a ByteSource.
class ZipArchive::Reader {
public:
    explicit Reader(ByteSourcePtr bytes) : bytes_(std::move(bytes)) {
        zip_error_init(&error_);
        zip_source_t* source = zip_source_function_create(&Reader::serve, this, &error_);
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

    zip_stat_t find(const std::string& path, std::uint64_t limit) {
        const std::scoped_lock lock(mutex_);
        zip_stat_t status;
        if (!entries_.contains(path) || zip_stat_index(zip_.get(), entries_.at(path), 0, &status) != 0)
            fail(ErrorKind::corrupt, "{}: the archive has no {}", name(), path);
        if (status.size > limit)
            fail(ErrorKind::limit, "{}: {} unpacks to {} bytes, and the limit is {}", name(), path,
                 status.size, limit);
        if (status.size / GzipDecompressor::kMaxRatio >
            std::min<std::uint64_t>(status.comp_size, bytes_->size()))
            fail(ErrorKind::corrupt, "{}: cannot hold the {} bytes that it claims for {}", name(),
                 status.size, path);
        return status;
    }

    zip_file_t* open(const zip_stat_t& status) {
        const std::scoped_lock lock(mutex_);
        zip_file_t* const file = zip_fopen_index(zip_.get(), status.index, 0);
        if (!file)
            refuse(fmt::format("cannot unpack {}", status.name), zip_strerror(zip_.get()));
        return file;
    }

    void close(zip_file_t* file) {
        const std::scoped_lock lock(mutex_);
        zip_fclose(file);
    }

    /// Reads as Decompressor::readSome() does, after `before` bytes.
    std::size_t read(zip_file_t* file, const zip_stat_t& status, std::uint64_t before,
                     std::span<std::uint8_t> into) {
        const std::scoped_lock lock(mutex_);
        std::size_t done = 0;
        for (zip_int64_t arrived = 1; arrived > 0 && done < into.size(); done += arrived) {
            arrived = zip_fread(file, &into[done], into.size() - done);
            if (arrived < 0)
                refuse(fmt::format("cannot unpack {}", status.name), zip_file_strerror(file));
        }
        if (before + done > status.size || (done < into.size() && before + done < status.size))
            refuse(fmt::format("cannot unpack {}", status.name), "its size is not the one stated");
        return done;
    }

private:
    void listEntries() {
        for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
            const char* const name = zip_get_name(zip_.get(), index, 0);
            std::string path = name ? name : "";
            // Some tools on Windows store its separator.
            std::ranges::replace(path, '\\', '/');
            entries_.try_emplace(fs::path(path).lexically_normal().generic_string(), index);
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
        Reader& archive = *static_cast<Reader*>(self);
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

namespace {

using Archive = ZipArchive::Reader;

class EntryStream final : public Decompressor {
public:
    EntryStream(std::shared_ptr<Archive> archive, const zip_stat_t& status)
        : archive_(std::move(archive)), status_(status), file_(archive_->open(status)) {}
    EntryStream(const EntryStream&) = delete;
    EntryStream& operator=(const EntryStream&) = delete;
    ~EntryStream() override { archive_->close(file_); }

    std::size_t readSome(std::span<std::uint8_t> into) override {
        const std::size_t count = archive_->read(file_, status_, done_, into);
        done_ += count;
        return count;
    }

private:
    std::shared_ptr<Archive> archive_;
    zip_stat_t status_;
    zip_file_t* file_;
    std::uint64_t done_ = 0;
};

/// An entry is unpacked only when it is read, so that a reader can refuse it by its size or its header.
class Entry final : public ByteSource {
public:
    Entry(std::shared_ptr<Archive> archive, fs::path path, const zip_stat_t& status)
        : ByteSource(archive->name() + "/" + path.generic_string(), status.size),
          archive_(std::move(archive)), path_(std::move(path)), status_(status) {}

    static ByteSourcePtr open(const std::shared_ptr<Archive>& archive, const fs::path& path) {
        return std::make_shared<Entry>(archive, path,
                                       archive->find(path.generic_string(), kMaxZipEntryBytes));
    }

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        const auto pathFor = [&](std::size_t length) {
            return (path_.parent_path() / relativePath.substr(0, length)).lexically_normal();
        };
        const fs::path whole = pathFor(relativePath.size());
        return open(archive_, archive_->entries().contains(whole.generic_string())
                                  ? whole
                                  : pathFor(lengthOfPath(relativePath)));
    }

    std::string identity() const override { return std::to_string(status_.crc); }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        constexpr std::uint64_t kLocalHeadBytes = 4096;
        const std::scoped_lock lock(mutex_);
        if (const std::uint64_t end = offset + into.size(); end > bytes_.size()) {
            // Asking for more than there is reaches the end, where the CRC is checked.
            Bytes bytes(end <= kLocalHeadBytes && size() > kLocalHeadBytes ? kLocalHeadBytes : size() + 1);
            bytes.resize(EntryStream(archive_, status_).readSome(bytes));
            bytes_ = std::move(bytes);
        }
        std::memcpy(into.data(), bytes_.data() + offset, into.size());
    }

    std::shared_ptr<Archive> archive_;
    fs::path path_;
    zip_stat_t status_;
    mutable std::mutex mutex_;
    mutable Bytes bytes_;
};

} // namespace

ZipArchive::ZipArchive(ByteSourcePtr bytes) : reader_(std::make_shared<Reader>(std::move(bytes))) {}

const std::string& ZipArchive::name() const {
    return reader_->name();
}

std::vector<std::string> ZipArchive::paths() const {
    const auto paths = std::views::keys(reader_->entries());
    return {paths.begin(), paths.end()};
}

ByteSourcePtr ZipArchive::open(const std::string& path) const {
    return Entry::open(reader_, path);
}

std::unique_ptr<Decompressor> ZipArchive::stream(const std::string& path) const {
    return std::make_unique<EntryStream>(reader_, reader_->find(path, UINT64_MAX));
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
