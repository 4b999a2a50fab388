#include <llvm/IR/Module.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/diagnostics.h"
#include "base/half.h"
#include "codegen/llvm/dot_products.h"
#include "codegen/llvm/emitter.h"
#include "ir/limits.h"
#include "ir/math_function.h"
#include "ir/walk.h"

namespace texc::codegen {

using namespace ir;
using llvm::ConstantFP;
using llvm::ConstantInt;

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

}  // namespace

/// The half types are held as their bits: lowering has left no arithmetic on them.
llvm::Type* Emitter::type_of(Type type) {
  llvm::Type* element = b_.getIntNTy(type.dtype == Bool ? 1 : 8 * size_of(type.dtype));
  if (type.dtype == Float32) element = b_.getFloatTy();
  if (type.dtype == Float64) element = b_.getDoubleTy();
  return type.is_vector() ? llvm::FixedVectorType::get(element, type.lanes) : element;
}

llvm::Value* Emitter::value(const Expr& e) {
  if (is_const(e)) {
    llvm::Type* type = type_of(e->type);
    if (is_half(e.dtype())) return ConstantInt::get(type, encode_half(e.dtype(), e->float_value()));
    if (is_float(e.dtype())) return ConstantFP::get(type, e->float_value());
    return ConstantInt::get(type, e->value, is_signed_integer(e.dtype()));
  }
  if (const auto known = values_.find(e); known != values_.end()) return known->second;
  Value* result = descend(e, [&] { return compute(e); });
  remember(e, result);
  return result;
}

void Emitter::remember(const Expr& e, Value* known) {
  values_[e] = known;
  learned_.push_back(e);
  if (e->reads_memory) reads_.push_back(e);
  if (e->op == Op::Load) memories_read_.insert(memory_of(buffer_of(e)));
}

void Emitter::forget_reads() {
  for (const Expr& e : std::exchange(reads_, {})) values_.erase(e);
  memories_read_.clear();
}

void Emitter::in_scope(const std::function<void()>& f) {
  const std::size_t before = learned_.size();
  f();
  for (; learned_.size() > before; learned_.pop_back()) values_.erase(learned_.back());
}

llvm::Value* Emitter::compute(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const int lanes = e->type.lanes;
  switch (e->op) {
    case Op::Load: return load(e);
    case Op::Bounded: return checked_index(e);
    case Op::SamePlace: {
      Value* first = locate(in[0]);
      return b_.CreateICmpEQ(first, locate(in[1]));
    }
    case Op::Math: return math(e);
    case Op::Dot: return dot(e);
    case Op::Select: return choice(in[0], in[1], in[2]);
    case Op::And:
      if (lanes == 1 && is_lazy(in[1])) return choice(in[0], in[1], false);
      break;
    case Op::Or:
      if (lanes == 1 && is_lazy(in[1])) return choice(in[0], true, in[1]);
      break;
    default: ensure(!in.empty(), "a variable has no value");
  }

  Value* a = value(in[0]);
  Value* b = in.size() > 1 ? value(in[1]) : nullptr;
  switch (e->op) {
    case Op::Opaque: return a;
    case Op::Cast:
      return e->value == Mark::InRange ? b_.CreateFPToSI(a, type_of(e->type))
                                       : conversion(a, in[0].dtype(), e->type);
    case Op::Bitcast: return b_.CreateBitCast(a, type_of(e->type));
    case Op::Broadcast: return b_.CreateVectorSplat(lanes, a);
    case Op::AnyLane: return any_lane(a);
    case Op::Ramp: {
      Value* steps =
          b_.CreateMul(b_.CreateVectorSplat(lanes, b), b_.CreateStepVector(type_of(e->type)));
      return b_.CreateAdd(b_.CreateVectorSplat(lanes, a), steps);
    }
    case Op::Shuffle: {
      const auto& picks = e->payload_as<std::vector<int>>();
      if (lanes == 1) return b_.CreateExtractElement(a, picks.front());
      return b == nullptr ? b_.CreateShuffleVector(a, picks) : b_.CreateShuffleVector(a, b, picks);
    }
    default:
      ensure(!is_half(in[0].dtype()), "half-precision arithmetic was not expanded");
      return is_float(in[0].dtype()) ? float_operation(e, a, b) : integer_operation(e, a, b);
  }
}

