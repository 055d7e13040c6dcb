#include "formats/geo/proj.hpp"

#include "core/fail.hpp"

#ifdef STIPPLE_PROJ_LIBRARY

#include "core/math.hpp"
#include "formats/geo/crs_text.hpp"
#include "formats/words.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <proj.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <vector>

namespace stipple::inline formats {
namespace {

void* openProj() {
    const std::filesystem::path built = STIPPLE_PROJ_LIBRARY;
    // A package may run on a system with another release. These names are those of 9.1 onwards and of 8.0
    // to 9.0.
    const std::vector<std::filesystem::path> names{built, built.filename(), "libproj.so.25", "libproj.so.22"};
    for (const std::filesystem::path& path : names)
        if (void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL))
            return library;
    fail(ErrorKind::unsupported,
         "coordinate systems need PROJ, and {} cannot be loaded (Debian and Ubuntu: apt install proj-bin)",
         built.filename().string());
}

void* symbolOf(const char* name) {
    static void* const library = openProj();
    void* const symbol = dlsym(library, name);
    if (!symbol)
        fail(ErrorKind::unsupported, "coordinate systems need PROJ 8 or later, and this one lacks {}", name);
    return symbol;
}

#define PROJ(name) reinterpret_cast<decltype(&proj_##name)>(symbolOf("proj_" #name))

template <typename T, typename Result = void>
using Owned = std::unique_ptr<T, Result (*)(T*)>;

using Object = Owned<PJ, PJ*>;

Object own(PJ* object) {
    return {object, PROJ(destroy)};
}

std::string textOf(const char* text) {
    return text ? text : "";
}

/// A definition may come from any file, and could name a grid anywhere on this machine.
bool namesPath(std::string crs) {
    std::erase_if(crs, [](unsigned char letter) { return letter <= ' '; });
    return std::ranges::any_of(std::array{"=/", "\"/", "@/", ",/", "./", "~/"},
                               [&](const char* start) { return crs.find(start) != std::string::npos; });
}

/// One thread at a time may use a context and the objects that were made in it.
class Context {
public:
    Context() {
        if (!context_)
            throw std::bad_alloc();
        PROJ(context_set_enable_network)(get(), 0);
        PROJ(log_func)(get(), nullptr, [](void*, int, const char*) {});
    }

    PJ_CONTEXT* get() const { return context_.get(); }

    Object crsOf(const std::string& crs) const {
        if (namesPath(crs))
            fail(ErrorKind::invalidArgument,
                 "the coordinate system \"{:.80}\" names a path; put its grid in PROJ's data folder", crs);
        const bool lacksType = crs.starts_with('+') && crs.find("type=crs") == std::string::npos;
        Object object = own(PROJ(create)(get(), (lacksType ? crs + " +type=crs" : crs).c_str()));
        if (!object && !PROJ(context_get_database_path)(get()))
            fail(ErrorKind::unsupported,
                 "PROJ cannot open its proj.db (Debian and Ubuntu: apt install proj-data)");
        if (!object || !PROJ(is_crs)(object.get()))
            fail(ErrorKind::invalidArgument, "\"{:.80}\" is not a coordinate system that PROJ knows", crs);
        return object;
    }

    /// Leaves out the way to WGS 84 that a definition may have attached.
    Object unbound(Object crs) const {
        return PROJ(get_type)(crs.get()) == PJ_TYPE_BOUND_CRS ? own(PROJ(get_source_crs)(get(), crs.get()))
                                                              : std::move(crs);
    }

    /// Returns the first grid that an operation between the two systems could use, and that is not installed.
    std::string missingGrid(const PJ* from, const PJ* to) const {
        const Owned<PJ_OPERATION_FACTORY_CONTEXT> search(
            PROJ(create_operation_factory_context)(get(), nullptr), PROJ(operation_factory_context_destroy));
        PROJ(operation_factory_context_set_grid_availability_use)(get(), search.get(),
                                                                  PROJ_GRID_AVAILABILITY_IGNORED);
        PROJ(operation_factory_context_set_spatial_criterion)(get(), search.get(),
                                                              PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
        const Owned<PJ_OBJ_LIST> found(PROJ(create_operations)(get(), from, to, search.get()),
                                       PROJ(list_destroy));
        for (int i = 0; found && i < PROJ(list_get_count)(found.get()); ++i) {
            const Object operation = own(PROJ(list_get)(get(), found.get(), i));
            for (int grid = 0; grid < PROJ(coordoperation_get_grid_used_count)(get(), operation.get());
                 ++grid) {
                const char* name = nullptr;
                int isInstalled = 0;
                PROJ(coordoperation_get_grid_used)(get(), operation.get(), grid, &name, nullptr, nullptr,
                                                   nullptr, nullptr, nullptr, &isInstalled);
                if (!isInstalled)
                    return textOf(name);
            }
        }
        return {};
    }

private:
    Owned<PJ_CONTEXT, PJ_CONTEXT*> context_{PROJ(context_create)(), PROJ(context_destroy)};
};

/// Returns a code such as "EPSG:32633", or nothing.
std::string codeOf(const PJ* crs) {
    const std::string authority = textOf(PROJ(get_id_auth_name)(crs, 0));
    return authority.empty() ? "" : authority + ":" + textOf(PROJ(get_id_code)(crs, 0));
}

/// A worker is an operation that one thread has to itself.
class Worker {
public:
    Worker(const std::string& from, const std::string& to)
        : names_{from, to}, from_(context_.crsOf(from)), to_(context_.crsOf(to)) {
        const std::array<const char*, 2> options{"ALLOW_BALLPARK=NO", nullptr};
        const Object found = own(
            PROJ(create_crs_to_crs_from_pj)(context_.get(), from_.get(), to_.get(), nullptr, options.data()));
        if (found)
            operation_ = own(PROJ(normalize_for_visualization)(context_.get(), found.get()));
        if (!operation_)
            refuse("PROJ knows no exact way");
    }

