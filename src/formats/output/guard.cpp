#include "formats/output/guard.hpp"

#include "core/fail.hpp"
#include "formats/archive.hpp"
#include "formats/detect.hpp"
#include "formats/output/forgotten_output.hpp"
#include "formats/output/protection.hpp"
#include "io/crc32.hpp"
#include "io/file_system.hpp"
#include "io/opener.hpp"
#include "io/paths.hpp"
#include "io/provenance.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

// "Protected files" in docs/command-line.md gives these rules to users.

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStreamedSogIndex = "lod-meta.json";

/// These are in the order of Content.
constexpr std::array kContentNames{"text",
                                   "JSON",
                                   "a picture",
                                   "a film",
                                   "cameras",
                                   "a scene file",
                                   "a .untold scene",
                                   "splats or a mesh",
                                   "data of another kind"};

bool isFile(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

/// Captures are made from photographs and videos, which must not be lost either.
bool isFootage(Content content) {
    return content == Content::picture || content == Content::film;
}

bool haveSameBytes(const std::string& first, const std::string& second) {
    constexpr std::uint64_t kPieceBytes = 1 << 20;
    const ByteSourcePtr a = openFile(first), b = openFile(second);
    bool areSame = a->size() == b->size();
    for (std::uint64_t offset = 0; areSame && offset < a->size(); offset += kPieceBytes) {
        const std::uint64_t count = std::min(kPieceBytes, a->size() - offset);
        areSame = a->read(offset, count) == b->read(offset, count);
    }
    return areSame;
}

class Guard final : public OutputGuard {
public:
    Guard(OutputRequest request, Job job)
        : request_(std::move(request)), job_(std::move(job)), folder_(fs::path(output()).parent_path()),
          name_(fs::path(output()).filename().string()),
          isInPlace_(
              std::ranges::any_of(request_.sources, [&](const auto& source) { return isOutput(source); })) {}

    void checkName() const override {
        // It is not known yet whether NAME.untoldgs will be written, or only tiers that are named after it.
        if (!hasEnding(output(), ".untoldgs"))
            check(output());
    }

    void check(const std::string& path) const override {
        if (path == output())
            checkOutput(std::nullopt);
        else
            checkPart(path, earlierParts(), inputsOf(request_, job_));
    }

    std::vector<std::string> approve(std::span<const File> files) const override {
        const bool isAlone = files.size() == 1 && files[0].path == output();
        std::set<fs::path> parts = isAlone ? std::set<fs::path>() : earlierParts();
        const std::set<FileId> read = inputsOf(request_, job_);
        for (const File& file : files) {
            if (file.path == output())
                checkOutput(file.staged);
            else
                checkPart(file.path, parts, read);
            if (request_.content == Content::splats || isFootage(request_.content))
                writeProvenance(file.staged, file.path == output() ? newProvenance() : Provenance{name_});
            parts.erase(file.path);
        }
        return removable(parts, read);
    }

private:
    const std::string& output() const { return request_.path; }

    /// Returns whether a source is the output by the same name, however that is spelled, or is its folder.
    bool isOutput(const std::string& source) const {
        if (std::error_code ignored; !fs::is_directory(source, ignored))
            return entryOf(source) == entryOf(output());
        for (const std::string_view index : kIndexNames)
            if (const fs::path path = fs::path(source) / index; isFile(path))
                return isOutput(path.string());
        return false;
    }

    /// The source's path is taken from the output's folder, so that the two can be moved together.
    std::uint32_t checksumOf(const std::string& source) const {
        const fs::path folder = entryOf(output()).parent_path();
        return crc32Of(asBytes(isUrl(source) ? Url(source).name()
                                             : entryOf(source).lexically_relative(folder).generic_string()));
    }

    Provenance newProvenance() const {
        Provenance provenance{name_};
        if (isInPlace_)
            provenance = readProvenance(output()).value_or(
                Provenance{.isCapture = examine(output()).maker != Maker::stipple});
        provenance.output = name_;
        for (const std::string& source : request_.sources)
            if (const std::uint32_t sum = checksumOf(source);
                std::ranges::count(provenance.sources, sum) == 0)
                provenance.sources.push_back(sum);
        return provenance;
    }

    bool couldBeSource() const { return request_.endsList && !request_.sources.empty(); }

    /// Returns whether the earlier file seems to be meant as the last source, and is not what these sources
    /// gave.
    bool looksForgotten(const std::optional<Provenance>& provenance) const {
        if (!couldBeSource())
            return false;
        const auto madeIt = [&](const std::string& source) {
            return provenance && std::ranges::count(provenance->sources, checksumOf(source)) > 0;
        };
        std::vector<std::string> paths = request_.sources;
        if (areNumberedAlike(paths.back(), output()))
            return !std::ranges::all_of(paths, madeIt);
        // A merge may gain sources. And `convert a.ply b.ply` is the usual command for a capture.
        if (std::ranges::any_of(paths, madeIt) ||
            (paths.size() == 1 && !readProvenance(paths[0]) && examine(paths[0]).maker == Maker::other))
            return false;
        // Parts that were each converted by themselves are being merged, and this is one more of them.
        const auto isPart = [&](const std::string& path) {
            const std::optional<Provenance> own = readProvenance(path);
            return own && own->sources.size() == 1 && assetEndingOf(path) == assetEndingOf(output());
        };
        paths.push_back(output());
        return (paths.size() > 2 && std::ranges::all_of(paths, isPart)) || isExpansionOfPattern(paths);
    }

    /// `staged` has the new content, once there is any.
    void checkOutput(const std::optional<std::string>& staged) const {
        if (request_.content == Content::splats && name_ == "meta.json")
            checkNotHidden();
        if (request_.options.overwrite || !isFile(output()))
            return;
        if (isWriteProtected(output()))
            refuseToReplace(output(), "is write-protected");
        if (isInPlace_)
            return;
        if (isAmong(inputsOf(request_, job_), output()))
            refuseToReplace(output(), "is one of the files that are read");
        const EarlierFile earlier = examine(output());
        if (earlier.content != Content::text && earlier.content != request_.content)
            refuseToReplace(
                output(), fmt::format("holds {}", kContentNames[static_cast<std::size_t>(earlier.content)]));
        if (earlier.content == Content::splats)
            checkSplats(earlier.maker, staged);
        if (isFootage(earlier.content))
            checkFootage(earlier.maker);
    }

    void checkFootage(Maker maker) const {
        const std::optional<Provenance> provenance = readProvenance(output());
        if (provenance && provenance->output != name_ && maker != Maker::stipple)
            refuseToReplace(output(), "holds a part of " + provenance->output);
        if (!provenance && maker != Maker::stipple)
            refuseToReplace(
                output(),
                "may be a photograph or a recording, since it is not known as an output of Stipple's");
    }

    /// Judges a file that has no provenance. A cook also replaces what Untold Engine cooked, as the engine
    /// itself does.
    bool countsAsOurs(Maker maker) const {
        if (maker != Maker::unsaid)
            return maker == Maker::stipple;
        return hasEnding(output(), ".untoldgs") && !couldBeSource();
    }

    void checkSplats(Maker maker, const std::optional<std::string>& staged) const {
        if (const fs::path target = resolvedPathOf(output());
            target.parent_path() != entryOf(output()).parent_path())
            refuseToReplace(output(), fmt::format("is a link to {}, in another folder", target.string()));

        const std::optional<Provenance> provenance = readProvenance(output());
        const bool isOurs = provenance ? !provenance->isCapture : countsAsOurs(maker);
        const bool isForgotten = looksForgotten(provenance);
        if (isOurs && !isForgotten)
            return;
        // A copy of an output has no provenance, but nothing is lost if the same bytes take its place.
        if (!provenance && maker != Maker::other && (!staged || haveSameBytes(*staged, output())))
            return;
        refuseToReplace(output(), isForgotten
                                      ? "looks like one more source, as if the output had been forgotten"
                                      : "may be a capture, since it is not known as an output of Stipple's");
    }

    /// A folder opens as its Streamed SOG, whatever else it holds.
    void checkNotHidden() const {
        const std::string streamed = (folder_ / kStreamedSogIndex).string();
        if (!isFile(streamed))
            return;
        const std::string trouble =
            fmt::format("{}: its folder opens as the Streamed SOG in {}", output(), streamed);
        const auto isStreamed = [&](const fs::path& source) {
            return fileIdOf(source) == fileIdOf(streamed) ||
                   fileIdOf(source / kStreamedSogIndex) == fileIdOf(streamed);
        };
        if (!request_.options.overwrite && !isFile(output()) &&
            std::ranges::none_of(request_.sources, isStreamed))
            fail(ErrorKind::io, "{}; name another folder, or use --overwrite to write beside it", trouble);
        job_.warn(trouble + ", so name the file itself to read it");
    }

    /// Returns the files that go with the earlier output. One that was made as an output in its own right
    /// does not.
    std::set<fs::path> earlierParts() const {
        std::set<fs::path> parts;
        for (const std::string& part : partsOf(output()))
            if (const auto provenance = readProvenance(part);
                isInPlace_ || !provenance || provenance->output == name_)
                parts.insert(part);
        return parts;
    }

    /// An index that replaces itself also replaces the files that it names. Tiers are files of their own.
    bool isInput(const std::string& part, const std::set<FileId>& read) const {
        return (!isInPlace_ || hasEnding(part, ".untoldgs")) && isAmong(read, part);
    }

    /// The user has not named this file, so it may only replace its like in the earlier output.
    void checkPart(const std::string& path, const std::set<fs::path>& parts,
                   const std::set<FileId>& read) const {
        if (request_.options.overwrite)
            return;
        requireNoLink(folder_, path);
        if (!isFile(path))
            return;
        if (isWriteProtected(path))
            refuseToReplace(path, "is write-protected");
        if (isInput(path, read))
            refuseToReplace(path, "is one of the files that are read");
        // The provenance knows a part even if the index that should name it is damaged.
        const std::optional<Provenance> provenance = readProvenance(path);
        if (!parts.contains(path) && !(provenance && provenance->output == name_ && isFile(output())))
            refuseToReplace(path, fmt::format("is in the way, and is no part of an earlier {}", output()));
    }

    std::vector<std::string> removable(const std::set<fs::path>& leftOver,
                                       const std::set<FileId>& read) const {
        std::vector<std::string> stale;
        for (const fs::path& each : leftOver) {
            const std::string path = each.string();
            const bool isKept =
                isInput(path, read) || (isWriteProtected(path) && !request_.options.overwrite);
            if (!isKept)
                stale.push_back(path);
            // A tier opens by itself, so the user may know it by name.
            if (isKept || hasEnding(path, ".untoldgs"))
                job_.warn(fmt::format("{}: is left over from an earlier {}, and is {}", path, output(),
                                      isKept ? "kept, since it is read or write-protected" : "removed"));
        }
        return stale;
    }

    OutputRequest request_;
    Job job_;
    fs::path folder_;
    std::string name_;
    bool isInPlace_;
};

} // namespace

