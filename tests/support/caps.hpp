#pragma once

#include <cstdint>

namespace stipple::test {

/// A test that begins with `if (!underCaps()) return;` runs in a child process, on two threads, that may take
/// this much more memory and a minute of processor time. In the parent this waits for the child, fails the
/// test if the child did, and returns false. On Windows and under qemu the test runs as it is, without caps.
bool underCaps(std::uint64_t mebibytes = 256);

} // namespace stipple::test
