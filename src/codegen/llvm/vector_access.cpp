#include "codegen/llvm/vector_access.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "ir/vectors.h"
#include "texc/maths.h"

namespace texc::codegen {

using namespace ir;
using llvm::Value;

namespace {

/// Whether a few narrow stores are faster than one masked store.
bool prefers_pieces(const Target& target, Type type) {
  return !target.can_mask(type.dtype) ||
         (target.has_slow_masked_stores &&
          std::cmp_greater(type.lanes * size_of(type.dtype), target.vector_bytes));
}

/// The running lanes of a constant mask, if they are next to each other.
struct LaneRun {
  int first = 0;
  int count = 0;
};
std::optional<LaneRun> constant_run(Value* mask, int lanes) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(mask);
  if (constant == nullptr) return std::nullopt;
  LaneRun run;
  for (int lane = 0; lane < lanes; ++lane) {
    if (constant->getAggregateElement(lane)->isNullValue()) continue;
    if (run.count == 0) run.first = lane;
    if (run.first + run.count++ != lane) return std::nullopt;
  }
  return run;
}

/// Whether a constant in the mask rules out all of these lanes.
bool are_idle(Value* mask, const std::vector<int>& lanes) {
  if (const auto* both = llvm::dyn_cast<llvm::BinaryOperator>(mask)) {
    return both->getOpcode() == llvm::Instruction::And &&
           (are_idle(both->getOperand(0), lanes) || are_idle(both->getOperand(1), lanes));
  }
  const auto* constant = llvm::dyn_cast<llvm::Constant>(mask);
  return constant != nullptr && std::ranges::all_of(lanes, [&](int lane) {
           return constant->getAggregateElement(lane)->isNullValue();
         });
}

/// A loop, since this is for edges, where small code matters more than speed.
void for_each_running_lane(FunctionBuilder& builder, const Expr& access, Value* place, Value* mask,
                           Value* lanes,
                           const std::function<void(Value* element, Value* lane)>& f) {
  const auto element_of = [&](Value* slot, llvm::Type* type, Value* lane) {
    return builder.CreateLoad(type, builder.CreateGEP(type, slot, lane));
  };
  llvm::Type* element = builder.stored_type(access.dtype());
  Value* running =
      builder.spill(builder.CreateZExt(mask, builder.stored_type(access->type.with(Bool))));
  Value* offsets = is_contiguous(access) ? nullptr : builder.spill(place);
  builder.repeat(
      builder.getInt64(0), builder.getInt64(access->type.lanes), "lane", [&](Value* lane) {
        Value* own = builder.CreateGEP(element, lanes, lane);
        Value* in_memory =
            offsets == nullptr
                ? builder.CreateGEP(element, place, lane)
                : builder.CreateGEP(element, builder.buffers.at(buffer_of(access).get()),
                                    element_of(offsets, place->getType()->getScalarType(), lane));
        // An idle lane copies onto itself.
        f(builder.CreateSelect(
              builder.CreateIsNotNull(element_of(running, builder.getInt8Ty(), lane)), in_memory,
              own),
          own);
      });
}

/// LLVM may compile its generic masked load to a read of a whole AVX register, where it works out
/// that none of that register's lanes runs. So this uses the x86 intrinsic.
Value* load_under_avx_masks(FunctionBuilder& builder, const Expr& e, Value* place, Value* mask) {
  namespace x86 = llvm::Intrinsic;
  const int lanes = e->type.lanes;
  const int bytes = static_cast<int>(size_of(e.dtype()));
  const bool is_wide = lanes * bytes > 16;
  const int step = (is_wide ? 32 : 16) / bytes;
  const x86::ID instruction =
      bytes == 4 ? (is_wide ? x86::x86_avx_maskload_ps_256 : x86::x86_avx_maskload_ps)
                 : (is_wide ? x86::x86_avx_maskload_pd_256 : x86::x86_avx_maskload_pd);
  llvm::Type* element = builder.stored_type(e.dtype());
  auto* part = llvm::FixedVectorType::get(element, step);

  // Widened whole, a comparison's result stays as it is; its shuffled bits would be packed first.
  Value* words =
      builder.CreateSExt(mask, llvm::FixedVectorType::get(builder.getIntNTy(8 * bytes), lanes));
  std::vector<Value*> registers;
  for (int first = 0; first < lanes; first += step) {
    std::vector<int> picks = lane_range(first, std::min(step, lanes - first));
    if (are_idle(mask, picks)) {
      registers.push_back(llvm::Constant::getNullValue(part));
      continue;
    }
    picks.resize(step, lanes);
    Value* running =
        builder.CreateShuffleVector(words, llvm::Constant::getNullValue(words->getType()), picks);
    Value* from = builder.CreateConstGEP1_64(element, place, first);
    const auto* constant = llvm::dyn_cast<llvm::Constant>(running);
    Value* loaded =
        constant != nullptr && constant->isAllOnesValue()
            ? static_cast<Value*>(builder.CreateAlignedLoad(part, from, llvm::Align(bytes)))
            : builder.CreateIntrinsic(instruction, {}, {from, running});
    registers.push_back(builder.CreateBitCast(
        builder.tagged(llvm::cast<llvm::Instruction>(loaded), buffer_of(e)), part));
  }
  Value* all =
      registers.size() == 1 ? registers.front() : llvm::concatenateVectors(builder, registers);
  return builder.CreateShuffleVector(all, lane_range(0, lanes));
}

/// Each bit of `count` stands for a piece of that many lanes. With no branch, a piece whose bit is
/// clear goes to the stack instead.
void store_prefix(FunctionBuilder& builder, const Expr& target, Value* place, const Expr& count,
                  Value* stored, const std::function<Value*(const Expr&)>& value_of) {
  llvm::Type* element = stored->getType()->getScalarType();
  const llvm::Align align(size_of(target.dtype()));
  const int lanes = target->type.lanes;
  Value* slot = builder.stack_slot(stored->getType(), 2);  // An unused piece may start at the end.
  Value* unused = builder.stack_slot(stored->getType());
  builder.CreateStore(stored, slot);
  Value* bits = value_of(clamp(count, 0, lanes));
  for (unsigned piece = std::bit_floor(static_cast<unsigned>(lanes)); piece > 0; piece /= 2) {
    Value* first = builder.CreateAnd(bits, -2 * std::int64_t{piece});
    Value* part = builder.CreateAlignedLoad(llvm::FixedVectorType::get(element, piece),
                                            builder.CreateGEP(element, slot, first), align);
    Value* runs = builder.CreateIsNotNull(builder.CreateAnd(bits, piece));
    builder.CreateAlignedStore(
        part, builder.CreateSelect(runs, builder.CreateGEP(element, place, first), unused), align);
  }
}

}  // namespace

