#pragma once

#include "cli/draw.hpp"

namespace stipple::viewer {

/// Makes a source, on a thread of its own, and returns where it is.
using SourceMaker = std::function<std::string(const JobControl&)>;

bool canOpenWindow();

/// Shows the arguments' sources, or the one that is made, until the window is closed. Throws then if a source
/// of the last scene could not be opened. If the scene is slow to wind down, this ends the program itself.
void run(const cli::DrawArguments& arguments, cli::Console& console, const SourceMaker& make = {});

} // namespace stipple::viewer
