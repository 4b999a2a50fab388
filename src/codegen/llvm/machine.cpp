#include "codegen/llvm/machine.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <mutex>

#include "base/diagnostics.h"
#include "base/plain_data.h"
#include "codegen/llvm/dot_products.h"
#include "codegen/llvm/failures.h"
#include "codegen/llvm/optimize.h"
#include "runtime/cpu_features.h"

namespace texc::codegen {
namespace {

using llvm::Triple;

Triple host_triple() { return Triple(llvm::sys::getProcessTriple()); }

/// From version 21 on, LLVM takes a triple as an object and not as text.
auto for_llvm(const Triple& triple) {
#if LLVM_VERSION_MAJOR >= 21
  return triple;
#else
  return triple.str();
#endif
}

Triple triple_named(const std::string& name) {
  if (name.empty()) return host_triple();
  const Triple triple(Triple::normalize(name));
  const bool is_gnu = triple.getEnvironment() == Triple::GNU || !triple.hasEnvironment();
  if ((triple.getArch() != Triple::x86_64 && triple.getArch() != Triple::aarch64) ||
      !triple.isOSLinux() || !is_gnu) {
    throw Error("texc cannot compile for " + name,
                "the triples are x86_64-linux-gnu and aarch64-linux-gnu");
  }
  return Triple(Triple::getArchTypeName(triple.getArch()), "unknown", "linux", "gnu");
}

/// Only on demand, since paging a back end in takes time.
void register_other_architecture() {
#if !defined(TEXC_CROSS_COMPILE)
  throw Error("this texc compiles only for its own architecture",
              "build it with the CMake option TEXC_CROSS_COMPILE");
#elif defined(__x86_64__)
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
#else
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
#endif
}

/// LLVM would regroup the chains of integer additions in a tile, to shorten them. The tile has
/// chains enough, and no register to spare for more.
void keep_additions_in_order() {
  llvm::cl::Option* const option = llvm::cl::getRegisteredOptions().lookup("x86-machine-combiner");
  if (option != nullptr && option->getNumOccurrences() == 0)
    option->addOccurrence(0, option->ArgStr, "false");
}

const llvm::Target& back_end_for(const Triple& triple) {
  static std::mutex registry;
  const std::scoped_lock lock(registry);
  std::string error;
  const auto find = [&] { return llvm::TargetRegistry::lookupTarget(for_llvm(triple), error); };
  if (find() == nullptr && triple.getArch() == host_triple().getArch()) {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  } else if (find() == nullptr) {
    register_other_architecture();
  }
  if (find() == nullptr) fail("LLVM cannot generate code for {}: {}", triple.str(), error);
  keep_additions_in_order();
  return *find();
}

struct Cpu {
  std::string name;
  /// Such as "+avx2,-avx512f": a virtual machine may lack features that its CPU's name implies.
  std::string features = {};
};

/// Asking takes a while in a virtual machine.
const Cpu& host_cpu() {
  static const Cpu host = [] {
    std::vector<std::string> features;
    for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
      features.push_back((feature.second ? "+" : "-") + feature.first().str());
    }
    return Cpu{llvm::sys::getHostCPUName().str(), join(features, ",")};
  }();
  return host;
}

std::unique_ptr<llvm::TargetMachine> create(const Triple& triple, const Cpu& cpu) {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;  // Lowering has chosen what to fuse.
  return std::unique_ptr<llvm::TargetMachine>(back_end_for(triple).createTargetMachine(
      for_llvm(triple), cpu.name, cpu.features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small,
      llvm::CodeGenOptLevel::Less));
}

/// Given a name that it does not know, LLVM would only print a warning.
std::unique_ptr<llvm::TargetMachine> create_named(const Triple& triple, const std::string& cpu) {
  auto oldest = create(triple, {triple.isX86() ? "x86-64" : "generic"});
  if (cpu.empty() || cpu == Machine::oldest_cpu) return oldest;
  if (const llvm::MCSubtargetInfo& all = *oldest->getMCSubtargetInfo();
      !all.isCPUStringValid(cpu)) {
    std::vector<std::string> names;
    for (const auto& known : all.getAllProcessorDescriptions()) names.emplace_back(known.Key);
    const std::string near = suggestion(cpu, names);
    throw Error("there is no CPU called " + cpu,
                near.empty() ? "the CPUs are " + listed(names, "and") : near);
  }
  auto named = create(triple, {cpu});
  if (triple.isX86() && !named->getMCSubtargetInfo()->checkFeatures("+64bit")) {
    fail("the CPU {} cannot run 64-bit code", cpu);
  }
  return named;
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
    target.has_avx_masks = masks && !wide;
    target.has_slow_masked_stores = target.has_avx_masks && target.cpu.starts_with("znver");
    if (wide) target.l2_bytes = 1 << 20;
  } else {
    target.vector_bytes = 16;
    target.vector_registers = 32;
    target.narrowest_masked_element = 16;
    target.has_avx_masks = false;
  }
  target.dot_instructions = dot_instructions_of(cpu, target.vector_bytes);
  if (const auto bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); is_host && bytes > 0)
    target.l1_bytes = bytes;
  if (const auto bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); is_host && bytes > 0)
    target.l2_bytes = bytes;
  return target;
}

