// This process's side of abi.h.

#include "runtime/code.h"

#include <atomic>
#include <cstring>
#include <exception>
#include <limits>
#include <new>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "runtime/scratch.h"
#include "runtime/share_loop.h"
#include "runtime/sort_row.h"

namespace texc::runtime {
namespace {

/// One call of a kernel. No exception may cross compiled code, so the first is kept here.
class Call : public texc_runtime {
 public:
  Call(const Code& code, const Code::SizeTaker* taker)
      : texc_runtime{fork,         allocate_scratch,  release_scratch,
                     report,       run_host_function, code.on_probe ? tell_profiler : nullptr,
                     sort_one_row, pass_size_on},
        code_(code),
        taker_(taker) {}

  /// Runs compiled code, and releases the scratch memory that it leaves if it fails. Each thread
  /// that works on a call passes through here, so none keeps too much afterwards.
  template <typename F>
  static bool succeeds(F compiled) {
    Scratch& scratch = Scratch::of_this_thread();
    const std::uint64_t mark = scratch.mark();
    const bool succeeded = compiled() == 0;
    if (!succeeded) scratch.release_since(mark);
    scratch.trim();
    return succeeded;
  }

  [[noreturn]] void rethrow() const { std::rethrow_exception(failure_); }

 private:
  static Call& of(texc_runtime* runtime) { return *static_cast<Call*>(runtime); }

  template <typename F>
  std::int32_t attempt(F f) {
    try {
      f();
      return 0;
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
      return 1;
    }
  }

  static std::int32_t fork(texc_runtime* runtime, texc_task task, const void* closure,
                           std::int64_t begin, std::int64_t end) {
    if (end == begin + 1) return task(runtime, closure, begin, end);
    auto steps = [=](std::int64_t first, std::int64_t last) {
      return succeeds([&] { return task(runtime, closure, first, last); });
    };
    const RangeFunction function = [](void* context, std::int64_t first, std::int64_t last) {
      return (*static_cast<decltype(steps)*>(context))(first, last);
    };
    bool succeeded = false;
    of(runtime).attempt(
        [&] { succeeded = share_loop(of(runtime).code_.threads, begin, end, function, &steps); });
    return succeeded ? 0 : 1;
  }

  static void* allocate_scratch(texc_runtime* runtime, std::int64_t bytes) {
    void* memory = nullptr;
    of(runtime).attempt([&] {
      if (bytes == std::numeric_limits<std::int64_t>::max()) {
        texc::fail("out of memory: the size of an intermediate tensor overflows");
      }
      memory = Scratch::of_this_thread().allocate(static_cast<std::size_t>(bytes));
      if (memory == nullptr)
        texc::fail("out of memory: an intermediate tensor needs {} bytes", bytes);
    });
    return memory;
  }

  static void release_scratch(texc_runtime* /*runtime*/, void* memory) {
    Scratch::of_this_thread().release(memory);
  }

  static void report(texc_runtime* runtime, const char* format, const std::int64_t* values) {
    of(runtime).attempt([&] {
      std::vector<std::string> numbers;
      for (const char* gap = format; (gap = std::strstr(gap, "{}")) != nullptr; ++gap) {
        numbers.push_back(std::to_string(*values++));
      }
      throw Error(fill_in(format, numbers));
    });
  }

  static std::int32_t run_host_function(texc_runtime* runtime, std::int32_t function,
                                        void* const* buffers, const std::int64_t* extents) {
    return of(runtime).attempt([&] {
      const HostCall& call = of(runtime).code_.host_calls[function];
      std::vector<View> inputs;
      std::vector<View> outputs;
      for (const auto& [dtype, rank] : call.inputs) {
        inputs.emplace_back(static_cast<const void*>(*buffers++), dtype, std::span(extents, rank));
        extents += rank;
      }
      for (const auto& [dtype, rank] : call.outputs) {
        outputs.emplace_back(*buffers++, dtype, std::span(extents, rank));
        extents += rank;
      }
      call.function(inputs, outputs);
    });
  }

  static void tell_profiler(texc_runtime* runtime, std::int64_t step) {
    of(runtime).code_.on_probe(static_cast<std::size_t>(step));
  }

  static std::int32_t sort_one_row(texc_runtime* runtime, const texc_sort* request) {
    return of(runtime).attempt([&] { sort_row(*request); });
  }

  static std::int32_t pass_size_on(texc_runtime* runtime, std::int64_t number, std::int64_t value) {
    return of(runtime).attempt(
        [&] { (*of(runtime).taker_)(static_cast<std::size_t>(number), value); });
  }

  const Code& code_;
  const Code::SizeTaker* taker_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

void Code::run(void* const* buffers, const std::int64_t* sizes, const SizeTaker* taker) const {
  Call call(*this, taker);
  if (!Call::succeeds([&] { return entry(&call, buffers, sizes); })) call.rethrow();
}

}  // namespace texc::runtime
