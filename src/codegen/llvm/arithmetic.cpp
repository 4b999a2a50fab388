#include "codegen/llvm/arithmetic.h"

#include <llvm/IR/Module.h>

#include <bit>
#include <cmath>

#include "base/diagnostics.h"
#include "ir/math_function.h"
#include "texc/maths.h"

namespace texc::codegen {

using namespace ir;
using llvm::ConstantFP;
using llvm::ConstantInt;
using llvm::Value;

namespace {

llvm::Intrinsic::ID intrinsic_for(MathFunction function) {
  switch (function) {
    case MathFunction::Floor: return llvm::Intrinsic::floor;
    case MathFunction::Ceil: return llvm::Intrinsic::ceil;
    case MathFunction::Round: return llvm::Intrinsic::roundeven;
    case MathFunction::Trunc: return llvm::Intrinsic::trunc;
    case MathFunction::Sqrt: return llvm::Intrinsic::sqrt;
    default: return llvm::Intrinsic::not_intrinsic;
  }
}

bool is_number(const Expr& e) { return is_const(e) && !std::isnan(e->float_value()); }

/// No divisor may trap, not even in an idle lane or on an unchosen side.
Value* floor_division(FunctionBuilder& builder, const Expr& e, Value* a, Value* b) {
  const bool wants_quotient = e->op == Op::FloorDiv;
  const auto number = [&](std::int64_t n) { return ConstantInt::getSigned(a->getType(), n); };
  const Expr& divisor = e->operands[1];
  const bool has_sign = is_signed_integer(e.dtype());
  if (is_const(divisor) && divisor->value > 0 &&
      std::has_single_bit(static_cast<std::uint64_t>(divisor->value))) {
    Value* bits = number(std::countr_zero(static_cast<std::uint64_t>(divisor->value)));
    if (!wants_quotient) return builder.CreateAnd(a, number(divisor->value - 1));
    return has_sign ? builder.CreateAShr(a, bits) : builder.CreateLShr(a, bits);
  }

  if (has_sign && e->value != Mark::Natural && is_const(divisor) && divisor->value > 0) {
    // For a negative `a`, it is ~(~a / b). LLVM drops the inversions where it knows the sign.
    Value* sign = builder.CreateAShr(a, number(8 * static_cast<int>(size_of(e.dtype())) - 1));
    Value* quotient = builder.CreateXor(builder.CreateUDiv(builder.CreateXor(a, sign), b), sign);
    return wants_quotient ? quotient : builder.CreateSub(a, builder.CreateMul(quotient, b));
  }

  Value* by_zero = builder.CreateIsNull(b);
  if (e->value == Mark::Natural || !has_sign) {
    Value* safe = builder.CreateSelect(by_zero, number(1), b);
    if (!wants_quotient) return builder.CreateURem(a, safe);
    Value* quotient = builder.CreateUDiv(a, safe);
    return e->value == Mark::Natural ? quotient
                                     : builder.CreateSelect(by_zero, number(0), quotient);
  }
  // Dividing by 0 or -1 is multiplying by it, and leaves no remainder.
  Value* is_special = builder.CreateOr(by_zero, builder.CreateICmpEQ(b, number(-1)));
  Value* safe = builder.CreateSelect(is_special, number(1), b);
  Value* truncated = builder.CreateSDiv(a, safe);
  Value* rest = builder.CreateSub(a, builder.CreateMul(truncated, safe));
  Value* is_inexact = builder.CreateIsNotNull(rest);
  Value* went_up =
      builder.CreateAnd(is_inexact, builder.CreateIsNeg(builder.CreateXor(rest, safe)));
  if (!wants_quotient)
    return builder.CreateAdd(rest, builder.CreateSelect(went_up, safe, number(0)));
  Value* quotient = builder.CreateAdd(truncated, builder.CreateSExt(went_up, a->getType()));
  return builder.CreateSelect(is_special, builder.CreateMul(a, b), quotient);
}

}  // namespace

Value* integer_operation(FunctionBuilder& builder, const Expr& e, Value* a, Value* b) {
  const bool has_sign = is_signed_integer(e->operands[0].dtype());
  switch (e->op) {
    case Op::Neg: return builder.CreateNeg(a);
    case Op::Not: return builder.CreateNot(a);
    case Op::Abs: return builder.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a, builder.getFalse());
    case Op::Popcount: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, a);
    case Op::Add: return builder.CreateAdd(a, b);
    case Op::Sub: return builder.CreateSub(a, b);
    case Op::Mul: return builder.CreateMul(a, b);
    case Op::FloorDiv:
    case Op::Mod: return floor_division(builder, e, a, b);
    case Op::Min:
      return builder.CreateBinaryIntrinsic(has_sign ? llvm::Intrinsic::smin : llvm::Intrinsic::umin,
                                           a, b);
    case Op::Max:
      return builder.CreateBinaryIntrinsic(has_sign ? llvm::Intrinsic::smax : llvm::Intrinsic::umax,
                                           a, b);
    case Op::And:
    case Op::BitAnd: return builder.CreateAnd(a, b);
    case Op::Or:
    case Op::BitOr: return builder.CreateOr(a, b);
    case Op::BitXor: return builder.CreateXor(a, b);
    case Op::Shl: return builder.CreateShl(a, b);
    case Op::Shr: return has_sign ? builder.CreateAShr(a, b) : builder.CreateLShr(a, b);
    case Op::Eq: return builder.CreateICmpEQ(a, b);
    case Op::Ne: return builder.CreateICmpNE(a, b);
    case Op::Lt: return has_sign ? builder.CreateICmpSLT(a, b) : builder.CreateICmpULT(a, b);
    case Op::Le: return has_sign ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
    default: bug("not an operation on integers");
  }
}

