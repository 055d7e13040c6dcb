#pragma once

#include "io/byte_source.hpp"

#include <stipple/error.hpp>

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <optional>

namespace stipple::inline formats {

inline constexpr std::uint64_t kMaxJsonBytes = std::uint64_t{256} << 20;

/// A parsed value takes some fifty times the two or three bytes that it may have in the text.
inline constexpr std::uint64_t kMaxJsonValues = 1 << 25;

/// Wraps a value in an untrusted JSON document. Asking for what it is not throws an error that names the file
/// and the way to the value. A member that is null counts as absent.
class Json {
public:
    static Json parse(const ByteSource& source);

    bool isNull() const;
    bool isNumber() const;
    bool isObject() const;
    bool isList() const;
    bool isText() const;

    bool has(const std::string& key) const { return find(key).has_value(); }
    std::optional<Json> find(const std::string& key) const;
    Json operator[](const std::string& key) const;
    std::vector<std::string> keys() const;

    /// Returns one of keys() and its value, as they would stand in a document.
    std::string memberText(const std::string& key) const;

    std::size_t size() const;
    Json at(std::size_t index) const;
    std::vector<Json> items() const;

    bool boolean() const;
    double number() const;
    std::string text() const;
    std::vector<std::string> texts() const;

    /// Returns the string, checked by checkedRelativePath().
    std::string relativePath() const;

    /// Returns a whole number from 0 to `max`.
    std::uint64_t count(std::uint64_t max = std::uint64_t{1} << 53) const;

    std::uint64_t countOr(const std::string& key, std::uint64_t fallback) const;

    template <std::size_t N>
    std::array<double, N> numbers() const {
        requireSize(N);
        std::array<double, N> values{};
        for (std::size_t i = 0; i < N; ++i)
            values[i] = at(i).number();
        return values;
    }

    /// Returns the file and the way to this value, for messages.
    std::string place() const;

    /// Throws "file: way.to.value `complaint`".
    [[noreturn]] void refuse(const std::string& complaint, ErrorKind kind = ErrorKind::corrupt) const;

private:
    struct Document;

    Json(std::shared_ptr<const Document> document, const nlohmann::json& value, std::string path);
    void require(bool holds, const std::string& wanted) const;
    void requireSize(std::size_t wanted) const;

    std::shared_ptr<const Document> document_;
    const nlohmann::json* value_;
    std::string path_;
};

/// Returns the path of a file that an index names at `place`. Indices come from anywhere, so absolute paths
/// are refused.
std::string checkedRelativePath(std::string path, const Json& place);

} // namespace stipple::inline formats