bool is_contiguous(const Expr& access) {
  const Expr& offset = access->operands[0];
  return !offset->type.is_vector() || (offset->op == Op::Ramp && is_const(offset->operands[1], 1));
}

Value* load_each_lane(FunctionBuilder& builder, const Expr& e,
                      const std::function<Value*(int lane)>& address_of) {
  llvm::Type* type = builder.stored_type(e->type);
  const llvm::Align align(size_of(e.dtype()));
  Value* result = llvm::Constant::getNullValue(type);
  for (int lane = 0; lane < e->type.lanes; ++lane) {
    llvm::LoadInst* element =
        builder.CreateAlignedLoad(type->getScalarType(), address_of(lane), align);
    result = builder.CreateInsertElement(result, builder.tagged(element, buffer_of(e)), lane);
  }
  return result;
}

Value* load_lanes(FunctionBuilder& builder, const Expr& e, Value* place, Value* mask) {
  const BufferPtr buffer = buffer_of(e);
  llvm::Type* type = builder.stored_type(e->type);
  llvm::Type* element = type->getScalarType();
  const llvm::Align align(size_of(e.dtype()));
  Value* result = llvm::Constant::getNullValue(type);
  if (mask == nullptr && is_contiguous(e))
    return builder.tagged(builder.CreateAlignedLoad(type, place, align), buffer);
  if (mask == nullptr) {
    return load_each_lane(builder, e, [&](int lane) {
      return builder.CreateGEP(element, builder.buffers.at(buffer.get()),
                               builder.CreateExtractElement(place, lane));
    });
  }
  if (is_contiguous(e) && builder.target().can_mask(e.dtype())) {
    return builder.target().has_avx_masks
               ? load_under_avx_masks(builder, e, place, mask)
               : builder.tagged(builder.CreateMaskedLoad(type, place, align, mask, result), buffer);
  }
  if (const auto run = constant_run(mask, e->type.lanes); run && is_contiguous(e)) {
    if (run->count == 0) return result;
    std::vector<int> picks(e->type.lanes, run->count);
    std::iota(picks.begin() + run->first, picks.begin() + run->first + run->count, 0);
    auto* part = llvm::FixedVectorType::get(element, run->count);
    Value* from = builder.CreateConstGEP1_64(element, place, run->first);
    return builder.CreateShuffleVector(
        builder.tagged(builder.CreateAlignedLoad(part, from, align), buffer),
        llvm::Constant::getNullValue(part), picks);
  }
  Value* slot = builder.spill(result);
  for_each_running_lane(builder, e, place, mask, slot, [&](Value* from, Value* own) {
    builder.CreateStore(builder.CreateAlignedLoad(element, from, align), own);
  });
  return builder.CreateLoad(type, slot);
}

