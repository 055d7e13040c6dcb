#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace stipple::test {

/// For EXPECT_TRUE: a .untoldgs file that readers accept also keeps the rules that they do not check. Works
/// from the bytes alone, with none of the library's code.
testing::AssertionResult isWellMadeUntoldgs(std::string_view file);

} // namespace stipple::test
