#include "boundary.hpp"

#include <array>
#include <atomic>
#include <cmath>

namespace stipple::c {
namespace {

/// No struct will grow so large, so a greater size was never set.
constexpr std::uint32_t kGreatestSize = 4096;

/// A fixed array is used instead of a string, so that running out of memory can be reported too.
thread_local std::array<char, 4096> lastError{};

} // namespace

StippleResult resultOf(ErrorKind kind) {
    switch (kind) {
    case ErrorKind::invalidArgument:
        return STIPPLE_INVALID_ARGUMENT;
    case ErrorKind::io:
        return STIPPLE_IO_ERROR;
    case ErrorKind::corrupt:
        return STIPPLE_CORRUPT;
    case ErrorKind::unsupported:
        return STIPPLE_UNSUPPORTED;
    case ErrorKind::limit:
        return STIPPLE_LIMIT;
    case ErrorKind::device:
        return STIPPLE_DEVICE_ERROR;
    case ErrorKind::cancelled:
        return STIPPLE_CANCELLED;
    case ErrorKind::loss:
        return STIPPLE_LOSS;
    case ErrorKind::deviceLost:
        return STIPPLE_DEVICE_LOST;
    }
    return STIPPLE_INTERNAL_ERROR;
}

StippleResult failure(StippleResult result, const char* message) noexcept {
    std::size_t length = std::min(std::strlen(message), lastError.size() - 1);
    // A message that is cut must still be UTF-8.
    while (length > 0 && (static_cast<unsigned char>(message[length]) & 0xC0) == 0x80)
        --length;
    *std::copy_n(message, length, lastError.begin()) = '\0';
    return result;
}

StippleResult currentFailure() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return failure(resultOf(error.kind()), error.what());
    } catch (const std::bad_alloc&) {
        return failure(STIPPLE_LIMIT, "out of memory");
    } catch (const std::exception& error) {
        return failure(STIPPLE_INTERNAL_ERROR, error.what());
    } catch (...) {
        return failure(STIPPLE_INTERNAL_ERROR, "a callback threw an exception");
    }
}

void refuse(const std::string& message) {
    throw Error(ErrorKind::invalidArgument, message);
}

std::size_t statedSizeOf(const void* given, std::size_t alignment, const char* name) {
    std::uint32_t size = 0;
    std::memcpy(&size, given, sizeof size);
    // A pointer's size means that sizeof was applied to the pointer. An unaligned size would split a member.
    if (size <= sizeof given || size % alignment != 0 || size > kGreatestSize)
        refuse(std::string("the `size` of `") + name + "` is " + std::to_string(size) +
               "; set it to its sizeof");
    return size;
}

std::uintptr_t newHandleNumber() {
    static std::atomic<std::uintptr_t> last = 0;
    return ++last;
}

AllHandles& handles() {
    // What a program has not released is left to the system, since the driver may be gone when it exits.
    static auto* const all = new AllHandles;
    return *all;
}

JobControl controlOf(const StippleJob* given) {
    const StippleJob job = taken(given, "job");
    JobControl control{.threads = job.threads};
    if (job.on_progress)
        control.onProgress = [job](const Progress& progress) {
            job.on_progress(job.user, progress.fraction);
        };
    if (job.on_warning)
        control.onWarning = [job](const std::string& message) { job.on_warning(job.user, message.c_str()); };
    if (job.is_cancelled)
        control.isCancelled = [job] { return job.is_cancelled(job.user) != 0; };
    return control;
}

Transform transformOf(std::span<const double, 12> rows) {
    Transform transform;
    if (std::ranges::any_of(rows, [](double each) { return each != 0; })) {
        for (std::size_t row = 0; row < 3; ++row) {
            std::copy_n(&rows[4 * row], 3, transform.linear[row].begin());
            transform.translation[row] = rows[4 * row + 3];
        }
    }
    return transform;
}

ViewOptions optionsOf(const StippleViewOptions* given) {
    constexpr std::array kQualities{Quality::high, Quality::medium, Quality::low, Quality::full};
    const StippleViewOptions options = taken(given, "options");
    if (options.quality >= kQualities.size())
        refuse("there is no quality " + std::to_string(options.quality));
    const auto [red, green, blue] = options.background;
    return {.background = {red, green, blue, 1 - options.transparency},
            .detail = {.quality = kQualities[options.quality],
                       .budget = options.budget,
                       .edgeFalloff = options.edge_falloff},
            .keepDepth = options.keeps_depth != 0,
            .allowLoss = options.allows_loss != 0,
            .frameSeconds = options.frame_seconds != 0 ? options.frame_seconds : ViewOptions().frameSeconds,
            .time = options.time};
}

HostEye eyeOf(const StippleCamera* given) {
    const StippleCamera camera = taken(required(given, "camera"), "camera");
    HostEye eye{{.width = camera.width,
                 .height = camera.height,
                 .fx = camera.fx,
                 .fy = camera.fy,
                 .cx = camera.width / 2.0 + camera.shift_x,
                 .cy = camera.height / 2.0 + camera.shift_y,
                 .position = std::to_array(camera.position),
                 .projection = camera.is_orthographic ? Projection::orthographic : Projection::perspective,
                 .nearPlane = camera.near_plane != 0 ? camera.near_plane : Camera().nearPlane},
                {.farPlane = camera.far_plane != 0 ? camera.far_plane : Bounds::kInfinity,
                 .isReversed = camera.is_near_zero == 0}};
    if (std::ranges::any_of(camera.rotation, [](double each) { return each != 0; }))
        for (std::size_t row = 0; row < 3; ++row)
            std::copy_n(&camera.rotation[3 * row], 3, eye.camera.rotation[row].begin());
    return eye;
}

void giveCamera(const HostEye& eye, StippleCamera* into) {
    const auto& [camera, depth] = eye;
    StippleCamera whole{.width = camera.width,
                        .height = camera.height,
                        .is_orthographic = camera.projection == Projection::orthographic,
                        .fx = camera.fx,
                        .fy = camera.fy,
                        .shift_x = camera.cx ? *camera.cx - camera.width / 2.0 : 0,
                        .shift_y = camera.cy ? *camera.cy - camera.height / 2.0 : 0,
                        .near_plane = camera.nearPlane,
                        .far_plane = std::isfinite(depth.farPlane) ? depth.farPlane : 0,
                        .is_near_zero = !depth.isReversed};
    std::ranges::copy(camera.position, whole.position);
    for (std::size_t row = 0; row < 3; ++row)
        std::ranges::copy(camera.rotation[row], &whole.rotation[3 * row]);
    give(whole, into, "camera");
}

} // namespace stipple::c

const char* stipple_version() {
    return STIPPLE_VERSION;
}

const char* stipple_last_error() {
    return stipple::c::lastError.data();
}
