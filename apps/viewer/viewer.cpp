// The main loop handles input and paints, while other threads load and draw the scene.

#include "viewer/viewer.hpp"

#include "viewer/platform/painter.hpp"
#include "viewer/ui/desk.hpp"
#include "viewer/ui/gui.hpp"

#include <stipple/error.hpp>

#include <imgui.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace stipple::viewer {
namespace {

constexpr double kBusyTickSeconds = 1.0 / 120;

/// An idle loop ticks often enough for a progress bar and for Ctrl-C, neither of which wakes the window.
constexpr double kIdleTickSeconds = 0.1;

/// After a stall the camera goes on from where it was.
constexpr double kLongestStepSeconds = 0.25;

/// ImGui sizes a new window unseen, and shows it only in a later frame.
constexpr int kFramesToSettle = 3;

/// This limit is well within the second in which a closed window's process should be gone.
constexpr std::chrono::milliseconds kLongestExit{600};

/// A frame cannot be cancelled, and on a software driver it may take seconds. Files are replaced whole or not
/// at all, so ending the program under it loses nothing.
void exitUnlessStopped(const std::stop_token& stop, int status) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (std::condition_variable_any().wait_for(lock, stop, kLongestExit,
                                               [&] { return stop.stop_requested(); }))
        return;
    std::fflush(stdout);
    std::_Exit(status);
}

class Viewer {
public:
    Viewer(const cli::DrawArguments& arguments, cli::Console& console)
        : window_(arguments.size ? std::optional(Size{(*arguments.size)[0], (*arguments.size)[1]})
                                 : std::nullopt),
          session_(arguments, console, Window::wake), deviceName_(arguments.device.name) {
        startPainter();
    }

    /// A frame of the scene may be under way, which nobody should have to watch.
    ~Viewer() { window_.hide(); }

    Session& session() { return session_; }

    void run() {
        for (int stillFrames = 0; !desk_.isClosed;) {
            const bool wasIdle = stillFrames >= kFramesToSettle;
            window_.wait(wasIdle ? kIdleTickSeconds : kBusyTickSeconds);
            cli::Console::throwIfInterrupted();
            stillFrames = step(wasIdle) ? 0 : std::min(stillFrames + 1, kFramesToSettle);
        }
    }

private:
    /// Returns whether anything moved.
    bool step(bool wasIdle) {
        Events& events = window_.events();
        if (std::exchange(events.asksToClose, false))
            desk_.close();
        // A dialog is about what is open now, so a drop waits until it has closed.
        if (!events.droppedFiles.empty() && !desk_.dialogs.isOpen())
            desk_.open(std::exchange(events.droppedFiles, {}));

        const double seconds = now() - std::exchange(steppedAt_, now());
        const double motionSeconds = std::min(seconds, wasIdle ? kBusyTickSeconds : kLongestStepSeconds);
        const Size size = window_.size();
        const bool hadInput = !events.inputs.empty();
        session_.update(size.empty() ? size : pictureArea_, motionSeconds);
        const std::string title = session_.document.title();
        window_.setTitle(title.empty() ? "Stipple" : title + " – Stipple");
        if (size.empty()) {
            // The question of unsaved work has to be seen.
            if (desk_.dialogs.isOpen() && !std::exchange(wasAsking_, true))
                window_.restore();
            return false;
        }

        for (bool isFirst = true; isFirst || !events.inputs.empty(); isFirst = false) {
            gui_.beginFrame(events.inputs, size, window_.scale(), isFirst ? seconds : 0);
            runInterface(desk_, isFirst ? motionSeconds : 0);
            ImGui::Render();
        }
        pictureArea_ = desk_.pictureArea();
        wasAsking_ = desk_.dialogs.isOpen();
        return paint(size) || hadInput || session_.isMoving();
    }

    bool paint(Size size) {
        if (std::exchange(window_.events().needsRepaint, false))
            painter_->invalidate();
        Textures textures{gui_.font()};
        std::ranges::copy(session_.frames.latest().pictures, textures.begin() + kFirstPictureTexture);
        try {
            return painter_->paint(*ImGui::GetDrawData(), textures, size);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::deviceLost)
                throw;
        }
        // A reset takes the scene's device too, which would not find out while the scene is at rest.
        startPainter();
        session_.restartDevice();
        return true;
    }

    void startPainter() { session_.screenGpu = painter_.emplace(window_, deviceName_).importingGpu(); }

    Window window_;
    Session session_;
    std::string deviceName_;
    std::optional<Painter> painter_;
    Gui gui_;
    Desk desk_{session_, gui_.keyboard()};
    Size pictureArea_;
    double steppedAt_ = now();
    bool wasAsking_ = false;
};

} // namespace

bool canOpenWindow() {
    return Window::canOpen();
}

void run(const cli::DrawArguments& arguments, cli::Console& console, const SourceMaker& make) {
    // The deadline is declared first, so that it outlasts the viewer.
    std::jthread deadline;
    Viewer viewer(arguments, console);
    if (make)
        viewer.session().openWhenMade("Growing the scene", make);
    else if (!arguments.sources.empty())
        viewer.session().open(arguments.sources);
    viewer.run();
    const bool hasFailed = viewer.session().tasks().hasLoadFailed();
    deadline = std::jthread(exitUnlessStopped, hasFailed ? EXIT_FAILURE : EXIT_SUCCESS);
    if (hasFailed)
        throw Error(ErrorKind::io, "not all of the scene could be opened");
}

} // namespace stipple::viewer
