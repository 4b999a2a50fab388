#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "texc/dtype.h"

namespace texc {

/// The most dimensions that an argument of a kernel may have.
inline constexpr int max_rank = 12;

/// Values of symbolic sizes, by name.
using Sizes = std::map<std::string, std::int64_t, std::less<>>;

/// Where memory is, or where a kernel runs.
enum class Device : std::uint8_t { Cpu, Cuda };

/// A borrowed list, for parameters: it accepts braces, a vector or an array without allocating.
template <typename T>
struct List : std::span<const T> {
  using std::span<const T>::span;
  List(std::span<const T> items) : std::span<const T>(items) {}
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

/// Memory that someone else owns, seen as a tensor.
class View {
 public:
  /// `strides` count elements; without them the data is dense and row-major.
  View(void* data, DType dtype, List<std::int64_t> shape, List<std::int64_t> strides = {},
       Device device = Device::Cpu);
  /// A view that kernels refuse as an output.
  View(const void* data, DType dtype, List<std::int64_t> shape, List<std::int64_t> strides = {},
       Device device = Device::Cpu);

  /// The address of the element whose indices are all 0.
  void* data() const { return data_; }
  /// The type of the elements.
  DType dtype() const { return dtype_; }
  /// Whose memory it is.
  Device device() const { return device_; }
  /// Whether it was made from a pointer to const.
  bool read_only() const { return read_only_; }
  /// Whether the elements lie side by side in row-major order.
  bool dense() const { return dense_; }
  /// The extents, outermost first, and how many they are. The spans point into this view.
  std::span<const std::int64_t> shape() const { return {shape_.data(), rank_}; }
  int rank() const { return rank_; }
  /// For each dimension, how many elements one step moves; of any sign.
  std::span<const std::int64_t> strides() const { return {strides_.data(), rank_}; }
  /// The number of elements.
  std::int64_t size() const { return size_; }

 private:
  void* data_;
  DType dtype_;
  Device device_;
  bool read_only_ = false;
  bool dense_ = true;
  std::uint8_t rank_;
  std::int64_t size_ = 1;
  std::array<std::int64_t, max_rank> shape_;
  std::array<std::int64_t, max_rank> strides_;
};

/// The element type that matches a C++ type.
template <typename T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool sign = std::is_signed_v<T>;
    if (sizeof(T) == 1) return sign ? Int8 : UInt8;
    if (sizeof(T) == 2) return sign ? Int16 : UInt16;
    if (sizeof(T) == 4) return sign ? Int32 : UInt32;
    return sign ? Int64 : UInt64;
  } else if constexpr (std::is_same_v<T, float>) {
    return Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return Complex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "construct a View with its DType");
    return Complex128;
  }
}

/// A view of host memory, typed by the pointer.
template <typename T>
View view(T* data, List<std::int64_t> shape, List<std::int64_t> strides = {}) {
  return {data, dtype_of<std::remove_const_t<T>>(), shape, strides};
}

/// A dense tensor that keeps its memory alive. Copies share the memory.
class Array : public View {
 public:
  /// Uninitialised host memory, aligned to a cache line.
  Array(DType dtype, List<std::int64_t> shape);
  /// Dense `elements` on any device, which last as long as `owner` does.
  Array(const View& elements, std::shared_ptr<const void> owner);
  /// A dense copy of `source`, which is on the host.
  static Array copy_of(const View& source);

  /// The elements; an error unless they are on the host and `T` matches the type.
  template <typename T>
  std::span<T> values() const {
    expect(dtype_of<std::remove_const_t<T>>());
    return {static_cast<T*>(data()), static_cast<std::size_t>(size())};
  }

 private:
  Array(const std::shared_ptr<void>& memory, DType dtype, List<std::int64_t> shape);
  void expect(DType wanted) const;

  std::shared_ptr<const void> owner_;
};

}  // namespace texc
