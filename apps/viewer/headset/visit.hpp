#pragma once

#include "cli/draw.hpp"

namespace stipple::viewer {

/// Shows the arguments' sources in a headset, until its wearer or Ctrl-C ends that.
void visit(const cli::ViewArguments& arguments, cli::Console& console);

} // namespace stipple::viewer
