#include "codegen/llvm/machine.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <mutex>

#include "base/diagnostics.h"
#include "codegen/llvm/optimize.h"

namespace texc::codegen {
namespace {

const llvm::Target& native_target(const std::string& triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) fail("LLVM cannot generate code for this machine: {}", error);
  return *target;
}

/// Such as "+avx2,-avx512f": a virtual machine may lack features that its CPU's name implies.
std::string host_features() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  return join(features, ",");
}

void check_cpu_name(const llvm::Target& target, const std::string& triple, const std::string& cpu) {
  const std::unique_ptr<llvm::MCSubtargetInfo> generic(
      target.createMCSubtargetInfo(triple, "", ""));
  if (!generic->isCPUStringValid(cpu)) {
    std::vector<std::string> names;
    for (const auto& known : generic->getAllProcessorDescriptions()) names.emplace_back(known.Key);
    const std::string near = suggestion(cpu, names);
    throw Error("there is no CPU called " + cpu,
                near.empty() ? "the CPUs are " + listed(names, "and") : near);
  }
  const std::unique_ptr<llvm::MCSubtargetInfo> named(target.createMCSubtargetInfo(triple, cpu, ""));
  if (named->getTargetTriple().isX86() && !named->checkFeatures("+64bit")) {
    fail("the CPU {} cannot run 64-bit code", cpu);
  }
}

ir::Target describe(const llvm::MCSubtargetInfo& cpu, bool is_host) {
  ir::Target target;
  target.cpu = cpu.getCPU().str();
  if (cpu.getTargetTriple().isX86()) {
    const bool wide = cpu.checkFeatures("+avx512f,+avx512bw,+avx512dq,+avx512vl");
    const bool masks = cpu.checkFeatures("+avx");
    target.vector_bytes = wide ? 64 : masks ? 32 : 16;
    target.vector_registers = wide ? 32 : 16;
    target.has_fma = cpu.checkFeatures("+fma");
    target.converts_float16 = cpu.checkFeatures("+f16c");
    target.narrowest_masked_element = wide ? 1 : masks ? 4 : 16;
    if (wide) target.l2_bytes = 1 << 20;
  } else {
    target.vector_bytes = 16;
    target.vector_registers = 32;
    target.narrowest_masked_element = 16;
  }
  if (const auto bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); is_host && bytes > 0)
    target.l1_bytes = bytes;
  if (const auto bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); is_host && bytes > 0)
    target.l2_bytes = bytes;
  return target;
}

}  // namespace

Machine::Machine(const std::string& cpu, int threads) {
  const std::string triple = llvm::sys::getProcessTriple();
  const llvm::Target& target = native_target(triple);
  const bool is_host = cpu.empty() || cpu == "native";
  if (!is_host) check_cpu_name(target, triple, cpu);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;  // Lowering has chosen what to fuse.
  machine_.reset(target.createTargetMachine(
      triple, is_host ? llvm::sys::getHostCPUName() : llvm::StringRef(cpu),
      is_host ? host_features() : "", options, llvm::Reloc::PIC_, llvm::CodeModel::Small,
      llvm::CodeGenOptLevel::Less));
  target_ = describe(*machine_->getMCSubtargetInfo(), is_host);
  target_.threads = threads;
}

Machine::~Machine() = default;

void Machine::require_runnable() const {
  if (!machine_->getTargetFeatureString().empty()) return;
  // Only extensions that the compiler uses unasked count; a CPU has many more.
  const auto matters = [](llvm::StringRef name) {
    return name.starts_with("avx") || name.starts_with("sse") || name.starts_with("ssse") ||
           name.starts_with("fma") || name.starts_with("bmi") || name.starts_with("sve") ||
           name == "f16c" || name == "xop" || name == "tbm" || name == "gfni" || name == "lzcnt";
  };
  const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  for (const auto& feature : machine_->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    const auto found = host.find(feature.Key);
    if (found == host.end() || found->second || !matters(feature.Key)) continue;
    throw Error(fmt::format("code for {} cannot run on this machine, which lacks {}", target_.cpu,
                            feature.Key),
                "it can still be shown with texc lower");
  }
}

std::string Machine::compile(const Unit& unit, Output output,
                             const schedule::PassObserver& finished) const {
  llvm::LLVMContext context;
  context.setDiscardValueNames(output != Output::Llvm);
  llvm::Module module("texc", context);
  module.setTargetTriple(machine_->getTargetTriple().str());
  module.setDataLayout(machine_->createDataLayout());
  emit_module(unit, target_, module);

  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  if (llvm::verifyModule(module, &stream)) bug("malformed LLVM IR: " + std::string(text));
  finished("emit LLVM IR");
  optimize(module, *machine_);
  finished("optimize LLVM IR");

  if (output == Output::Llvm) {
    module.print(stream, nullptr);
  } else {
    llvm::legacy::PassManager passes;
    const auto type = output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    ensure(!machine_->addPassesToEmitFile(passes, stream, nullptr, type), "LLVM cannot emit code");
    passes.run(module);
  }
  finished("generate machine code");
  return std::string(text);
}

}  // namespace texc::codegen
