#pragma once

// The instructions for one operation, on operands that already have values. All take vectors too.

#include <vector>

#include "codegen/llvm/function_builder.h"

namespace texc::codegen {

/// `a` and `b` are the values of the operands of `e`; `b` is null if it has only one.
llvm::Value* integer_operation(FunctionBuilder& builder, const Expr& e, llvm::Value* a,
                               llvm::Value* b);
llvm::Value* float_operation(FunctionBuilder& builder, const Expr& e, llvm::Value* a,
                             llvm::Value* b);
/// Rounded once where the CPU can.
llvm::Value* multiply_add(FunctionBuilder& builder, llvm::Value* a, llvm::Value* b,
                          llvm::Value* addend);
/// A float that is out of an integer type's range saturates.
llvm::Value* conversion(FunctionBuilder& builder, llvm::Value* x, DType from, ir::Type to);
llvm::Value* any_lane(FunctionBuilder& builder, llvm::Value* mask);

/// Whether `e` is a maths function with no instruction, which the C library computes lane by lane.
bool is_library_call(const Expr& e);
llvm::Value* math_operation(FunctionBuilder& builder, const Expr& e,
                            std::vector<llvm::Value*> operands);

}  // namespace texc::codegen
