#include "layer_offer.hpp"

#include "layer.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <random>

namespace stipple::godot {

namespace fs = std::filesystem;

LayerOffer::LayerOffer() {
    std::random_device random;
    folder_ = fs::temp_directory_path() / ("stipple-" + std::to_string(random()) + std::to_string(random()));
    // The loader runs whatever this folder names, so it must be new and no one else's to write in.
    if (!fs::create_directory(folder_))
        throw std::runtime_error("a temporary folder is in the way");
    fs::permissions(folder_, fs::perms::owner_all);

    const std::u8string library = thisLibrarysFile().u8string();
    const nlohmann::json layer{
        {"name", kLayerName},
        {"type", "GLOBAL"},
        {"library_path", std::string(library.begin(), library.end())},
        {"api_version", "1.4.0"},
        {"implementation_version", "1"},
        {"description", "Lets Stipple draw within Godot's frames"},
        {"functions", {{"vkNegotiateLoaderLayerInterfaceVersion", "stippleNegotiateLayer"}}}};
    std::ofstream(folder_ / "layer.json")
        << nlohmann::json{{"file_format_version", "1.1.2"}, {"layer", layer}};

    // The loader ignores the second of these if the first is set.
    prepend(variable("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", folder_.native());
    prepend("VK_INSTANCE_LAYERS", fs::path(kLayerName).native());
}

LayerOffer::~LayerOffer() {
    for (const auto& [name, value] : former_)
        setVariable(name, value);
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

void LayerOffer::prepend(const char* name, const SystemText& item) {
    const std::optional<SystemText> rest = former_.emplace_back(name, variable(name)).second;
    setVariable(name, rest ? item + kListSeparator + *rest : item);
}

} // namespace stipple::godot
