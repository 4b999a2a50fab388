#include "numpy_arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>

#include "texc/error.h"

namespace texc::python {
namespace {

/// NumPy's number for each `DType`. Its bfloat16 comes from the package ml_dtypes.
constexpr auto numpy_types = std::to_array<int>(
    {NPY_BOOL, NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64, NPY_UINT8, NPY_UINT16, NPY_UINT32,
     NPY_UINT64, NPY_FLOAT16, NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128});

DType dtype_of_array(PyArrayObject* array) {
  const auto* found = std::ranges::find(numpy_types, PyArray_TYPE(array));
  if (found != numpy_types.end() && PyArray_ISNOTSWAPPED(array)) {
    return static_cast<DType>(found - numpy_types.begin());
  }
  const nb::str name(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(array))));
  if (const std::optional<DType> dtype = parse_dtype(name.c_str())) return *dtype;
  throw Error(std::string("a kernel cannot take an array of NumPy's type ") + name.c_str(),
              "convert it with astype to a numeric type in this machine's byte order");
}

PyArray_Descr* descriptor_of(DType dtype) {
  if (dtype != BFloat16) return PyArray_DescrFromType(numpy_types[static_cast<int>(dtype)]);
  const nb::object package = nb::steal(PyImport_ImportModule("ml_dtypes"));
  if (!package.is_valid()) {
    PyErr_Clear();
    throw Error("NumPy has no bfloat16 of its own", "pip install ml_dtypes");
  }
  return PyArray_DescrFromTypeObject(package.attr("bfloat16").ptr());
}

struct NumPy : QuickArrays {
  bool add_view(std::pmr::vector<View>& views, nb::handle array) const override {
    if (!is_numpy_array(array)) return false;
    if (!PyArray_ISALIGNED(reinterpret_cast<PyArrayObject*>(array.ptr()))) return false;
    views.push_back(view_of_numpy(array));
    return true;
  }

  nb::object adopt(Array result) const override {
    auto owner = std::make_unique<Array>(std::move(result));
    const View& elements = *owner;
    return to_numpy(elements, std::move(owner));
  }
};

}  // namespace

const QuickArrays& quick_numpy() {
  static const NumPy library;
  return library;
}

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) nb::raise_python_error();
}

bool is_numpy_array(nb::handle object) { return PyArray_CheckExact(object.ptr()); }

View view_of_numpy(nb::handle object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const DType dtype = dtype_of_array(array);
  const List<std::int64_t> shape(PyArray_SHAPE(array), PyArray_NDIM(array));

  std::array<std::int64_t, NPY_MAXDIMS> steps;
  const std::size_t strided = PyArray_IS_C_CONTIGUOUS(array) ? 0 : shape.size();
  for (std::size_t d = 0; d < strided; ++d) {
    const std::int64_t bytes = PyArray_STRIDES(array)[d];
    steps[d] = bytes / PyArray_ITEMSIZE(array);
    if (shape[d] > 1 && bytes % PyArray_ITEMSIZE(array) != 0) {
      throw Error("an array's stride of " + std::to_string(bytes) +
                      " bytes is not a whole number of elements",
                  "pass numpy.ascontiguousarray of it");
    }
  }
  const List<std::int64_t> strides(steps.data(), strided);
  if (PyArray_ISWRITEABLE(array)) return {PyArray_DATA(array), dtype, shape, strides};
  return {static_cast<const void*>(PyArray_DATA(array)), dtype, shape, strides};
}

nb::object to_numpy(const View& dense, std::unique_ptr<Array> owner) {
  nb::object array = nb::steal(
      PyArray_NewFromDescr(&PyArray_Type, descriptor_of(dense.dtype()),
                           static_cast<int>(dense.shape().size()), dense.shape().data(), nullptr,
                           dense.data(), dense.read_only() ? 0 : NPY_ARRAY_WRITEABLE, nullptr));
  if (!array.is_valid()) nb::raise_python_error();
  if (owner) {
    nb::capsule base(owner.release(),
                     [](void* kept) noexcept { delete static_cast<Array*>(kept); });
    PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), base.release().ptr());
  }
  return array;
}

}  // namespace texc::python
