#include "samples.hpp"
#include "targets.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

// The fuzzers' samples: whole, cut short, and as people save them.

namespace stipple::fuzz {
namespace {

using Value = nlohmann::ordered_json;

/// Nothing in these files tells that something is missing.
bool isValidCut(const File& cut, const File& whole) {
    if (cut.name.ends_with(".splat"))
        return !cut.bytes.empty() && cut.bytes.size() % 32 == 0;
    // The padding that may be left out is up to 1,023 records.
    if (cut.name.ends_with(".splatv"))
        return whole.bytes.size() - cut.bytes.size() == 64;
    return cut.name == "text.ply" && cut.bytes.size() > whole.bytes.rfind(' ') + 1;
}

void checkEveryCut(const Sample& sample, std::size_t number) {
    const Outcome whole = readWith(sample.target, sample.input);
    Input input = sample.input;
    int unnoticed = 0;
    for (File& file = input[number]; !file.bytes.empty();) {
        file.bytes.pop_back();
        const Outcome cut = readWith(sample.target, input);
        const bool isNoticed = cut.refusals.size() > whole.refusals.size() || cut.warnings != whole.warnings;
        const bool isValid = isValidCut(file, sample.input[number]);
        ASSERT_FALSE(isValid && isNoticed) << file.name << " at " << file.bytes.size();
        // A reader that needs none of what is gone may still succeed, and a texture may be left out.
        for (std::size_t reader = 0; reader < cut.results.size() && !isValid; ++reader)
            ASSERT_TRUE(!cut.results[reader] || cut.results[reader] == whole.results[reader] ||
                        cut.warnings != whole.warnings)
                << file.name << " of " << sample.name() << " at " << file.bytes.size();
        unnoticed += !isNoticed && !isValid;
    }
    // A PNG is whole without its last chunk.
    EXPECT_LE(unnoticed, input[number].name.ends_with(".png") ? 12 : 0) << input[number].name;
}

TEST(Samples, EachIsReadAndEachReaderHasOne) {
    for (const std::string_view target : targetNames()) {
        std::vector<bool> hasRead = {false};
        for (const Sample& sample : samples()) {
            if (sample.target != target)
                continue;
            const Outcome outcome = readWith(target, split(join(sample.input), sample.name()));
            ASSERT_LT(outcome.refusals.size(), outcome.results.size()) << outcome.refusals[0].what();
            hasRead.resize(outcome.results.size());
            for (std::size_t reader = 0; reader < hasRead.size(); ++reader)
                hasRead[reader] = hasRead[reader] || outcome.results[reader];
        }
        EXPECT_EQ(std::ranges::count(hasRead, false), 0) << target;
    }
}

TEST(Samples, EveryTruncationIsRefusedOrStillValid) {
    for (const Sample& sample : samples()) {
        // These are mostly padding, and are refused by their length.
        if (sample.target == "untoldgs" && sample.name() != "plain.untoldgs")
            continue;
        // A long file that a source names is a meta.json, and one of those is a source too.
        for (std::size_t number = 0; number < sample.input.size(); ++number)
            if (number == 0 || sample.input[number].bytes.size() < 4096)
                checkEveryCut(sample, number);
    }
}

Value reversed(const Value& value) {
    Value result = value.is_object() ? Value::object() : value;
    for (auto member = value.rbegin(); value.is_object() && member != value.rend(); ++member)
        result[member.key()] = reversed(*member);
    for (std::size_t i = 0; value.is_array() && i < value.size(); ++i)
        result[i] = reversed(value[i]);
    return result;
}

/// Calls `change` on every value, the inner ones first.
Value changed(Value value, void (*change)(Value&)) {
    if (value.is_structured())
        for (Value& inner : value)
            inner = changed(inner, change);
    change(value);
    return value;
}

std::string withCrlf(std::string_view text) {
    std::string result;
    for (const char letter : text)
        result += letter == '\n' ? "\r\n" : std::string(1, letter);
    return result;
}

std::map<std::string, std::string> formsOf(const Value& value) {
    const auto addKey = [](Value& object) {
        // The keys of a leaf's levels are its data.
        if (object.is_object() && !object.contains("0"))
            object["x-editor"] = {{"note", {1, nullptr, "text"}}};
    };
    const auto addPoint = [](Value& number) {
        number = number.is_number() ? Value(number.get<double>()) : number;
    };
    return {{"byte-order mark", "\xEF\xBB\xBF" + value.dump()},
            {"CRLF and tabs", withCrlf("\n" + value.dump(1, '\t') + "\n\n")},
            {"other key order", reversed(value).dump()},
            {"extra keys", changed(value, addKey).dump()},
            {"whole numbers with a point", changed(value, addPoint).dump()},
            {"escaped letters", value.dump(-1, ' ', true)},
            {"comments", withCrlf("\xEF\xBB\xBF// By hand\n" + value.dump(2) + " /* The end */")}};
}

TEST(Samples, JsonGivesTheSameHoweverItIsSaved) {
    int files = 0;
    for (const Sample& sample : samples()) {
        const Outcome clean = readWith(sample.target, sample.input);
        for (std::size_t number = 0; number < sample.input.size(); ++number) {
            Input input = sample.input;
            File& file = input[number];
            if (!file.name.ends_with(".json") && !file.name.ends_with(".gltf"))
                continue;
            ++files;
            for (const auto& [form, text] : formsOf(Value::parse(file.bytes))) {
                file.bytes = text;
                EXPECT_EQ(readWith(sample.target, input).results, clean.results) << file.name << ": " << form;
            }
        }
    }
    EXPECT_GE(files, 10);
}

} // namespace
} // namespace stipple::fuzz
