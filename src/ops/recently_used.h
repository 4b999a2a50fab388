#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace texc::ops {

/// A cache that keeps the `capacity` values that were asked for last. Any number of threads may
/// use it at once, and a value that it drops lives on until its users are done.
template <typename T>
class RecentlyUsed {
 public:
  explicit RecentlyUsed(std::size_t capacity) : capacity_(capacity) {}

  /// The value for `key`. If there is none, one thread calls `make`, and the others wait for it.
  template <typename Make>
  std::shared_ptr<const T> obtain(std::string_view key, const Make& make) {
    const std::shared_ptr<Entry> entry = entry_for(key);
    const std::scoped_lock lock(entry->making);
    if (!entry->value) entry->value.emplace(make());
    return {entry, &*entry->value};
  }

 private:
  struct Entry {
    explicit Entry(std::string_view text) : key(text) {}
    std::string key;
    std::mutex making;
    std::optional<T> value;
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(std::string_view key) {
    Entries dropped;  // Freed after the lock is released, as freeing a kernel may wait for a GPU.
    const std::scoped_lock lock(mutex_);
    if (const auto found = positions_.find(key); found != positions_.end()) {
      newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
      return newest_first_.front();
    }
    // All that can run out of memory comes before the list changes.
    Entries added{std::make_shared<Entry>(key)};
    positions_.emplace(added.front()->key, added.begin());
    newest_first_.splice(newest_first_.begin(), added);
    if (newest_first_.size() > capacity_) {
      positions_.erase(newest_first_.back()->key);
      dropped.splice(dropped.begin(), newest_first_, std::prev(newest_first_.end()));
    }
    return newest_first_.front();
  }

  std::size_t capacity_;
  std::mutex mutex_;
  Entries newest_first_;
  std::unordered_map<std::string_view, typename Entries::iterator> positions_;
};

}  // namespace texc::ops