void store_lanes(FunctionBuilder& builder, const Expr& target, Value* place, Value* mask,
                 Value* stored, const std::function<Value*(const Expr&)>& value_of) {
  const BufferPtr buffer = buffer_of(target);
  llvm::Type* element = stored->getType()->getScalarType();
  const llvm::Align align(size_of(target.dtype()));
  const Target& cpu = builder.target();
  // Accumulators stay in registers only if they are always written whole.
  if (mask != nullptr && buffer->kind == Buffer::Kind::Register && is_contiguous(target)) {
    stored = builder.CreateSelect(mask, stored, load_lanes(builder, target, place, nullptr));
    mask = nullptr;
  }
  if (mask == nullptr && is_contiguous(target)) {
    builder.tagged(builder.CreateAlignedStore(stored, place, align), buffer);
  } else if (mask == nullptr) {
    for (int lane = 0; lane < target->type.lanes; ++lane) {
      Value* to = builder.CreateGEP(element, builder.buffers.at(buffer.get()),
                                    builder.CreateExtractElement(place, lane));
      builder.tagged(
          builder.CreateAlignedStore(builder.CreateExtractElement(stored, lane), to, align),
          buffer);
    }
  } else if (const auto run = constant_run(mask, target->type.lanes);
             run && is_contiguous(target)) {
    // A few narrow stores: masked ones are slow on AMD's CPUs before AVX-512.
    if (run->count == 0) return;
    Value* part = builder.CreateShuffleVector(stored, lane_range(run->first, run->count));
    builder.tagged(builder.CreateAlignedStore(
                       part, builder.CreateConstGEP1_64(element, place, run->first), align),
                   buffer);
  } else if (const Expr count = leading_lanes(target->operands[1]);
             count.defined() && is_contiguous(target) && prefers_pieces(cpu, target->type)) {
    store_prefix(builder, target, place, count, stored, value_of);
  } else if (is_contiguous(target) && cpu.can_mask(target.dtype())) {
    builder.tagged(builder.CreateMaskedStore(stored, place, align, mask), buffer);
  } else {
    Value* slot = builder.spill(stored);
    for_each_running_lane(builder, target, place, mask, slot, [&](Value* to, Value* own) {
      builder.CreateAlignedStore(builder.CreateLoad(element, own), to, align);
    });
  }
}

}  // namespace texc::codegen