/// What Clang does for -fcf-protection=full and -mbranch-protection=standard.
void add_branch_protection(llvm::Module& module, const Triple& triple) {
  const auto set = [&](const char* flag) { module.addModuleFlag(llvm::Module::Min, flag, 1); };
  if (triple.isX86()) {
    set("cf-protection-branch");
    set("cf-protection-return");
    return;
  }
  set("branch-target-enforcement");
  set("sign-return-address");
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("branch-target-enforcement");
    function.addFnAttr("sign-return-address", "non-leaf");
  }
}

}  // namespace

Machine::Machine(const std::string& cpu, int threads, const std::string& triple) {
  enter_llvm();
  const Triple system = triple_named(triple);
  const bool is_host =
      system.getArch() == host_triple().getArch() && (cpu.empty() || cpu == "native");
  machine_ = is_host ? create(system, host_cpu()) : create_named(system, cpu);
  // For AArch64, LLVM lists only what the system has. So nothing takes back what the CPU's name
  // implies but the system hides, as virtual machines and sandboxes do with SVE.
  if (is_host && system.isAArch64()) disable(runtime::missing_features(features()));
  target_ = describe(*machine_->getMCSubtargetInfo(), is_host);
  target_.threads = threads;
}

void Machine::disable(const std::vector<std::string>& names) {
  if (names.empty()) return;
  Cpu cpu{machine_->getTargetCPU().str(), machine_->getTargetFeatureString().str()};
  cpu.features += (cpu.features.empty() ? "-" : ",-") + join(names, ",-");
  machine_ = create(machine_->getTargetTriple(), cpu);
}

Machine::Machine(const Machine& other)
    : machine_(create(other.machine_->getTargetTriple(),
                      {other.target_.cpu, other.machine_->getTargetFeatureString().str()})),
      target_(other.target_),
      protects_branches_(other.protects_branches_) {}

Machine::~Machine() = default;
Machine::Machine(Machine&&) noexcept = default;

std::string Machine::architecture() const {
  return Triple::getArchTypeName(machine_->getTargetTriple().getArch()).str();
}

bool Machine::is_foreign() const {
  return machine_->getTargetTriple().getArch() != host_triple().getArch();
}

std::vector<std::string> Machine::features() const {
  std::vector<std::string> names;
  for (const auto& feature : machine_->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    names.emplace_back(feature.Key);
  }
  return names;
}

std::string Machine::identity() const {
  return plain_bytes(std::string(LLVM_VERSION_STRING), architecture(), features(), target_);
}

bool Machine::is_runnable() const {
  // Only this machine's own CPU is described by more than a name.
  const bool is_host = !machine_->getTargetFeatureString().empty();
  return !is_foreign() && (is_host || runtime::missing_features(features()).empty());
}

void Machine::require_runnable() const {
  if (is_runnable()) return;
  throw Error(is_foreign()
                  ? fmt::format("code for {} cannot run on this machine", architecture())
                  : fmt::format("code for {} cannot run on this machine, which lacks {}",
                                target_.cpu, listed(runtime::missing_features(features()), "and")),
              "it can still be shown with texc lower, or built with texc build");
}

std::string Machine::compile(const Unit& unit, Output output, const PassObserver& finished) const {
  return generate([&](llvm::Module& module) { emit_module(unit, target_, module); }, output,
                  finished);
}

std::string Machine::assemble(const std::function<void(llvm::Module&)>& emit) const {
  return generate(emit, Output::Object, [](std::string_view) {});
}

std::string Machine::generate(const std::function<void(llvm::Module&)>& emit, Output output,
                              const PassObserver& finished) const {
  enter_llvm();
  const LeakOnUnwind<llvm::LLVMContext> context;
  context->setDiscardValueNames(output != Output::Llvm);
  const LeakOnUnwind<llvm::Module> owner("texc", *context);
  llvm::Module& module = *owner;
  module.setTargetTriple(for_llvm(machine_->getTargetTriple()));
  module.setDataLayout(machine_->createDataLayout());
  emit(module);
  if (protects_branches_) add_branch_protection(module, machine_->getTargetTriple());

  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  if (llvm::verifyModule(module, &stream)) bug("malformed LLVM IR: " + std::string(text));
  finished("emit LLVM IR");
  optimize(module, *machine_);
  finished("optimize LLVM IR");

  if (output == Output::Llvm) {
    module.print(stream, nullptr);
  } else {
    const LeakOnUnwind<llvm::legacy::PassManager> passes;
    const auto type = output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    ensure(!machine_->addPassesToEmitFile(*passes, stream, nullptr, type), "LLVM cannot emit code");
    passes->run(module);
  }
  finished("generate machine code");
  return std::string(text);
}

}  // namespace texc::codegen
