#include "quick_arrays.h"

#include "numpy_arrays.h"
#include "pytorch_tensors.h"

namespace texc::python {

const QuickArrays* library_of(nb::handle array) {
  return is_numpy_array(array) ? &quick_numpy() : quick_pytorch(array);
}

nb::object into_new_arrays(const QuickArrays& library, const Placement& placement,
                           const Kernel& kernel, std::span<const View> inputs, const Sizes& sizes) {
  std::vector<Array> results = [&] {
    const Placed placed(placement);
    return kernel.run(inputs, sizes);
  }();
  if (results.size() == 1) return library.adopt(std::move(results[0]));
  nb::list arrays;
  for (Array& result : results) arrays.append(library.adopt(std::move(result)));
  return nb::tuple(arrays);
}

}  // namespace texc::python
