#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stipple::fuzz {

struct File {
    std::string name;
    std::string bytes;
};

/// An input is a source, followed by the files that it may name. It is never empty.
using Input = std::vector<File>;

inline constexpr std::string_view kFileMark = "\n@@file ";

/// Returns the input as one run of bytes: the source as it is, then for each other file the mark, its name, a
/// newline and its bytes. So a file that names no others is an input already.
inline std::string join(const Input& input) {
    std::string bytes = input[0].bytes;
    for (std::size_t i = 1; i < input.size(); ++i)
        bytes.append(kFileMark).append(input[i].name).append("\n").append(input[i].bytes);
    return bytes;
}

inline Input split(std::string_view bytes, std::string_view sourceName) {
    const auto takeUpTo = [&](std::string_view mark) {
        std::string taken(bytes.substr(0, bytes.find(mark)));
        bytes.remove_prefix(std::min(bytes.size(), taken.size() + mark.size()));
        return taken;
    };
    Input input{{std::string(sourceName), takeUpTo(kFileMark)}};
    while (!bytes.empty())
        input.push_back({takeUpTo("\n"), takeUpTo(kFileMark)});
    return input;
}

} // namespace stipple::fuzz
