#include "formats/mesh/model_reader.hpp"

#include "core/fail.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/gltf/model.hpp"
#include "formats/mesh/model_checks.hpp"
#include "formats/untold/model.hpp"

namespace stipple::inline formats {

Model readModel(const std::string& source, const Job& job) {
    return readModel(detectSource(source, job), Textures::read, job);
}

Model readModel(const DetectedSource& source, Textures textures, const Job& job) {
    const std::string& name = source.bytes->name();
    if (source.format != Format::gltf && source.format != Format::untold)
        fail(ErrorKind::unsupported, "{}: is not a mesh file; those are .glb, .gltf and .untold", name);
    TextureSet images(name, textures, job);
    Model model = source.format == Format::gltf ? gltf::readMeshes(source, images, job)
                                                : untold::readMeshes(source, images, job);
    mend(model, name, job);
    images.decodeInto(model);
    return model;
}

Transform axisChangeOf(const DetectedSource& source) {
    return source.format == Format::gltf ? gltf::kAxisChange : Transform{};
}

bool isMeshFile(const DetectedSource& source) {
    return source.format == Format::untold ||
           (source.format == Format::gltf && gltf::hasTrianglesAndNoSplats(source));
}

} // namespace stipple::inline formats
