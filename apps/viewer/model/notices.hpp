#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace stipple::viewer {

struct Notice {
    /// An error stays until it is dismissed. The others go by themselves.
    enum class Kind { news, warning, error };

    Kind kind;
    std::string text;

    /// A notice replaces an earlier one with the same topic. By default the topic is its text.
    std::string topic;

    double time = 0;
};

/// Holds the messages that the window shows. Any thread may make any call.
class Notices {
public:
    /// `onNew` is told of each notice that does not replace another, one at a time.
    explicit Notices(std::function<void(const Notice&)> onNew) : onNew_(std::move(onNew)) {}

    void post(Notice notice);
    void tell(std::string text) { post({Notice::Kind::news, std::move(text)}); }
    void warn(std::string text) { post({Notice::Kind::warning, std::move(text)}); }
    void fail(std::string text) { post({Notice::Kind::error, std::move(text)}); }

    /// Posts what `action` throws, unless it was cancelled. Returns whether it ran to its end.
    bool attempt(const std::function<void()>& action);

    /// Returns the notices with the oldest first.
    std::vector<Notice> current();

    void dismiss(const std::string& topic);
    void dismissAll();

private:
    std::function<void(const Notice&)> onNew_;
    std::mutex mutex_;
    std::vector<Notice> notices_;
};

} // namespace stipple::viewer
