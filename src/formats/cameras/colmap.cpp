// This file reads COLMAP's sparse model, in text or binary. Only the cameras and the poses of the images are
// read.

#include "core/camera.hpp"
#include "core/fail.hpp"
#include "formats/cameras/cameras.hpp"
#include "formats/detect.hpp"
#include "formats/words.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kMaxImages = 1'000'000;
constexpr std::uint64_t kMaxNameBytes = 4096;
constexpr std::size_t kMaxLineBytes = 256 << 20;

/// The parameters are one or two focal lengths, the principal point, and then the distortion.
struct LensModel {
    std::string_view name;
    std::size_t focalLengths;
    std::size_t parameters;
};

/// A binary file names a lens model by its index in this list.
constexpr auto kLensModels = std::to_array<LensModel>({
    {"SIMPLE_PINHOLE", 1, 3},
    {"PINHOLE", 2, 4},
    {"SIMPLE_RADIAL", 1, 4},
    {"RADIAL", 1, 5},
    {"OPENCV", 2, 8},
    {"OPENCV_FISHEYE", 2, 8},
    {"FULL_OPENCV", 2, 12},
    {"FOV", 2, 5},
    {"SIMPLE_RADIAL_FISHEYE", 1, 4},
    {"RADIAL_FISHEYE", 1, 5},
    {"THIN_PRISM_FISHEYE", 2, 12},
    {"RAD_TAN_THIN_PRISM_FISHEYE", 2, 16},
});

/// Collects the lenses, and then the images that were taken with them.
class SparseModel {
public:
    explicit SparseModel(const Job& job) : job_(job) {}

    void addLens(const std::string& file, double id, const LensModel& model, double width, double height,
                 std::span<const double> parameters) {
        if (parameters.size() != model.parameters)
            fail(ErrorKind::corrupt, "{}: camera {} has {} parameters, and {} takes {}", file, id,
                 parameters.size(), model.name, model.parameters);
        const std::span rest = parameters.subspan(model.focalLengths);
        lenses_[id] = {.width = static_cast<int>(std::clamp(width, 0.0, 1e9)),
                       .height = static_cast<int>(std::clamp(height, 0.0, 1e9)),
                       .fx = parameters[0],
                       .fy = parameters[model.focalLengths - 1],
                       .cx = rest[0],
                       .cy = rest[1]};
        if (model.name.ends_with("FISHEYE") ||
            std::ranges::any_of(rest.subspan(2), [](double term) { return term != 0; }))
            warnOfDistortion(file, model.name, job_);
    }

    /// `pose` is world to camera: a quaternion with w first, and a translation.
    void addImage(const std::string& file, const std::array<double, 7>& pose, double lens,
                  std::string_view name) {
        job_.throwIfCancelled();
        if (cameras_.size() == kMaxImages)
            fail(ErrorKind::limit, "{}: has more than the limit of {} images", file, kMaxImages);
        const auto found = lenses_.find(lens);
        if (found == lenses_.end())
            fail(ErrorKind::corrupt, "{}: the image {:?} has camera {}, which the model lacks", file, name,
                 lens);
        const glm::dquat turn(pose[0], pose[1], pose[2], pose[3]);
        const glm::dmat3 toWorld = glm::transpose(glm::mat3_cast(turn / glm::length(turn)));
        Camera& camera = cameras_.emplace_back(found->second);
        camera.rotation = toRows(toWorld);
        camera.position = toArray(-(toWorld * glm::dvec3(pose[4], pose[5], pose[6])));
        camera.name = name;
        if (const std::optional<std::string> fault = faultOf(camera))
            fail(ErrorKind::corrupt, "{}: the image {:?} has no usable camera: {}", file, name, *fault);
    }

    std::vector<Camera> take() {
        std::ranges::stable_sort(cameras_, {}, &Camera::name);
        return std::move(cameras_);
    }

private:
    const Job& job_;
    std::map<double, Camera> lenses_;
    std::vector<Camera> cameras_;
};

class BinaryReader {
public:
    explicit BinaryReader(const ByteSource& source) : source_(source) {}

    template <typename T>
    T next() {
        const T value = load<T>(source_.read(offset_, sizeof(T)).data());
        offset_ += sizeof(T);
        return value;
    }

    std::string nextText() {
        const Bytes bytes = source_.read(offset_, std::min(kMaxNameBytes, source_.size() - offset_));
        const auto end = std::ranges::find(bytes, 0);
        if (end == bytes.end())
            fail(ErrorKind::corrupt, "{}: the name at byte {} has no end", source_.name(), offset_);
        offset_ += end - bytes.begin() + 1;
        return {bytes.begin(), end};
    }

    void skip(std::uint64_t count, std::uint64_t bytesEach) {
        const std::uint64_t bytes = std::min(count, source_.size()) * bytesEach;
        source_.requireRange(offset_, bytes);
        offset_ += bytes;
    }

private:
    const ByteSource& source_;
    std::uint64_t offset_ = 0;
};

