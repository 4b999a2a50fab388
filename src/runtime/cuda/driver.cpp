#include "runtime/cuda/driver.h"

#include <variant>

namespace texc::runtime::cuda {
namespace {

std::string describe(const Driver& api, Status status) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.error_name.attempt(status, &name) != Status::Success ||
      api.error_text.attempt(status, &text) != Status::Success) {
    return fmt::format("error {}", static_cast<int>(status));
  }
  return fmt::format("{} ({})", text, name);
}

Driver start() {
  std::string problem;
  const std::optional<SharedLibrary> library = SharedLibrary::open("libcuda.so.1", problem);
  if (!library) {
    throw Error("CUDA needs NVIDIA's driver, which cannot be loaded: " + problem,
                "install the driver from your distribution or from NVIDIA; in a container, give "
                "it the GPU, as with docker run --gpus all");
  }
  Driver api{*library};
  int devices = 0;
  Status status = api.init.attempt(0);
  if (status == Status::Success) status = api.device_count.attempt(&devices);
  if (status == Status::NoDevice || (status == Status::Success && devices == 0)) {
    throw Error("the CUDA driver finds no GPU",
                "see that nvidia-smi lists one, and that CUDA_VISIBLE_DEVICES does not hide it");
  }
  if (status != Status::Success) {
    throw Error("the CUDA driver cannot start: " + describe(api, status),
                "see that nvidia-smi works; a process that was forked after CUDA had started "
                "cannot use it");
  }
  return api;
}

/// It is never destroyed, as static kernels and arrays need it until the very end.
const std::variant<Driver, Error>& outcome() {
  static const auto* const result = [] {
    try {
      return new std::variant<Driver, Error>(start());
    } catch (const Error& error) {
      return new std::variant<Driver, Error>(error);
    }
  }();
  return *result;
}

}  // namespace

std::string describe(Status status) { return describe(driver(), status); }

const Driver& driver() {
  if (const auto* error = std::get_if<Error>(&outcome())) {
    throw Error(error->message(), error->note());
  }
  return std::get<Driver>(outcome());
}

bool has_driver() { return std::holds_alternative<Driver>(outcome()); }

}  // namespace texc::runtime::cuda
