#pragma once

#include <vulkan/vulkan_core.h>

// stipple.h must come after Vulkan's header, or it leaves out its Vulkan functions.
#include <stipple/embedded_view.hpp>

#include <stipple.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

// These helpers carry errors, structs and handles between C and C++.

namespace stipple::c {

StippleResult resultOf(ErrorKind kind);

/// Keeps the message for stipple_last_error(), and returns the result.
StippleResult failure(StippleResult result, const char* message) noexcept;

/// Calls failure() for the exception that is being handled.
StippleResult currentFailure() noexcept;

/// Runs the body of a function of the API, and turns whatever it throws into a result and a message.
template <typename Body>
StippleResult guarded(const Body& body) noexcept {
    try {
        body();
        return STIPPLE_OK;
    } catch (...) {
        return currentFailure();
    }
}

[[noreturn]] void refuse(const std::string& message);

/// Returns the pointer, or throws if it is null. `name` is the parameter's name, for the message.
template <typename Pointee>
Pointee* required(Pointee* pointer, const char* name) {
    if (!pointer)
        refuse(std::string("`") + name + "` is null");
    return pointer;
}

/// Returns the size that a caller's struct states, if it is a possible one.
std::size_t statedSizeOf(const void* given, std::size_t alignment, const char* name);

/// Returns a caller's struct as this release knows it, with zeros for what it lacks. Null gives all zeros.
template <typename Struct>
Struct taken(const Struct* given, const char* name) {
    Struct whole{};
    if (!given)
        return whole;
    const std::span bytes(reinterpret_cast<const unsigned char*>(given),
                          statedSizeOf(given, alignof(Struct), name));
    const std::size_t known = std::min(bytes.size(), sizeof whole);
    if (std::ranges::any_of(bytes.subspan(known), std::identity()))
        throw Error(ErrorKind::unsupported, std::string("`") + name + "` sets members of a later release");
    std::memcpy(&whole, given, known);
    return whole;
}

/// Fills as much of a caller's struct as it has, with zeros for what this release lacks.
template <typename Struct>
void give(Struct whole, Struct* into, const char* name) {
    whole.size = static_cast<std::uint32_t>(statedSizeOf(required(into, name), alignof(Struct), name));
    std::memset(into, 0, whole.size);
    std::memcpy(into, &whole, std::min<std::size_t>(whole.size, sizeof whole));
}

std::uintptr_t newHandleNumber();

/// A handle is a number and no address, so that a wrong one is found out and never followed.
template <typename Handle, typename Object>
class Handles {
public:
    explicit Handles(const char* kind) : kind_(kind) {}

    /// Sets `*handle` to a new one for what `make` returns, or to null if that throws.
    void add(Handle* handle, const std::function<std::shared_ptr<Object>()>& make) {
        *required(handle, kind_) = nullptr;
        const std::shared_ptr<Object> object = make();
        const std::scoped_lock lock(mutex_);
        *handle = objects_.emplace(reinterpret_cast<Handle>(newHandleNumber()), object).first->first;
    }

    /// The object outlives a release by another thread for as long as the result does.
    std::shared_ptr<Object> operator[](Handle handle) {
        const std::scoped_lock lock(mutex_);
        const auto found = objects_.find(handle);
        if (found == objects_.end())
            refuse(std::string("the ") + kind_ + " is null, was released, or is a handle of another kind");
        return found->second;
    }

    void release(Handle handle) {
        // The object is destroyed after the lock is released, since that may take long.
        const std::shared_ptr<Object> object = (*this)[handle];
        const std::scoped_lock lock(mutex_);
        objects_.erase(handle);
    }

private:
    const char* kind_;
    std::mutex mutex_;
    std::unordered_map<Handle, std::shared_ptr<Object>> objects_;
};

/// A StippleView handle refers to an AnyView, in which either `own` or `embedded` is set.
struct AnyView {
    using Answer = std::future<std::optional<Pick>>;

    std::mutex turn;
    std::optional<View> own;
    std::optional<EmbeddedView> embedded;
    FrameStats stats{.settled = false};

    /// The eyes are those of the last recorded frame.
    std::vector<HostEye> eyes;

    /// Pending picks are keyed by their pixel and eye.
    std::map<std::array<int, 3>, Answer> picks;
};

inline bool isReady(const AnyView::Answer& answer) {
    return answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

struct AllHandles {
    Handles<StippleDevice, Device> devices{"device"};
    Handles<StippleScene, Scene> scenes{"scene"};
    Handles<StippleAsset, Asset> assets{"asset"};
    Handles<StippleView, AnyView> views{"view"};
};

AllHandles& handles();

/// Runs `body` as guarded() does, holding the view's lock so that calls on one view take turns.
template <typename Body>
StippleResult withView(StippleView handle, const Body& body) noexcept {
    return guarded([&] {
        const std::shared_ptr<AnyView> view = handles().views[handle];
        const std::scoped_lock lock(view->turn);
        body(*view);
    });
}

// These turn the structs that several files take into their C++ forms, and back.

JobControl controlOf(const StippleJob* given);
Transform transformOf(std::span<const double, 12> rows);
ViewOptions optionsOf(const StippleViewOptions* given);
HostEye eyeOf(const StippleCamera* given);
void giveCamera(const HostEye& eye, StippleCamera* into);

} // namespace stipple::c
