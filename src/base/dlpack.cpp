#include "texc/dlpack.h"

#include "base/diagnostics.h"

namespace texc::detail {
namespace {

/// DLPack's `DLDataTypeCode`.
enum Code : std::uint8_t {
  IntCode = 0,
  UIntCode = 1,
  FloatCode = 2,
  BFloatCode = 4,
  ComplexCode = 5,
  BoolCode = 6
};

// DLPack's `DLDeviceType`.
constexpr int cpu = 1;
constexpr int cuda = 2;
constexpr int cuda_pinned_host = 3;
constexpr int cuda_managed = 13;

}  // namespace

void expect_dlpack_version(std::uint32_t major) {
  if (major == dlpack_major_version) return;
  fail("the tensor is of DLPack version {}, but texc knows version {}", major,
       dlpack_major_version);
}

std::uint8_t dlpack_code_of(DType dtype) {
  if (dtype == Bool) return BoolCode;
  if (dtype == BFloat16) return BFloatCode;
  if (is_integer(dtype)) return is_signed_integer(dtype) ? IntCode : UIntCode;
  return is_complex(dtype) ? ComplexCode : FloatCode;
}

DType dtype_of_dlpack(int code, int bits, int lanes) {
  // The most usual types come last in the enumeration, and a tiny kernel's call notices the search.
  for (int i = static_cast<int>(Complex128); lanes == 1 && i >= 0; --i) {
    const auto dtype = static_cast<DType>(i);
    if (dlpack_code_of(dtype) == code && std::cmp_equal(8 * size_of(dtype), bits)) return dtype;
  }
  fail("texc has no type for DLPack's type code {} with {} bits and {}", code, bits,
       counted(lanes, "lane", "lanes"));
}

Device device_of_dlpack(int device_type) {
  if (device_type == cpu || device_type == cuda_pinned_host) return Device::Cpu;
  if (device_type == cuda || device_type == cuda_managed) return Device::Cuda;
  fail("the tensor is on DLPack's device type {}, but texc runs only on the CPU and CUDA",
       device_type);
}

int dlpack_type_of(Device device) { return device == Device::Cpu ? cpu : cuda; }

void expect_writable_for_dlpack(const View& view) {
  if (!view.read_only()) return;
  throw Error("a DLManagedTensor cannot mark its memory as read-only",
              "use DLManagedTensorVersioned");
}

}  // namespace texc::detail
