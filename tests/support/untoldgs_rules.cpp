#include "support/untoldgs_rules.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace stipple::test {
namespace {

constexpr std::uint32_t kNoChild = 0xFFFFFFFF;

void require(bool holds, const char* rule) {
    if (!holds)
        throw std::runtime_error(rule);
}

template <typename T = std::uint32_t>
T at(std::string_view bytes, std::size_t offset) {
    T value;
    require(offset + sizeof value <= bytes.size(), "every field lies within the file");
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

bool isZero(std::string_view bytes) {
    return bytes.find_first_not_of('\0') == std::string_view::npos;
}

/// Each starts with six floats. False if one is NaN.
bool encloses(std::string_view outer, std::string_view inner) {
    for (std::size_t low = 0; low < 12; low += 4)
        if (!(at<float>(outer, low) <= at<float>(inner, low) &&
              at<float>(inner, low) <= at<float>(inner, low + 12) &&
              at<float>(inner, low + 12) <= at<float>(outer, low + 12)))
            return false;
    return true;
}

std::string_view chunkEntry(std::string_view file, std::size_t chunk) {
    return file.substr(at<std::uint64_t>(file, 164) + 64 * chunk, 64);
}

void checkHeader(std::string_view file) {
    for (std::size_t offset = 32; offset < 164; offset += 4)
        require(std::isfinite(at<float>(file, offset)), "header floats are finite");
    require((at(file, 8) & ~0x1DU) == 0 && file[13] == 0 && file[14] == 0, "flags and enums are known");
    require(at(file, 28) == 1 && at<std::uint64_t>(file, 180) == 0 && isZero(file.substr(228, 16384 - 228)),
            "reserved fields have their fixed values");
    require((at(file, 8) & 1) == (file[12] > 0), "the SH flag goes with the degree");
    require(file.size() % 16384 == 0 && at<std::uint64_t>(file, 196) == file.size(),
            "the file is whole pages");
    require(at(file, 24) <= 65535, "node numbers fit in 16 bits");
}

void checkChunks(std::string_view file) {
    auto previousEnd = at<std::uint64_t>(file, 188);
    const std::size_t splatBytes = 16 + 3 * file[12] * (file[12] + 2);
    for (std::size_t chunk = 0; chunk < at(file, 20); ++chunk) {
        const std::string_view entry = chunkEntry(file, chunk);
        const auto offset = at<std::uint64_t>(entry, 0);
        require(offset >= previousEnd, "payloads are in order and apart");
        previousEnd = offset + at(entry, 8);
        require(isZero(file.substr(offset, at(entry, 8)).substr(splatBytes * at(entry, 16))),
                "padding is zero");
        require(std::isfinite(at<float>(entry, 52) - at<float>(entry, 48)) &&
                    at<float>(entry, 48) <= at<float>(entry, 52),
                "scale ranges are finite and ordered");
        require(at<std::uint16_t>(entry, 20) == 0 && at(entry, 56) == 0,
                "fine entries name no level or chunk");
        require(encloses(file.substr(32), entry.substr(24)) && encloses(file.substr(56), entry.substr(24)),
                "chunks lie in both header boxes");
    }
}

/// Returns the number that follows the subtree.
std::uint32_t checkSubtree(std::string_view file, std::uint32_t number) {
    const auto nodeAt = [&](std::size_t i) { return file.substr(at<std::uint64_t>(file, 172) + 48 * i, 48); };
    const std::string_view node = nodeAt(number);
    std::uint32_t chunk = at(node, 32);
    const std::uint32_t end = chunk + at(node, 36);
    std::uint32_t next = number + 1;
    if (at(node, 24) == kNoChild && at(node, 28) == kNoChild) {
        for (; chunk < end; ++chunk) {
            require(at<std::uint16_t>(chunkEntry(file, chunk), 22) == number, "a chunk names its leaf");
            require(encloses(node, chunkEntry(file, chunk).substr(24)), "a leaf encloses its chunks");
        }
        return next;
    }
    for (const std::uint32_t child : {at(node, 24), at(node, 28)}) {
        require(child == next, "nodes are in preorder, with two children or none");
        require(at(nodeAt(child), 32) == chunk, "children divide their parent's chunks");
        require(encloses(node, nodeAt(child)), "a node encloses its children");
        require(at<float>(node, 40) >= at<float>(nodeAt(child), 40), "a node's error covers its children's");
        chunk += at(nodeAt(child), 36);
        next = checkSubtree(file, child);
    }
    require(chunk == end, "children cover their parent's chunks");
    return next;
}

} // namespace

testing::AssertionResult isWellMadeUntoldgs(std::string_view file) {
    try {
        checkHeader(file);
        checkChunks(file);
        require(checkSubtree(file, 0) == at(file, 24), "every node is in the tree");
    } catch (const std::exception& broken) {
        return testing::AssertionFailure() << "not so: " << broken.what();
    }
    return testing::AssertionSuccess();
}

} // namespace stipple::test
