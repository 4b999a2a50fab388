#include "codegen/llvm/value_emitter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/diagnostics.h"
#include "base/half.h"
#include "codegen/llvm/arithmetic.h"
#include "codegen/llvm/dot_products.h"
#include "codegen/llvm/vector_access.h"
#include "ir/limits.h"
#include "ir/linear.h"
#include "ir/stage.h"
#include "ir/vectors.h"
#include "ir/walk.h"

namespace texc::codegen {

using namespace ir;
using llvm::ConstantFP;
using llvm::ConstantInt;

llvm::Value* ValueEmitter::value(const Expr& e) {
  if (is_const(e)) {
    llvm::Type* type = b_.type_of(e->type);
    if (is_half(e.dtype())) return ConstantInt::get(type, encode_half(e.dtype(), e->float_value()));
    if (is_float(e.dtype())) return ConstantFP::get(type, e->float_value());
    return ConstantInt::get(type, e->value, is_signed_integer(e.dtype()));
  }
  if (const auto known = values_.find(e); known != values_.end()) return known->second;
  Value* result = descend(e, [&] { return compute(e); });
  remember(e, result);
  return result;
}

std::vector<llvm::Value*> ValueEmitter::values_of(const std::vector<Expr>& list) {
  std::vector<Value*> values;
  values.reserve(list.size());
  for (const Expr& e : list) values.push_back(value(e));
  return values;
}

void ValueEmitter::remember(const Expr& e, Value* known) {
  values_[e] = known;
  learned_.push_back(e);
  if (e->reads_memory) reads_.push_back(e);
  if (e->op == Op::Load) memories_read_.insert(b_.state().memory_of(buffer_of(e)));
}

bool ValueEmitter::has_read(const BufferPtr& buffer) const {
  return memories_read_.contains(b_.state().memory_of(buffer));
}

void ValueEmitter::forget_reads() {
  for (const Expr& e : std::exchange(reads_, {})) values_.erase(e);
  memories_read_.clear();
}

void ValueEmitter::in_scope(const std::function<void()>& f) {
  const std::size_t before = learned_.size();
  f();
  for (; learned_.size() > before; learned_.pop_back()) values_.erase(learned_.back());
}

void ValueEmitter::fail_if(Value* condition, const std::function<void()>& explain) {
  b_.fail_if(condition, [&] { in_scope(explain); });
}

llvm::Value* ValueEmitter::compute(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const int lanes = e->type.lanes;
  switch (e->op) {
    case Op::Load: return load(e);
    case Op::Bounded: return checked_index(e);
    case Op::SamePlace: {
      Value* first = locate(in[0]);
      return b_.CreateICmpEQ(first, locate(in[1]));
    }
    case Op::Math: return math_operation(b_, e, values_of(in));
    case Op::Dot: {
      const Dot dot = Dot::of(e);
      const std::vector<Value*> words = values_of(dot.words);
      return emit_dot_product(b_, b_.target(), dot, value(dot.addend), words);
    }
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
      return e->value == Mark::InRange ? b_.CreateFPToSI(a, b_.type_of(e->type))
                                       : conversion(b_, a, in[0].dtype(), e->type);
    case Op::Bitcast: return b_.CreateBitCast(a, b_.type_of(e->type));
    case Op::Broadcast: return b_.CreateVectorSplat(lanes, a);
    case Op::AnyLane: return any_lane(b_, a);
    case Op::Fma: return multiply_add(b_, a, b, value(in[2]));
    case Op::Ramp: {
      Value* steps =
          b_.CreateMul(b_.CreateVectorSplat(lanes, b), b_.CreateStepVector(b_.type_of(e->type)));
      return b_.CreateAdd(b_.CreateVectorSplat(lanes, a), steps);
    }
    case Op::Shuffle: {
      const auto& picks = e->payload_as<std::vector<int>>();
      if (lanes == 1) return b_.CreateExtractElement(a, picks.front());
      return b == nullptr ? b_.CreateShuffleVector(a, picks) : b_.CreateShuffleVector(a, b, picks);
    }
    default:
      ensure(!is_half(in[0].dtype()), "half-precision arithmetic was not expanded");
      return is_float(in[0].dtype()) ? float_operation(b_, e, a, b)
                                     : integer_operation(b_, e, a, b);
  }
}

/// Whether `e` must not, or had better not, be evaluated unless it is chosen.
bool ValueEmitter::is_lazy(const Expr& e) {
  if (e->operands.empty() || values_.contains(e)) return false;
  if (e->needs_guard) return true;
  if (const auto known = calls_library_.find(e); known != calls_library_.end())
    return known->second;
  // A call that is behind a branch of its own does not count again.
  const bool branches = e->op == Op::Select && !e->operands[0]->type.is_vector();
  const bool calls =
      is_library_call(e) ||
      (!branches && std::ranges::any_of(e->operands, [&](const Expr& x) { return is_lazy(x); }));
  return calls_library_[e] = calls;
}

llvm::Value* ValueEmitter::choice(const Expr& condition, const Expr& if_true,
                                  const Expr& if_false) {
  Value* chooser = value(condition);
  for (const Expr* side : {&if_true, &if_false}) {
    if (condition->type.is_vector() || !is_lazy(*side)) value(*side);
  }
  if (!is_lazy(if_true) && !is_lazy(if_false))
    return b_.CreateSelect(chooser, value(if_true), value(if_false));

  const std::array blocks{b_.new_block("chosen"), b_.new_block("unchosen")};
  llvm::BasicBlock* after = b_.new_block("endselect");
  const bool is_rare = !if_true->needs_guard && !is_lazy(if_false);
  b_.CreateCondBr(chooser, blocks[0], blocks[1], is_rare ? b_.unlikely() : nullptr);
  llvm::PHINode* result = llvm::IRBuilder<>(after).CreatePHI(b_.type_of(if_true->type), 2);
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

llvm::Value* ValueEmitter::checked_index(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const int lanes = e->type.lanes;
  Value* index = value(in[0]);
  Value* extent = value(in[1]);
  Value* limit = b_.CreateTrunc(extent, index->getType()->getScalarType());
  Value* is_outside =
      b_.CreateICmpUGE(index, lanes > 1 ? b_.CreateVectorSplat(lanes, limit) : limit);
  if (!is_const(in[2], 1)) is_outside = b_.CreateAnd(is_outside, value(in[2]));
  fail_if(any_lane(b_, is_outside), [&] {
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
    b_.report(has_message ? b_.text_of(std::static_pointer_cast<const std::string>(e->payload))
                          : b_.buffers.at(buffer_of(collect({in[3]}, Op::Load).front()).get()),
              values);
  });
  return index;
}

/// Outer loops' terms are added first and the constant last, so that the accesses of a tile share a
/// pointer that is computed outside the inner loop.
llvm::Value* ValueEmitter::address(const BufferPtr& buffer, const Expr& offset) {
  Linear sum = Linear::of(offset);
  if (sum.is_constant() && sum.constant == 0) return b_.buffers.at(buffer.get());
  // Only a key, under which the address is remembered.
  const Expr key = make(Op::Opaque, Int64, {offset}, 0, buffer);
  if (const auto known = values_.find(key); known != values_.end()) return known->second;

  const Linear last = sum.constant != 0
                          ? Linear(sum.constant)
                          : Linear::atom(sum.terms.back().atom, sum.terms.back().coefficient);
  Value* base = address(buffer, (sum - last).expr());
  Value* step = value(last.expr());
  // If LLVM saw that a tile's rows are evenly spaced, it would step from one to the next within the
  // inner loop, rather than keep a pointer to each.
  if (!last.is_constant() && free_variables(last.expr()).empty()) step = b_.CreateFreeze(step);
  Value* place = b_.CreateGEP(b_.stored_type(buffer->dtype), base, step);
  remember(key, place);
  return place;
}

llvm::Value* ValueEmitter::locate(const Expr& access) {
  const Expr& offset = access->operands[0];
  const bool is_narrow = offset->op == Op::Cast && offset->operands[0].dtype() == Int32;
  if (!is_contiguous(access)) return value(is_narrow ? offset->operands[0] : offset);

  return address(buffer_of(access), offset->op == Op::Ramp ? offset->operands[0] : offset);
}

llvm::Value* ValueEmitter::load(const Expr& e) {
  // Accumulators stay in registers only if they are always read whole.
  const bool is_masked = e->operands.size() > 1 && buffer_of(e)->kind != Buffer::Kind::Register;
  Value* mask = is_masked ? value(e->operands[1]) : nullptr;
  Value* place = locate(e);
  const std::vector<Expr> offsets = is_contiguous(e) ? std::vector<Expr>() : lane_offsets(e);
  const auto address_of = [&](int lane) { return address(buffer_of(e), offsets[lane]); };
  Value* loaded =
      offsets.empty() ? load_lanes(b_, e, place, mask) : load_each_lane(b_, e, address_of);
  return e.dtype() == Bool ? b_.CreateIsNotNull(loaded) : loaded;
}

}  // namespace texc::codegen
