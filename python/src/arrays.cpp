// `texc.Array`, and DLPack's capsules in both directions.

#include "arrays.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"
#include "dlpack_structures.h"
#include "numpy_arrays.h"
#include "placement.h"
#include "texc/cuda.h"
#include "texc/dlpack.h"

namespace texc::python {
namespace {

using namespace nb::literals;
using Pair = std::pair<int, int>;

/// Null if it is no such capsule, or if a consumer has taken its tensor and so renamed it.
template <typename T>
T* contents_of(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, T::capsule) == 0) return nullptr;
  return static_cast<T*>(PyCapsule_GetPointer(capsule, T::capsule));
}

Pair dlpack_device_of(const Array& array) {
  return {detail::dlpack_type_of(array.device()),
          array.device() == Device::Cuda ? cuda::device_of(array) : 0};
}

template <typename T>
nb::object capsule_of(const Array& array) {
  const auto drop = [](PyObject* capsule) {
    if (T* unclaimed = contents_of<T>(capsule)) unclaimed->deleter(unclaimed);
  };
  return nb::steal(
      PyCapsule_New(to_dlpack<T>(array, dlpack_device_of(array).second), T::capsule, drop));
}

nb::object export_dlpack(Array array, std::optional<std::intptr_t> stream,
                         std::optional<Pair> max_version, std::optional<Pair> device,
                         std::optional<bool> copy) {
  const bool moves = device && device != dlpack_device_of(array);
  if (moves && (copy == false || device != Pair(detail::dlpack_type_of(Device::Cpu), 0))) {
    throw nb::buffer_error("a texc.Array leaves its device only as a copy for the CPU");
  }
  if (moves || copy == true) {
    const nb::gil_scoped_release unlocked;
    array = moves || array.device() == Device::Cpu ? cuda::to_host(array) : cuda::to_device(array);
  }
  constexpr std::intptr_t already_in_order = -1;
  if (array.device() == Device::Cuda && stream != already_in_order) {
    const nb::gil_scoped_release unlocked;
    cuda::synchronize();
  }
  return max_version && max_version->first >= 1 ? capsule_of<ManagedVersioned>(array)
                                                : capsule_of<Managed>(array);
}

nb::object as_numpy(const Array& array) {
  Array on_host = array;
  if (array.device() == Device::Cuda) {
    const nb::gil_scoped_release unlocked;
    on_host = cuda::to_host(array);
  }
  return to_numpy(on_host, std::make_unique<Array>(on_host));
}

/// A tensor whose storage is freed, or was never made, has no address.
template <typename T>
View view_of_capsule(const T& managed) {
  View view = from_dlpack(managed);
  if (view.data() == nullptr && view.size() > 0) throw Error("an array has no storage");
  return view;
}

nb::tuple shape_of(const Array& array) {
  nb::list extents;
  for (const std::int64_t extent : array.shape()) extents.append(extent);
  return nb::tuple(extents);
}

/// The first rows, which keep the whole array alive.
Array start_of(const Array& array, const std::vector<std::int64_t>& shape) {
  const View start(array.data(), array.dtype(), shape, array.strides(), array.device());
  if (!start.dense())
    throw Error("a texc.Array can have spare room only along its first dimension");
  return {start, std::make_shared<const Array>(array)};
}

}  // namespace

View view_of(nb::handle array) {
  if (is_numpy_array(array)) return view_of_numpy(array);
  if (const auto* tensor = contents_of<Managed>(array.ptr())) return view_of_capsule(*tensor);
  if (const auto* tensor = contents_of<ManagedVersioned>(array.ptr()))
    return view_of_capsule(*tensor);
  if (nb::isinstance<Array>(array)) return nb::cast<const Array&>(array);
  throw Error("expected an array, but got " + type_name_of(array));
}

std::vector<View> views_of(nb::handle arrays) {
  std::vector<View> views;
  views.reserve(nb::len(arrays));
  for (const nb::handle array : arrays) views.push_back(view_of(array));
  return views;
}

void bind_arrays(nb::module_& module) {
  import_numpy();
  nb::class_<Array>(module, "Array", "A dense array of texc's own, which any library can adopt.")
      .def_prop_ro("shape", shape_of, "Its extents.")
      .def_prop_ro(
          "dtype", [](const Array& array) { return to_string(array.dtype()); },
          "The name of its elements' type.")
      .def("numpy", as_numpy, "The same memory on the CPU, and a copy from a GPU.")
      .def("_start", start_of)
      .def("__dlpack_device__", dlpack_device_of)
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());

  nb::class_<Placement>(module, "_Placement")
      .def(nb::init<std::optional<int>, std::uintptr_t, int, bool>(), "gpu"_a = nb::none(),
           "stream"_a = 0, "threads"_a = 0, "asserts"_a = false)
      .def_ro("gpu", &Placement::gpu)
      .def_ro("stream", &Placement::stream);

  module.def("_cuda_available", cuda::available);
  module.def("_cuda_synchronize", [](const Placement& placement) {
    const Placed placed(placement);
    cuda::synchronize();
  });
  module.def("_cuda_copy_of", [](nb::handle array, const Placement& placement) {
    const View source = view_of(array);
    const Placed placed(placement);
    return cuda::to_device(source);
  });
}

}  // namespace texc::python
