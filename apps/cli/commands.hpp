#pragma once

#include "console.hpp"
#include "flags.hpp"

// Each function adds subcommands whose callbacks do the work, and fail by throwing.

namespace stipple::cli {

void addDrawCommands(CLI::App& app, Console& console);
void addAccessFlags(CLI::App& command, AccessOptions& access);
void addExportCommand(CLI::App& app, Console& console);
void addInfoCommand(CLI::App& app, Console& console);
void addConvertCommands(CLI::App& app, Console& console);
void addLinkCommand(CLI::App& app, Console& console);

/// Adds examples to the help of the program and of each command that it has.
void addExamples(CLI::App& app);

} // namespace stipple::cli
