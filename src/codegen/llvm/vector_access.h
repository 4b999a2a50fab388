#pragma once

// The instructions for one load or store: whole, under a mask, in pieces or lane by lane.
//
// In each function, `place` is the address of a contiguous access, or the offsets of any other.
// `mask` is null if all lanes run. Values have their stored types.

#include <functional>

#include "codegen/llvm/function_builder.h"

namespace texc::codegen {

/// Whether a load is of a scalar, or of a vector whose lanes are neighbours.
bool is_contiguous(const Expr& access);

llvm::Value* load_lanes(FunctionBuilder& builder, const Expr& e, llvm::Value* place,
                        llvm::Value* mask);
/// Loads every lane, each from an address of its own.
llvm::Value* load_each_lane(FunctionBuilder& builder, const Expr& e,
                            const std::function<llvm::Value*(int lane)>& address_of);

/// `value_of` serves if the store is cut into pieces, for the number of lanes that run.
void store_lanes(FunctionBuilder& builder, const Expr& target, llvm::Value* place,
                 llvm::Value* mask, llvm::Value* stored,
                 const std::function<llvm::Value*(const Expr&)>& value_of);

}  // namespace texc::codegen
