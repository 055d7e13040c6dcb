#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace stipple::inline formats {

struct CodebookOptions {
    /// The error of a value has the weight `exp(favourHigh * value)`.
    double favourHigh = 0;

    /// Entries closer together than this are not wanted, even if some then go unused.
    double leastStep = 0;
};

/// A codebook is 256 numbers, in rising order, that stand for many. They lie closer where those are dense,
/// but only a little, so that rare values keep their precision. Up to 256 distinct values are kept exactly.
class Codebook {
public:
    /// Takes one or more finite values.
    Codebook(std::vector<float> values, const CodebookOptions& options);

    const std::array<float, 256>& entries() const { return entries_; }

    std::uint8_t nearest(float value) const {
        std::size_t index = 0;
        for (std::size_t step = 128; step > 0; step /= 2)
            index += value > borders_[index + step - 1] ? step : 0;
        return static_cast<std::uint8_t>(index);
    }

private:
    std::array<float, 256> entries_{};
    std::array<double, 255> borders_{};
};

} // namespace stipple::inline formats
