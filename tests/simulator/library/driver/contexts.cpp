// Contexts, and each thread's stack of them.

#include <algorithm>
#include <array>

#include "driver/queue.h"

namespace texc::sim {
namespace {

/// It has no destructor, so it still works while the program exits.
struct Stack {
  std::array<Context*, 64> contexts{};
  std::size_t depth = 0;

  Context* top() const { return depth == 0 ? nullptr : contexts[depth - 1]; }
  void push(Context* context) {
    if (depth == contexts.size())
      fail(Result::OutOfMemory, "{} contexts have been pushed and not popped", depth);
    contexts[depth++] = context;
  }
};

thread_local Stack stack;

Context& find_context(Context* handle) {
  if (std::ranges::none_of(driver().contexts,
                           [&](const Context& known) { return &known == handle; }))
    fail(Result::InvalidContext, "the handle is not a context");
  return *handle;
}

Context& primary_context(int device) {
  check_device(device);
  return driver().contexts[device];
}

/// Ends all that belongs to the context. Memory from pools belongs to the device, and stays.
void clear(Context& context) {
  Driver& state = driver();
  run_all(context);
  state.streams.remove_all_of(context);
  state.events.remove_all_of(context);
  state.functions.remove_all_of(context);
  state.modules.remove_all_of(context);
  for (const auto& [base, allocation] : std::map(state.memory.allocations()))
    if (allocation->context == &context) state.memory.release(*allocation);
  context = {
      .device = context.device, .primary = context.primary, .references = context.references};
}

}  // namespace

Context& current_context() {
  Context* context = stack.top();
  if (context == nullptr) fail(Result::InvalidContext, "the thread has no current context");
  if (!context->active) fail(Result::ContextIsDestroyed, "the current context has been destroyed");
  check_healthy(*context);
  return *context;
}

Result cuDevicePrimaryCtxRetain(Context** context, int device) {
  return enter(__func__, [&] {
    Context& primary = primary_context(device);
    non_null(context) = &primary;
    primary.active = true;
    ++primary.references;
  });
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, [&] {
    Context& primary = primary_context(device);
    if (primary.references == 0) fail(Result::InvalidContext, "the context has not been retained");
    if (--primary.references == 0) clear(primary);
  });
}

Result cuDevicePrimaryCtxReset_v2(int device) {
  return enter(__func__, [&] { clear(primary_context(device)); });
}

Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return enter(__func__, [&] {
    non_null(active) = primary_context(device).active ? 1 : 0;
    non_null(flags) = 0;
  });
}

Result cuCtxCreate_v2(Context** context, unsigned /*flags*/, int device) {
  return enter(__func__, [&] {
    check_device(device);
    non_null(context) = &driver().contexts.emplace_back(Context{.device = device, .active = true});
    stack.push(*context);
  });
}

Result cuCtxCreate_v4(Context** context, void* parameters, unsigned flags, int device) {
  return parameters == nullptr ? cuCtxCreate_v2(context, flags, device) : Result::NotSupported;
}

Result cuCtxDestroy_v2(Context* context) {
  return enter(__func__, [&] {
    if (find_context(context).primary || !context->active)
      fail(Result::InvalidContext, "the context is primary, or has been destroyed");
    clear(*context);
    if (stack.top() == context) --stack.depth;
  });
}

Result cuCtxPushCurrent_v2(Context* context) {
  return enter(__func__, [&] { stack.push(&find_context(context)); });
}

Result cuCtxPopCurrent_v2(Context** context) {
  return enter(__func__, [&] {
    if (stack.depth == 0) fail(Result::InvalidContext, "the thread has no current context");
    if (context != nullptr) *context = stack.top();
    --stack.depth;
  });
}

Result cuCtxSetCurrent(Context* context) {
  return enter(__func__, [&] {
    if (context != nullptr) find_context(context);
    if (stack.depth != 0) --stack.depth;
    if (context != nullptr) stack.push(context);
  });
}

Result cuCtxGetCurrent(Context** context) {
  return enter(__func__, [&] { non_null(context) = stack.top(); });
}

Result cuCtxGetDevice(int* device) {
  return enter(__func__, [&] {
    // Callers ask this to learn whether there is a context, so it is not reported.
    if (stack.top() == nullptr) return Result::InvalidContext;
    non_null(device) = stack.top()->device;
    return Result::Success;
  });
}

Result cuCtxSynchronize() {
  return enter(__func__, [] { synchronise(current_context()); });
}

}  // namespace texc::sim
