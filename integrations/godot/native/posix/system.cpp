#include "system.hpp"

#include <dlfcn.h>

#include <cstdlib>

namespace stipple::godot {

std::filesystem::path thisLibrarysFile() {
    Dl_info found{};
    dladdr(reinterpret_cast<const void*>(&thisLibrarysFile), &found);
    return std::filesystem::absolute(found.dli_fname);
}

std::optional<SystemText> variable(const char* name) {
    const char* const value = std::getenv(name);
    return value ? std::optional<SystemText>(value) : std::nullopt;
}

void setVariable(const char* name, const std::optional<SystemText>& value) {
    value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

} // namespace stipple::godot
