#include "io/file_system.hpp"

#include "core/fail.hpp"

namespace stipple::inline io {

void failTo(std::string_view action, const std::string& name, std::error_code error) {
    fail(ErrorKind::io, "{}: cannot {}: {}", name, action, error.message());
}

} // namespace stipple::inline io
