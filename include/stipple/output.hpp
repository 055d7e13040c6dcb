#pragma once

#include <string>
#include <string_view>
#include <vector>

// Every call that writes replaces a file whole or not at all. It throws ErrorKind::io, and changes nothing,
// if that file is protected: if it is write-protected, is an input, holds another kind of data, or is a
// capture. docs/command-line.md has the rules.

namespace stipple {

struct OutputOptions {
    /// Replaces a file even if it is protected.
    bool overwrite = false;

    /// The output was made from these files. They are protected under any name.
    std::vector<std::string> inputs;
};

/// Writes a report, as JSON or plain text. `path` may also be a pipe or a device.
void writeText(std::string_view text, const std::string& path, const OutputOptions& options = {});

/// These throw if `writeText`, `writePng` and `writeImage`, or `writeCameras` would refuse `path`, so that a
/// program can fail before its work.
void checkTextOutput(const std::string& path, const OutputOptions& options = {});
void checkPngOutput(const std::string& path, const OutputOptions& options = {});
void checkCamerasOutput(const std::string& path, const OutputOptions& options = {});

} // namespace stipple