llvm::Value* Emitter::integer_operation(const Expr& e, Value* a, Value* b) {
  const bool has_sign = is_signed_integer(e->operands[0].dtype());
  switch (e->op) {
    case Op::Neg: return b_.CreateNeg(a);
    case Op::Not: return b_.CreateNot(a);
    case Op::Abs: return b_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a, b_.getFalse());
    case Op::Popcount: return b_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, a);
    case Op::Add: return b_.CreateAdd(a, b);
    case Op::Sub: return b_.CreateSub(a, b);
    case Op::Mul: return b_.CreateMul(a, b);
    case Op::FloorDiv:
    case Op::Mod: return floor_division(e, a, b);
    case Op::Min:
      return b_.CreateBinaryIntrinsic(has_sign ? llvm::Intrinsic::smin : llvm::Intrinsic::umin, a,
                                      b);
    case Op::Max:
      return b_.CreateBinaryIntrinsic(has_sign ? llvm::Intrinsic::smax : llvm::Intrinsic::umax, a,
                                      b);
    case Op::And:
    case Op::BitAnd: return b_.CreateAnd(a, b);
    case Op::Or:
    case Op::BitOr: return b_.CreateOr(a, b);
    case Op::BitXor: return b_.CreateXor(a, b);
    case Op::Shl: return b_.CreateShl(a, b);
    case Op::Shr: return has_sign ? b_.CreateAShr(a, b) : b_.CreateLShr(a, b);
    case Op::Eq: return b_.CreateICmpEQ(a, b);
    case Op::Ne: return b_.CreateICmpNE(a, b);
    case Op::Lt: return has_sign ? b_.CreateICmpSLT(a, b) : b_.CreateICmpULT(a, b);
    case Op::Le: return has_sign ? b_.CreateICmpSLE(a, b) : b_.CreateICmpULE(a, b);
    default: bug("not an operation on integers");
  }
}

/// No divisor may trap, not even in an idle lane or on an unchosen side.
llvm::Value* Emitter::floor_division(const Expr& e, Value* a, Value* b) {
  const bool wants_quotient = e->op == Op::FloorDiv;
  const auto number = [&](std::int64_t n) { return ConstantInt::getSigned(a->getType(), n); };
  const Expr& divisor = e->operands[1];
  const bool has_sign = is_signed_integer(e.dtype());
  if (is_const(divisor) && divisor->value > 0 &&
      std::has_single_bit(static_cast<std::uint64_t>(divisor->value))) {
    Value* bits = number(std::countr_zero(static_cast<std::uint64_t>(divisor->value)));
    if (!wants_quotient) return b_.CreateAnd(a, number(divisor->value - 1));
    return has_sign ? b_.CreateAShr(a, bits) : b_.CreateLShr(a, bits);
  }

  if (has_sign && e->value != Mark::Natural && is_const(divisor) && divisor->value > 0) {
    // For a negative `a`, it is ~(~a / b). LLVM drops the inversions where it knows the sign.
    Value* sign = b_.CreateAShr(a, number(8 * static_cast<int>(size_of(e.dtype())) - 1));
    Value* quotient = b_.CreateXor(b_.CreateUDiv(b_.CreateXor(a, sign), b), sign);
    return wants_quotient ? quotient : b_.CreateSub(a, b_.CreateMul(quotient, b));
  }

  Value* by_zero = b_.CreateIsNull(b);
  if (e->value == Mark::Natural || !has_sign) {
    Value* safe = b_.CreateSelect(by_zero, number(1), b);
    if (!wants_quotient) return b_.CreateURem(a, safe);
    Value* quotient = b_.CreateUDiv(a, safe);
    return e->value == Mark::Natural ? quotient : b_.CreateSelect(by_zero, number(0), quotient);
  }
  // Dividing by 0 or -1 is multiplying by it, and leaves no remainder.
  Value* is_special = b_.CreateOr(by_zero, b_.CreateICmpEQ(b, number(-1)));
  Value* safe = b_.CreateSelect(is_special, number(1), b);
  Value* truncated = b_.CreateSDiv(a, safe);
  Value* rest = b_.CreateSub(a, b_.CreateMul(truncated, safe));
  Value* is_inexact = b_.CreateIsNotNull(rest);
  Value* went_up = b_.CreateAnd(is_inexact, b_.CreateIsNeg(b_.CreateXor(rest, safe)));
  if (!wants_quotient) return b_.CreateAdd(rest, b_.CreateSelect(went_up, safe, number(0)));
  Value* quotient = b_.CreateAdd(truncated, b_.CreateSExt(went_up, a->getType()));
  return b_.CreateSelect(is_special, b_.CreateMul(a, b), quotient);
}

