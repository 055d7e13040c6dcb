#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/ply/clock.hpp"
#include "formats/ply/ply.hpp"
#include "formats/ply/rows.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cassert>
#include <filesystem>
#include <utility>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kCopyBytes = 1 << 20;

/// Returns where the next value goes.
std::uint8_t* put(std::uint8_t* to, const auto& value) {
    store(to, value);
    return to + sizeof value;
}

/// These terms of a motion get properties only if some splat uses them.
struct OptionalTerms {
    bool acceleration = false;
    bool jerk = false;
    bool spin = false;
    bool window = false;

    void include(const Motion& motion, const Clip& clip) {
        constexpr Motion kStill;
        acceleration |= motion.acceleration != kStill.acceleration;
        jerk |= motion.jerk != kStill.jerk;
        spin |= motion.spin != kStill.spin;
        window |= !windowOf(motion).contains(periodOf(clip));
    }
};

/// A row has the trainer's properties, then those of any motion, and last the capture's columns that are not
/// normals.
class VertexLayout {
public:
    VertexLayout(const StreamHeader& header, const OptionalTerms& terms, const std::string& file)
        : terms_(terms) {
        const auto addNumbered = [&](std::string_view name, std::size_t numbers) {
            for (std::size_t i = 0; i < numbers; ++i)
                add(fmt::format("{}_{}", name, i), PlyType::f32);
        };
        for (const char* name : {"x", "y", "z", "nx", "ny", "nz"})
            add(name, PlyType::f32);
        addNumbered("f_dc", 3);
        addNumbered("f_rest", 3 * shCoefficientCount(header.shDegree));
        add("opacity", PlyType::f32);
        addNumbered("scale", 3);
        addNumbered("rot", 4);
        if (header.capture.clip)
            addMotion();
        for (const auto& [name, type] : header.capture.columns) {
            if (std::ranges::count(kNormalNames, name) == 0) {
                if (!isFreeName(name))
                    fail(ErrorKind::invalidArgument, "{}: a column cannot be named {:?}", file, name);
                add(name, type);
            }
            columns_.push_back(*vertex_.find(name));
        }
    }

    std::size_t rowSize() const { return vertex_.rowSize; }
    const PlyElement& vertex() const { return vertex_; }

    PlyElement withRows(std::uint64_t count) const {
        PlyElement element = vertex_;
        element.count = count;
        return element;
    }

    void encode(const Splats& splats, std::size_t index, std::uint8_t* row) const {
        const Splat& splat = splats.items[index];
        const std::span<const float> sh = splats.shOf(index);
        const std::size_t coefficients = sh.size() / 3;
        std::uint8_t* next = put(row, splat.position);
        next = put(next, std::array<float, 3>{});
        next = put(next, splat.dc);
        for (std::size_t k = 0; k < coefficients; ++k)
            for (std::size_t channel = 0; channel < 3; ++channel)
                store(next + sizeof(float) * (channel * coefficients + k), sh[3 * k + channel]);
        next = put(next + sh.size_bytes(), logitOf(splat.opacity));
        next = put(next, splat.logScale);
        next = put(next, splat.rotation);
        if (splats.clip)
            encode(splats.motions[index], next);
        for (std::size_t i = 0; i < columns_.size(); ++i)
            storePlyValue(row + columns_[i].offset, columns_[i].type, splats.columnsOf(index)[i]);
    }

private:
    void add(const std::string& name, PlyType type) {
        vertex_.properties.push_back({.name = name, .type = type, .offset = vertex_.rowSize});
        vertex_.rowSize += sizeOf(type);
    }

    void addMotion() {
        const auto addAll = [&](bool isWanted, std::span<const std::string_view> names,
                                PlyType type = PlyType::f32) {
            for (const std::string_view name : names.first(isWanted ? names.size() : 0))
                add(std::string(name), type);
        };
        addAll(true, std::to_array<std::string_view>({"vx", "vy", "vz", "t_center", "t_sigma"}));
        addAll(terms_.acceleration, kAccelerationNames);
        addAll(terms_.jerk, kJerkNames);
        addAll(terms_.spin, kSpinNames);
        // A float would miss the moment at which one splat takes another's place.
        addAll(terms_.window, kWindowNames, PlyType::f64);
    }

    void encode(const Motion& motion, std::uint8_t* next) const {
        next = put(next, motion.velocity);
        next = put(next, std::array{static_cast<float>(motion.time), std::min(motion.fade, kEndlessFade)});
        if (terms_.acceleration)
            next = put(next, motion.acceleration);
        if (terms_.jerk)
            next = put(next, motion.jerk);
        if (terms_.spin)
            next = put(next, motion.spin);
        if (terms_.window)
            put(next, std::array{motion.start, motion.end});
    }

    /// Returns whether a header can hold the name, and no reader would take it for a part of the splat.
    bool isFreeName(const std::string& name) const {
        return !name.empty() && name.find('\n') == std::string::npos && !vertex_.find(name) &&
               !name.starts_with("f_rest_") && name != "opacity_linear" && name != "filter_3D";
    }

    OptionalTerms terms_;
    PlyElement vertex_{"vertex"};
    std::vector<PlyProperty> columns_;
};

std::string declarationOf(const PlyElement& element) {
    std::string text = fmt::format("element {} {}\n", element.name, element.count);
    for (const PlyProperty& property : element.properties) {
        const std::string list =
            property.listCountType ? fmt::format("list {} ", nameOf(*property.listCountType)) : "";
        text += fmt::format("property {}{} {}\n", list, property.isHalf ? "half" : nameOf(property.type),
                            property.name);
    }
    return text;
}

