#pragma once

#include "support/packed.hpp"

#include <stipple/splats.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace stipple::test {

/// A PLY file, spelled out without the help of the product's writer.
struct PlyFile {
    struct Column {
        std::string name;
        std::vector<double> values;
        std::string type = "float";
    };

    std::vector<Column> columns;
    std::string format = "binary_little_endian";
    std::string newline = "\n";
    std::vector<std::string> linesBefore, linesAfter;
    std::string bodyBefore, rowEnd, bodyAfter;

    explicit PlyFile(const Splats& splats) {
        const auto add = [&](const std::string& name, const std::function<double(std::size_t)>& valueOf) {
            Column& column = columns.emplace_back(Column{name});
            for (std::size_t i = 0; i < splats.size(); ++i)
                column.values.push_back(valueOf(i));
        };
        for (int j = 0; j < 3; ++j) {
            add({"xyz"[j]}, [&](auto i) { return splats.origin[j] + splats.items[i].position[j]; });
            add(fmt::format("f_dc_{}", j), [&](auto i) { return splats.items[i].dc[j]; });
            add(fmt::format("scale_{}", j), [&](auto i) { return splats.items[i].logScale[j]; });
        }
        for (int j = 0; j < 4; ++j)
            add(fmt::format("rot_{}", j), [&](auto i) { return 2 * splats.items[i].rotation[j]; });
        add("opacity", [&](auto i) { return -std::log(1.0 / splats.items[i].opacity - 1); });
        const std::size_t perChannel = splats.shStride() / 3;
        for (std::size_t j = 0; j < splats.shStride(); ++j)
            add(fmt::format("f_rest_{}", j),
                [&](auto i) { return splats.shOf(i)[j % perChannel * 3 + j / perChannel]; });
    }

    Column& operator[](std::string_view name) { return *std::ranges::find(columns, name, &Column::name); }

    void remove(std::string_view prefix) {
        std::erase_if(columns, [&](const Column& column) { return column.name.starts_with(prefix); });
    }

    void setTypes(const std::string& type) {
        for (Column& column : columns)
            column.type = type;
    }

    std::string header(std::uint64_t count) const {
        std::string text = fmt::format("ply{0}format {1} 1.0{0}", newline, format);
        for (const std::string& line : linesBefore)
            text += line + newline;
        text += fmt::format("element vertex {}{}", count, newline);
        for (const Column& column : columns)
            text += fmt::format("property {} {}{}", column.type, column.name, newline);
        for (const std::string& line : linesAfter)
            text += line + newline;
        return text + "end_header" + newline;
    }

    std::string encode(const std::string& type, double value) const {
        if (format == "ascii")
            return fmt::format("{}\t ", value);
        std::string bytes;
        if (type == "double")
            bytes = packed(value);
        else if (type == "uchar")
            bytes = packed(static_cast<std::uint8_t>(value));
        else if (type == "ushort")
            bytes = packed(static_cast<std::uint16_t>(value));
        else if (type == "int")
            bytes = packed(static_cast<std::int32_t>(value));
        else
            bytes = packed(static_cast<float>(value));
        if (format == "binary_big_endian")
            std::ranges::reverse(bytes);
        return bytes;
    }

    std::string rows() const {
        std::string text;
        for (std::size_t i = 0; i < columns[0].values.size(); ++i) {
            for (const Column& column : columns)
                text += encode(column.type, column.values[i]);
            text += rowEnd + (format == "ascii" ? newline : "");
        }
        return text;
    }

    std::string bytes() const { return header(columns[0].values.size()) + bodyBefore + rows() + bodyAfter; }
};

} // namespace stipple::test
