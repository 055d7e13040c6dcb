#include "formats/json.hpp"

#include "core/fail.hpp"
#include "io/url.hpp"

#include <stipple/text.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace stipple::inline formats {
namespace {

/// Writing JSON takes stack for each level.
constexpr int kMaxWrittenDepth = 256;

bool nestsDeeperThan(const nlohmann::json& value, int depth) {
    const auto isTooDeep = [&](const nlohmann::json& inner) { return nestsDeeperThan(inner, depth - 1); };
    return value.is_structured() && (depth == 0 || std::any_of(value.begin(), value.end(), isTooDeep));
}

/// Every value but the outermost follows one of these marks. Those in strings are counted too.
std::uint64_t mostValuesIn(ByteView text) {
    return std::ranges::count_if(text,
                                 [](std::uint8_t mark) { return mark == ',' || mark == '[' || mark == '{'; });
}

} // namespace

struct Json::Document {
    std::string name;
    nlohmann::json root;
};

Json::Json(std::shared_ptr<const Document> document, const nlohmann::json& value, std::string path)
    : document_(std::move(document)), value_(&value), path_(std::move(path)) {}

Json Json::parse(const ByteSource& source) {
    const Bytes text = source.readAll(kMaxJsonBytes);
    if (text.empty())
        fail(ErrorKind::corrupt, "{}: is empty", source.name());
    if (mostValuesIn(text) > kMaxJsonValues)
        fail(ErrorKind::limit, "{}: has more than the limit of {} values", source.name(), kMaxJsonValues);
    const auto document = std::make_shared<Document>(source.name());
    try {
        document->root = nlohmann::json::parse(asText(text), nullptr, true, /*ignore_comments=*/true);
    } catch (const nlohmann::json::exception& error) {
        // The parser goes on to quote the file, which may be anyone's, since a scene file may name any.
        std::string_view message = error.what();
        message = message.substr(0, std::min(message.find("; last read"), message.find(" parsing '")));
        fail(ErrorKind::corrupt, "{}: is not valid JSON: {}", source.name(),
             message.substr(message.find(' ') + 1, 300));
    }
    return {document, document->root, ""};
}

bool Json::isNull() const {
    return value_->is_null();
}

bool Json::isNumber() const {
    return value_->is_number();
}

bool Json::isObject() const {
    return value_->is_object();
}

bool Json::isList() const {
    return value_->is_array();
}

bool Json::isText() const {
    return value_->is_string();
}

std::optional<Json> Json::find(const std::string& key) const {
    require(isObject(), "an object");
    const auto member = value_->find(key);
    if (member == value_->end() || member->is_null())
        return std::nullopt;
    return Json(document_, *member, path_.empty() ? key : path_ + "." + key);
}

Json Json::operator[](const std::string& key) const {
    if (auto member = find(key))
        return *std::move(member);
    refuse(fmt::format("has no \"{}\"", key));
}

std::vector<std::string> Json::keys() const {
    require(isObject(), "an object");
    std::vector<std::string> keys;
    for (const auto& member : value_->items())
        keys.push_back(member.key());
    return keys;
}

std::string Json::memberText(const std::string& key) const {
    const nlohmann::json& member = value_->at(key);
    if (nestsDeeperThan(member, kMaxWrittenDepth))
        (*this)[key].refuse(fmt::format("nests deeper than the limit of {}", kMaxWrittenDepth),
                            ErrorKind::limit);
    return nlohmann::json(key).dump() + ":" + member.dump();
}

std::size_t Json::size() const {
    require(isList(), "a list");
    return value_->size();
}

Json Json::at(std::size_t index) const {
    if (index >= size())
        refuse(fmt::format("has no item {}", index));
    return {document_, (*value_)[index], fmt::format("{}[{}]", path_, index)};
}

std::vector<Json> Json::items() const {
    std::vector<Json> items;
    items.reserve(size());
    for (std::size_t index = 0; index < size(); ++index)
        items.push_back(at(index));
    return items;
}

bool Json::boolean() const {
    require(value_->is_boolean(), "true or false");
    return value_->get<bool>();
}

double Json::number() const {
    require(isNumber(), "a number");
    return value_->get<double>();
}

std::string Json::text() const {
    require(isText(), "a string");
    return value_->get<std::string>();
}

std::vector<std::string> Json::texts() const {
    std::vector<std::string> all;
    for (const Json& item : items())
        all.push_back(item.text());
    return all;
}

std::string Json::relativePath() const {
    return checkedRelativePath(text(), *this);
}

std::uint64_t Json::count(std::uint64_t max) const {
    const double value = number();
    if (value < 0 || value > static_cast<double>(max) || value != std::floor(value))
        refuse(fmt::format("must be a whole number from 0 to {}, but is {}", max, value));
    return static_cast<std::uint64_t>(value);
}

std::uint64_t Json::countOr(const std::string& key, std::uint64_t fallback) const {
    const auto member = find(key);
    return member ? member->count() : fallback;
}

std::string Json::place() const {
    return path_.empty() ? document_->name + ":" : document_->name + ": " + path_;
}

void Json::refuse(const std::string& complaint, ErrorKind kind) const {
    fail(kind, "{} {}", place(), complaint);
}

void Json::require(bool holds, const std::string& wanted) const {
    if (holds)
        return;
    const char* const container = isObject() ? "an object" : "a list";
    refuse(fmt::format("must be {}, but is {:.60}", wanted,
                       value_->is_structured() ? container : withoutSecrets(value_->dump())));
}

void Json::requireSize(std::size_t wanted) const {
    if (size() != wanted)
        refuse(fmt::format("must have {} numbers, but has {}", wanted, size()));
}

std::string checkedRelativePath(std::string path, const Json& place) {
    std::ranges::replace(path, '\\', '/');
    // Whoever opens the URL decides whether its host is allowed.
    if (isUrl(path))
        return path;
    if (!isRelativePath(path) || path.find('\0') != std::string::npos)
        place.refuse(fmt::format("must be a relative path, but is {:?}", path), ErrorKind::unsupported);
    return path;
}

} // namespace stipple::inline formats