OutputSet guardedOutput(OutputRequest request, const Job& job) {
    const std::string path = request.path;
    return OutputSet(path, std::make_unique<Guard>(std::move(request), job), job);
}

void writeGuarded(const std::string& path, Content content, ByteView bytes, const OutputOptions& options) {
    OutputSet outputs = guardedOutput({path, content, options}, {});
    outputs.create(path).append(bytes);
    outputs.commit();
}

} // namespace stipple::inline formats

namespace stipple {

namespace {

bool isPipeOrDevice(const std::string& path) {
    const std::optional<FileFacts> facts = factsOf(path);
    return facts && facts->kind == FileFacts::Kind::other;
}

} // namespace

void writeText(std::string_view text, const std::string& path, const OutputOptions& options) {
    if (!isPipeOrDevice(path))
        writeGuarded(path, Content::json, asBytes(text), options);
    else if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
        fail(ErrorKind::io, "{}: cannot be written", path);
}

void checkTextOutput(const std::string& path, const OutputOptions& options) {
    if (!isPipeOrDevice(path))
        guardedOutput({path, Content::json, options}, {}).create(path);
}

void checkPngOutput(const std::string& path, const OutputOptions& options) {
    guardedOutput({path, Content::picture, options}, {}).create(path);
}

void checkCamerasOutput(const std::string& path, const OutputOptions& options) {
    guardedOutput({path, Content::cameras, options}, {}).create(path);
}

} // namespace stipple
