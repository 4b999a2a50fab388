#include "runtime/cuda/module.h"

#include <algorithm>
#include <set>

#include "runtime/cuda/capture.h"
#include "runtime/cuda/copy.h"
#include "runtime/cuda/launch.h"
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

std::vector<FunctionHandle> find_functions(const std::vector<Step>& steps,
                                           const Module::Loaded& loaded) {
  std::vector<FunctionHandle> functions(steps.size());
  std::map<FunctionHandle, int> shared_bytes;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const auto* launch = std::get_if<Launch>(&steps[i].action);
    if (launch == nullptr) continue;
    driver().find_function(&functions[i], loaded.handle, launch->function.c_str());
    shared_bytes[functions[i]] = std::max(shared_bytes[functions[i]], launch->shared_bytes);
  }
  for (const auto& [function, bytes] : shared_bytes) {
    if (bytes > 0) allow_shared_memory(function, bytes, *loaded.gpu);
  }
  return functions;
}

/// Runs the program's setup, and drops the constants that only it has read.
void set_up(const Program& program, const Queue& queue, Module::Loaded& loaded) {
  const std::vector<FunctionHandle> functions = find_functions(program.setup, loaded);
  const auto value_of = [&](Formula formula) { return program.terms[formula].constant; };
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const auto& action = program.setup[i].action;
    if (const auto* memory = std::get_if<Allocate>(&action)) {
      loaded.constants.emplace(
          memory->buffer,
          new_array_in_order(queue, UInt8, {value_of(memory->bytes) + scratch_alignment}));
      continue;
    }
    prepare_launch(
        std::get<Launch>(action), functions[i], queue.gpu(), value_of,
        [&](BufferId id) { return address_of(loaded.constants.at(id).data()); },
        [] { return Address{0}; }, [&](const KernelNode& node) { enqueue(queue, node); });
  }
  queue.wait();

  std::set<BufferId> used;
  for (const Step& step : program.steps) {
    std::visit(
        [&](const auto& action) {
          if constexpr (requires { action.buffers; })
            used.insert(action.buffers.begin(), action.buffers.end());
          if constexpr (requires { action.buffer; }) used.insert(action.buffer);
        },
        step.action);
  }
  std::erase_if(loaded.constants,
                [&](const auto& constant) { return !used.contains(constant.first); });
}

bool is_worth_a_graph(const Program& program) {
  constexpr std::ptrdiff_t launches_worth_a_graph = 8;
  const auto count = [&]<typename Action>(const Action&) {
    return std::ranges::count_if(program.steps, [](const Step& step) {
      return std::holds_alternative<Action>(step.action);
    });
  };
  return count(Launch{}) >= launches_worth_a_graph && count(CallHost{}) + count(TakeSize{}) == 0;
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
      messages_(std::make_shared<const std::vector<std::string>>(program_.messages)),
      suits_graph_(is_worth_a_graph(program_)) {}

const Module::Loaded& Module::on(const Queue& queue, const std::vector<Array>& constants) const {
  Gpu& gpu = queue.gpu();
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Loaded>& kept = loaded_[gpu.ordinal()];
  if (kept != nullptr) return *kept;

  queue.refuse_capture("a kernel's first call on a device", "call it once before the capture");
  release_captured();
  auto loaded = std::make_unique<Loaded>(gpu, load(image_, gpu));
  loaded->functions = find_functions(program_.steps, *loaded);
  BufferId id = program_.first_constant;
  for (const Array& constant : constants) {
    // An upload waits for the queue, after which any stream may use the array.
    const Array copy = new_array_in_order(queue, constant.dtype(), constant.shape());
    upload(queue, constant, copy);
    loaded->constants.emplace(id++, copy);
  }
  if (!program_.setup.empty()) set_up(program_, queue, *loaded);
  if (!messages_->empty()) loaded->assertion.emplace(queue, *messages_);
  kept = std::move(loaded);
  return *kept;
}

}  // namespace texc::runtime::cuda