llvm::Value* Emitter::float_operation(const Expr& e, Value* a, Value* b) {
  switch (e->op) {
    case Op::Neg: return b_.CreateFNeg(a);
    case Op::Abs: return b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a);
    case Op::Add: return b_.CreateFAdd(a, b);
    case Op::Sub: return b_.CreateFSub(a, b);
    case Op::Mul: return b_.CreateFMul(a, b);
    case Op::Div: return b_.CreateFDiv(a, b);
    case Op::Fma: {
      Value* addend = value(e->operands[2]);
      if (!state_.target.has_fma) return b_.CreateFAdd(b_.CreateFMul(a, b), addend);
      return b_.CreateIntrinsic(llvm::Intrinsic::fma, {a->getType()}, {a, b, addend});
    }
    case Op::Min:
    case Op::Max: {
      // This form is one instruction, and passes on a NaN in its second operand.
      const bool swap = e->value != Mark::SecondOnNan && is_number(e->operands[1]);
      if (swap) std::swap(a, b);
      Value* result =
          b_.CreateSelect(e->op == Op::Min ? b_.CreateFCmpOLT(a, b) : b_.CreateFCmpOGT(a, b), a, b);
      if (swap || e->value == Mark::SecondOnNan || is_number(e->operands[0])) return result;
      // All ones are a NaN too, and choosing them is an `or`, which is cheaper than a blend.
      return b_.CreateSelect(b_.CreateFCmpUNO(a, a), llvm::Constant::getAllOnesValue(a->getType()),
                             result);
    }
    case Op::Eq: return b_.CreateFCmpOEQ(a, b);
    case Op::Ne: return b_.CreateFCmpUNE(a, b);
    case Op::Lt: return b_.CreateFCmpOLT(a, b);
    case Op::Le: return b_.CreateFCmpOLE(a, b);
    default: bug("not an operation on floats");
  }
}

llvm::Value* Emitter::conversion(Value* x, DType from, Type to) {
  llvm::Type* type = type_of(to);
  if (from == Float16)
    return b_.CreateFPExt(b_.CreateBitCast(x, type->getWithNewType(b_.getHalfTy())), type);
  if (to.dtype == Float16)
    return b_.CreateBitCast(b_.CreateFPTrunc(x, type->getWithNewType(b_.getHalfTy())), type);
  const bool has_sign = is_signed_integer(from);
  if (!is_float(from)) {
    if (to.dtype == Bool) return b_.CreateIsNotNull(x);
    if (is_integer(to.dtype)) return b_.CreateIntCast(x, type, has_sign);
    return has_sign ? b_.CreateSIToFP(x, type) : b_.CreateUIToFP(x, type);
  }
  const auto number = [&](double n) { return ConstantFP::get(x->getType(), n); };
  if (to.dtype == Bool) return b_.CreateFCmpUNE(x, number(0));
  if (is_float(to.dtype)) return b_.CreateFPCast(x, type);

  // LLVM's saturating conversion is compiled lane by lane on x86; this stays a vector.
  const bool to_signed = is_signed_integer(to.dtype);
  const double limit =
      std::ldexp(1.0, static_cast<int>(8 * size_of(to.dtype)) - (to_signed ? 1 : 0));
  Value* lowest = number(to_signed ? -limit : 0);
  if (size_of(to.dtype) <= 2) {
    // A float holds both ends exactly. Each of these selects is one instruction.
    if (to_signed) x = b_.CreateSelect(b_.CreateFCmpORD(x, x), x, number(0));
    x = b_.CreateSelect(b_.CreateFCmpOGT(x, lowest), x, lowest);
    x = b_.CreateSelect(b_.CreateFCmpOLT(x, number(limit - 1)), x, number(limit - 1));
    return to_signed ? b_.CreateFPToSI(x, type) : b_.CreateFPToUI(x, type);
  }
  Value* too_high = b_.CreateFCmpOGE(x, number(limit));
  Value* in_range = b_.CreateSelect(b_.CreateFCmpOGT(lowest, x), lowest, x);
  in_range = b_.CreateSelect(b_.CreateFCmpOLT(x, number(limit)), in_range, number(0));
  Value* truncated = to_signed ? b_.CreateFPToSI(in_range, type) : b_.CreateFPToUI(in_range, type);
  return b_.CreateSelect(too_high, ConstantInt::get(type, max_value(to.dtype)->value), truncated);
}

llvm::Value* Emitter::math(const Expr& e) {
  std::vector<Value*> operands;
  for (const Expr& operand : e->operands) operands.push_back(value(operand));
  if (const llvm::Intrinsic::ID id = intrinsic_for(math_function(e));
      id != llvm::Intrinsic::not_intrinsic) {
    return b_.CreateUnaryIntrinsic(id, operands.front());
  }

  llvm::Type* scalar = type_of(e.dtype());
  const llvm::FunctionCallee callee = state_.module.getOrInsertFunction(
      std::string(to_string(math_function(e))) + (e.dtype() == Float32 ? "f" : ""),
      llvm::FunctionType::get(scalar, std::vector(operands.size(), scalar), false));
  if (!e->type.is_vector()) return b_.CreateCall(callee, operands);

  for (Value*& operand : operands) operand = spill(operand);
  repeat(b_.getInt64(0), b_.getInt64(e->type.lanes), "lane", [&](Value* lane) {
    std::vector<Value*> arguments;
    arguments.reserve(operands.size());
    for (Value* slot : operands)
      arguments.push_back(b_.CreateLoad(scalar, b_.CreateGEP(scalar, slot, lane)));
    Value* result = b_.CreateCall(callee, arguments);
    b_.CreateStore(result, b_.CreateGEP(scalar, operands.front(), lane));
  });
  return b_.CreateLoad(type_of(e->type), operands.front());
}

