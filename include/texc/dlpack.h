#pragma once

// Views to and from DLPack, without a copy. The functions are templates over DLPack's structures,
// so they work with whichever `dlpack.h` the host includes, and texc needs none of its own.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "texc/view.h"

namespace texc {
namespace detail {

inline constexpr std::uint32_t dlpack_major_version = 1;
inline constexpr std::uint64_t dlpack_read_only = 1;

template <typename T>
concept VersionedDLPack = requires(T managed) { managed.version.major; };

/// These translate DLPack's numbers, and throw `Error` for what texc lacks.
void expect_dlpack_version(std::uint32_t major);
DType dtype_of_dlpack(int code, int bits, int lanes);
Device device_of_dlpack(int device_type);
std::uint8_t dlpack_code_of(DType dtype);
int dlpack_type_of(Device device);
void expect_writable_for_dlpack(const View& view);

template <typename Tensor, typename Byte>
View view_of_dlpack(const Tensor& tensor, Byte* data) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  return {data == nullptr ? data : data + tensor.byte_offset,
          dtype_of_dlpack(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
          {tensor.shape, rank},
          {tensor.strides, tensor.strides == nullptr ? 0 : rank},
          device_of_dlpack(tensor.device.device_type)};
}

}  // namespace detail

/// A view of a `DLTensor`, a `DLManagedTensor` or a `DLManagedTensorVersioned`. It only borrows the
/// memory: calling the deleter stays with the caller.
template <typename DLPack>
View from_dlpack(const DLPack& source) {
  if constexpr (detail::VersionedDLPack<DLPack>) {
    detail::expect_dlpack_version(source.version.major);
    if ((source.flags & detail::dlpack_read_only) != 0) {
      return detail::view_of_dlpack(source.dl_tensor,
                                    static_cast<const std::byte*>(source.dl_tensor.data));
    }
  }
  if constexpr (requires { source.dl_tensor; }) {
    return from_dlpack(source.dl_tensor);
  } else {
    return detail::view_of_dlpack(source, static_cast<std::byte*>(source.data));
  }
}

/// A new `DLManagedTensor` or `DLManagedTensorVersioned`, whose receiver calls its deleter. It
/// holds a copy of `source`: so an `Array`'s memory lives until then, and a plain `View`'s must.
/// Only the versioned form can mark memory as read-only; the other refuses such a view.
template <typename Managed, std::derived_from<View> Source>
Managed* to_dlpack(Source source, int device_id = 0) {
  struct Holder {
    Source view;
    std::array<std::int64_t, max_rank> shape{};
    std::array<std::int64_t, max_rank> strides{};
    Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): it is filled in.
  };
  if constexpr (!detail::VersionedDLPack<Managed>) detail::expect_writable_for_dlpack(source);
  auto* holder = new Holder{std::move(source)};
  const View& view = holder->view;
  std::ranges::copy(view.shape(), holder->shape.begin());
  std::ranges::copy(view.strides(), holder->strides.begin());

  Managed& managed = holder->managed;
  managed.manager_ctx = holder;
  managed.deleter = [](Managed* self) { delete static_cast<Holder*>(self->manager_ctx); };
  if constexpr (detail::VersionedDLPack<Managed>) {
    managed.version.major = detail::dlpack_major_version;
    managed.flags = view.read_only() ? detail::dlpack_read_only : 0;
  }
  auto& tensor = managed.dl_tensor;
  tensor.data = view.data();
  tensor.device.device_type =
      static_cast<decltype(tensor.device.device_type)>(detail::dlpack_type_of(view.device()));
  tensor.device.device_id = device_id;
  tensor.ndim = static_cast<int>(view.shape().size());
  tensor.dtype.code = detail::dlpack_code_of(view.dtype());
  tensor.dtype.bits = static_cast<std::uint8_t>(8 * size_of(view.dtype()));
  tensor.dtype.lanes = 1;
  tensor.shape = holder->shape.data();
  tensor.strides = holder->strides.data();
  return &managed;
}

}  // namespace texc
