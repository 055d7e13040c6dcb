#include "io/referrer.hpp"

#include "core/fail.hpp"
#include "io/file_resource.hpp"
#include "io/paths.hpp"
#include "io/read_ahead.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <filesystem>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// Returns a form in which all ways to one file are equal, so that folders can be compared. It is empty if
/// there is none.
fs::path canonicalOf(const std::string& location) {
    if (isUrl(location)) {
        // Servers decode a path before they follow its dots, and some take a backslash for a slash.
        const Url url(location);
        std::string path = percentDecoded(url.path());
        std::ranges::replace(path, '\\', '/');
        return url.origin() + fs::path(path).lexically_normal().generic_string();
    }
    return resolvedPathOf(location);
}

bool liesIn(const fs::path& file, const std::string& folder) {
    const fs::path relative = file.lexically_relative(canonicalOf(folder));
    return !file.empty() && !relative.empty() && *relative.begin() != "..";
}

std::string folderOf(const std::string& location) {
    if (!isUrl(location))
        return absolutePathOf(location).parent_path().string();
    const Url url(location);
    return url.origin() + url.path().substr(0, url.path().rfind('/') + 1);
}

std::string beside(const std::string& base, const std::string& name) {
    if (isUrl(base))
        return Url(base).beside(name).text();
    // A disk has no use for a query, unless a download has left it in the file's name.
    const fs::path folder = fs::path(base).parent_path();
    const std::size_t length = lengthOfPath(name);
    std::error_code absent;
    const bool isWhole = length == name.size() || fs::exists(folder / name, absent);
    return genericTextOf(folder / (isWhole ? name : name.substr(0, length)));
}

} // namespace

Referrer::Referrer(std::shared_ptr<Opener> opener, Resource::Description file, const Referrer* parent)
    : opener_(std::move(opener)), file_(std::move(file)) {
    if (parent)
        folders_ = parent->folders_;
    // A link that an asset brought along must not widen what it may name. A redirect is the server's doing.
    if (!file_.isPiped && (!parent || isUrl(file_.location)))
        for (const std::string& location : {file_.location, file_.target})
            if (!location.empty())
                folders_.push_back(folderOf(location));
}

std::string Referrer::locate(const std::string& name, const Job& job, Trust trust) const {
    // The system would take the path to end there, and open another file.
    if (name.find('\0') != std::string::npos)
        fail(ErrorKind::corrupt, "{}: names a path with a zero byte in it", file_.name);
    if (isUrl(file_.location) && !isUrl(name) && !isRelativePath(name))
        fail(ErrorKind::unsupported,
             "{}: names {:?}, but a remote file may name only relative paths and URLs", file_.name, name);
    if (trust == Trust::asset && isNetworkPath(name))
        fail(ErrorKind::unsupported, "{}: names {:?}, but an asset may not name a network path", file_.name,
             name);

    std::string location = isUrl(name) ? name : beside(chooseBase(name, job, trust), name);
    if (mayName(location, isUrl(name), trust)) {
        if (std::error_code absent; trust == Trust::asset && fs::is_other(location, absent))
            fail(ErrorKind::unsupported, "{}: names {:?}, which is a pipe or a device", file_.name, name);
        return location;
    }
    if (isUrl(location) && !isOnOwnServer(location))
        fail(ErrorKind::unsupported,
             "{0}: names {1}, but {2} is not an allowed host; if you trust the file, pass --allow-host {2}",
             file_.name, Url(location).name(), Url(location).host());
    if (file_.isPiped)
        fail(ErrorKind::unsupported, "{}: names {:?}, but a pipe lies in no folder; give the file's own path",
             file_.name, name);
    fail(ErrorKind::unsupported,
         "{}: names {:?}, which leads outside the source's folder; if you trust the file, pass "
         "--allow-folder {}",
         file_.name, name, folderOf(isUrl(location) ? location : canonicalOf(location).string()));
}

/// Names start from where links and redirects led, as RFC 3986 has it. But a signed redirect, or a link into
/// a store of files by their hashes, leads to that one file alone. So the first name that is found settles
/// the base for all, and files of the two places are never mixed.
std::string Referrer::chooseBase(const std::string& name, const Job& job, Trust trust) const {
    if (file_.target.empty() || fs::path(name).has_root_path())
        return file_.isPiped ? "" : file_.location;
    const std::scoped_lock lock(mutex_);
    for (const std::string& base : {file_.target, file_.location})
        if (base_.empty() && mayName(beside(base, name), false, trust) &&
            opener_->exists(beside(base, name), job))
            base_ = base;
    if (!base_.empty())
        return base_;
    // A link that leads out of the folder is refused as that, and not as a missing file.
    std::error_code absent;
    return !isUrl(file_.location) && fs::exists(beside(file_.location, name), absent) ? file_.location
                                                                                      : file_.target;
}

bool Referrer::mayName(const std::string& location, bool isSpeltOut, Trust trust) const {
    const AccessOptions& options = opener_->options();
    if (trust == Trust::sceneFile && !isUrl(file_.location))
        return true;
    if (isUrl(location)) {
        const Url url(location);
        if (std::ranges::count(options.allowedHosts, url.host(), lowerCased) > 0)
            return true;
        // A whole URL takes neither the source's query nor its password along, so without a header it opens
        // only what anyone can.
        const bool isPublic =
            isSpeltOut && std::ranges::none_of(options.headers, [&](const HttpHeader& header) {
                return originOf(header.server) == url.origin();
            });
        if (isOnOwnServer(location) && (trust == Trust::sceneFile || isPublic))
            return true;
    }
    const auto holdsIt = [file = canonicalOf(location)](const std::string& folder) {
        return liesIn(file, folder);
    };
    return std::ranges::any_of(folders_, holdsIt) || std::ranges::any_of(options.allowedFolders, holdsIt);
}

bool Referrer::isOnOwnServer(const std::string& url) const {
    return originOf(url) == originOf(file_.location) || originOf(url) == originOf(file_.target);
}

ByteSourcePtr Referrer::open(const std::string& name, const Job& job) const {
    const ResourcePtr named = opener_->open(locate(name, job), job);
    if (!isUrl(file_.location) && !file_.identity.empty() && identityOfFile(file_.location) != file_.identity)
        fail(ErrorKind::io, "{}: has changed since it was opened", file_.name);
    return sourceOver(withReadAhead(named), std::make_shared<Referrer>(opener_, named->description(), this),
                      job);
}

} // namespace stipple::inline io
