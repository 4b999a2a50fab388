#pragma once

// DLPack 1's structures, which neither nanobind nor every system's dlpack.h declares.

#include <nanobind/ndarray.h>

#include <cstdint>

#include "bindings.h"

namespace texc::python {

struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

/// DLPack's two ways to hand over a tensor, and the names of their capsules.
struct Managed {
  static constexpr const char* capsule = "dltensor";
  nb::dlpack::dltensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(Managed*);
};
struct ManagedVersioned {
  static constexpr const char* capsule = "dltensor_versioned";
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(ManagedVersioned*);
  std::uint64_t flags;
  nb::dlpack::dltensor dl_tensor;
};

/// A library's C functions for its own arrays. Each returns 0, or sets Python's error.
struct ExchangeApi {
  static constexpr const char* capsule = "dlpack_exchange_api";
  DLPackVersion version;
  const void* previous_api;
  const void* allocate;
  const void* share;
  int (*adopt)(ManagedVersioned* tensor, void** object);
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);  ///< May be null.
};

}  // namespace texc::python
