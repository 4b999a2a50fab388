#include "runtime/cuda/module.h"

#include <algorithm>

#include "runtime/cuda/capture.h"
#include "runtime/cuda/copy.h"
#include "runtime/cuda/memory.h"

namespace texc::runtime::cuda {
namespace {

/// A function has to ask for more shared memory than the 48 KiB that any may have.
void allow_shared_memory(FunctionHandle function, int bytes, const Gpu& gpu) {
  const auto& set = driver().set_function_attribute;
  const Status status = set.attempt(function, FunctionAttribute::MaxDynamicSharedBytes, bytes);
  if (status == Status::InvalidValue) {
    throw Error(
        fmt::format("the kernel needs {} bytes of shared memory, but CUDA device {} allows {}",
                    bytes, gpu.ordinal(),
                    attribute_of(gpu.ordinal(), DeviceAttribute::SharedBytesPerBlockOptIn)),
        fmt::format("compile it for sm_{}", architecture_of(gpu.ordinal())));
  }
  set.check(status);
}

std::vector<FunctionHandle> find_functions(const Program& program, const Module::Loaded& loaded) {
  std::vector<FunctionHandle> functions(program.steps.size());
  std::map<FunctionHandle, int> shared_bytes;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const auto* launch = std::get_if<Launch>(&program.steps[i].action);
    if (launch == nullptr) continue;
    driver().find_function(&functions[i], loaded.handle, launch->function.c_str());
    shared_bytes[functions[i]] = std::max(shared_bytes[functions[i]], launch->shared_bytes);
  }
  for (const auto& [function, bytes] : shared_bytes) {
    if (bytes > 0) allow_shared_memory(function, bytes, *loaded.gpu);
  }
  return functions;
}

}  // namespace

Module::Loaded::~Loaded() {
  clean_up_in(*gpu, [&](const Driver& api) {
    // Its functions may still be running.
    api.wait_for_context.clean_up();
    api.unload_module.clean_up(handle);
  });
}

Module::Module(Program program, Image image)
    : program_(std::move(program)),
      image_(std::move(image)),
      messages_(std::make_shared<const std::vector<std::string>>(program_.messages)) {}

const Module::Loaded& Module::on(const Queue& queue, const std::vector<Array>& constants) const {
  Gpu& gpu = queue.gpu();
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Loaded>& kept = loaded_[gpu.ordinal()];
  if (kept != nullptr) return *kept;

  queue.refuse_capture("a kernel's first call on a device", "call it once before the capture");
  release_captured();
  auto loaded = std::make_unique<Loaded>(gpu, load(image_, gpu));
  loaded->functions = find_functions(program_, *loaded);
  for (const Array& constant : constants) {
    // An upload waits for the queue, after which any stream may use the array.
    loaded->constants.push_back(new_array_in_order(queue, constant.dtype(), constant.shape()));
    upload(queue, constant, loaded->constants.back());
  }
  if (!messages_->empty()) loaded->assertion.emplace(queue, *messages_);
  kept = std::move(loaded);
  return *kept;
}

}  // namespace texc::runtime::cuda
