// This file opens sources, and decides the order in which a scene comes together.

#include "viewer/model/session.hpp"

#include <algorithm>
#include <utility>

namespace stipple::viewer {

using enum Tasks::Kind;

Session::Session(const cli::DrawArguments& arguments, cli::Console& console, std::function<void()> wake)
    : notices([&console](const Notice& notice) {
          if (notice.kind == Notice::Kind::error)
              console.aside("stipple: " + notice.text);
          else if (notice.kind == Notice::Kind::warning)
              console.warn(notice.text);
      }),
      panes(arguments), arguments_(arguments), console_(console), wake_(std::move(wake)),
      control_{.threads = console.threads,
               .onWarning = [this](const std::string& text) { notices.warn(text); },
               .access = console.access},
      namedCameras_(cli::storedCameras(arguments, console.control())), up_(arguments.up),
      tasks_(control_, notices, wake_) {
    arguments_.device.onWarning = control_.onWarning;
}

void Session::update(Size window, double seconds) {
    window_ = window.empty() ? window_ : window;
    if (device_ && device_->isLost())
        restartDevice();
    tasks_.update();
    // A build holds on to its scene, and two scenes at once would pass the ceiling.
    if (!tasks_.isLoading() && !window_.empty() &&
        !(wantsStudio_ && (tasks_.isAnyRunning(building) || tasks_.isAnyRunning(previewing))))
        continueLoading();
    takePick();
    advancePlayback(seconds);
    advanceTimeline(seconds);
    panes.advance(seconds);

    // A camera that is about to be replaced would have data fetched for nothing.
    if (!studio_ || !device_ || wantsStudio_ || !isFramed_)
        return;
    const double shownAt = frames.samples().empty() ? 0 : frames.samples().back().time;
    notices.attempt([&] { frames.update(*studio_, panes, document, window); });
    if (!frames.latest().pictures.empty())
        timeline.setClip(frames.latest().timeline);
    if (arguments_.printsProfile && !frames.samples().empty() && frames.samples().back().time != shownAt)
        console_.result(frames.latest().stats.front().profileLine());
}

void Session::advanceTimeline(double seconds) {
    wantsAutoplay_ = wantsAutoplay_ && timeline.time() == 0 && !timeline.isPlaying();
    if (wantsAutoplay_ && isFramed_ && !wantsStudio_ && !frames.latest().pictures.empty() &&
        frames.isAtRest()) {
        wantsAutoplay_ = false;
        if (frames.isQuick())
            timeline.play();
        else if (timeline.clip())
            notices.post({Notice::Kind::news, "Space plays the clip", "clip"});
    }
    timeline.advance(seconds);
    panes.setTime(timeline.time());
}

bool Session::isInUse() const {
    return tasks_.isLoading() || wantsStudio_ || !document.title().empty();
}

void Session::open(std::vector<std::string> sources) {
    if (document.title().empty()) {
        replaceDocument(sources);
        return;
    }
    // Both scenes at once would pass the ceiling, so the old one goes before the new one is read.
    const std::string label = "Opening " + nameOf(sources.front());
    tasks_.start(checking, label, [this, sources = std::move(sources)](const JobControl& control) {
        readScene(sources.front(), control);
        return [this, sources] { replaceDocument(sources); };
    });
}

void Session::add(const std::vector<std::string>& sources) {
    document.isEdited = document.isEdited || !document.items.empty();
    for (const std::string& source : sources)
        document.sources.push_back({source});
    wantsStudio_ = wantsStudio_ || (!studio_ && !tasks_.isLoading());
}

bool Session::cancelLoading() {
    if (!tasks_.cancelLoading())
        return false;
    sourcesBegun_ = document.sources.size();
    return true;
}

void Session::openWhenMade(std::string label, std::function<std::string(const JobControl&)> make) {
    tasks_.start(loading, std::move(label), [this, make = std::move(make)](const JobControl& control) {
        return [this, source = make(control)] { replaceDocument({source}); };
    });
}

void Session::replaceDocument(const std::vector<std::string>& sources) {
    tasks_.abandonLoading();
    notices.dismissAll();
    document = {};
    path.keyframes.clear();
    measured.clear();
    setTrimming({});
    stop();
    // The pictures of the last scene must not tell the new timeline its length.
    frames.restart();
    wantsAutoplay_ = !arguments_.time;
    timeline = Timeline(std::exchange(arguments_.time, std::nullopt).value_or(0));
    exportsMoment = false;
    up_ = arguments_.up;
    isFramed_ = isPathUnsaved_ = wantsFraming_ = false;
    wantsStudio_ = true;
    add(sources);
}

void Session::setMemoryCeiling(std::uint64_t bytes) {
    arguments_.scene.memory = bytes;
    if (!document.sources.empty())
        reload();
}

void Session::restartDevice() {
    // Windows stops altogether if its GPU is reset more than five times in a minute.
    constexpr std::size_t kMostRestarts = 2;
    constexpr double kRecentSeconds = 60;

    // The last frame's pictures may lie in the memory of the lost device.
    frames.restart();
    if (!std::exchange(device_, std::nullopt))
        return;
    std::erase_if(lossTimes_, [](double time) { return now() - time > kRecentSeconds; });
    lossTimes_.push_back(now());
    if (lossTimes_.size() > kMostRestarts) {
        notices.fail("the GPU keeps being reset. Save your work, and open the scene again to go on");
        return;
    }
    reload();
    notices.warn("the GPU was reset, so the scene is loaded again");
}

void Session::reload() {
    isPreviewStale_ = true;
    tasks_.abandonLoading();
    notices.dismissAll();
    for (Item& item : document.items)
        item.isLoaded = false;
    wantsStudio_ = true;
}

void Session::continueLoading() {
    if (std::exchange(wantsStudio_, false))
        replaceStudio();
    else if (studio_ && sourcesBegun_ < document.sources.size())
        load(sourcesBegun_++);
    else if (studio_ && std::exchange(wantsFraming_, false))
        startFraming();
    else if (studio_ && !isFramed_ && !document.title().empty())
        takeFraming(frameRoughly(boundsOf(document.items), framingOptions()), {});
    else if (studio_ && !frames.latest().pictures.empty() && !tasks_.isAnyRunning(building))
        buildLevels();
}

void Session::replaceStudio() {
    frames.restart();
    pick_ = {};
    sourcesBegun_ = 0;
    levelsBegun_.clear();
    tasks_.start(loading, "Starting the device",
                 [this, old = std::move(studio_), device = device_, gpu = screenGpu,
                  arguments = arguments_](const JobControl&) mutable {
                     old.reset();
                     if (!device)
                         device.emplace(arguments.device);
                     const auto studio =
                         std::make_shared<Studio>(*device, gpu, arguments, control_, notices, wake_);
                     return [this, device, studio] {
                         device_ = device;
                         studio_ = studio;
                     };
                 });
}

void Session::load(std::size_t source) {
    if (document.sources[source].isMerged)
        return;
    const std::string location = document.sources[source].location;
    const auto adopt = [this, source](LoadedSource loaded) {
        const std::size_t known = document.items.size();
        studio_->remove(document.adopt(source, std::move(loaded)));
        if (isFramed_ && document.items.size() > known) {
            addedItem_ = known;
            hasOpenEdit_ = isPreviewStale_ = true;
        }
        std::vector<Item> arrived;
        std::ranges::copy_if(document.items, std::back_inserter(arrived),
                             [&](const Item& item) { return item.source == source && item.isLoaded; });
        studio_->apply(std::move(arrived));
        frames.noteSceneChange();
        wantsFraming_ = wantsFraming_ || !isFramed_;
    };
    tasks_.start(loading, "Opening " + nameOf(location),
                 [=, scene = studio_->scene(), read = arguments_.read](const JobControl& control) mutable {
                     return
                         [adopt, loaded = LoadedSource::of(scene, scene.addListing(location, read, control),
                                                           read)]() mutable { adopt(std::move(loaded)); };
                 });
}

/// Gives levels to one file that is drawn whole, if there are more such splats than a view wants.
void Session::buildLevels() {
    // Fewer splats than this are quick enough to draw whole, unless a budget asks for less.
    constexpr std::uint64_t kMostUncutSplats = 1'000'000;
    const auto isCrowded = [&](const Shot& shot) {
        const DetailOptions& detail = shot.options.detail;
        return detail.quality != Quality::full &&
               document.uncutSplats() > (detail.budget > 0 ? detail.budget : kMostUncutSplats);
    };
    const auto isFlat = [](const Item& item) {
        return item.isLoaded && item.listed.mesh.empty() && item.listed.maxDistances.empty() &&
               !item.listed.tiersByRegion && std::ranges::any_of(item.pieces, &Piece::isUncut);
    };
    const auto next = std::ranges::find_if(document.items, [&](const Item& item) {
        return item.isVisible && isFlat(item) && !levelsBegun_.contains(item.listed.splat);
    });
    if (next == document.items.end() || std::ranges::none_of(panes.request(window_).shots, isCrowded))
        return;

    const std::string location = *levelsBegun_.insert(next->listed.splat).first;
    const auto adopt = [=, this, built = next->listed](const Asset& asset) {
        for (Item& item : document.items) {
            if (isFlat(item) && item.listed.splat == location && item.listed.sourceFps == built.sourceFps &&
                item.listed.duration == built.duration) {
                item.pieces.front().isUncut = false;
                studio_->replaceSplats(item.pieces.front().entity, asset);
            }
        }
        frames.noteSceneChange();
    };
    ReadOptions read = arguments_.read;
    read.buildLevelsAbove = 0;
    read.sourceFps = next->listed.sourceFps.value_or(read.sourceFps);
    read.duration = next->listed.duration ? next->listed.duration : read.duration;
    tasks_.start(building, "Building levels of " + nameOf(location),
                 [=, scene = studio_->scene()](const JobControl& control) mutable {
                     return [adopt, asset = scene.load(location, read, control)] { adopt(asset); };
                 });
}

} // namespace stipple::viewer
