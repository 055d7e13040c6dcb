#include "godot.hpp"

#include <stdexcept>
#include <utility>

namespace stipple::godot {
namespace {

constexpr int kBool = 1;
constexpr int kInt = 2;
constexpr int kFloat = 3;
constexpr int kString = 4;
constexpr int kTransform3D = 18;
constexpr int kProjection = 19;
constexpr int kStringName = 21;
constexpr int kDictionary = 27;

struct CallError {
    std::int32_t error, argument, expected;
};

struct ClassInfo {
    bool isVirtual, isAbstract, isExposed, isRuntime;

    /// A class without instances needs none of its icon, callbacks and user's data.
    std::array<void*, 19> rest;
};

struct PropertyInfo {
    std::int32_t type;
    const void* name;
    const void* className;
    std::uint32_t hint;
    const void* hintText;
    std::uint32_t usage;
};

struct MethodInfo {
    const void* name;
    void* user;
    void (*call)(void* user, void* instance, const void* const* variants, std::int64_t count, void* result,
                 CallError* error);
    void* typedCall;
    std::uint32_t flags;
    bool hasResult;
    const PropertyInfo* result;
    std::int32_t resultMetadata;
    std::uint32_t argumentCount;
    void* arguments;
    void* argumentMetadata;
    std::uint32_t defaultCount;
    void* defaults;
};

FindFunction findFunction = nullptr;
void* thisLibrary = nullptr;

/// The arguments must have exactly the types that Godot's function takes.
template <typename Result = void, typename... Parameters>
Result callGodot(const char* name, Parameters... arguments) {
    return reinterpret_cast<Result (*)(Parameters...)>(findFunction(name))(arguments...);
}

using Conversion = void (*)(void* to, const void* from);

void wrap(int type, const void* value, void* variant) {
    callGodot<Conversion>("get_variant_from_type_constructor", type)(variant, value);
}

/// Holds a String or a StringName, each of which is one pointer.
template <int Type>
struct Text {
    Text() = default;
    Text(const Text&) = delete;
    Text& operator=(const Text&) = delete;

    explicit Text(const std::string& text) {
        callGodot(Type == kString ? "string_new_with_utf8_chars" : "string_name_new_with_utf8_chars", this,
                  text.c_str());
    }

    ~Text() { callGodot<void (*)(void*)>("variant_get_ptr_destructor", Type)(this); }

    void* data = nullptr;
};

void callMethod(void* method, void* /*instance*/, const void* const* variants, std::int64_t count,
                void* result, CallError* error) {
    *error = {};
    try {
        Arguments arguments({variants, static_cast<std::size_t>(count)});
        (*static_cast<Method*>(method))(arguments).copyTo(result);
    } catch (const std::exception& failure) {
        logError(failure.what());
    }
}

void tell(const char* function, const std::string& message) {
    callGodot(function, ("Stipple: " + message).c_str(), "Stipple", "addons/stipple", 0, true);
}

} // namespace

void connect(FindFunction find, void* library) {
    findFunction = find;
    thisLibrary = library;
}

void logError(const std::string& message) {
    tell("print_error", message);
}

void logWarning(const std::string& message) {
    tell("print_warning", message);
}

template <typename Value>
Value Arguments::next(int type) {
    if (variants_.empty() || callGodot<int>("variant_get_type", variants_.front()) != type)
        throw std::invalid_argument("an argument is missing, or of the wrong type");
    Value value{};
    callGodot<Conversion>("get_variant_to_type_constructor", type)(&value, variants_.front());
    variants_ = variants_.subspan(1);
    return value;
}

bool Arguments::flag() {
    return next<bool>(kBool);
}

std::int64_t Arguments::integer() {
    return next<std::int64_t>(kInt);
}

double Arguments::number() {
    return next<double>(kFloat);
}

std::string Arguments::text() {
    Text<kString> given;
    given.data = next<void*>(kString);
    const auto read = [&](char* into, std::int64_t room) {
        return callGodot<std::int64_t>("string_to_utf8_chars", &given, into, room);
    };
    std::string text(read(nullptr, 0), '\0');
    read(text.data(), std::ssize(text));
    return text;
}

Transform3D Arguments::transform() {
    return next<Transform3D>(kTransform3D);
}

Projection Arguments::projection() {
    return next<Projection>(kProjection);
}

Variant::Variant(bool flag) {
    wrap(kBool, &flag, this);
}

Variant::Variant(std::int64_t integer) {
    wrap(kInt, &integer, this);
}

Variant::Variant(double number) {
    wrap(kFloat, &number, this);
}

Variant::Variant(const std::string& text) {
    const Text<kString> string(text);
    wrap(kString, &string, this);
}

Variant::Variant(Variant&& other) noexcept : storage_(std::exchange(other.storage_, {})) {}

Variant::~Variant() {
    callGodot("variant_destroy", this);
}

Variant Variant::dictionary() {
    Variant made;
    CallError error{};
    callGodot("variant_construct", kDictionary, &made, static_cast<const void*>(nullptr), 0, &error);
    return made;
}

void Variant::set(const std::string& key, const Variant& value) {
    const Variant name(key);
    bool isValid = false;
    callGodot("variant_set_keyed", this, &name, &value, &isValid);
}

void Variant::copyTo(void* into) const {
    callGodot("variant_new_copy", into, this);
}

void addClass(const char* name, std::map<std::string, Method>& methods) {
    constexpr std::uint32_t kStaticWithAnyArguments = 1 | 16 | 32;
    constexpr std::uint32_t kOfAnyType = 1 << 17;
    const Text<kStringName> className(name);
    const Text<kStringName> parent("Object");
    const ClassInfo info{.isAbstract = true, .isExposed = true};
    callGodot("classdb_register_extension_class4", thisLibrary, &className, &parent, &info);

    const Text<kStringName> noName;
    const Text<kString> noHint;
    const PropertyInfo result{
        .name = &noName, .className = &noName, .hintText = &noHint, .usage = kOfAnyType};
    for (auto& [word, method] : methods) {
        const Text<kStringName> methodName(word);
        const MethodInfo each{.name = &methodName,
                              .user = &method,
                              .call = callMethod,
                              .flags = kStaticWithAnyArguments,
                              .hasResult = true,
                              .result = &result};
        callGodot("classdb_register_extension_class_method", thisLibrary, &className, &each);
    }
}

void removeClass(const char* name) {
    const Text<kStringName> className(name);
    callGodot("classdb_unregister_extension_class", thisLibrary, &className);
}

} // namespace stipple::godot