/// An empty element is left out, since some readers refuse its lists.
bool isCopied(const PlyElement& element, const PlyHeader& header) {
    return &element != header.find("vertex") && element.count > 0 && !element.properties.empty();
}

void appendRows(const PlyElements& elements, TempFile& file, const Job& job) {
    const PlyHeader& header = elements.header;
    PlyRowScanner scanner(elements.source, header, header.elements.front());
    Bytes rows;
    for (const PlyElement& element : header.elements) {
        if (!isCopied(element, header)) {
            scanner.skipRows(element);
            continue;
        }
        for (std::uint64_t row = 0; row < element.count; ++row) {
            scanner.copyRow(element, rows);
            if (rows.size() >= kCopyBytes) {
                job.throwIfCancelled();
                file.append(std::exchange(rows, {}));
            }
        }
    }
    file.append(rows);
}

std::string headerOf(const Capture& capture, const VertexLayout& layout, std::uint64_t count) {
    std::string text = plyPreamble(capture);
    if (capture.clip)
        for (const std::string& line : statementsOf(*capture.clip))
            text += fmt::format("comment {}\n", line);
    text += declarationOf(layout.withRows(count));
    if (const auto& elements = capture.elements; elements && elements->suit(count))
        for (const PlyElement& element : elements->header.elements)
            text += isCopied(element, elements->header) ? declarationOf(element) : "";
    return text + "end_header\n";
}

/// Leaves the rows, which start at `offset`, with only the properties of `narrow`. They still end where they
/// did, and the result is the number of bytes before them that are now free.
std::uint64_t narrowRows(TempFile& file, std::uint64_t offset, std::uint64_t count, const PlyElement& wide,
                         const PlyElement& narrow, const Job& job) {
    assert(narrow.rowSize <= wide.rowSize);
    const std::uint64_t freed = count * (wide.rowSize - narrow.rowSize);
    std::vector<std::size_t> kept;
    for (const PlyProperty& property : narrow.properties)
        for (std::size_t byte = 0; byte < sizeOf(property.type); ++byte)
            kept.push_back(wide.find(property.name)->offset + byte);
    Bytes before, after;
    for (std::uint64_t first = count; freed > 0 && first > 0;) {
        job.throwIfCancelled();
        const std::uint64_t rows = std::min<std::uint64_t>(first, kCopyBytes / wide.rowSize + 1);
        first -= rows;
        before.resize(rows * wide.rowSize);
        after.resize(rows * narrow.rowSize);
        file.read(offset + first * wide.rowSize, before);
        for (std::uint64_t row = 0; row < rows; ++row)
            for (std::size_t byte = 0; byte < kept.size(); ++byte)
                after[row * narrow.rowSize + byte] = before[row * wide.rowSize + kept[byte]];
        file.write(offset + freed + first * narrow.rowSize, after);
    }
    return freed;
}

void warnOfOwnTerms(const OptionalTerms& used, const Job& job) {
    std::vector<std::string_view> terms;
    for (const auto& [isUsed, term] :
         {std::pair{used.jerk, "jerk"}, {used.spin, "spin"}, {used.window, "start and end"}})
        if (isUsed)
            terms.emplace_back(term);
    if (!terms.empty())
        job.warn(fmt::format("only Stipple reads these terms of the motion from a PLY: {}",
                             fmt::join(terms, ", ")));
}

} // namespace

bool PlyElements::suit(std::uint64_t splats) const {
    const std::uint64_t stored = header.find("vertex")->count;
    return splats == stored || std::ranges::none_of(header.elements, [&](const PlyElement& element) {
               return isCopied(element, header) && (element.hasLists || element.count == stored);
           });
}

void writePly(SplatReader& reader, TempFile& file, const Job& job) {
    const StreamHeader& header = reader.header();
    if (std::error_code absent;
        header.capture.clip && std::filesystem::exists(clockFileOf(file.name()), absent))
        job.report(Severity::loss, fmt::format("{}: its clock would be overruled by {}; name another output",
                                               file.name(), clockFileOf(file.name())));
    const auto [curves, hasWindows] = header.capture.motionTerms;
    const VertexLayout widest(header, {curves, curves, curves, hasWindows}, file.name());
    const std::string provisional = headerOf(header.capture, widest, header.maxCount);
    file.append(asBytes(provisional));

    const std::size_t rowSize = widest.rowSize();
    std::uint64_t count = 0;
    OptionalTerms used;
    Bytes rows;
    forEachBatch(reader, job, [&](const Splats& batch) {
        rows.resize(batch.size() * rowSize);
        // A block is written while it is still in the cache, and while others are encoded.
        parallelBlocks(batch.size(), kCopyBytes / rowSize + 1, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i)
                widest.encode(batch, i, &rows[i * rowSize]);
            file.write(provisional.size() + (count + begin) * rowSize,
                       ByteView(rows).subspan(begin * rowSize, (end - begin) * rowSize));
        });
        for (const Motion& motion : batch.motions)
            used.include(motion, batch.clip.value());
        count += batch.size();
    });

    const VertexLayout layout(header, used, file.name());
    const std::uint64_t freed =
        narrowRows(file, provisional.size(), count, widest.vertex(), layout.vertex(), job);
    file.replaceHead(provisional.size() + freed, asBytes(headerOf(header.capture, layout, count)));
    if (const auto& elements = header.capture.elements; elements && elements->suit(count))
        appendRows(*elements, file, job);
    warnOfOwnTerms(used, job);
}

} // namespace stipple::inline formats
