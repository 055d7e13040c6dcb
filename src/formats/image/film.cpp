#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/image/picture_files.hpp"
#include "formats/output/guard.hpp"
#include "io/process.hpp"

#include <stipple/film.hpp>

#include <filesystem>
#include <iterator>
#include <sstream>

namespace stipple {
namespace {

constexpr std::string_view kRemedy =
    "films need it (Debian and Ubuntu: apt install ffmpeg). A folder of pictures does not";

constexpr std::string_view kMp4 = "-c:v libx264 -preset medium -crf 14 -movflags +faststart -f mp4";
constexpr std::string_view kWebm = "-c:v libvpx-vp9 -b:v 0 -crf 15 -cpu-used 4 -row-mt 1 -f webm";

/// Left alone, ffmpeg converts with the matrix of standard definition and says nothing of it, and players
/// then shift the colours.
constexpr std::string_view kColour =
    "scale=out_color_matrix=bt709:out_range=tv:flags=lanczos+accurate_rnd+full_chroma_inp,format=yuv420p,"
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv";

} // namespace

struct Film::State {
    State(const std::string& name, const Options& options, const JobControl& given)
        : path(name), rate(options.framesPerSecond), control(given),
          outputs(guardedOutput({name, Content::film, options.output}, {})), file(outputs.create(name)) {}

    void start(const Image& first) {
        width = first.width;
        height = first.height;
        const std::string even = fmt::format("pad={}:{},fillborders=right={}:bottom={}:mode=smear",
                                             width + width % 2, height + height % 2, width % 2, height % 2);
        std::istringstream flags(fmt::format("ffmpeg -v error -y -f rawvideo -pix_fmt rgba -s {}x{} "
                                             "-framerate {} -i pipe:0 -vf {},{} -threads {} {}",
                                             width, height, rate, even, kColour, control.threads,
                                             hasEnding(path, ".mp4") ? kMp4 : kWebm));
        std::vector<std::string> arguments(std::istream_iterator<std::string>(flags), {});
        arguments.push_back("file:" + file.pathForChild());
        encoder.emplace(std::move(arguments), kRemedy);
    }

    /// Throws unless the encoder has taken every frame and written a film.
    void end(ChildProcess& running, bool hasTakenAll, const Job& job) {
        hasEnded = true;
        const ChildProcess::Ending ending = running.finish(job);
        std::error_code ignored;
        if (!ending.hasSucceeded || !hasTakenAll ||
            std::filesystem::file_size(file.pathForChild(), ignored) == 0)
            fail(ErrorKind::io, "{}: was not written, since {}{}", path, ending.description,
                 ending.hasSucceeded ? " before it had made the film" : "");
    }

    ChildProcess& running() {
        if (hasEnded || !encoder)
            fail(ErrorKind::invalidArgument, "{}: the film {}", path,
                 hasEnded ? "has ended" : "has no frames");
        return *encoder;
    }

    std::string path;
    double rate;
    JobControl control;
    OutputSet outputs;
    TempFile& file;
    std::optional<ChildProcess> encoder;
    int width = 0;
    int height = 0;
    bool hasEnded = false;
};

bool namesFilm(const std::string& path) {
    return hasEnding(path, ".mp4") || hasEnding(path, ".webm");
}

Film::Film(const std::string& path, const Options& options, const JobControl& control) {
    if (!namesFilm(path))
        fail(ErrorKind::invalidArgument, "{}: names no kind of film; end it in .mp4 or .webm", path);
    if (!(options.framesPerSecond >= 0.01 && options.framesPerSecond <= 1000))
        fail(ErrorKind::invalidArgument, "a film has 0.01 to 1000 frames a second, not {}",
             options.framesPerSecond);
    state_ = std::make_unique<State>(path, options, control);
    // The encoder cannot start before the first frame, which may come long after this.
    const ChildProcess probe({"ffmpeg", "-version"}, kRemedy);
}

Film::~Film() = default;
Film::Film(Film&&) noexcept = default;
Film& Film::operator=(Film&&) noexcept = default;

void Film::add(const Image& frame) {
    State& film = *state_;
    checkImage(frame, film.path);
    if (!film.encoder)
        film.start(frame);
    if (frame.width != film.width || frame.height != film.height)
        fail(ErrorKind::invalidArgument, "{}: its frames are {}x{}, so one of {}x{} cannot follow", film.path,
             film.width, film.height, frame.width, frame.height);
    Job::run(film.control, [&](const Job& job) {
        if (ChildProcess& encoder = film.running(); !encoder.feed(flattened(frame).rgba, job))
            film.end(encoder, false, job);
    });
}

void Film::finish() {
    Job::run(state_->control, [&](const Job& job) { state_->end(state_->running(), true, job); });
    state_->outputs.commit();
}

} // namespace stipple
