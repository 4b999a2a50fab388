#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace texc::codegen {

/// The few passes that code still needs once it is unrolled and vectorised. LLVM's usual pipeline
/// takes several times as long and makes it no faster.
void optimize(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace texc::codegen
