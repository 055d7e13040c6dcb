// This file defines stipple._native. Every slow call releases the GIL and blocks. Arrays cross as flat
// buffers, so that one build serves every version of NumPy.

#include "columns.hpp"
#include "dlpack.hpp"
#include "mailbox.hpp"
#include "options.hpp"

#include <stipple/film.hpp>
#include <stipple/text.hpp>

namespace stipple::python {
namespace {

using namespace py::literals;

/// Lends a vector to NumPy without a copy.
struct Block {
    template <typename T>
    explicit Block(std::vector<T>&& values) {
        // An empty buffer needs an address too.
        values.reserve(1);
        const auto held = std::make_shared<std::vector<T>>(std::move(values));
        bytes = std::as_writable_bytes(std::span(*held));
        owner = held;
    }

    std::shared_ptr<void> owner;
    std::span<std::byte> bytes;
};

struct CudaBlock {
    std::shared_ptr<const CudaMemory> memory;
};

template <typename T>
std::span<const T> itemsOf(const py::buffer_info& buffer) {
    if (buffer.ndim != 1 || buffer.format != py::format_descriptor<T>::format() ||
        (buffer.size > 1 && buffer.strides[0] != sizeof(T)))
        throw py::type_error("an array is not flat, or is of another type");
    return {static_cast<const T*>(buffer.ptr), static_cast<std::size_t>(buffer.size)};
}

template <typename Work>
auto withoutGil(const Work& work) {
    const py::gil_scoped_release released;
    return work();
}

/// File names need not be UTF-8, so text from the library stays bytes.
py::list bytesOf(const std::vector<std::string>& texts) {
    py::list list;
    for (const std::string& text : texts)
        list.append(py::bytes(text));
    return list;
}

py::tuple cornersOf(const Bounds& box) {
    return py::make_tuple(box.min, box.max);
}

py::dict fieldsOf(const Camera& camera) {
    return py::dict("width"_a = camera.width, "height"_a = camera.height, "fx"_a = camera.fx,
                    "fy"_a = camera.fy, "cx"_a = camera.cx.value_or(camera.width / 2.0),
                    "cy"_a = camera.cy.value_or(camera.height / 2.0), "position"_a = camera.position,
                    "rotation"_a = camera.rotation, "name"_a = py::bytes(camera.name),
                    "near_plane"_a = camera.nearPlane, "projection"_a = static_cast<int>(camera.projection));
}

py::dict fieldsOf(const FirstView& view) {
    return py::dict("camera"_a = fieldsOf(view.camera), "target"_a = view.target, "up"_a = view.up,
                    "is_up_sure"_a = view.isUpSure, "kind"_a = static_cast<int>(view.kind));
}

py::object fieldsOf(const std::optional<Clip>& clip) {
    if (!clip)
        return py::none();
    return py::dict("duration"_a = clip->duration, "frame_rate"_a = clip->frameRate,
                    "is_sequence"_a = clip->isSequence);
}

std::optional<Vec3> numbersOf(const std::optional<Place>& place) {
    return place ? std::optional(Vec3{place->latitude, place->longitude, place->height}) : std::nullopt;
}

py::tuple fieldsOf(const ConvertReport& report) {
    return py::make_tuple(report.splatsRead, report.splatsWritten, py::bytes(report.path), report.frames);
}

Image imageOf(const py::buffer& rgba, int width, int height) {
    const py::buffer_info held = rgba.request();
    const auto bytes = itemsOf<std::uint8_t>(held);
    return {width, height, {bytes.begin(), bytes.end()}};
}

py::list fieldsOf(const std::vector<Camera>& cameras) {
    py::list list;
    for (const Camera& camera : cameras)
        list.append(fieldsOf(camera));
    return list;
}

template <typename T>
std::vector<T> eachOf(const py::list& list, T (*convertOne)(const py::dict&)) {
    std::vector<T> items;
    for (const py::handle fields : list)
        items.push_back(convertOne(fields.cast<py::dict>()));
    return items;
}

Splats splatsOf(const py::dict& from) {
    const auto bufferOf = [&](const char* key) { return from[key].cast<py::buffer>().request(); };
    const Columns<py::buffer_info> held{bufferOf("means"), bufferOf("quats"), bufferOf("scales"),
                                        bufferOf("opacities"), bufferOf("sh")};
    const Columns<std::span<const float>> columns{itemsOf<float>(held.means), itemsOf<float>(held.quats),
                                                  itemsOf<float>(held.scales), itemsOf<float>(held.opacities),
                                                  itemsOf<float>(held.sh)};
    const int degree = valueOf<int>(from, "sh_degree");
    Splats splats = withoutGil([&] { return python::splatsOf(columns, degree); });
    splats.model = choiceOf<SplatModel>(from, "model");
    take(from, "origin", splats.origin);
    take(from, "filter_variance", splats.filterVariance);
    take(from, "training_pixel", splats.trainingPixel);
    take(from, "up", splats.up);
    take(from, "comments", splats.comments);
    splats.georeference = {placeOf(from), valueOf<std::string>(from, "crs")};
    if (const auto clip = valueOf<std::optional<py::dict>>(from, "clip")) {
        splats.clip = clipOf(*clip);
        const py::buffer_info motions = bufferOf("motions");
        splats.motions = motionsOf(itemsOf<std::uint8_t>(motions), splats.size());
    }
    return splats;
}

py::dict readFile(const std::string& source, const py::dict& from, const Mailbox& mailbox) {
    const ReadOptions options = readOptionsOf(from);
    Splats splats;
    auto columns = withoutGil([&] {
        splats = readSplats(source, options, mailbox.control());
        return columnsOf(splats);
    });
    return py::dict(
        "means"_a = Block(std::move(columns.means)), "quats"_a = Block(std::move(columns.quats)),
        "scales"_a = Block(std::move(columns.scales)), "opacities"_a = Block(std::move(columns.opacities)),
        "sh"_a = Block(std::move(columns.sh)), "sh_degree"_a = splats.shDegree,
        "model"_a = static_cast<int>(splats.model), "origin"_a = splats.origin,
        "filter_variance"_a = splats.filterVariance, "training_pixel"_a = splats.trainingPixel,
        "up"_a = splats.up, "comments"_a = bytesOf(splats.comments),
        "crs"_a = py::bytes(splats.georeference.crs), "place"_a = numbersOf(splats.georeference.place),
        "clip"_a = fieldsOf(splats.clip), "motions"_a = Block(std::move(splats.motions)));
}

py::dict inspectFile(const std::string& source, const py::dict& from, const Mailbox& mailbox) {
    const InspectOptions options{readOptionsOf(from), valueOf<bool>(from, "verify")};
    const SourceInfo info = withoutGil([&] { return inspect(source, options, mailbox.control()); });
    return py::dict("format"_a = info.format, "levels"_a = info.levels, "sh_degree"_a = info.shDegree,
                    "model"_a = static_cast<int>(info.model), "bounds"_a = cornersOf(info.bounds),
                    "up"_a = info.up, "environment_splats"_a = info.environmentSplats, "bytes"_a = info.bytes,
                    "bulk"_a = cornersOf(info.bulk), "clip"_a = fieldsOf(info.clip),
                    "crs"_a = py::bytes(info.georeference.crs),
                    "place"_a = numbersOf(info.georeference.place),
                    "first_view"_a = info.firstView ? py::object(fieldsOf(*info.firstView)) : py::none());
}

py::tuple convertFiles(const std::vector<std::string>& sources, const std::string& output,
                       const py::dict& from, const Mailbox& mailbox) {
    const ConvertOptions options = convertOptionsOf(from);
    return fieldsOf(withoutGil([&] { return convert(sources, output, options, mailbox.control()); }));
}

py::tuple publishFiles(const std::vector<std::string>& sources, const std::string& folder,
                       const py::dict& from, const Mailbox& mailbox) {
    const PublishOptions options = publishOptionsOf(from);
    return fieldsOf(withoutGil([&] { return publish(sources, folder, options, mailbox.control()); }));
}

py::tuple writeFile(const py::dict& columns, const std::string& output, const py::dict& from,
                    const Mailbox& mailbox) {
    const ConvertOptions options = convertOptionsOf(from);
    const Splats splats = splatsOf(columns);
    return fieldsOf(withoutGil([&] { return writeSplats(splats, output, options, mailbox.control()); }));
}

py::dict cookFile(const std::string& source, const std::string& output, const py::dict& from,
                  const Mailbox& mailbox) {
    const CookOptions options = cookOptionsOf(from);
    const CookReport report = withoutGil([&] { return cook(source, output, options, mailbox.control()); });
    py::list tiers;
    for (const CookedTier& tier : report.tiers)
        tiers.append(py::make_tuple(py::bytes(tier.path), tier.splats));
    return py::dict("splats_read"_a = report.inputSplats, "sh_degree"_a = report.shDegree,
                    "bounds"_a = cornersOf(report.assetBounds), "tiers"_a = tiers);
}

py::dict drawStills(Stage& stage, const py::list& cameras, const py::dict& from, const Mailbox& mailbox) {
    const Shoot shoot{eachOf(cameras, cameraOf),
                      valueOf<std::vector<double>>(from, "times"),
                      viewOptionsOf(from),
                      valueOf<bool>(from, "image"),
                      valueOf<bool>(from, "repeatable"),
                      valueOf<bool>(from, "cuda")};
    Stills stills = withoutGil([&] { return stage.draw(shoot, mailbox.control()); });
    py::list stats;
    for (const FrameStats& each : stills.stats)
        stats.append(py::dict("drawn"_a = each.drawn, "gpu_bytes"_a = each.gpuBytes,
                              "denied_bytes"_a = each.streaming.deniedBytes));
    const auto blockOf = [&](std::size_t kind, auto& values) {
        return stills.onGpu[kind] ? py::cast(CudaBlock{stills.onGpu[kind]})
                                  : py::cast(Block(std::move(values)));
    };
    return py::dict("image"_a = blockOf(0, stills.images), "layer"_a = blockOf(1, stills.layers),
                    "depth"_a = blockOf(2, stills.depths), "stats"_a = stats);
}

void raiseInPython(std::exception_ptr thrown) {
    try {
        std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
        const py::object errorOf = py::module_::import("stipple._errors").attr("error_of");
        const py::object raised = errorOf(static_cast<int>(error.kind()), py::bytes(error.what()));
        PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
    }
}

void defineSupport(py::module_& module) {
    module.attr("version") = STIPPLE_VERSION;
    py::register_local_exception_translator(raiseInPython);
    module.def("origin_of", [](const std::string& source) { return printable(originOf(source)); });
    module.def("shown", [](const std::string& text) { return printable(withoutSecrets(text)); });
    module.def("leak", [](py::handle object) { object.inc_ref(); });

    py::class_<Block>(module, "Block", py::buffer_protocol(), py::module_local())
        .def_buffer([](const Block& block) {
            return py::buffer_info(reinterpret_cast<std::uint8_t*>(block.bytes.data()),
                                   std::ssize(block.bytes));
        });

    py::class_<CudaBlock>(module, "CudaBlock", py::module_local())
        .def("ordinal", [](const CudaBlock& block) { return block.memory->ordinal(); })
        .def("dlpack", [](const CudaBlock& block, std::uint64_t offset, bool isFloat,
                          const std::vector<std::int64_t>& shape, const std::vector<std::int64_t>& strides) {
            return dlpackOf(block.memory, offset, isFloat, shape, strides);
        });

    py::class_<Mailbox>(module, "Mailbox", py::module_local())
        .def(py::init([](const py::dict& from) {
            return std::make_unique<Mailbox>(valueOf<int>(from, "threads"), accessOf(from));
        }))
        .def("cancel", &Mailbox::cancel)
        .def("progress", &Mailbox::progress)
        .def("take_warnings", [](Mailbox& mailbox) { return bytesOf(mailbox.takeWarnings()); });
}

void defineFiles(py::module_& module) {
    module.def("read", readFile);
    module.def("inspect", inspectFile);
    module.def("convert", convertFiles);
    module.def("publish", publishFiles);
    module.def("write", writeFile);
    module.def("cook", cookFile);
    module.def("transform_bounds", [](const Vec3& min, const Vec3& max, const py::dict& from) {
        return cornersOf(transformOf(from).apply(Bounds{min, max}));
    });
    module.def("write_tiled_scene", [](const py::list& entities, const std::string& path, bool overwrite) {
        const SceneFile scene{eachOf(entities, tileOf)};
        withoutGil([&] { writeScene(scene, path, {overwrite}); });
    });
}

void definePictures(py::module_& module) {
    module.def("write_image",
               [](const py::buffer& rgba, int width, int height, const std::string& path, bool overwrite) {
                   const Image image = imageOf(rgba, width, height);
                   withoutGil([&] { writeImage(image, path, {overwrite}); });
               });
    module.def("write_depth",
               [](const py::buffer& depth, int width, int height, const std::string& path, bool overwrite) {
                   const py::buffer_info held = depth.request();
                   const auto values = itemsOf<float>(held);
                   withoutGil([&] { writeDepth(values, width, height, path, {overwrite}); });
               });
    py::class_<Film>(module, "Film", py::module_local())
        .def(py::init([](const std::string& path, double rate, bool overwrite) {
            return withoutGil([&] { return Film(path, {rate, {overwrite}}); });
        }))
        .def("add",
             [](Film& film, const py::buffer& rgba, int width, int height) {
                 const Image image = imageOf(rgba, width, height);
                 withoutGil([&] { film.add(image); });
             })
        .def("finish", &Film::finish, py::call_guard<py::gil_scoped_release>());
}

void defineCameras(py::module_& module) {
    module.def("look_at", [](const py::dict& from) {
        Camera camera = cameraOf(from);
        camera.setFieldOfView(valueOf<double>(from, "fov"));
        camera.lookAt(valueOf<Vec3>(from, "eye"), valueOf<Vec3>(from, "target"), valueOf<Vec3>(from, "up"));
        return fieldsOf(camera);
    });
    module.def("read_cameras", [](const std::string& source, double rate, const Mailbox& mailbox) {
        return fieldsOf(withoutGil([&] { return framesOf(readCameras(source, mailbox.control()), rate); }));
    });
    module.def("write_cameras", [](const py::list& list, const std::string& path, bool overwrite) {
        const std::vector<Camera> cameras = eachOf(list, cameraOf);
        withoutGil([&] { writeCameras(cameras, path, {overwrite}); });
    });
}

void defineDrawing(py::module_& module) {
    module.def("list_devices", [] { return bytesOf(withoutGil(listDevices)); });

    py::class_<Device>(module, "Device", py::module_local())
        .def(py::init([](const std::string& name, const Mailbox& mailbox) {
            return withoutGil(
                [&] { return Device({.name = name, .onWarning = mailbox.control().onWarning}); });
        }))
        .def("name", &Device::name);

    py::class_<Stage>(module, "Stage", py::module_local())
        .def(py::init([](const Device& device, const py::dict& from, const Mailbox& mailbox) {
            const Stage::Options options = stageOptionsOf(from);
            return withoutGil([&] { return std::make_unique<Stage>(device, options, mailbox.control()); });
        }))
        .def("add_source",
             [](Stage& stage, const std::string& source, const py::dict& from, const Mailbox& mailbox) {
                 const EntityClock clock = clockOf(from);
                 withoutGil([&] { stage.add(source, clock, mailbox.control()); });
             })
        .def("add_splats",
             [](Stage& stage, const py::dict& columns, const py::dict& from, const Mailbox& mailbox) {
                 const Splats splats = splatsOf(columns);
                 const EntityClock clock = clockOf(from);
                 withoutGil([&] { stage.add(splats, clock, mailbox.control()); });
             })
        .def("timeline",
             [](Stage& stage, const Mailbox& mailbox) {
                 return fieldsOf(withoutGil([&] { return stage.timeline(mailbox.control()); }));
             })
        .def("first_view",
             [](Stage& stage, const py::dict& from, const Mailbox& mailbox) {
                 const OrbitOptions options = orbitOptionsOf(from);
                 return fieldsOf(withoutGil([&] { return stage.firstView(options, mailbox.control()); }));
             })
        .def("top_down",
             [](Stage& stage, const py::dict& from, const Mailbox& mailbox) {
                 const OrthophotoFiles files{valueOf<std::string>(from, "picture"),
                                             valueOf<std::string>(from, "depth_path"),
                                             {valueOf<bool>(from, "overwrite")}};
                 const auto pixelSize = valueOf<double>(from, "pixel_size");
                 const auto up = valueOf<std::optional<Vec3>>(from, "up");
                 const ViewOptions options = viewOptionsOf(from);
                 return fieldsOf(withoutGil(
                     [&] { return stage.topDown(pixelSize, up, files, options, mailbox.control()); }));
             })
        .def("orbit",
             [](Stage& stage, const py::dict& from, const Mailbox& mailbox) {
                 const OrbitOptions options = orbitOptionsOf(from);
                 return fieldsOf(withoutGil([&] { return stage.orbit(options, mailbox.control()); }));
             })
        .def("draw", drawStills)
        .def("close", &Stage::close, py::call_guard<py::gil_scoped_release>());
}

} // namespace
} // namespace stipple::python

PYBIND11_MODULE(_native, module) {
    stipple::python::defineSupport(module);
    stipple::python::defineFiles(module);
    stipple::python::definePictures(module);
    stipple::python::defineCameras(module);
    stipple::python::defineDrawing(module);
}
