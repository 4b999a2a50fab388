#pragma once

#include <array>
#include <cstddef>
#include <memory>

namespace texc {

/// Uninitialised working space, which is on the stack unless it exceeds `Capacity` elements.
template <typename T, std::size_t Capacity>
class SmallBuffer {
 public:
  explicit SmallBuffer(std::size_t size) {
    if (size <= Capacity) return;
    large_ = std::make_unique_for_overwrite<T[]>(size);
    data_ = large_.get();
  }
  SmallBuffer(const SmallBuffer&) = delete;
  SmallBuffer& operator=(const SmallBuffer&) = delete;

  T* data() const { return data_; }
  T& operator[](std::size_t i) const { return data_[i]; }

 private:
  std::array<T, Capacity> small_;
  std::unique_ptr<T[]> large_;
  T* data_ = small_.data();
};

}  // namespace texc
