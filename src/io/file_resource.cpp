#include "io/file_resource.hpp"

#include "core/fail.hpp"
#include "io/descriptor.hpp"
#include "io/paths.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// A larger file that is read straight through would push all else out of the page cache, spills included.
constexpr std::uint64_t kMaxCachedBytes = std::uint64_t{1} << 30;

std::string identityOf(const std::optional<FileFacts>& facts) {
    return facts ? fmt::format("{} {} {}.{}", facts->size, facts->id.number, facts->writtenSeconds,
                               facts->writtenNanoseconds)
                 : "";
}

std::string targetOf(const std::string& path) {
    return isLink(path) ? resolvedPathOf(path).string() : "";
}

class FileResource final : public Resource {
public:
    FileResource(const std::string& path, const FileFacts& facts, Descriptor file)
        : Resource({.location = path,
                    .name = path,
                    .size = facts.size,
                    .identity = identityOf(facts),
                    .target = targetOf(path)}),
          file_(std::move(file)) {}

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const override {
        try {
            file_.read(offset, into, description().name);
        } catch (const Error&) {
            requireUnchanged();
            throw;
        }
        requireUnchanged();
        job.countRead(into.size());
    }

    void doneBefore(std::uint64_t offset) const override {
        if (description().size > kMaxCachedBytes)
            file_.uncache(0, offset);
    }

private:
    /// A file that was replaced under its name is still the one that is open.
    void requireUnchanged() const {
        if (identityOf(file_.facts()) != description().identity)
            fail(ErrorKind::io, "{}: has changed since it was opened", description().name);
    }

    Descriptor file_;
};

} // namespace

ResourcePtr openFileResource(const std::string& path, IndexNames indexNames) {
    Descriptor file = Descriptor::openToRead(path);
    const std::optional<FileFacts> facts = file.isOpen() ? file.facts() : std::nullopt;
    const std::error_code error = lastError();
    if (!facts && error == std::errc::no_such_file_or_directory && path.find("://") != std::string::npos)
        fail(ErrorKind::io,
             "{}: is neither a file nor an http:// or https:// URL; for an object in a store, give a "
             "presigned URL",
             path);
    if (!facts)
        failTo("open", path, error);
    if (facts->kind == FileFacts::Kind::file)
        return std::make_shared<FileResource>(path, *facts, std::move(file));
    const bool isFolder = facts->kind == FileFacts::Kind::folder;
    if (!isFolder || indexNames.empty())
        fail(ErrorKind::io, "{}: is a {}, not a file", path, isFolder ? "folder" : "pipe or device");

    std::error_code ignored;
    for (const std::string_view index : indexNames)
        if (const fs::path candidate = fs::path(path) / index; fs::exists(candidate, ignored))
            return openFileResource(genericTextOf(candidate), {});
    fail(ErrorKind::io, "{}: is a folder with no {}", path, fmt::join(indexNames, " or "));
}

std::string identityOfFile(const std::string& path) {
    return identityOf(factsOf(path));
}

} // namespace stipple::inline io
