#include "codegen/llvm/jit.h"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include "base/diagnostics.h"
#include "codegen/llvm/failures.h"
#include "codegen/llvm/machine.h"

namespace texc::codegen {
namespace {

void check(llvm::Error error) {
  if (error) fail("cannot load the compiled kernel: {}", llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

/// It links on the calling thread: a host that lends its own threads is promised no others.
std::unique_ptr<llvm::orc::ExecutorProcessControl> this_process() {
  return checked(llvm::orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<llvm::orc::InPlaceTaskDispatcher>()));
}

/// A session per kernel costs little, and kernels then share nothing: ending it frees everything.
class LoadedObject {
 public:
  LoadedObject() : session_(this_process()), linker_(session_) {
    // A failure also comes back from the look-up, and the library must not print.
    session_.setErrorReporter(llvm::consumeError);
  }
  ~LoadedObject() { llvm::consumeError(session_.endSession()); }
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;

  texc_entry link(const std::vector<std::string>& objects, const std::vector<Label>& labels) {
    llvm::orc::JITDylib& library = session_.createBareJITDylib("kernel");
    // For the C library's maths functions and memset.
    library.addGenerator(
        checked(llvm::orc::EPCDynamicLibrarySearchGenerator::Load(session_, "libm.so.6")));
    for (const std::string& object : objects)
      check(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    const auto find = [&](const std::string& symbol) {
      const auto even_if_hidden = llvm::orc::JITDylibLookupFlags::MatchAllSymbols;
      return checked(session_.lookup({{&library, even_if_hidden}}, session_.intern(symbol)))
          .getAddress();
    };
    const auto entry = find(entry_symbol).toPtr<texc_entry>();
    if (!labels.empty())
      add_to_perf_map(objects, labels, [&](const auto& symbol) { return find(symbol).getValue(); });
    return entry;
  }

 private:
  llvm::orc::ExecutionSession session_;
  llvm::orc::ObjectLinkingLayer linker_;
};

}  // namespace

runtime::Code load_object(const std::vector<std::string>& objects,
                          const std::vector<Label>& labels) {
  enter_llvm();
  auto loaded = std::make_unique<LoadedObject>();
  runtime::Code code;
  try {
    code.entry = loaded->link(objects, labels);
  } catch (const std::bad_alloc&) {
    std::ignore = loaded.release();  // failures.h says why.
    throw;
  }
  code.owner = std::move(loaded);
  return code;
}

}  // namespace texc::codegen