    void apply(std::span<Vec3> points, PJ_DIRECTION direction) const {
        const auto transform = PROJ(trans);
        for (Vec3& point : points) {
            const PJ_COORD moved =
                transform(operation_.get(), direction, {{point[0], point[1], point[2], HUGE_VAL}});
            const Vec3 result{moved.v[0], moved.v[1], moved.v[2]};
            if (!allFinite(result))
                refuse(fmt::format("the point ({:.10g}) is out of reach", fmt::join(point, ", ")));
            point = result;
        }
    }

private:
    [[noreturn]] void refuse(const std::string& fault) const {
        const std::string grid = context_.missingGrid(from_.get(), to_.get());
        fail(ErrorKind::unsupported, "between \"{:.80}\" and \"{:.80}\", {}{}", names_[0], names_[1], fault,
             grid.empty() ? "; check the coordinate system, and crop away far floaters"
                          : fmt::format(" without a grid such as {:.80}, which is not installed; PROJ's "
                                        "projsync fetches it",
                                        grid));
    }

    std::array<std::string, 2> names_;
    Context context_;
    Object from_;
    Object to_;
    Object operation_ = own(nullptr);
};

} // namespace

CrsFacts factsOfCrs(const std::string& crs) {
    const Context context;
    const std::optional<std::string> definition = crsDefinitionIn(crs);
    // PROJ would take any other text for part of a name, and choose a system that it happens to match.
    if (!definition)
        fail(ErrorKind::invalidArgument,
             "\"{:.80}\" is not a coordinate system; give a code such as EPSG:32633, a PROJ string or WKT",
             crs);
    Object part = context.unbound(context.crsOf(*definition));
    CrsFacts facts{.info = {textOf(PROJ(get_name)(part.get()))}, .definition = *definition};
    if (PROJ(get_type)(part.get()) == PJ_TYPE_COMPOUND_CRS) {
        const Object vertical = context.unbound(own(PROJ(crs_get_sub_crs)(context.get(), part.get(), 1)));
        const Object datum = own(PROJ(crs_get_datum_forced)(context.get(), vertical.get()));
        facts.info.verticalDatum = textOf(PROJ(get_name)(datum ? datum.get() : vertical.get()));
        facts.hasHeights = true;
        part = context.unbound(own(PROJ(crs_get_sub_crs)(context.get(), part.get(), 0)));
    }
    const PJ_TYPE type = PROJ(get_type)(part.get());
    if (type == PJ_TYPE_GEOCENTRIC_CRS)
        facts.kind = CrsFacts::geocentric;
    else if (type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS)
        facts.kind = CrsFacts::geographic;
    else if (type != PJ_TYPE_PROJECTED_CRS)
        fail(ErrorKind::invalidArgument, "\"{:.80}\" does not say where on the Earth a point lies", crs);

    const Object axes = own(PROJ(crs_get_coordinate_system)(context.get(), part.get()));
    const char* unit = nullptr;
    double length = 1;
    PROJ(cs_get_axis_info)(context.get(), axes.get(), 0, nullptr, nullptr, nullptr, &length, &unit, nullptr,
                           nullptr);
    facts.info.unit = textOf(unit);
    facts.metresPerUnit = facts.kind == CrsFacts::geographic ? 1 : length;
    facts.hasHeights |= PROJ(cs_get_axis_count)(context.get(), axes.get()) > 2;
    if (const std::string code = codeOf(part.get()); code.starts_with("EPSG:"))
        if (const double number = parseNumber(code.substr(code.find(':') + 1)).value_or(0);
            number > 0 && number < 1e9)
            facts.horizontalCode = static_cast<int>(number);
    return facts;
}

struct CrsOperation::State {
    std::string from;
    std::string to;
    std::mutex mutex;
    std::vector<std::unique_ptr<Worker>> idle;
};

CrsOperation::CrsOperation(const std::string& from, const std::string& to)
    : state_(std::make_unique<State>()) {
    state_->from = from;
    state_->to = to;
    state_->idle.push_back(std::make_unique<Worker>(from, to));
}

void CrsOperation::apply(std::span<Vec3> points, Direction direction) const {
    std::unique_ptr<Worker> worker;
    if (const std::scoped_lock lock(state_->mutex); !state_->idle.empty()) {
        worker = std::move(state_->idle.back());
        state_->idle.pop_back();
    }
    if (!worker)
        worker = std::make_unique<Worker>(state_->from, state_->to);
    worker->apply(points, direction == forward ? PJ_FWD : PJ_INV);
    const std::scoped_lock lock(state_->mutex);
    state_->idle.push_back(std::move(worker));
}

} // namespace stipple::inline formats

#else

namespace stipple::inline formats {
namespace {

[[noreturn]] void refuse(const std::string& crs) {
    fail(ErrorKind::unsupported,
         "\"{:.80}\": this build cannot use coordinate systems, since it was made without PROJ 8 (Debian and "
         "Ubuntu: apt install libproj-dev)",
         crs);
}

} // namespace

struct CrsOperation::State {};

CrsFacts factsOfCrs(const std::string& crs) {
    refuse(crs);
}

CrsOperation::CrsOperation(const std::string& from, const std::string& /*to*/) {
    refuse(from);
}

void CrsOperation::apply(std::span<Vec3> /*points*/, Direction /*direction*/) const {}

} // namespace stipple::inline formats

#endif

stipple::CrsOperation::~CrsOperation() = default;
