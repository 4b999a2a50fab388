#pragma once

#include <memory>
#include <string>

#include "codegen/llvm/emit_module.h"
#include "ir/target.h"
#include "schedule/lower/lower.h"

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
  /// `cpu` is LLVM's name for it, or empty for this machine's.
  Machine(const std::string& cpu, int threads);
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  const ir::Target& target() const { return target_; }
  /// Throws unless this machine has all the instructions that the CPU's code may use.
  void require_runnable() const;

  enum class Output : std::uint8_t { Llvm, Assembly, Object };
  /// Compiles flat IR.
  std::string compile(const Unit& unit, Output output,
                      const schedule::PassObserver& finished) const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
  ir::Target target_;
};

}  // namespace texc::codegen
