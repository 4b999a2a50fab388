// Checks a launch against the limits, and queues it.

#include <cfenv>
#include <cstring>

#include "driver/queue.h"
#include "ptx/module.h"

namespace texc::sim {
namespace {

void check_extent(const char* what, const Extent& extent, const std::array<unsigned, 3>& limits) {
  for (int axis = 0; axis < 3; ++axis) {
    if (extent.axes[axis] == 0 || extent.axes[axis] > limits[axis]) {
      fail(Result::InvalidValue, "the {}'s size in {} is {}, but must be from 1 to {}", what,
           "xyz"[axis], extent.axes[axis], limits[axis]);
    }
  }
}

void check_limits(const Launch& launch, const Function& function) {
  const Kernel& kernel = *launch.kernel;
  check_extent("grid", launch.grid, settings().max_grid);
  check_extent("block", launch.block, kMaxBlock);
  if (launch.block.count() > kernel.max_threads)
    fail(Result::InvalidValue, "a block of {} can have {} threads, not {}", kernel.name,
         kernel.max_threads, launch.block.count());
  if (const auto [x, y, z] = kernel.required_block;
      x != 0 && launch.block.axes != kernel.required_block)
    fail(Result::InvalidValue, "a block of {} must be {} x {} x {}", kernel.name, x, y, z);
  if (launch.dynamic_shared_bytes > function.max_dynamic_shared_bytes) {
    fail(Result::InvalidValue,
         "{} may have {} bytes of dynamic shared memory, not {}; cuFuncSetAttribute raises the "
         "limit",
         kernel.name, function.max_dynamic_shared_bytes, launch.dynamic_shared_bytes);
  }
}

std::vector<std::byte> copy_arguments(const Kernel& kernel, void** arguments, void** extra) {
  std::vector<std::byte> bytes(kernel.parameter_bytes);
  if (bytes.empty()) return bytes;
  if ((arguments == nullptr) == (extra == nullptr))
    fail(Result::InvalidValue, "the arguments of {} must be given in exactly one way", kernel.name);
  if (arguments != nullptr) {
    for (const Parameter& parameter : kernel.parameters)
      std::memcpy(&bytes[parameter.offset], &non_null(static_cast<std::byte*>(*arguments++)),
                  parameter.bytes);
    return bytes;
  }
  const std::byte* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; *extra != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == kLaunchBufferPointer) buffer = static_cast<std::byte*>(extra[1]);
    if (key == kLaunchBufferSize) size = static_cast<std::size_t*>(extra[1]);
  }
  if (non_null(size) < bytes.size())
    fail(Result::InvalidValue, "{} takes {} bytes of arguments, not {}", kernel.name, bytes.size(),
         *size);
  std::memcpy(bytes.data(), &non_null(buffer), bytes.size());
  return bytes;
}

/// While one lives, the host program's rounding mode and flushing of subnormals do not apply.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&before_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t before_{};
};

void run_kernel(const Launch& launch, const Module& module) {
  const DefaultFloatEnvironment environment;
  try {
    run(launch, driver().memory, driver().counters);
  } catch (Fault& fault) {
    fault.cause = fmt::format("kernel {}, {}\n  {}", launch.kernel->name, fault.cause,
                              module.quote(fault.line));
    throw;
  }
}

}  // namespace

Operation launch_operation(const KernelNode& node) {
  const Context& context = current_context();
  Function* function = node.function;
  if (driver().functions[function].context != &context)
    fail(Result::InvalidHandle, "the kernel belongs to a context that is not current");
  Launch launch{.kernel = function->kernel,
                .device = context.device,
                .grid = {{node.grid[0], node.grid[1], node.grid[2]}},
                .block = {{node.block[0], node.block[1], node.block[2]}},
                .dynamic_shared_bytes = node.shared_bytes,
                .parameters = copy_arguments(*function->kernel, node.arguments, node.extra),
                .reversed = settings().reversed,
                .may_read_unwritten = settings().may_read_unwritten,
                .watchdog = settings().watchdog};
  check_limits(launch, *function);
  return {[launch = std::move(launch), module = function->module] { run_kernel(launch, *module); }};
}

Result cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Stream* stream, void** arguments, void** extra) {
  return enter(__func__, [&] {
    const Context& context = current_context();
    Stream& found = find_stream(stream);
    if (found.context != &context)
      fail(Result::InvalidHandle, "the stream belongs to a context that is not current");
    enqueue(found, launch_operation({function,
                                     {grid_x, grid_y, grid_z},
                                     {block_x, block_y, block_z},
                                     shared_bytes,
                                     arguments,
                                     extra}));
  });
}

Result cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* argument) {
  return enter(__func__, [&] {
    enqueue(find_stream(stream), {[call = &non_null(function), argument] { call(argument); }});
  });
}

}  // namespace texc::sim
