#pragma once

#include "core/job.hpp"

#include <source_location>
#include <span>
#include <stdexcept>

// Each of these reads a source to its end, checks what the reader promises, and returns a hash of what it
// read.
namespace stipple::fuzz {

inline void require(bool holds, std::source_location place = std::source_location::current()) {
    if (!holds)
        throw std::logic_error("the promise at " + std::string(place.file_name()) + ":" +
                               std::to_string(place.line()) + " is broken");
}

/// A small file may rightly stand for far more splats than there is time to look at.
inline constexpr std::uint64_t kMostSplats = 20'000;

class Hash {
public:
    /// The values must have no padding and no pointers.
    template <typename... Values>
    void add(const Values&... values) {
        (addAll(std::span(&values, 1)), ...);
    }

    template <typename Range>
    void addAll(const Range& range) {
        const std::span bytes = std::as_bytes(std::span(range));
        value_ = 31 * value_ +
                 std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    }

    std::size_t value() const { return value_; }

private:
    std::size_t value_ = 0;
};

// These check what src/formats gives.
std::size_t checkSplats(const std::string& source, const Job& job);
std::size_t checkMoment(const std::string& source, const Job& job);
std::size_t checkModel(const std::string& source, const Job& job);
std::size_t checkLinks(const std::string& source, const Job& job);
std::size_t checkScene(const std::string& source, const Job& job);
std::size_t checkCameras(const std::string& source, const Job& job);
std::size_t checkTiles(const std::string& source, const Job& job);

// These check what src/load gives, which goes to the GPU.
std::size_t checkChunks(const std::string& source, const Job& job);
std::size_t checkPages(const std::string& source, const Job& job);
std::size_t checkTree(const std::string& source, const Job& job);

} // namespace stipple::fuzz
