// Modules, and the attributes of their kernels.

#include <cstdio>
#include <cstring>

#include "driver/state.h"
#include "ptx/module.h"

namespace texc::sim {
namespace {

bool is_machine_code(const char* image) {
  return std::strncmp(image, "\177ELF", 4) == 0 ||
         std::strncmp(image, "\x50\xed\x55\xba", 4) == 0;  // A fat binary.
}

void write_error_log(const std::string& text, unsigned count, const JitOption* options,
                     void** values) {
  char* log = nullptr;
  void** size = nullptr;
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == JitOption::ErrorLogBuffer) log = static_cast<char*>(values[i]);
    if (options[i] == JitOption::ErrorLogBufferSizeBytes) size = &values[i];
  }
  if (log == nullptr || size == nullptr || *size == nullptr) return;
  std::snprintf(log, static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(*size)), "%s",
                text.c_str());
  const std::uintptr_t length = std::strlen(log);
  std::memcpy(static_cast<void*>(size), &length, sizeof length);
}

int value_of(FunctionAttribute attribute, const Function& function) {
  const Kernel& kernel = *function.kernel;
  switch (attribute) {
    using enum FunctionAttribute;
    case MaxThreadsPerBlock: return static_cast<int>(kernel.max_threads);
    case SharedSizeBytes: return static_cast<int>(kernel.shared_bytes);
    case LocalSizeBytes: return static_cast<int>(kernel.local_bytes);
    case NumRegs: return 0;  // PTX has as many as it likes.
    case PtxVersion: return function.module->target();
    case BinaryVersion: return settings().architecture.number;
    case MaxDynamicSharedSizeBytes: return static_cast<int>(function.max_dynamic_shared_bytes);
    case PreferredSharedMemoryCarveout: return function.carveout;
  }
  fail(Result::InvalidValue, "the simulator lacks the attribute {}", static_cast<int>(attribute));
}

}  // namespace

Result cuModuleLoadDataEx(LoadedModule** module, const void* image, unsigned count,
                          JitOption* options, void** values) {
  return enter(__func__, [&] {
    Context& context = current_context();
    const char* text = &non_null(static_cast<const char*>(image));
    // Runtimes try this first and go on to PTX, so it is not reported.
    if (is_machine_code(text)) return Result::NoBinaryForGpu;
    try {
      non_null(module) = driver().modules.add(
          {&context, std::make_shared<Module>(text, settings().architecture.number, driver().memory,
                                              context.device)});
    } catch (const Fault& fault) {
      write_error_log(fault.cause, count, options, values);
      throw;
    }
    write_error_log("", count, options, values);
    return Result::Success;
  });
}

Result cuModuleLoadData(LoadedModule** module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

Result cuModuleUnload(LoadedModule* module) {
  return enter(__func__, [&] {
    for (const auto& [kernel, function] : driver().modules[module].functions)
      driver().functions.remove(function);
    driver().modules.remove(module);
  });
}

Result cuModuleGetFunction(Function** function, LoadedModule* module, const char* name) {
  return enter(__func__, [&] {
    const Kernel* kernel = driver().modules[module].module->kernel(&non_null(name));
    if (kernel == nullptr) fail(Result::NotFound, "the module has no kernel called {}", name);
    Function*& known = module->functions[kernel];
    if (known == nullptr)
      known = driver().functions.add(
          {module->context, module->module, kernel, kSharedBytesPerBlock - kernel->shared_bytes});
    non_null(function) = known;
  });
}

Result cuModuleGetGlobal_v2(DevicePointer* address, std::size_t* bytes, LoadedModule* module,
                            const char* name) {
  return enter(__func__, [&] {
    const Allocation* variable = driver().modules[module].module->variable(&non_null(name));
    if (variable == nullptr) fail(Result::NotFound, "the module has no variable called {}", name);
    if (address != nullptr) *address = variable->base;
    if (bytes != nullptr) *bytes = variable->size;
  });
}

Result cuFuncGetAttribute(int* value, FunctionAttribute attribute, Function* function) {
  return enter(__func__,
               [&] { non_null(value) = value_of(attribute, driver().functions[function]); });
}

Result cuFuncSetAttribute(Function* function, FunctionAttribute attribute, int value) {
  return enter(__func__, [&] {
    const Kernel& kernel = *driver().functions[function].kernel;
    if (attribute == FunctionAttribute::MaxDynamicSharedSizeBytes) {
      const int limit = settings().architecture.shared_kib_per_block * 1024 -
                        static_cast<int>(kernel.shared_bytes);
      if (value < 0 || value > limit)
        fail(Result::InvalidValue, "{} can have {} bytes of dynamic shared memory, not {}",
             kernel.name, limit, value);
      function->max_dynamic_shared_bytes = value;
    } else if (attribute == FunctionAttribute::PreferredSharedMemoryCarveout && value >= -1 &&
               value <= 100) {
      function->carveout = value;
    } else {
      fail(Result::InvalidValue, "the attribute {} cannot be set to {}",
           static_cast<int>(attribute), value);
    }
  });
}

}  // namespace texc::sim
