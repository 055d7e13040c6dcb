#include "core/job.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <gtest/gtest.h>

namespace stipple::test {
namespace {

using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

TEST(Text, AUrlLosesItsSecretsWhereverItStands) {
    for (const auto& [text, shown] :
         Pairs{{"https://bob:SECRET@example.com:8443/a.ply?sig=SECRET#SECRET",
                "https://example.com:8443/a.ply"},
               {"HTTP://SECRET@example.com?SECRET", "HTTP://example.com"},
               {"http://bob:SECRET@[::1]:80x/a.ply: is odd", "http://[::1]:80x/a.ply: is odd"},
               {"http://bob:SE/CR?E#T@example.com/a@2x.png?to=a@b&sig=SECRET", "http://example.com/a@2x.png"},
               {"http://bob:12/SECRET@example.com/a", "http://example.com/a"},
               {"http://bob:SE@CR/ET@example.com/a", "http://example.com/a"},
               {"http://bob:SE@CRET@example.com/a", "http://example.com/a"},
               {"http://bob:SE CRET@example.com/my scan.ply?as=my own scan&sig=SECRET: has no level 3",
                "http://example.com/my scan.ply: has no level 3"},
               {"s3://key:SECRET@bucket/a.ply: cannot open", "s3://bucket/a.ply: cannot open"},
               {"/home/me/https:/bob:SECRET@example.com/a?SECRET", "/home/me/https:/example.com/a"},
               {"http://a.org/get?from=https://b.org/c&sig=SECRET", "http://a.org/get"},
               {"names http://a.org/a?SECRET, and \"http://u:SECRET@b.org/b?SECRET\" (http://c.org/?SECRET)",
                "names http://a.org/a, and \"http://b.org/b\" (http://c.org/)"},
               {"example.com/a.ply?sig=SECRET: cannot open", "example.com/a.ply?...: cannot open"}}) {
        EXPECT_EQ(withoutSecrets(text), shown);
        EXPECT_EQ(withoutSecrets(shown), shown);
    }
}

TEST(Text, WhatIsNoSecretStays) {
    for (const std::string_view text :
         {"", "http://", "a:/b#1", "50% #1?.ply: is it there?", "https://example.com:8443/pkg@1.0/a.ply",
          "http://localhost:80/a@2x.png: mail me@example.com", "http://example.com/a has chunk #3"})
        EXPECT_EQ(withoutSecrets(text), text);
}

TEST(Text, ControlsAreSpeltOutAndOtherLettersStay) {
    for (const auto& [text, shown] :
         Pairs{{"\x1B[2J\a\r\n\x7F", R"(\u001b[2J\u0007\u000d\u000a\u007f)"},
               {"\xC2\x9B", R"(\u009b)"},
               {"a\xE2\x80\xAEz\xE2\x80\xAC", R"(a\u202ez\u202c)"},
               {"\x9B \xC0\x9B \xED\xA0\x80 \xE2\x80", R"(\x9b \xc0\x9b \xed\xa0\x80 \xe2\x80)"},
               {"Köln 東京 🌲 a\\b", "Köln 東京 🌲 a\\b"}})
        EXPECT_EQ(printable(text), shown);
}

TEST(Text, ErrorsAndWarningsAreSafeToShow) {
    const std::string message = "http://bob:SECRET@example.com/a?SECRET: has \x1B[2J";
    const std::string shown = R"(http://example.com/a: has \u001b[2J)";
    EXPECT_EQ(Error(ErrorKind::io, message).what(), shown);
    std::string warned;
    Job::run({.onWarning = [&](const std::string& text) { warned = text; }},
             [&](const Job& job) { job.warn(message); });
    EXPECT_EQ(warned, shown);
}

} // namespace
} // namespace stipple::test