Value* float_operation(FunctionBuilder& builder, const Expr& e, Value* a, Value* b) {
  switch (e->op) {
    case Op::Neg: return builder.CreateFNeg(a);
    case Op::Abs: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a);
    case Op::Add: return builder.CreateFAdd(a, b);
    case Op::Sub: return builder.CreateFSub(a, b);
    case Op::Mul: return builder.CreateFMul(a, b);
    case Op::Div: return builder.CreateFDiv(a, b);
    case Op::Min:
    case Op::Max: {
      // This form is one instruction, and passes on a NaN in its second operand.
      const bool swap = e->value != Mark::SecondOnNan && is_number(e->operands[1]);
      if (swap) std::swap(a, b);
      Value* result = builder.CreateSelect(
          e->op == Op::Min ? builder.CreateFCmpOLT(a, b) : builder.CreateFCmpOGT(a, b), a, b);
      if (swap || e->value == Mark::SecondOnNan || is_number(e->operands[0])) return result;
      // All ones are a NaN too, and choosing them is an `or`, which is cheaper than a blend.
      return builder.CreateSelect(builder.CreateFCmpUNO(a, a),
                                  llvm::Constant::getAllOnesValue(a->getType()), result);
    }
    case Op::Eq: return builder.CreateFCmpOEQ(a, b);
    case Op::Ne: return builder.CreateFCmpUNE(a, b);
    case Op::Lt: return builder.CreateFCmpOLT(a, b);
    case Op::Le: return builder.CreateFCmpOLE(a, b);
    default: bug("not an operation on floats");
  }
}

Value* multiply_add(FunctionBuilder& builder, Value* a, Value* b, Value* addend) {
  if (!builder.target().has_fma) return builder.CreateFAdd(builder.CreateFMul(a, b), addend);
  return builder.CreateIntrinsic(llvm::Intrinsic::fma, {a->getType()}, {a, b, addend});
}

