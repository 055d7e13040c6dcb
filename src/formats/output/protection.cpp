#include "formats/output/protection.hpp"

#include "core/fail.hpp"
#include "io/file_system.hpp"
#include "io/opener.hpp"
#include "io/paths.hpp"

namespace stipple::inline formats {

void refuseToReplace(const std::string& path, const std::string& reason) {
    fail(ErrorKind::io, "{}: {}; name another output, or use --overwrite to replace it", path, reason);
}

std::set<FileId> inputsOf(const OutputRequest& request, const Job& job) {
    std::set<FileId> ids;
    for (const auto& paths : {request.sources, request.options.inputs, Opener::of(job)->openedFiles()})
        for (const std::string& path : paths)
            if (const std::optional<FileId> id = fileIdOf(path))
                ids.insert(*id);
    return ids;
}

bool isAmong(const std::set<FileId>& ids, const std::string& path) {
    const std::optional<FileId> id = fileIdOf(path);
    return id && ids.contains(*id);
}

void requireNoLink(const std::filesystem::path& folder, const std::string& path) {
    if (const auto link = firstLinkIn(folder, std::filesystem::path(path).lexically_relative(folder));
        !link.empty())
        refuseToReplace((folder / link).string(), "is a link, which may lead into another scene");
}

} // namespace stipple::inline formats
