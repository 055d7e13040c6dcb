#include "load/sog_cache.hpp"

#include <algorithm>

namespace stipple::inline loading {

SogCache::File SogCache::get(const Key& key, const std::function<File()>& decode) {
    std::unique_lock lock(mutex_);
    auto found = std::ranges::find(entries_, key, [](const auto& entry) { return entry->key; });
    if (found == entries_.end()) {
        found = entries_.insert(found, std::make_shared<Entry>());
        (*found)->key = key;
    }
    entries_.splice(entries_.begin(), entries_, found);
    const std::shared_ptr<Entry> entry = entries_.front();
    lock.unlock();

    const std::scoped_lock decoding(entry->decoding);
    if (entry->file)
        return *entry->file;
    entry->file = decode();

    lock.lock();
    for (const auto& image : *entry->file->images)
        entry->bytes += std::span(image).size_bytes();
    std::uint64_t total = 0;
    entries_.remove_if([&](const auto& kept) { return (total += kept->bytes) > capacity_; });
    return *entry->file;
}

void SogCache::forget(const void* owner) {
    const std::scoped_lock lock(mutex_);
    entries_.remove_if([&](const auto& entry) { return entry->key.first == owner; });
}

} // namespace stipple::inline loading
