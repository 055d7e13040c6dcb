// This file applies the changes that people make, and undoes them.

#include "cli/console.hpp"
#include "viewer/model/session.hpp"

#include <fmt/format.h>
#include <glm/common.hpp>

#include <algorithm>

namespace stipple::viewer {

void Session::apply(const Item& item) {
    hasOpenEdit_ = isPreviewStale_ = true;
    if (!item.isLoaded)
        return;
    studio_->apply({item});
    frames.noteSceneChange();
}

void Session::align(Item& item, Piece& twin, const Alignment& alignment) {
    twin.link->alignment = alignment;
    if (twin.linkId) {
        twin.isAlignmentUnsaved = true;
    } else {
        item.listed.splatToEntity = alignment.toTransform();
        document.isEdited = true;
    }
    apply(item);
}

void Session::remove(std::size_t item) {
    if (document.items[item].isLoaded)
        studio_->remove({document.items[item]});
    document.items.erase(document.items.begin() + static_cast<std::ptrdiff_t>(item));
    document.isEdited = hasOpenEdit_ = isPreviewStale_ = true;
    frames.noteSceneChange();
}

void Session::setTrimming(const Trimming& trimming) {
    isPreviewStale_ |= trimming.crop != trimming_.crop || trimming.cleans != trimming_.cleans;
    if (trimming.cleans && !trimming_.cleans && timeline.clip()) {
        timeline.pause();
        notices.post(
            {Notice::Kind::news,
             "A clip is cleaned one moment at a time. Export only this moment, or each frame under a "
             "name such as frame_%04d.ply",
             "clip"});
    }
    hasOpenEdit_ = true;
    trimming_ = trimming;
    panes.setCrop(trimming.crop);
}

Bounds Session::suggestedBox() {
    // At this size, all of the box's corners are in the picture.
    const Pose& pose = panes.active().navigator.goal();
    const double half = 0.55 * pose.distance * std::sin(std::atan(pose.slope));
    const double perUnit = std::pow(10, 2 - std::floor(std::log10(half)));
    const auto rounded = [&](const glm::dvec3& point) {
        return toArray(glm::round(point * perUnit) / perUnit + 0.0);
    };
    return {rounded(pose.pivot() - half), rounded(pose.pivot() + half)};
}

void Session::notePathEdit() {
    hasOpenEdit_ = true;
    isPathUnsaved_ = !path.keyframes.empty();
}

void Session::endEdit() {
    if (!isFramed_)
        return;
    if (std::exchange(hasOpenEdit_, false))
        undoStack_.push(edits());
    // The marks are those of one moment. They go while the clip plays, and come back where it stops.
    if (trimming_.cleans && timeline.clip())
        isPreviewStale_ |=
            timeline.isPlaying() ? hasPreview_ : !hasPreview_ || previewTime_ != timeline.time();
    if (studio_ && !wantsStudio_ && !tasks_.isLoading() && sourcesBegun_ == document.sources.size() &&
        std::exchange(isPreviewStale_, false))
        previewCleaning();
}

void Session::undo() {
    endEdit();
    restore(undoStack_.undo(), "There is nothing to undo");
}

void Session::redo() {
    endEdit();
    restore(undoStack_.redo(), "There is nothing to redo");
}

void Session::restore(const Edits* edits, const char* otherwise) {
    if (!edits) {
        notices.post({Notice::Kind::news, otherwise, "undo"});
        return;
    }
    const auto looksTheSame = [](const Item& a, const Item& b) {
        return a.source == b.source && a.index == b.index && a.listed.transform == b.listed.transform &&
               a.listed.splatToEntity == b.listed.splatToEntity &&
               a.listed.opacityScale == b.listed.opacityScale &&
               a.listed.exposureOffsetEv == b.listed.exposureOffsetEv && a.listed.clock == b.listed.clock;
    };
    document.isEdited |= !std::ranges::equal(document.items, edits->items, looksTheSame);
    const std::vector<Item> removed = document.restore(edits->items);
    if (studio_)
        studio_->remove(removed);
    // An entity that was removed has given its memory back, so it has to be read again.
    if (std::ranges::all_of(document.items, &Item::isLoaded))
        std::ranges::for_each(document.items, [&](const Item& item) { apply(item); });
    else
        reload();
    frames.noteSceneChange();

    setTrimming(edits->trimming);
    if (path != edits->path) {
        stop();
        path = edits->path;
        keyframe_ = 0;
        notePathEdit();
    }
    if (up_ != edits->up)
        setUp(edits->up);
    hasOpenEdit_ = false;
}

void Session::previewCleaning() {
    const std::uint64_t number = ++previewNumber_;
    for (Tasks::Task& task : tasks_.running())
        if (task.kind == Tasks::Kind::previewing)
            task.isCancelled = true;
    const bool showsMarks = trimming_.cleans && !timeline.isPlaying();
    if (!showsMarks && !std::exchange(hasPreview_, false))
        return;
    studio_->setOverlay({});
    frames.noteSceneChange();
    if (!showsMarks)
        return;

    hasPreview_ = true;
    previewTime_ = timeline.time();
    Delivery delivery = deliveryTo("floaters.ply", false);
    if (timeline.clip())
        delivery.options.convert.read.time = previewTime_;
    // The marks must have the scene's coordinates, and not those that a tileset came in.
    if (studio_->scene().georeference().place)
        delivery.options.convert.toCrs = "local";
    const Pose& pose = panes.active().navigator.goal();
    const double pixel = 2 * pose.slope * pose.distance / panes.pictureSize(window_).height;
    tasks_.start(
        Tasks::Kind::previewing, "Finding the floaters",
        [=, this, scene = studio_->scene()](const JobControl& control) mutable {
            const Splats marks = markedFloaters(delivery, pixel, control);
            return [=, this, count = marks.size(),
                    asset = marks.empty() ? std::nullopt : std::optional(scene.upload(marks, control))] {
                if (number != previewNumber_)
                    return;
                studio_->setOverlay(asset);
                frames.noteSceneChange();
                notices.post(
                    {Notice::Kind::news,
                     fmt::format("Cleaning removes {} splats, shown in magenta", cli::withCommas(count)),
                     "clean"});
            };
        });
}

} // namespace stipple::viewer
