#include "viewer/model/notices.hpp"

#include "viewer/clock.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <algorithm>

namespace stipple::viewer {
namespace {

constexpr std::size_t kMostShown = 4;
constexpr double kNewsSeconds = 3;
constexpr double kWarningSeconds = 10;

bool hasExpired(const Notice& notice) {
    using enum Notice::Kind;
    return notice.kind != error &&
           now() - notice.time > (notice.kind == news ? kNewsSeconds : kWarningSeconds);
}

} // namespace

void Notices::post(Notice notice) {
    notice.time = now();
    notice.text = printable(withoutSecrets(notice.text));
    if (notice.topic.empty())
        notice.topic = notice.text;
    const std::scoped_lock lock(mutex_);
    if (const auto same = std::ranges::find(notices_, notice.topic, &Notice::topic); same != notices_.end()) {
        *same = std::move(notice);
        return;
    }
    onNew_(notice);
    if (notices_.size() == kMostShown)
        notices_.erase(std::ranges::min_element(notices_, {}, &Notice::kind));
    notices_.push_back(std::move(notice));
}

bool Notices::attempt(const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::cancelled)
            fail(error.what());
    } catch (const std::bad_alloc&) {
        fail("out of memory");
    } catch (const std::exception& error) {
        fail(error.what());
    }
    return false;
}

std::vector<Notice> Notices::current() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(notices_, hasExpired);
    return notices_;
}

void Notices::dismiss(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(notices_, [&](const Notice& notice) { return notice.topic == topic; });
}

void Notices::dismissAll() {
    const std::scoped_lock lock(mutex_);
    notices_.clear();
}

} // namespace stipple::viewer
