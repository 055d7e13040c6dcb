#pragma once

#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// A condition compares one of a splat's values with a number, as in "opacity > 0.5".
class Condition {
public:
    /// Throws ErrorKind::invalidArgument if the text is not a condition, or names no column that the stream
    /// has.
    Condition(std::string_view text, const StreamHeader& header);

    bool holdsFor(const Splats& batch, std::size_t index) const;

private:
    std::function<double(const Splats&, std::size_t)> valueOf_;
    double number_ = 0;
    bool allowsLess_ = false;
    bool allowsEqual_ = false;
    bool allowsGreater_ = false;
};

} // namespace stipple::inline cooking
