#include "formats/output/sequence_guard.hpp"

#include "core/fail.hpp"
#include "formats/output/protection.hpp"
#include "io/file_system.hpp"
#include "io/paths.hpp"
#include "io/provenance.hpp"

#include <algorithm>
#include <map>

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

class SequenceGuard final : public OutputGuard {
public:
    /// `output` is the pattern up to the end of the name that has the number.
    SequenceGuard(OutputRequest request, FramePattern pattern, const fs::path& output, Job job)
        : request_(std::move(request)), pattern_(std::move(pattern)), job_(std::move(job)),
          folder_(output.parent_path()), name_(output.filename().string()),
          isInPlace_(std::ranges::any_of(request_.sources, [&](const std::string& source) {
              return entryOf(source) == entryOf(request_.path) || entryOf(source) == entryOf(output);
          })) {}

    /// Every file that the pattern names now is either replaced or left over, so all can be judged at once.
    void checkName() const override { earlierFiles(); }
    void check(const std::string& /*path*/) const override {}

    std::vector<std::string> approve(std::span<const File> files) const override {
        std::map<std::string, bool> earlier = earlierFiles();
        const Provenance provenance{name_, isInPlace_ && std::ranges::any_of(earlier, [&](const auto& file) {
                                               return isCapture(file.first);
                                           })};
        for (const File& file : files) {
            requireOwnFolder(file.path);
            if (earlier.erase(file.path) == 0 && !request_.options.overwrite)
                requireFree(file.path);
            writeProvenance(file.staged, provenance);
        }
        std::vector<std::string> stale;
        std::vector<std::string> kept;
        for (const auto& [path, mayGo] : earlier)
            (mayGo ? stale : kept).push_back(path);
        if (!kept.empty())
            job_.warn(fmt::format(
                "{}: {} protected files from {} on were not replaced, and will play as its last frames",
                request_.path, kept.size(), kept.front()));
        return stale;
    }

private:
    bool isCapture(const std::string& path) const {
        const std::optional<Provenance> provenance = readProvenance(path);
        return provenance ? provenance->isCapture : examine(path).maker != Maker::stipple;
    }

    /// Returns why a frame may not be replaced, or nothing.
    std::string objectionTo(const std::string& frame, const std::set<FileId>& read) const {
        if (isWriteProtected(frame))
            return "is write-protected";
        if (isInPlace_)
            return {};
        if (isAmong(read, frame))
            return "is one of the files that are read";
        const std::optional<Provenance> provenance = readProvenance(frame);
        if (provenance ? provenance->isCapture : !isKnownByItsBytes(frame))
            return "may be a capture, since it is not known as an output of Stipple's";
        if (provenance && provenance->output != name_)
            return fmt::format("is in the way, and is no part of an earlier {}", request_.path);
        return {};
    }

    static bool isKnownByItsBytes(const std::string& frame) {
        const auto [content, maker] = examine(frame);
        return content == Content::splats && maker == Maker::stipple;
    }

    /// Returns the files of the frames that are there now, and for each whether it may be removed. Throws for
    /// one that may not, unless the options allow it to be overwritten.
    std::map<std::string, bool> earlierFiles() const {
        const std::set<FileId> read = inputsOf(request_, job_);
        std::map<std::string, bool> files;
        for (const std::uint64_t number : pattern_.numbersOnDisk()) {
            const std::string frame = pattern_.nameOf(number);
            const std::string objection = objectionTo(frame, read);
            if (!request_.options.overwrite) {
                requireNoLink(folder_, frame);
                if (!objection.empty())
                    refuseToReplace(frame, objection);
            }
            files[frame] = objection.empty();
            if (frame.ends_with(".json"))
                for (const std::string& part : partsOf(frame))
                    files[part] = objection.empty();
        }
        return files;
    }

    /// The first frame stands for the set while it is replaced, which it cannot do from beyond a link.
    void requireOwnFolder(const std::string& path) const {
        if (const fs::path link =
                firstLinkIn(folder_, fs::path(path).lexically_relative(folder_).parent_path());
            !link.empty())
            fail(ErrorKind::io, "{}: is a link, and no frame is written through one",
                 (folder_ / link).string());
    }

    void requireFree(const std::string& path) const {
        requireNoLink(folder_, path);
        if (std::error_code absent; fs::exists(path, absent))
            refuseToReplace(path,
                            fmt::format("is in the way, and is no part of an earlier {}", request_.path));
    }

    OutputRequest request_;
    FramePattern pattern_;
    Job job_;
    fs::path folder_;
    std::string name_;
    bool isInPlace_;
};

} // namespace

OutputSet guardedSequence(const OutputRequest& request, const FramePattern& pattern, const Job& job) {
    const std::string output =
        request.path.substr(0, request.path.find_first_of(kSeparators, pattern.before.size()));
    return OutputSet(output, std::make_unique<SequenceGuard>(request, pattern, output, job), job);
}

} // namespace stipple::inline formats
