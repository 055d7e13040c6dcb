#include "mutate.hpp"

#include <nlohmann/json.hpp>

#include <array>

namespace stipple::fuzz {
namespace {

using Value = nlohmann::json;

/// These numbers lie at the ends of what the readers' types hold.
constexpr std::array kNumbers{
    0.0,    1.0,  -1.0, 0.5,  255.0, 256.0, 65535.0, 65536.0, 0x1p24,   0x1p31, 0x1p32, 0x1p32 - 1.0, 0x1p53,
    0x1p64, 1e15, 1e19, 3e38, -3e38, 1e39,  1e155,   1.7e308, -1.7e308, 1e-45,  1e-170, 5e-324};

void collect(Value& value, std::vector<Value*>& values) {
    values.push_back(&value);
    if (value.is_structured())
        for (Value& inner : value)
            collect(inner, values);
}

void changeNumber(Value& value, Random& random) {
    const double number = value;
    const std::array choices{number + 1, number - 1, number * 2, -number, static_cast<double>(random() % 12)};
    value = random() % 2 == 0 ? kNumbers[random() % kNumbers.size()] : choices[random() % choices.size()];
}

/// Drops a member or item, or adds one like those of `other`.
void changeMembers(Value& value, const Value& other, Random& random) {
    const auto anyOf = [&](auto& parent) { return std::next(parent.begin(), random() % parent.size()); };
    if (!value.empty() && random() % 2 == 0)
        value.erase(anyOf(value));
    else if (value.is_array())
        value.push_back(value.empty() ? Value(other) : Value(*anyOf(value)));
    else if (other.is_object() && !other.empty())
        value.update(Value::object({{anyOf(other).key(), *anyOf(other)}}));
}

} // namespace

bool mutateJson(std::string& text, Random& random) {
    Value root = Value::parse(text, nullptr, false);
    if (!root.is_structured())
        return false;
    std::vector<Value*> values;
    collect(root, values);
    Value* value = values[random() % values.size()];
    // Codebooks would otherwise get nearly all the attention.
    if (random() % 2 == 0)
        for (value = &root; value->is_structured() && !value->empty() && random() % 6 != 0;)
            value = &*std::next(value->begin(), random() % value->size());
    const Value other = *values[random() % values.size()];

    if (random() % 8 == 0) {
        *value = random() % 3 == 0 ? Value() : other;
    } else if (value->is_number()) {
        changeNumber(*value, random);
    } else if (value->is_boolean()) {
        *value = !value->get<bool>();
    } else if (value->is_structured()) {
        changeMembers(*value, other, random);
    } else if (value->is_string() && (!other.is_string() || random() % 2 == 0)) {
        auto& string = value->get_ref<std::string&>();
        mutateBytes(string, string.size() + 32);
    } else {
        *value = other;
    }
    text = root.dump(-1, ' ', false, Value::error_handler_t::ignore);
    return true;
}

} // namespace stipple::fuzz