llvm::Value* Emitter::dot(const Expr& e) {
  const Dot dot = Dot::of(e);
  std::vector<Value*> words;
  for (const Expr& word : dot.words) words.push_back(value(word));
  return emit_dot_product(b_, state_.target, dot, value(dot.addend), words);
}

/// Whether `e` must not, or had better not, be evaluated unless it is chosen.
bool Emitter::is_lazy(const Expr& e) {
  if (e->operands.empty() || values_.contains(e)) return false;
  if (e->needs_guard) return true;
  if (const auto known = calls_library_.find(e); known != calls_library_.end())
    return known->second;
  // A call that is behind a branch of its own does not count again.
  const bool branches = e->op == Op::Select && !e->operands[0]->type.is_vector();
  const bool calls =
      (e->op == Op::Math && intrinsic_for(math_function(e)) == llvm::Intrinsic::not_intrinsic) ||
      (!branches && std::ranges::any_of(e->operands, [&](const Expr& x) { return is_lazy(x); }));
  return calls_library_[e] = calls;
}

llvm::Value* Emitter::choice(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  Value* chooser = value(condition);
  for (const Expr* side : {&if_true, &if_false}) {
    if (condition->type.is_vector() || !is_lazy(*side)) value(*side);
  }
  if (!is_lazy(if_true) && !is_lazy(if_false))
    return b_.CreateSelect(chooser, value(if_true), value(if_false));

  const std::array blocks{new_block("chosen"), new_block("unchosen")};
  llvm::BasicBlock* after = new_block("endselect");
  const bool is_rare = !if_true->needs_guard && !is_lazy(if_false);
  b_.CreateCondBr(chooser, blocks[0], blocks[1], is_rare ? unlikely() : nullptr);
  llvm::PHINode* result = llvm::IRBuilder<>(after).CreatePHI(type_of(if_true->type), 2);
  for (const std::size_t i : {0, 1}) {
    b_.SetInsertPoint(blocks[i]);
    in_scope([&] {
      Value* chosen = value(i == 0 ? if_true : if_false);
      result->addIncoming(chosen, b_.GetInsertBlock());
    });
    b_.CreateBr(after);
  }
  b_.SetInsertPoint(after);
  return result;
}

llvm::Value* Emitter::any_lane(Value* mask) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(mask->getType());
  if (vector == nullptr) return mask;
  return b_.CreateIsNotNull(b_.CreateBitCast(mask, b_.getIntNTy(vector->getNumElements())));
}

llvm::Value* Emitter::checked_index(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const int lanes = e->type.lanes;
  Value* index = value(in[0]);
  Value* extent = value(in[1]);
  Value* limit = b_.CreateTrunc(extent, index->getType()->getScalarType());
  Value* is_outside =
      b_.CreateICmpUGE(index, lanes > 1 ? b_.CreateVectorSplat(lanes, limit) : limit);
  if (!is_const(in[2], 1)) is_outside = b_.CreateAnd(is_outside, value(in[2]));
  fail_if(any_lane(is_outside), [&] {
    // A merged function reads the message from a buffer instead (lowering::with_message_in).
    const bool has_message = e->payload != nullptr;
    std::vector<Value*> values{index, extent};
    for (std::size_t i = has_message ? 3 : 4; i < in.size(); ++i) values.push_back(value(in[i]));
    if (lanes > 1) {
      Value* first = b_.CreateBinaryIntrinsic(
          llvm::Intrinsic::cttz, b_.CreateBitCast(is_outside, b_.getIntNTy(lanes)), b_.getTrue());
      for (Value*& shown : values) {
        if (shown->getType()->isVectorTy())
          shown = b_.CreateExtractElement(shown, b_.CreateZExtOrTrunc(first, b_.getInt32Ty()));
        shown = b_.CreateSExt(shown, b_.getInt64Ty());
      }
    }
    report(has_message ? text_of(std::static_pointer_cast<const std::string>(e->payload))
                       : buffers_.at(buffer_of(collect({in[3]}, Op::Load).front()).get()),
           values);
  });
  return index;
}

}  // namespace texc::codegen
