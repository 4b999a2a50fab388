#pragma once

// Compiled code on disk, a file for each key. Whatever goes wrong with the disk, the entry is
// just not found, or not kept.

#include <cstdint>
#include <optional>
#include <string>

#include "driver/stored/sealed_code.h"

namespace texc::stored {

class Cache {
 public:
  /// The cache that the environment asks for, if any. A setting that means nothing is an `Error`.
  static std::optional<Cache> of_this_user();
  Cache(std::string folder, std::uint64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  std::optional<Record> find(const Digest& key) const;
  void keep(const Digest& key, const Record& code) const;

 private:
  std::string folder_;
  std::uint64_t max_bytes_;
};

}  // namespace texc::stored
