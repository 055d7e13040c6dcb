// These are libFuzzer's entry points. It ignores arguments with two dashes, so --target=NAME is ours.

#include "mutate.hpp"
#include "targets.hpp"

#include <fmt/ranges.h>
#include <tbb/global_control.h>

#include <algorithm>

namespace {

using namespace stipple::fuzz;

std::string_view target;

Input inputOf(const std::uint8_t* data, std::size_t size) {
    // Only a .splat may be known by its name.
    return split({reinterpret_cast<const char*>(data), size}, fmt::format("source.{}", target));
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    constexpr std::string_view kFlag = "--target=";
    for (const std::string_view argument : std::span(*arguments, *count))
        if (argument.starts_with(kFlag))
            target = argument.substr(kFlag.size());
    if (std::ranges::count(targetNames(), target) == 0) {
        fmt::print(stderr, "Give {}NAME, with one of {}\n", kFlag, fmt::join(targetNames(), ", "));
        std::exit(2);
    }
    static const tbb::global_control oneThread(tbb::global_control::max_allowed_parallelism, 1);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    readWith(target, inputOf(data, size));
    return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t maxSize,
                                               unsigned seed) {
    Random random(seed);
    Input input = inputOf(data, size);
    mutate(input, random);
    const std::string bytes = join(input);
    return bytes.size() <= maxSize ? bytes.copy(reinterpret_cast<char*>(data), maxSize) : size;
}
// NOLINTEND(readability-identifier-naming)
