#pragma once

#include "gpu/commands.hpp"
#include "render/shared/frame.h"
#include "render/tuning.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace stipple::inline render {

struct Pass {
    /// Passes of one name are timed as one stage.
    std::string_view name;
    gpu::Shader shader;

    /// Each item of this queue gets a workgroup. Without a queue the host knows the count, in `groups`.
    std::optional<std::uint32_t> queue;
    std::uint32_t groups = 0;

    /// The sequel says how later passes depend on this one.
    enum Sequel {
        ends,     ///< Later passes need it to have finished.
        enqueues, ///< Later passes also take their sizes from queues that it adds to.
        overlaps, ///< The next pass has the same name, needs nothing from it, and takes a queue if this one
                  ///< does.
    } then = ends;

    /// Each sweep has a Frame and queues of its own.
    std::uint32_t sweep = 0;
};

/// Some instance's format has each of the first bits, and every one's has each of the second.
struct Formats {
    std::uint32_t some = 0;
    std::uint32_t every = shader::kFormatBits;
};

/// Returns the passes that decide what each chunk draws. They move the view's history on: run twice in a
/// frame, they find none and fade nothing.
std::vector<Pass> choosingPasses(const shader::Frame& frame);

/// Returns the passes that draw the frame. They run again if the working set turns out too small.
std::vector<Pass> drawingPasses(const Tuning& tuning, const shader::Frame& frame, const Formats& formats);

/// Returns the passes that redraw the bins which their limits left open. They start only the workgroups that
/// the first sweep has asked for.
std::vector<Pass> repairingPasses(const Tuning& tuning, const shader::Frame& frame, const Formats& formats);

/// The picking pass needs only what the drawing passes have left in the working set.
Pass pickingPass(const Tuning& tuning);

/// The kernel takes one workgroup for each chunk.
const gpu::Kernel& surveyKernel(gpu::Device& device);

/// The kernel takes one workgroup for each piece.
const gpu::Kernel& scatterKernel(gpu::Device& device);

/// Dispatches `groups` workgroups or a few more, as groupIndex() numbers them.
void dispatchRows(gpu::Commands& commands, const gpu::Kernel& kernel, std::uint32_t groups);

/// Returns how many squares of that side cover a picture.
std::uint32_t tilesOver(const glm::uvec2& size, std::uint32_t side);

} // namespace stipple::inline render
