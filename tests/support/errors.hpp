#pragma once

#include <stipple/error.hpp>

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

namespace stipple::test {

/// For EXPECT_TRUE: `call` throws an Error of this kind whose message holds `text`.
inline testing::AssertionResult throwsError(ErrorKind kind, std::string_view text,
                                            const std::function<void()>& call) {
    try {
        call();
    } catch (const Error& error) {
        if (error.kind() == kind && std::string_view(error.what()).find(text) != std::string_view::npos)
            return testing::AssertionSuccess();
        return testing::AssertionFailure()
               << "kind " << static_cast<int>(error.kind()) << ": " << error.what();
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

} // namespace stipple::test
