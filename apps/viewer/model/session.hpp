#pragma once

#include "viewer/camera/camera_path.hpp"
#include "viewer/camera/framing.hpp"
#include "viewer/model/delivery.hpp"
#include "viewer/model/frame_loop.hpp"
#include "viewer/model/measured_point.hpp"
#include "viewer/model/tasks.hpp"
#include "viewer/model/timeline.hpp"
#include "viewer/model/undo_stack.hpp"

#include <set>
#include <utility>

namespace stipple::viewer {

/// The session is all that the viewer knows and does, apart from its window. It belongs to the main thread,
/// and no call waits for the scene's data or for the GPU. What goes wrong becomes a notice.
class Session {
public:
    /// `wake` is called, on any thread, when update() has something new to do.
    Session(const cli::DrawArguments& arguments, cli::Console& console, std::function<void()> wake);

    /// Pictures that this GPU draws are not read back. A change holds from the next scene or restart on.
    std::optional<GpuId> screenGpu;

    /// `seconds` have passed since the last call.
    void update(Size window, double seconds);

    /// Replaces what is open, which stays if the first of `sources` is not a source at all.
    void open(std::vector<std::string> sources);
    void add(const std::vector<std::string>& sources);

    /// Ends the load under way, and forgets those that wait for it. Returns whether there was one.
    bool cancelLoading();

    /// Opens the source that `make` returns.
    void openWhenMade(std::string label, std::function<std::string(const JobControl&)> make);

    /// A scene's ceiling is fixed, so this loads all again. Cameras and edits stay.
    void setMemoryCeiling(std::uint64_t bytes);
    std::uint64_t memoryCeiling() const { return arguments_.scene.memory; }

    /// Loads all again on a new device, after the GPU was reset. Cameras and edits stay. update() does this
    /// by itself when it is the scene's device that finds out.
    void restartDevice();

    /// Call this after changing one of the document's items.
    void apply(const Item& item);
    void align(Item& item, Piece& twin, const Alignment& alignment);
    void remove(std::size_t item);

    /// Returns the item that was added since the last call, if any.
    std::optional<std::size_t> takeAddedItem() { return std::exchange(addedItem_, std::nullopt); }

    const Trimming& trimming() const { return trimming_; }
    void setTrimming(const Trimming& trimming);

    /// Returns a box around what is being looked at, with numbers that are short to type.
    Bounds suggestedBox();

    /// Call this after changing the path directly.
    void notePathEdit();

    /// The edits since the last call become one step of undo. Call it whenever nothing is being dragged or
    /// typed.
    void endEdit();
    void undo();
    void redo();

    void frameAll() { wantsFraming_ = true; }
    void frameItem(const Item& item);

    /// Passing nothing has the up direction estimated.
    void setUp(const std::optional<Vec3>& up);
    const std::optional<Vec3>& up() const { return up_; }

    /// Moves the pivot to what lies at these shares of a picture's width and height, if anything does.
    void focusAt(std::size_t picture, double x, double y);

    /// Adds what lies there to the measurement, or starts a new one if that has two points.
    void measureAt(std::size_t picture, double x, double y);

    void openCameraPath(const std::string& file);
    void addKeyframe();
    void removeKeyframe(std::size_t index);
    void goToKeyframe(std::size_t index);
    std::size_t keyframe() const { return keyframe_; }

    /// These three control the flight along the camera path. Clips play on beside it.
    void play();
    void stop() { playedSeconds_.reset(); }
    bool isPlaying() const { return playedSeconds_.has_value(); }

    void saveScreenshot(const std::string& file);
    void saveScene(const std::string& file);
    void saveCameraPath(const std::string& file);

    /// Films the path, with clips playing on from the present moment. Without a path it films the whole
    /// timeline from where the camera is.
    void saveFilm(const std::string& file);

    /// Returns what would export the visible entities to a file, or publish them in a folder.
    Delivery deliveryTo(const std::string& output, bool publishes);