void readBinary(const ByteSource& lensFile, const ByteSource& imageFile, SparseModel& model) {
    BinaryReader lenses(lensFile);
    for (auto left = lenses.next<std::uint64_t>(); left > 0; --left) {
        const auto [id, kind] = lenses.next<std::array<std::uint32_t, 2>>();
        const auto [width, height] = lenses.next<std::array<std::uint64_t, 2>>();
        if (kind >= kLensModels.size())
            fail(ErrorKind::unsupported, "{}: camera {} has model {}, which is not known", lensFile.name(),
                 id, kind);
        std::vector<double> parameters(kLensModels[kind].parameters);
        std::ranges::generate(parameters, [&] { return lenses.next<double>(); });
        model.addLens(lensFile.name(), id, kLensModels[kind], static_cast<double>(width),
                      static_cast<double>(height), parameters);
    }
    constexpr std::uint64_t kPointBytes = 24;
    BinaryReader images(imageFile);
    for (auto left = images.next<std::uint64_t>(); left > 0; --left) {
        images.skip(1, sizeof(std::uint32_t));
        const auto pose = images.next<std::array<double, 7>>();
        const auto lens = images.next<std::uint32_t>();
        model.addImage(imageFile.name(), pose, lens, images.nextText());
        images.skip(images.next<std::uint64_t>(), kPointBytes);
    }
}

/// Calls `visit` on each line that is neither blank nor a comment. A file with its points can take gigabytes,
/// so it is read in pieces.
void forEachLine(const ByteSource& source, const std::function<void(std::string_view)>& visit) {
    constexpr std::uint64_t kPieceBytes = 4 << 20;
    std::string pending;
    for (std::uint64_t offset = asText(source.head(3)) == "\xEF\xBB\xBF" ? 3 : 0; offset < source.size();) {
        const std::uint64_t count = std::min(kPieceBytes, source.size() - offset);
        pending += asText(source.read(offset, count));
        offset += count;
        pending += offset == source.size() ? "\n" : "";
        std::size_t begin = 0;
        for (std::size_t end = 0; (end = pending.find('\n', begin)) != std::string::npos; begin = end + 1)
            if (const std::string_view line = trimmed(std::string_view(pending).substr(begin, end - begin));
                !line.empty() && line[0] != '#')
                visit(line);
        if (pending.erase(0, begin).size() > kMaxLineBytes)
            fail(ErrorKind::limit, "{}: a line is longer than the limit of {} bytes", source.name(),
                 kMaxLineBytes);
    }
}

double takeNumber(std::string_view& line, const ByteSource& file) {
    const std::string_view word = takeWord(line);
    const std::optional<double> number = parseNumber(word);
    if (!number || !std::isfinite(*number))
        fail(ErrorKind::corrupt, "{}: has {:?} where a number belongs", file.name(), word.substr(0, 40));
    return *number;
}

/// The points of an image follow it on a line of their own, which people often empty or remove.
bool listsPoints(std::string_view line) {
    std::size_t words = 0;
    for (; !line.empty(); ++words)
        if (!parseNumber(takeWord(line)))
            return false;
    return words % 3 == 0;
}

void readText(const ByteSource& lensFile, const ByteSource& imageFile, SparseModel& model) {
    forEachLine(lensFile, [&](std::string_view line) {
        const double id = takeNumber(line, lensFile);
        const std::string_view name = takeWord(line);
        const auto* const kind = std::ranges::find(kLensModels, name, &LensModel::name);
        if (kind == kLensModels.end())
            fail(ErrorKind::unsupported, "{}: camera {} has model {:?}, which is not known", lensFile.name(),
                 id, name.substr(0, 40));
        const double width = takeNumber(line, lensFile);
        const double height = takeNumber(line, lensFile);
        std::vector<double> parameters;
        while (!line.empty())
            parameters.push_back(takeNumber(line, lensFile));
        model.addLens(lensFile.name(), id, *kind, width, height, parameters);
    });
    forEachLine(imageFile, [&](std::string_view line) {
        if (listsPoints(line))
            return;
        takeNumber(line, imageFile);
        std::array<double, 7> pose{};
        std::ranges::generate(pose, [&] { return takeNumber(line, imageFile); });
        const double lens = takeNumber(line, imageFile);
        if (trimmed(line).empty())
            fail(ErrorKind::corrupt, "{}: a line ends before the name of its image", imageFile.name());
        model.addImage(imageFile.name(), pose, lens, trimmed(line).substr(0, kMaxNameBytes));
    });
}

} // namespace

std::optional<std::string> colmapImagesIn(const std::string& folder) {
    for (const char* below : {"", "sparse/0", "sparse", "0", "colmap/sparse/0"})
        for (const char* name : {"images.bin", "images.txt"})
            if (std::error_code absent;
                std::filesystem::is_regular_file(std::filesystem::path(folder) / below / name, absent))
                return (std::filesystem::path(folder) / below / name).string();
    return std::nullopt;
}

std::vector<Camera> parseColmap(const ByteSource& images, const Job& job) {
    SparseModel model(job);
    if (hasEnding(pathOf(images.name()), ".bin"))
        readBinary(*images.sibling("cameras.bin"), images, model);
    else
        readText(*images.sibling("cameras.txt"), images, model);
    std::vector<Camera> cameras = model.take();
    if (cameras.empty())
        fail(ErrorKind::corrupt, "{}: lists no cameras", images.name());
    return cameras;
}

} // namespace stipple::inline formats
