#include "pytorch_tensors.h"

#include <exception>

#include "dlpack_structures.h"
#include "pytorch_library.h"
#include "texc/dlpack.h"

namespace texc::python {
namespace {

/// An `at::Tensor`, and the start of the Python object that holds one.
struct Tensor {
  const void* implementation;
};
struct TensorObject {
  PyObject head;
  Tensor tensor;
};

const Tensor& tensor_in(nb::handle array) {
  return reinterpret_cast<const TensorObject*>(array.ptr())->tensor;
}

/// What DLPack leaves out. Through Python each of these takes as long as a tiny kernel's whole
/// call, so they are the C++ functions that PyTorch exports.
struct Exports {
  template <typename Function>
  struct Found {
    Function* call;
    Found(const char* symbol, bool& are_found) : call(pytorch_function<Function>(symbol)) {
      are_found &= call != nullptr;
    }
  };

  bool are_found = true;
  Found<bool(const Tensor&)> is_neg{"_ZN2at6native6is_negERKNS_6TensorE", are_found};
  Found<bool(const Tensor&)> is_conj{"_ZN2at6native7is_conjERKNS_6TensorE", are_found};
  Found<bool(const void*)> requires_grad{"_ZNK3c1010TensorImpl13requires_gradEv", are_found};
  Found<bool()> is_grad_enabled{"_ZN3c108GradMode10is_enabledEv", are_found};
  Found<void(const Tensor&)> bump_version{"_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",
                                          are_found};
};

class PyTorch : public QuickArrays {
 public:
  PyTorch(nb::handle torch, const ExchangeApi& api, const Exports& exports)
      : api_(api),
        exports_(exports),
        tensor_(torch.attr("Tensor")),
        parameter_(torch.attr("nn").attr("Parameter")) {}

  /// False for other subclasses, whose data may not be all that they mean.
  bool owns(nb::handle array) const {
    return array.type().is(tensor_) || array.type().is(parameter_);
  }

  bool add_view(std::pmr::vector<View>& views, nb::handle array) const override {
    if (!owns(array) || !is_just_its_memory(tensor_in(array))) return false;
    nb::dlpack::dltensor tensor;
    if (api_.describe(array.ptr(), &tensor) != 0) {
      PyErr_Clear();
      return false;
    }
    if (tensor.device.device_type != detail::dlpack_type_of(Device::Cpu)) return false;
    views.push_back(from_dlpack(tensor));
    return true;
  }

  nb::object adopt(Array result) const override {
    void* tensor = nullptr;
    if (api_.adopt(to_dlpack<ManagedVersioned>(std::move(result)), &tensor) != 0) {
      nb::raise_python_error();
    }
    return nb::steal(static_cast<PyObject*>(tensor));
  }

  /// Autograd must know of a change to a tensor that it has saved.
  bool may_write(const nb::tuple& arrays) const override {
    try {
      for (const nb::handle array : arrays) exports_.bump_version.call(tensor_in(array));
      return true;
    } catch (const std::exception&) {
      return false;  // A tensor from inference mode has no version.
    }
  }

  Placement placement() const override { return {.openmp = true}; }

 private:
  bool is_just_its_memory(const Tensor& tensor) const {
    return !exports_.is_neg.call(tensor) && !exports_.is_conj.call(tensor) &&
           !(exports_.requires_grad.call(tensor.implementation) && exports_.is_grad_enabled.call());
  }

  const ExchangeApi& api_;
  Exports exports_;
  nb::object tensor_;
  nb::object parameter_;
};

/// It is never freed, as Python may have ended by then.
const PyTorch* find_pytorch(nb::handle array) {
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!torch.is_valid() || !array.type().is(nb::getattr(torch, "Tensor", nb::none()))) {
    return nullptr;
  }
  const nb::object capsule = nb::getattr(array.type(), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), ExchangeApi::capsule) == 0) return nullptr;
  const auto& api =
      *static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), ExchangeApi::capsule));
  if (api.version.major != detail::dlpack_major_version || api.describe == nullptr) return nullptr;

  // Python shows the pointer as `_cdata`, which confirms where it is.
  const nb::int_ pointer(reinterpret_cast<std::uintptr_t>(tensor_in(array).implementation));
  static const Exports exports;
  if (!exports.are_found || !pointer.equal(nb::getattr(array, "_cdata", nb::none())))
    return nullptr;
  return new PyTorch(torch, api, exports);
}

}  // namespace

const QuickArrays* quick_pytorch(nb::handle array) {
  static const PyTorch* library = nullptr;
  if (library == nullptr) library = find_pytorch(array);
  return library != nullptr && library->owns(array) ? library : nullptr;
}

}  // namespace texc::python