    /// Runs the export or the publishing, and prints its command line.
    void deliver(const std::string& output, bool publishes);

    /// Writes the alignment into the `.untold` that the piece came from.
    void saveAlignment(const Item& item, const Piece& piece);

    /// Returns in words what closing would lose, or an empty string if it would lose nothing.
    std::string unsavedWork() const;

    /// Returns whether anything is open or on its way.
    bool isInUse() const;

    /// Returns whether what is open has been given its first camera.
    bool isFramed() const { return isFramed_; }

    SubjectKind kind() const { return kind_; }

    /// Returns whether time alone changes the picture.
    bool isMoving() const { return isPlaying() || timeline.isPlaying() || panes.isGliding(); }

    Tasks& tasks() { return tasks_; }

    /// The name is empty until the device has been opened.
    std::string deviceName() const { return device_ ? device_->name() : ""; }

    Notices notices;
    Document document;
    Panes panes;
    CameraPath path;
    Timeline timeline;
    FrameLoop frames;
    std::vector<MeasuredPoint> measured;

    /// These are for a published page.
    std::string pageTitle;
    std::string pageCredit;

    /// This makes the camera as it is now the start camera of what is saved, exported and published.
    bool startsHere = true;

    /// This makes an export of a scene that moves a still of the present moment.
    bool exportsMoment = false;

    /// The command line is that of the last export.
    std::string lastCommandLine;

private:
    /// Edits are all the state that undo brings back.
    struct Edits {
        std::vector<Item> items;
        Trimming trimming;
        CameraPath path;
        std::optional<Vec3> up;
    };

    Edits edits() const { return {document.items, trimming_, path, up_}; }
    void restore(const Edits* edits, const char* otherwise);
    void reload();
    void previewCleaning();
    std::optional<StartCamera> startCamera();
    void replaceDocument(const std::vector<std::string>& sources);
    void replaceStudio();
    void continueLoading();
    void load(std::size_t source);
    void buildLevels();
    OrbitOptions framingOptions();
    Bounds boundsOf(std::span<const Item> items) const;
    void startFraming();
    void takeFraming(const FirstView& framing, std::vector<Camera> keyframes);
    void takePick();
    void advancePlayback(double seconds);
    void advanceTimeline(double seconds);

    cli::DrawArguments arguments_;
    cli::Console& console_;
    std::function<void()> wake_;
    JobControl control_;
    Size window_;

    /// The cameras of --cameras wait here until the first scene has taken them.
    std::vector<Camera> namedCameras_;

    std::optional<Device> device_;

    /// These are the times at which the device was lost of late.
    std::vector<double> lossTimes_;

    std::shared_ptr<Studio> studio_;
    bool wantsStudio_ = false;

    /// The present studio has been given this many of the document's sources.
    std::size_t sourcesBegun_ = 0;

    /// Building levels has begun for these files. A file whose build fails or is cancelled stays as it is.
    std::set<std::string> levelsBegun_;

    std::optional<Vec3> up_;
    bool wantsFraming_ = false;
    bool isFramed_ = false;
    SubjectKind kind_ = SubjectKind::object;
    std::future<std::optional<Pick>> pick_;
    bool pickMeasures_ = false;

    Trimming trimming_;
    Crop deliveredCrop_;
    UndoStack<Edits> undoStack_;
    bool hasOpenEdit_ = false;
    std::optional<std::size_t> addedItem_;

    /// An edit makes the marks on the floaters stale. A preview whose number is not the last is of no use.
    bool isPreviewStale_ = false;
    bool hasPreview_ = false;
    std::uint64_t previewNumber_ = 0;
    double previewTime_ = 0;

    std::size_t keyframe_ = 0;
    std::optional<double> playedSeconds_;
    bool isPathUnsaved_ = false;

    /// A clip that has just been opened starts to play by itself, unless its time is set or touched first.
    bool wantsAutoplay_ = false;

    /// The tasks come last, so that they end before anything that they use.
    Tasks tasks_;
};

} // namespace stipple::viewer
