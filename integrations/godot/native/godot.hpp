#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

// This header wraps the little of Godot's extension interface that the add-on needs. The interface's layout
// is fixed since Godot 4.4.

namespace stipple::godot {

using FindFunction = void (*(*)(const char* name))();

/// Looks up Godot's functions. It must come before all else here.
void connect(FindFunction find, void* library);

/// These two may be called on any thread.
void logError(const std::string& message);
void logWarning(const std::string& message);

/// A Transform3D holds the rows of its basis, and then its origin. A Projection holds its columns.
using Transform3D = std::array<float, 12>;
using Projection = std::array<float, 16>;

/// Holds what a script has passed. Each getter takes the next argument, and throws if it is missing or of
/// another type.
class Arguments {
public:
    explicit Arguments(std::span<const void* const> variants) : variants_(variants) {}

    bool flag();
    std::int64_t integer();
    std::uint64_t count() { return static_cast<std::uint64_t>(std::max<std::int64_t>(integer(), 0)); }
    double number();
    std::string text();
    Transform3D transform();
    Projection projection();

    /// Scripts hold Stipple's and Vulkan's handles as integers.
    template <typename Handle>
    Handle handle() {
        return reinterpret_cast<Handle>(integer());
    }

private:
    template <typename Value>
    Value next(int type);

    std::span<const void* const> variants_;
};

/// A variant is a value that is handed to a script.
class Variant {
public:
    Variant() = default;
    explicit Variant(bool flag);
    explicit Variant(std::int64_t integer);
    explicit Variant(double number);
    explicit Variant(const std::string& text);
    Variant(Variant&& other) noexcept;
    ~Variant();

    static Variant dictionary();
    void set(const std::string& key, const Variant& value);

    /// `into` must hold nothing.
    void copyTo(void* into) const;

private:
    /// All zeros are Godot's null.
    std::array<std::uint64_t, 5> storage_{};
};

/// Whatever a method throws goes to Godot's log, and the script gets null.
using Method = std::function<Variant(Arguments&)>;

/// Gives scripts a class that has only these static methods, which must last as long as it does.
void addClass(const char* name, std::map<std::string, Method>& methods);
void removeClass(const char* name);

} // namespace stipple::godot
