#include "io/shared_library.hpp"

#include <windows.h>

namespace stipple::inline io {

AnyFunction functionOf(const char* library, const char* name) {
    const HMODULE opened = LoadLibraryA(library);
    return opened ? reinterpret_cast<AnyFunction>(GetProcAddress(opened, name)) : nullptr;
}

} // namespace stipple::inline io
