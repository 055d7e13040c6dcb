// What the viewer writes.

#include "viewer/model/session.hpp"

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

} // namespace

std::string Session::unsavedWork() const {
    if (tasks_.isAnyRunning(Tasks::Kind::saving))
        return "A file is still being saved.";
    if (document.isEdited)
        return "The scene has changes that are not saved.";
    if (document.hasUnsavedAlignment())
        return "A twin's alignment has not been written to its .untold.";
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
            writePng(drawStill(scene, request, control), file);
            return [this, file] { notices.tell("Saved " + file); };
        });
}

void Session::saveScene(const std::string& file) {
    notices.attempt([&] {
        writeScene(document.sceneFile(), file);
        document.noteSavedAs(file);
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
