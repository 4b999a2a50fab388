#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/pass_observer.h"
#include "codegen/llvm/emit_module.h"
#include "ir/statement.h"
#include "ir/target.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace texc::codegen {

/// The symbol of a kernel's `texc_entry`.
inline constexpr const char* entry_symbol = "texc_kernel";

/// LLVM's code generator for one CPU.
class Machine {
 public:
  /// Stands for the CPU whose code runs on all of its architecture.
  static constexpr const char* oldest_cpu = "generic";

  /// `cpu` is LLVM's name for it, and `triple` names the system. Empty ones mean this machine's,
  /// but for another architecture the oldest CPU.
  Machine(const std::string& cpu, int threads, const std::string& triple = {});
  ~Machine();
  Machine(Machine&&) noexcept;
  /// A machine is for one thread at a time. Another thread needs a copy.
  Machine(const Machine& other);

  /// Takes away features by LLVM's names, and all that depend on them.
  void disable(const std::vector<std::string>& names);
  /// From now on, code has the landing pads of x86's CET or of AArch64's BTI, and says so in its
  /// object files. One object that does not would switch that protection off for a whole program.
  void protect_branches() { protects_branches_ = true; }

  const ir::Target& target() const { return target_; }
  /// "x86_64" or "aarch64", and whether that is not this machine's.
  std::string architecture() const;
  bool is_foreign() const;
  /// LLVM's names for all that the CPU has.
  std::vector<std::string> features() const;
  /// Bytes that differ between any two machines that would compile a program differently.
  std::string identity() const;
  /// Whether this machine has all the instructions that the CPU's code may use; and the `Error`
  /// that says why not.
  bool is_runnable() const;
  void require_runnable() const;

  enum class Output : std::uint8_t { Llvm, Assembly, Object };
  /// Compiles flat IR.
  std::string compile(const Unit& unit, Output output, const PassObserver& finished) const;
  /// The object file of the LLVM IR that `emit` adds to an empty module.
  std::string assemble(const std::function<void(llvm::Module&)>& emit) const;

 private:
  std::string generate(const std::function<void(llvm::Module&)>& emit, Output output,
                       const PassObserver& finished) const;

  std::unique_ptr<llvm::TargetMachine> machine_;
  ir::Target target_;
  bool protects_branches_ = false;
};

}  // namespace texc::codegen
