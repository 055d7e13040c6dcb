#include "draw_outputs.hpp"

namespace stipple::cli {

DrawOutputs::DrawOutputs(const DrawArguments& arguments, Console& console) : overwrite_(arguments.overwrite) {
    inputs_->paths.insert(arguments.sources.begin(), arguments.sources.end());
    inputs_->paths.insert(arguments.camerasPath);
    console.access.open = [inputs = inputs_](const std::string& name) {
        const std::scoped_lock lock(inputs->mutex);
        inputs->paths.insert(name);
        return nullptr;
    };
}

OutputOptions DrawOutputs::options() const {
    const std::scoped_lock lock(inputs_->mutex);
    return {overwrite_, {inputs_->paths.begin(), inputs_->paths.end()}};
}

void DrawOutputs::checkPictures(const PicturePaths& paths, std::size_t count) const {
    const OutputOptions chosen = options();
    for (std::size_t index = 0; index < (paths.isNumbered() ? count : 1); ++index)
        checkPngOutput(paths[index], chosen);
}

void DrawOutputs::checkReport(const std::string& path) const {
    checkTextOutput(path, options());
}

void DrawOutputs::writeReport(const std::string& json, const std::string& path) const {
    writeText(json + '\n', path, options());
}

} // namespace stipple::cli
