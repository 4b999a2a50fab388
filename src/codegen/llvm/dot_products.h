#pragma once

// The dot-product instructions (ir/dot_products.h) as LLVM knows them.

#include <llvm/IR/IRBuilder.h>
#include <llvm/MC/MCSubtargetInfo.h>

#include <string>
#include <vector>

#include "ir/dot_products.h"

namespace texc::codegen {

/// The names of those that the CPU has for vectors of this width, and for narrower ones.
std::vector<std::string> dot_instructions_of(const llvm::MCSubtargetInfo& cpu, int vector_bytes);

/// Emits `dot`, given the values of its operands, for any number of lanes.
llvm::Value* emit_dot_product(llvm::IRBuilder<>& builder, const ir::Target& target,
                              const ir::Dot& dot, llvm::Value* addend,
                              const std::vector<llvm::Value*>& words);

}  // namespace texc::codegen
