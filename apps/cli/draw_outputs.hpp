#pragma once

#include "draw.hpp"

#include <memory>
#include <mutex>
#include <set>

namespace stipple::cli {

/// Writes the files of a command that draws, but never over one that it has read, such as a mesh's texture.
class DrawOutputs {
public:
    /// Notes every file that is opened through `console` from now on.
    DrawOutputs(const DrawArguments& arguments, Console& console);

    /// These two throw, before anything is drawn, if a file is protected.
    void checkPictures(const PicturePaths& paths, std::size_t count) const;
    void checkReport(const std::string& path) const;

    /// The options, and the report's writer, refuse to replace any file that has been read so far.
    OutputOptions options() const;

    void writeReport(const std::string& json, const std::string& path) const;

private:
    /// Loaders add paths on their own threads, for as long as their scene lives.
    struct Inputs {
        std::mutex mutex;
        std::set<std::string> paths;
    };

    bool overwrite_;
    std::shared_ptr<Inputs> inputs_ = std::make_shared<Inputs>();
};

} // namespace stipple::cli
