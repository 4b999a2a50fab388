#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace texc::onnx_io {

/// Loaders or savers by name, for any number of threads. An entry outlives its replacement for as
/// long as it is in use.
template <typename Entry>
class Table {
 public:
  /// Each of `families` is a function that gives some entries.
  template <typename Families>
  Table(const Families& families, std::string Entry::* key) : key_(key) {
    for (const auto family : families) {
      for (Entry& entry : family()) put(std::move(entry));
    }
    originals_ = entries_;
  }

  void put(Entry entry) {
    const auto shared = std::make_shared<const Entry>(std::move(entry));
    const std::scoped_lock lock(mutex_);
    entries_[(*shared).*key_] = shared;
  }

  std::shared_ptr<const Entry> find(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : found->second;
  }

  /// Whether `entry` comes from one of the families.
  bool is_original(const std::shared_ptr<const Entry>& entry) const {
    const auto found = entry != nullptr ? originals_.find((*entry).*key_) : originals_.end();
    return found != originals_.end() && found->second == entry;
  }

 private:
  std::string Entry::* key_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Entry>> entries_;
  std::map<std::string, std::shared_ptr<const Entry>> originals_;
};

}  // namespace texc::onnx_io
