#include "pytorch_tensors.h"

#include "dlpack_structures.h"
#include "texc/dlpack.h"

namespace texc::python {
namespace {

class PyTorch : public QuickArrays {
 public:
  PyTorch(nb::handle torch, const ExchangeApi& api)
      : api_(api),
        tensor_(torch.attr("Tensor")),
        parameter_(torch.attr("nn").attr("Parameter")),
        is_neg_(tensor_.attr("is_neg")),
        is_conj_(tensor_.attr("is_conj")),
        is_grad_enabled_(torch.attr("is_grad_enabled")),
        increment_version_(torch.attr("autograd").attr("graph").attr("increment_version")) {}

  /// False for other subclasses, whose data may not be all that they mean.
  bool owns(nb::handle array) const {
    return array.type().is(tensor_) || array.type().is(parameter_);
  }

  bool add_view(std::pmr::vector<View>& views, nb::handle array) const override {
    if (!owns(array) || is_neg_(array).is(Py_True)) return false;
    if (nb::getattr(array, requires_grad_).is(Py_True) && is_grad_enabled_().is(Py_True)) {
      return false;
    }
    nb::dlpack::dltensor tensor;
    if (api_.describe(array.ptr(), &tensor) != 0) {
      PyErr_Clear();
      return false;
    }
    if (tensor.device.device_type != detail::dlpack_type_of(Device::Cpu)) return false;
    const View& view = views.emplace_back(from_dlpack(tensor));
    return !is_complex(view.dtype()) || !is_conj_(array).is(Py_True);
  }

  nb::object adopt(Array result) const override {
    void* tensor = nullptr;
    if (api_.adopt(to_dlpack<ManagedVersioned>(std::move(result)), &tensor) != 0) {
      nb::raise_python_error();
    }
    return nb::steal(static_cast<PyObject*>(tensor));
  }

  /// Autograd must know of a change to a tensor that it has saved.
  void will_write(const nb::tuple& arrays) const override { increment_version_(arrays); }
  Placement placement() const override { return {.openmp = true}; }

 private:
  const ExchangeApi& api_;
  nb::object tensor_;
  nb::object parameter_;
  nb::object is_neg_;
  nb::object is_conj_;
  nb::object is_grad_enabled_;
  nb::object increment_version_;
  nb::object requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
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
  return new PyTorch(torch, api);
}

}  // namespace

const QuickArrays* quick_pytorch(nb::handle array) {
  static const PyTorch* library = nullptr;
  if (library == nullptr) library = find_pytorch(array);
  return library != nullptr && library->owns(array) ? library : nullptr;
}

}  // namespace texc::python
