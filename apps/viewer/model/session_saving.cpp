// This file has everything that the viewer writes.

#include "viewer/model/session.hpp"

#include <stipple/film.hpp>

#include <fmt/format.h>
#include <glm/common.hpp>

#include <algorithm>
#include <cstdio>

namespace stipple::viewer {
namespace {

/// The link is read afresh, since the scene's copy has its payload resolved and the file's must not be.
void writeAlignment(const std::string& file, std::uint32_t id, const Alignment& alignment,
                    const JobControl& control) {
    SplatLinks links = readLinks(file, control);
    const auto link = links.find(id);
    if (link == links.end())
        throw Error(ErrorKind::io, file + ": no longer links splats to entity " + std::to_string(id));
    link->second.alignment = alignment;
    writeLink(file, file, id, link->second, control);
}

/// The library's refusals name the flag that chooses a moment, and the window has a box for that.
ConvertReport exportWholeClip(const Delivery& delivery, const JobControl& control) {
    try {
        return delivery.run(control);
    } catch (const Error& error) {
        const std::string_view message = error.what();
        const std::size_t flag = message.find("--time");
        if (flag == std::string_view::npos)
            throw;
        throw Error(error.kind(),
                    fmt::format("{}; tick \"Only this moment\" in the Finish tab, or export each frame "
                                "under a name such as frame_%04d.ply",
                                message.substr(0, message.rfind(';', flag))));
    }
}

} // namespace

std::string Session::unsavedWork() const {
    if (tasks_.isAnyRunning(Tasks::Kind::saving))
        return "A file is still being saved.";
    if (document.isEdited)
        return "The scene has changes that are not saved.";
    if (document.hasUnsavedAlignment())
        return "A twin's alignment has not been written to its .untold.";
    if (trimming_.crop != Crop{} && trimming_.crop != deliveredCrop_)
        return "The crop has not been exported.";
    return isPathUnsaved_ ? "The camera path is not saved." : "";
}

void Session::saveScreenshot(const std::string& file) {
    if (frames.latest().pictures.empty()) {
        notices.tell("There is no picture to save yet");
        return;
    }
    tasks_.start(
        Tasks::Kind::saving, "Saving " + nameOf(file),
        [this, file, scene = studio_->scene(), request = panes.request(window_)](const JobControl& control) {
            (namesImage(file) ? writeImage : writePng)(drawStill(scene, request, control), file, {});
            return [this, file] { notices.tell("Saved " + file); };
        });
}

void Session::saveScene(const std::string& file) {
    notices.attempt([&] {
        SceneFile scene = document.sceneFile();
        scene.up = toArray(panes.active().navigator.up());
        scene.start = startCamera();
        writeScene(scene, file);
        // The earlier states name their items by places in a file that is no more.
        if (document.noteSavedAs(file))
            undoStack_.reset(edits());
        notices.tell("Saved " + file);
    });
}

void Session::saveCameraPath(const std::string& file) {
    notices.attempt([&] {
        if (path.keyframes.empty())
            throw Error(ErrorKind::invalidArgument, "the camera path has no keyframes");
        writeCameras(path.cameras(panes.pictureSize(window_)), file);
        isPathUnsaved_ = false;
        notices.tell("Saved " + file);
    });
}

void Session::saveFilm(const std::string& file) {
    if (trimming_.cleans) {
        notices.tell(
            "A film would show the marks on the floaters. Export the scene and film that, or press L");
        return;
    }
    const Size size = panes.pictureSize(window_);
    Timeline clock = timeline;
    std::int64_t count =
        path.keyframes.empty() ? 0 : std::llround(path.seconds() * CameraPath::kFramesPerSecond) + 1;
    CameraPath flight = path;
    if (const std::optional<Clip>& clip = timeline.clip(); clip && path.keyframes.size() < 2) {
        flight.keyframes = {panes.active().navigator.goal()};
        clock.setClip(Clip{clip->duration, CameraPath::kFramesPerSecond / clock.speed});
        clock.seek(0);
        count = clock.frameCount();
    }
    tasks_.start(Tasks::Kind::saving, "Filming " + nameOf(file),
                 [=, this, scene = studio_->scene(), options = panes.active().options,
                  lens = panes.lens](const JobControl& control) {
                     JobControl eachFrame = control;
                     eachFrame.onProgress = nullptr;
                     Film film(file, {CameraPath::kFramesPerSecond}, eachFrame);
                     View view(scene, options);
                     for (std::int64_t frame = 0; frame < count; ++frame) {
                         control.onProgress(
                             {"draw", static_cast<double>(frame) / static_cast<double>(count)});
                         const double seconds = static_cast<double>(frame) / CameraPath::kFramesPerSecond;
                         cli::setTime(view, clock.timeAfter(seconds));
                         view.settle(flight.at(seconds).camera(size, lens), eachFrame);
                         film.add(view.image());
                     }
                     film.finish();
                     return [this, file] { notices.tell("Saved " + file); };
                 });
}

std::optional<StartCamera> Session::startCamera() {
    const Pose& pose = panes.active().navigator.goal();
    // A person may have to read or type these.
    const double perUnit = std::pow(10, 4 - std::floor(std::log10(pose.distance)));
    const auto rounded = [&](const glm::dvec3& point) {
        return toArray(glm::round(point * perUnit) / perUnit + 0.0);
    };
    return startsHere ? std::optional(StartCamera{rounded(pose.position), rounded(pose.pivot())})
                      : std::nullopt;
}

Delivery Session::deliveryTo(const std::string& output, bool publishes) {
    const auto [red, green, blue, alpha] = panes.active().options.background;
    Delivery delivery{
        .output = output,
        .publishes = publishes,
        .options = {.convert = {.read = arguments_.read,
                                .up = toArray(glm::round(panes.active().navigator.up() * 1e4) / 1e4 + 0.0),
                                .start = startCamera()},
                    .title = pageTitle,
                    .credits = pageCredit.empty() ? std::vector<std::string>() : std::vector{pageCredit},
                    .background = {red, green, blue},
                    .device = arguments_.device}};
    delivery.trimBy(trimming_);
    // A site cannot hold a clip.
    if (timeline.clip() && (exportsMoment || publishes))
        delivery.options.convert.read.time = timeline.time();
    if (!document.isEdited && document.savedAs.empty() &&
        std::ranges::all_of(document.items, &Item::isVisible)) {
        for (const Document::Source& source : document.sources)
            if (source.isAdopted)
                delivery.sources.push_back(source.location);
        return delivery;
    }
    SceneFile& scene = delivery.scene.emplace();
    for (const Item& item : document.items)
        if (item.isVisible)
            scene.entities.push_back(item.listed);
    delivery.sources = {
        output.substr(0, output.find_last_not_of(std::string{
                             '/', static_cast<char>(std::filesystem::path::preferred_separator)}) +
                             1) +
        ".scene.json"};
    return delivery;
}

void Session::deliver(const std::string& output, bool publishes) {
    const Delivery delivery = deliveryTo(output, publishes);
    const std::optional<double> time = delivery.options.convert.read.time;
    tasks_.start(
        Tasks::Kind::saving, (publishes ? "Publishing " : "Exporting ") + nameOf(output),
        [=, this, crop = trimming_.crop, isWholeClip = timeline.clip() && !time](const JobControl& control) {
            return
                [=, this, report = isWholeClip ? exportWholeClip(delivery, control) : delivery.run(control)] {
                    deliveredCrop_ = crop;
                    lastCommandLine = delivery.commandLine();
                    console_.result(lastCommandLine);
                    std::fflush(stdout);
                    notices.tell(fmt::format("Saved {} splats{} as {}", cli::withCommas(report.splatsWritten),
                                             time ? fmt::format(", the moment at {:.3f} s,", *time) : "",
                                             report.path));
                };
        });
}

void Session::saveAlignment(const Item& item, const Piece& piece) {
    const std::string file = item.listed.mesh;
    const std::uint32_t id = piece.linkId.value();
    const Alignment alignment = piece.link->alignment.value();
    tasks_.start(Tasks::Kind::saving, "Saving " + nameOf(file), [=, this](const JobControl& control) {
        writeAlignment(file, id, alignment, control);
        return [=, this] {
            for (Item& each : document.items)
                for (Piece& twin : each.pieces)
                    if (each.listed.mesh == file && twin.linkId == id && twin.link->alignment == alignment)
                        twin.isAlignmentUnsaved = false;
            notices.tell("Saved " + file);
        };
    });
}

} // namespace stipple::viewer
