#include "io/process.hpp"

#include "core/fail.hpp"

#include <algorithm>

namespace stipple::inline io {

void ChildProcess::refuse(std::error_code error, std::string_view remedy) const {
    fail(ErrorKind::unsupported, "{} cannot be started: {}; {}", name_,
         error == std::errc::no_such_file_or_directory ? "it is not on the PATH" : error.message(), remedy);
}

void ChildProcess::hear(std::string_view text) {
    constexpr std::size_t kKeptBytes = 600;
    printed_ += text;
    printed_.erase(0, printed_.size() - std::min(printed_.size(), kKeptBytes));
}

ChildProcess::Ending ChildProcess::endingOf(bool hasSucceeded, std::string_view how) {
    std::erase(printed_, '\r');
    printed_.erase(printed_.find_last_not_of(" \n") + 1);
    std::ranges::replace(printed_, '\n', ' ');
    return {hasSucceeded, fmt::format("{} {}{}{}", name_, how, printed_.empty() ? "" : ": ", printed_)};
}

} // namespace stipple::inline io
