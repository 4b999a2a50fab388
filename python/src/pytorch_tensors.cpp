// The tensors on the CPU that are just their memory. python/texc/_torch_tensors.py takes all
// others, and says what is wrong with those that it refuses.

#include "pytorch_tensors.h"

#include "dlpack_structures.h"
#include "texc/dlpack.h"

namespace texc::python {
namespace {

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

class PyTorch : public QuickArrays {
 public:
  PyTorch(nb::handle torch, const ExchangeApi& api)
      : api_(api),
        tensor_(torch.attr("Tensor")),
        parameter_(torch.attr("nn").attr("Parameter")),
        is_grad_enabled_(torch.attr("is_grad_enabled")),
        is_autocast_enabled_(torch.attr("is_autocast_enabled")),
        increment_version_(torch.attr("autograd").attr("graph").attr("increment_version")),
        threads_(nb::module_::import_("texc._torch_tensors").attr("threads_for_quick_call")) {}

  /// False for other subclasses, whose data may not be all that they mean.
  bool owns(nb::handle array) const {
    return array.type().is(tensor_) || array.type().is(parameter_);
  }

  std::optional<Placement> placement() const override {
    const int threads = nb::cast<int>(threads_());
    return threads > 0 ? std::optional(Placement{.threads = threads}) : std::nullopt;
  }

  bool autocasts() const override { return is_autocast_enabled_(cpu_).is(Py_True); }

  bool add_view(std::pmr::vector<View>& views, nb::handle array) const override {
    if (!owns(array)) return false;
    nb::dlpack::dltensor tensor;
    if (api_.describe(array.ptr(), &tensor) != 0) {
      PyErr_Clear();
      return false;
    }
    if (tensor.device.device_type != detail::dlpack_type_of(Device::Cpu)) return false;
    const View& view = views.emplace_back(from_dlpack(tensor));
    return is_just_its_memory(array, view) && lies_in_storage(array, view);
  }

  nb::object adopt(Array result) const override {
    void* tensor = nullptr;
    if (api_.adopt(to_dlpack<ManagedVersioned>(std::move(result)), &tensor) != 0) {
      nb::raise_python_error();
    }
    return nb::steal(static_cast<PyObject*>(tensor));
  }

  /// Autograd must know of a change to a tensor that it has saved.
  void announce_write(const nb::tuple& arrays) const override { increment_version_(arrays); }

 private:
  bool is_just_its_memory(nb::handle array, const View& view) const {
    return !array.attr(is_neg_)().is(Py_True) &&
           !(is_complex(view.dtype()) && array.attr(is_conj_)().is(Py_True)) &&
           !(nb::getattr(array, requires_grad_).is(Py_True) && is_grad_enabled_().is(Py_True));
  }

  /// A tensor keeps its shape and its offset where its storage is freed, shrunk or only pretended.
  bool lies_in_storage(nb::handle array, const View& view) const {
    if (view.size() == 0) return true;
    const auto itemsize = static_cast<std::int64_t>(size_of(view.dtype()));
    const auto first = nb::cast<std::int64_t>(array.attr(storage_offset_)());
    if (reinterpret_cast<std::intptr_t>(view.data()) <= first * itemsize) return false;
    std::int64_t last = first;
    for (int d = 0; d < view.rank(); ++d) last += (view.shape()[d] - 1) * view.strides()[d];
    const nb::object storage = array.attr(untyped_storage_)();
    return (last + 1) * itemsize <= nb::cast<std::int64_t>(storage.attr(nbytes_)());
  }

  const ExchangeApi& api_;
  nb::object tensor_;
  nb::object parameter_;
  nb::object is_grad_enabled_;
  nb::object is_autocast_enabled_;
  nb::object increment_version_;
  nb::object threads_;
  // The names of attributes, made once.
  nb::object cpu_ = interned("cpu");
  nb::object is_neg_ = interned("is_neg");
  nb::object is_conj_ = interned("is_conj");
  nb::object requires_grad_ = interned("requires_grad");
  nb::object storage_offset_ = interned("storage_offset");
  nb::object untyped_storage_ = interned("untyped_storage");
  nb::object nbytes_ = interned("nbytes");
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
