#include "support/system.hpp"

#include "support/caps.hpp"
#include "support/servers.hpp"

#include <cstdlib>
#include <stdexcept>

// Tests skip before they ask for what Windows lacks.

namespace stipple::test {
namespace {

[[noreturn]] void refuse(const std::string& what) {
    throw std::logic_error("a test on Windows asked for " + what);
}

} // namespace

void setVariable(const char* name, const char* value) {
    _putenv_s(name, value ? value : "");
}

void makePipe(const std::string& /*path*/) {
    refuse("a pipe");
}

FullDisk::FullDisk(std::uint64_t /*bytes*/) {
    refuse("a full disk");
}

bool underCaps(std::uint64_t /*mebibytes*/) {
    return true;
}

bool Nginx::isAvailable() {
    return false;
}

Nginx::Nginx(const std::filesystem::path& /*root*/, const std::string& /*directives*/) {
    refuse("nginx");
}

Nginx::~Nginx() = default;

} // namespace stipple::test
