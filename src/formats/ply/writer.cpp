#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/ply/ply.hpp"
#include "formats/ply/rows.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>

#include <utility>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kCopyBytes = 1 << 20;

/// Returns where the next value goes.
std::uint8_t* put(std::uint8_t* to, const auto& value) {
    store(to, value);
    return to + sizeof value;
}

/// The trainer's properties, and after them the capture's columns that are not normals.
class VertexLayout {
public:
    VertexLayout(const StreamHeader& header, const std::string& file) {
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
        put(next, splat.rotation);
        for (std::size_t i = 0; i < columns_.size(); ++i)
            storePlyValue(row + columns_[i].offset, columns_[i].type, splats.columnsOf(index)[i]);
    }

private:
    void add(const std::string& name, PlyType type) {
        vertex_.properties.push_back({.name = name, .type = type, .offset = vertex_.rowSize});
        vertex_.rowSize += sizeOf(type);
    }

    /// Whether a header can hold the name, and no reader would take it for a part of the splat.
    bool isFreeName(const std::string& name) const {
        return !name.empty() && name.find('\n') == std::string::npos && !vertex_.find(name) &&
               !name.starts_with("f_rest_") && name != "opacity_linear" && name != "filter_3D";
    }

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

} // namespace

bool PlyElements::suit(std::uint64_t splats) const {
    const std::uint64_t stored = header.find("vertex")->count;
    return splats == stored || std::ranges::none_of(header.elements, [&](const PlyElement& element) {
               return isCopied(element, header) && (element.hasLists || element.count == stored);
           });
}

void writePly(SplatReader& reader, TempFile& file, const Job& job) {
    const StreamHeader& header = reader.header();
    const VertexLayout layout(header, file.name());
    const std::shared_ptr<const PlyElements> elements = header.capture.elements;
    const auto headerFor = [&](std::uint64_t count) {
        std::string text = plyPreamble(header.capture) + declarationOf(layout.withRows(count));
        if (elements && elements->suit(count))
            for (const PlyElement& element : elements->header.elements)
                text += isCopied(element, elements->header) ? declarationOf(element) : "";
        return text + "end_header\n";
    };
    const std::string provisional = headerFor(header.maxCount);
    file.append(asBytes(provisional));

    const std::size_t rowSize = layout.rowSize();
    std::uint64_t count = 0;
    Bytes rows;
    forEachBatch(reader, job, [&](const Splats& batch) {
        rows.resize(batch.size() * rowSize);
        // A block is written while it is still in the cache, and while others are encoded.
        parallelBlocks(batch.size(), kCopyBytes / rowSize + 1, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i)
                layout.encode(batch, i, &rows[i * rowSize]);
            file.write(provisional.size() + (count + begin) * rowSize,
                       ByteView(rows).subspan(begin * rowSize, (end - begin) * rowSize));
        });
        count += batch.size();
    });
    file.replaceHead(provisional.size(), asBytes(headerFor(count)));
    if (elements && elements->suit(count))
        appendRows(*elements, file, job);
}

} // namespace stipple::inline formats
