#include "core/fail.hpp"
#include "formats/output/guard.hpp"
#include "formats/untold/patcher.hpp"
#include "formats/untoldgs/checks.hpp"
#include "io/opener.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <stipple/links.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

namespace stipple {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUnnamed = "the .untold file";

void warnIfMeshless(const untold::File& file, std::uint32_t entity, const Job& job) {
    constexpr std::size_t kMostNamed = 32;
    if (file.meshCountOf(*file.findEntity(entity)) > 0)
        return;
    std::vector<std::string> others;
    for (const untold::EntityRecord& other : file.entities())
        if (file.meshCountOf(other) > 0 && others.size() <= kMostNamed)
            others.push_back(others.size() < kMostNamed ? std::to_string(other.id) : "...");
    job.warn(fmt::format("{}: entity {} has no mesh to be the splats' twin; entities with meshes: {}",
                         file.name(), entity,
                         others.empty() ? "none" : fmt::to_string(fmt::join(others, ", "))));
}

/// The result is empty unless the payload lies in or below the folder of the scene.
fs::path pathFromScene(const fs::path& payload, const fs::path& scene) {
    const auto below = [](const fs::path& file, const fs::path& folder) {
        const fs::path relative = file.lexically_normal().lexically_relative(folder.lexically_normal());
        return relative.empty() || *relative.begin() == ".." ? fs::path() : relative;
    };
    const fs::path folder = absolutePathOf(scene).parent_path();
    const fs::path asGiven = below(absolutePathOf(payload), folder);
    return asGiven.empty() ? below(resolvedPathOf(payload), resolvedPathOf(folder)) : asGiven;
}

} // namespace

SplatLinks listLinks(std::span<const std::uint8_t> scene) {
    return untold::File(scene, kUnnamed).links();
}

std::vector<std::uint8_t> setLink(std::span<const std::uint8_t> scene, std::uint32_t entity,
                                  const SplatLink& link) {
    untold::checkLink(link);
    return untold::withLink(untold::File(scene, kUnnamed), entity, link);
}

std::vector<std::uint8_t> removeLink(std::span<const std::uint8_t> scene, std::uint32_t entity) {
    return untold::withLink(untold::File(scene, kUnnamed), entity, std::nullopt);
}

SplatLinks readLinks(const std::string& scene, const JobControl& control) {
    SplatLinks links;
    Job::run(control, [&](const Job& job) {
        const ByteSourcePtr source = openBytes(scene, job);
        const Bytes bytes = source->readAll(untold::kMaxFileBytes);
        links = untold::File(bytes, source->name()).links();
    });
    return links;
}

void writeLink(const std::string& scene, const std::string& output, std::uint32_t entity,
               const std::optional<SplatLink>& link, const JobControl& control,
               const OutputOptions& options) {
    if (link)
        untold::checkLink(*link);
    Job::run(control, [&](const Job& job) {
        const ByteSourcePtr source = openBytes(scene, job);
        const Bytes bytes = source->readAll(untold::kMaxFileBytes);
        const untold::File file(bytes, source->name());
        const Bytes edited = untold::withLink(file, entity, link);
        if (link && link->isMeshTwin)
            warnIfMeshless(file, entity, job);
        job.throwIfCancelled();
        OutputSet outputs = guardedOutput({output, Content::untold, options, {scene}}, job);
        outputs.create(output).append(edited);
        outputs.commit();
    });
}

SplatLink makeLink(const std::string& payload, const std::string& scene, const JobControl& control) {
    SplatLink link;
    Job::run(control, [&](const Job& job) {
        const Bytes head = openFile(payload)->head(untoldgs::kHeaderBytes);
        link.levels = {{untoldgs::checkHeader(head, payload).splatCount}};
        link.payload = pathFromScene(payload, scene).generic_string();
        if (!link.payload.empty())
            return;
        link.payload = fs::path(payload).filename().string();
        job.warn(
            fmt::format("{}: is not in or below the folder of {}, so only its name is stored; put it there",
                        payload, scene));
    });
    return link;
}

} // namespace stipple
