#include "io/shared_library.hpp"

#include <dlfcn.h>

namespace stipple::inline io {

AnyFunction functionOf(const char* library, const char* name) {
    void* const opened = dlopen(library, RTLD_NOW);
    return opened ? reinterpret_cast<AnyFunction>(dlsym(opened, name)) : nullptr;
}

} // namespace stipple::inline io