Value* conversion(FunctionBuilder& builder, Value* x, DType from, Type to) {
  llvm::Type* type = builder.type_of(to);
  if (from == Float16)
    return builder.CreateFPExt(builder.CreateBitCast(x, type->getWithNewType(builder.getHalfTy())),
                               type);
  if (to.dtype == Float16)
    return builder.CreateBitCast(
        builder.CreateFPTrunc(x, type->getWithNewType(builder.getHalfTy())), type);
  const bool has_sign = is_signed_integer(from);
  if (!is_float(from)) {
    if (to.dtype == Bool) return builder.CreateIsNotNull(x);
    if (is_integer(to.dtype)) return builder.CreateIntCast(x, type, has_sign);
    return has_sign ? builder.CreateSIToFP(x, type) : builder.CreateUIToFP(x, type);
  }
  const auto number = [&](double n) { return ConstantFP::get(x->getType(), n); };
  if (to.dtype == Bool) return builder.CreateFCmpUNE(x, number(0));
  if (is_float(to.dtype)) return builder.CreateFPCast(x, type);

  // LLVM's saturating conversion is compiled lane by lane on x86; this stays a vector.
  const bool to_signed = is_signed_integer(to.dtype);
  const double limit =
      std::ldexp(1.0, static_cast<int>(8 * size_of(to.dtype)) - (to_signed ? 1 : 0));
  Value* lowest = number(to_signed ? -limit : 0);
  if (size_of(to.dtype) <= 2) {
    // A float holds both ends exactly. Each of these selects is one instruction.
    if (to_signed) x = builder.CreateSelect(builder.CreateFCmpORD(x, x), x, number(0));
    x = builder.CreateSelect(builder.CreateFCmpOGT(x, lowest), x, lowest);
    x = builder.CreateSelect(builder.CreateFCmpOLT(x, number(limit - 1)), x, number(limit - 1));
    return to_signed ? builder.CreateFPToSI(x, type) : builder.CreateFPToUI(x, type);
  }
  Value* too_high = builder.CreateFCmpOGE(x, number(limit));
  Value* in_range = builder.CreateSelect(builder.CreateFCmpOGT(lowest, x), lowest, x);
  in_range = builder.CreateSelect(builder.CreateFCmpOLT(x, number(limit)), in_range, number(0));
  Value* truncated =
      to_signed ? builder.CreateFPToSI(in_range, type) : builder.CreateFPToUI(in_range, type);
  return builder.CreateSelect(too_high, ConstantInt::get(type, max_value(to.dtype)->value),
                              truncated);
}

Value* any_lane(FunctionBuilder& builder, Value* mask) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(mask->getType());
  if (vector == nullptr) return mask;
  return builder.CreateIsNotNull(
      builder.CreateBitCast(mask, builder.getIntNTy(vector->getNumElements())));
}

bool is_library_call(const Expr& e) {
  return e->op == Op::Math && intrinsic_for(math_function(e)) == llvm::Intrinsic::not_intrinsic;
}

Value* math_operation(FunctionBuilder& builder, const Expr& e, std::vector<Value*> operands) {
  if (!is_library_call(e))
    return builder.CreateUnaryIntrinsic(intrinsic_for(math_function(e)), operands.front());

  llvm::Type* scalar = builder.type_of(e.dtype());
  const llvm::FunctionCallee callee = builder.state().module.getOrInsertFunction(
      std::string(to_string(math_function(e))) + (e.dtype() == Float32 ? "f" : ""),
      llvm::FunctionType::get(scalar, std::vector(operands.size(), scalar), false));
  if (!e->type.is_vector()) return builder.CreateCall(callee, operands);

  for (Value*& operand : operands) operand = builder.spill(operand);
  builder.repeat(builder.getInt64(0), builder.getInt64(e->type.lanes), "lane", [&](Value* lane) {
    std::vector<Value*> arguments;
    arguments.reserve(operands.size());
    for (Value* slot : operands)
      arguments.push_back(builder.CreateLoad(scalar, builder.CreateGEP(scalar, slot, lane)));
    Value* result = builder.CreateCall(callee, arguments);
    builder.CreateStore(result, builder.CreateGEP(scalar, operands.front(), lane));
  });
  return builder.CreateLoad(builder.type_of(e->type), operands.front());
}

}  // namespace texc::codegen
