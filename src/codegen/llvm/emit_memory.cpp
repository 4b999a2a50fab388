#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "codegen/llvm/emit_module.h"
#include "codegen/llvm/emitter.h"
#include "ir/linear.h"
#include "ir/stage.h"
#include "ir/vectors.h"
#include "texc/maths.h"

namespace texc::codegen {

using namespace ir;

namespace {

/// Buffers of constant size go on the stack until a function has this much there.
constexpr std::int64_t max_stack_bytes = 64 << 10;

bool is_contiguous(const Expr& access) {
  const Expr& offset = access->operands[0];
  return !offset->type.is_vector() || (offset->op == Op::Ramp && is_const(offset->operands[1], 1));
}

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
std::optional<LaneRun> constant_run(llvm::Value* mask, int lanes) {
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
bool are_idle(llvm::Value* mask, const std::vector<int>& lanes) {
  if (const auto* both = llvm::dyn_cast<llvm::BinaryOperator>(mask)) {
    return both->getOpcode() == llvm::Instruction::And &&
           (are_idle(both->getOperand(0), lanes) || are_idle(both->getOperand(1), lanes));
  }
  const auto* constant = llvm::dyn_cast<llvm::Constant>(mask);
  return constant != nullptr && std::ranges::all_of(lanes, [&](int lane) {
           return constant->getAggregateElement(lane)->isNullValue();
         });
}

}  // namespace

llvm::Type* Emitter::stored_type(Type type) {
  return type_of(type.dtype == Bool ? type.with(UInt8) : type);
}

const Buffer* Emitter::memory_of(const BufferPtr& buffer) const {
  const Parameters& parameters = state_.parameters;
  const bool may_alias = std::ranges::any_of(parameters.aliases, [&](const Alias& alias) {
    return parameters.inputs[alias.input] == buffer || parameters.outputs[alias.output] == buffer;
  });
  return may_alias ? nullptr : buffer.get();
}

template <typename Instruction>
Instruction* Emitter::tagged(Instruction* instruction, const BufferPtr& buffer) {
  llvm::MDNode*& tag = state_.alias_tags[memory_of(buffer)];
  if (tag == nullptr) {
    llvm::MDBuilder metadata(b_.getContext());
    llvm::MDNode* type = metadata.createTBAAScalarTypeNode(std::to_string(state_.alias_tags.size()),
                                                           metadata.createTBAARoot("buffers"));
    tag = metadata.createTBAAStructTagNode(type, type, 0);
  }
  instruction->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
  return instruction;
}

/// Outer loops' terms are added first and the constant last, so that the accesses of a tile share a
/// pointer that is computed outside the inner loop.
llvm::Value* Emitter::address(const BufferPtr& buffer, const Expr& offset) {
  Linear sum = Linear::of(offset);
  if (sum.is_constant() && sum.constant == 0) return buffers_.at(buffer.get());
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
  Value* place = b_.CreateGEP(stored_type(buffer->dtype), base, step);
  remember(key, place);
  return place;
}

/// The address of a contiguous access, or the offsets of any other, which may be of 32 bits.
llvm::Value* Emitter::locate(const Expr& access) {
  const Expr& offset = access->operands[0];
  const bool is_narrow = offset->op == Op::Cast && offset->operands[0].dtype() == Int32;
  if (!is_contiguous(access)) return value(is_narrow ? offset->operands[0] : offset);

  return address(buffer_of(access), offset->op == Op::Ramp ? offset->operands[0] : offset);
}

/// A loop, since this is for edges, where small code matters more than speed.
void Emitter::for_each_running_lane(const Expr& access, Value* place, Value* mask, Value* lanes,
                                    const std::function<void(Value* element, Value* lane)>& f) {
  const auto element_of = [&](Value* slot, llvm::Type* type, Value* lane) {
    return b_.CreateLoad(type, b_.CreateGEP(type, slot, lane));
  };
  llvm::Type* element = stored_type(access.dtype());
  Value* running = spill(b_.CreateZExt(mask, stored_type(access->type.with(Bool))));
  Value* offsets = is_contiguous(access) ? nullptr : spill(place);
  repeat(b_.getInt64(0), b_.getInt64(access->type.lanes), "lane", [&](Value* lane) {
    Value* own = b_.CreateGEP(element, lanes, lane);
    Value* in_memory =
        offsets == nullptr
            ? b_.CreateGEP(element, place, lane)
            : b_.CreateGEP(element, buffers_.at(buffer_of(access).get()),
                           element_of(offsets, place->getType()->getScalarType(), lane));
    // An idle lane copies onto itself.
    f(b_.CreateSelect(b_.CreateIsNotNull(element_of(running, b_.getInt8Ty(), lane)), in_memory,
                      own),
      own);
  });
}

/// LLVM may compile its generic masked load to a read of a whole AVX register, where it works out
/// that none of that register's lanes runs. So this uses the x86 intrinsic.
llvm::Value* Emitter::load_under_avx_masks(const Expr& e, Value* place, Value* mask) {
  namespace x86 = llvm::Intrinsic;
  const int lanes = e->type.lanes;
  const int bytes = static_cast<int>(size_of(e.dtype()));
  const bool is_wide = lanes * bytes > 16;
  const int step = (is_wide ? 32 : 16) / bytes;
  const x86::ID instruction =
      bytes == 4 ? (is_wide ? x86::x86_avx_maskload_ps_256 : x86::x86_avx_maskload_ps)
                 : (is_wide ? x86::x86_avx_maskload_pd_256 : x86::x86_avx_maskload_pd);
  llvm::Type* element = stored_type(e.dtype());
  auto* part = llvm::FixedVectorType::get(element, step);

  // Widened whole, a comparison's result stays as it is; its shuffled bits would be packed first.
  Value* words = b_.CreateSExt(mask, llvm::FixedVectorType::get(b_.getIntNTy(8 * bytes), lanes));
  std::vector<Value*> registers;
  for (int first = 0; first < lanes; first += step) {
    std::vector<int> picks = lane_range(first, std::min(step, lanes - first));
    if (are_idle(mask, picks)) {
      registers.push_back(llvm::Constant::getNullValue(part));
      continue;
    }
    picks.resize(step, lanes);
    Value* running =
        b_.CreateShuffleVector(words, llvm::Constant::getNullValue(words->getType()), picks);
    Value* from = b_.CreateConstGEP1_64(element, place, first);
    const auto* constant = llvm::dyn_cast<llvm::Constant>(running);
    Value* loaded = constant != nullptr && constant->isAllOnesValue()
                        ? static_cast<Value*>(b_.CreateAlignedLoad(part, from, llvm::Align(bytes)))
                        : b_.CreateIntrinsic(instruction, {}, {from, running});
    registers.push_back(
        b_.CreateBitCast(tagged(llvm::cast<llvm::Instruction>(loaded), buffer_of(e)), part));
  }
  Value* all = registers.size() == 1 ? registers.front() : llvm::concatenateVectors(b_, registers);
  return b_.CreateShuffleVector(all, lane_range(0, lanes));
}

llvm::Value* Emitter::load_lanes(const Expr& e, Value* place, Value* mask) {
  const BufferPtr buffer = buffer_of(e);
  llvm::Type* type = stored_type(e->type);
  llvm::Type* element = type->getScalarType();
  const llvm::Align align(size_of(e.dtype()));
  Value* result = llvm::Constant::getNullValue(type);
  if (mask == nullptr && is_contiguous(e))
    return tagged(b_.CreateAlignedLoad(type, place, align), buffer);
  const std::vector<Expr> offsets = is_contiguous(e) ? std::vector<Expr>() : lane_offsets(e);
  if (mask == nullptr || !offsets.empty()) {
    for (int lane = 0; lane < e->type.lanes; ++lane) {
      Value* from = offsets.empty() ? b_.CreateGEP(element, buffers_.at(buffer.get()),
                                                   b_.CreateExtractElement(place, lane))
                                    : address(buffer, offsets[lane]);
      result = b_.CreateInsertElement(
          result, tagged(b_.CreateAlignedLoad(element, from, align), buffer), lane);
    }
    return result;
  }
  if (is_contiguous(e) && state_.target.can_mask(e.dtype())) {
    return state_.target.has_avx_masks
               ? load_under_avx_masks(e, place, mask)
               : tagged(b_.CreateMaskedLoad(type, place, align, mask, result), buffer);
  }
  if (const auto run = constant_run(mask, e->type.lanes); run && is_contiguous(e)) {
    if (run->count == 0) return result;
    std::vector<int> picks(e->type.lanes, run->count);
    std::iota(picks.begin() + run->first, picks.begin() + run->first + run->count, 0);
    auto* part = llvm::FixedVectorType::get(element, run->count);
    Value* from = b_.CreateConstGEP1_64(element, place, run->first);
    return b_.CreateShuffleVector(tagged(b_.CreateAlignedLoad(part, from, align), buffer),
                                  llvm::Constant::getNullValue(part), picks);
  }
  Value* slot = spill(result);
  for_each_running_lane(e, place, mask, slot, [&](Value* from, Value* own) {
    b_.CreateStore(b_.CreateAlignedLoad(element, from, align), own);
  });
  return b_.CreateLoad(type, slot);
}

llvm::Value* Emitter::load(const Expr& e) {
  // Accumulators stay in registers only if they are always read whole.
  const bool is_masked = e->operands.size() > 1 && buffer_of(e)->kind != Buffer::Kind::Register;
  Value* mask = is_masked ? value(e->operands[1]) : nullptr;
  Value* loaded = load_lanes(e, locate(e), mask);
  return e.dtype() == Bool ? b_.CreateIsNotNull(loaded) : loaded;
}

/// Each bit of `count` stands for a piece of that many lanes. With no branch, a piece whose bit is
/// clear goes to the stack instead.
void Emitter::store_prefix(const Expr& target, Value* place, const Expr& count, Value* stored) {
  llvm::Type* element = stored->getType()->getScalarType();
  const llvm::Align align(size_of(target.dtype()));
  const int lanes = target->type.lanes;
  Value* slot = stack_slot(stored->getType(), 2);  // An unused piece may start at the end.
  Value* unused = stack_slot(stored->getType());
  b_.CreateStore(stored, slot);
  Value* bits = value(clamp(count, 0, lanes));
  for (unsigned piece = std::bit_floor(static_cast<unsigned>(lanes)); piece > 0; piece /= 2) {
    Value* first = b_.CreateAnd(bits, -2 * std::int64_t{piece});
    Value* part = b_.CreateAlignedLoad(llvm::FixedVectorType::get(element, piece),
                                       b_.CreateGEP(element, slot, first), align);
    Value* runs = b_.CreateIsNotNull(b_.CreateAnd(bits, piece));
    b_.CreateAlignedStore(part, b_.CreateSelect(runs, b_.CreateGEP(element, place, first), unused),
                          align);
  }
}

void Emitter::store_lanes(const Expr& target, Value* place, Value* mask, Value* stored) {
  const BufferPtr buffer = buffer_of(target);
  llvm::Type* element = stored->getType()->getScalarType();
  const llvm::Align align(size_of(target.dtype()));
  const Target& cpu = state_.target;
  if (mask == nullptr && is_contiguous(target)) {
    tagged(b_.CreateAlignedStore(stored, place, align), buffer);
  } else if (mask == nullptr) {
    for (int lane = 0; lane < target->type.lanes; ++lane) {
      Value* to =
          b_.CreateGEP(element, buffers_.at(buffer.get()), b_.CreateExtractElement(place, lane));
      tagged(b_.CreateAlignedStore(b_.CreateExtractElement(stored, lane), to, align), buffer);
    }
  } else if (const auto run = constant_run(mask, target->type.lanes);
             run && is_contiguous(target)) {
    // A few narrow stores: masked ones are slow on AMD's CPUs before AVX-512.
    if (run->count == 0) return;
    Value* part = b_.CreateShuffleVector(stored, lane_range(run->first, run->count));
    tagged(b_.CreateAlignedStore(part, b_.CreateConstGEP1_64(element, place, run->first), align),
           buffer);
  } else if (const Expr count = leading_lanes(target->operands[1]);
             count.defined() && is_contiguous(target) && prefers_pieces(cpu, target->type)) {
    store_prefix(target, place, count, stored);
  } else if (is_contiguous(target) && cpu.can_mask(target.dtype())) {
    tagged(b_.CreateMaskedStore(stored, place, align, mask), buffer);
  } else {
    Value* slot = spill(stored);
    for_each_running_lane(target, place, mask, slot, [&](Value* to, Value* own) {
      b_.CreateAlignedStore(b_.CreateLoad(element, own), to, align);
    });
  }
}

void Emitter::store(const Expr& target, Value* place, Value* mask, Value* stored) {
  stored = b_.CreateZExtOrBitCast(stored, stored_type(target->type));
  if (mask != nullptr && buffer_of(target)->kind == Buffer::Kind::Register &&
      is_contiguous(target)) {
    stored = b_.CreateSelect(mask, stored, load_lanes(target, place, nullptr));
    mask = nullptr;
  }
  store_lanes(target, place, mask, stored);
}

void Emitter::allocate(const BufferPtr& buffer) {
  // Each copy of an unrolled body allocates the same buffer.
  if (buffers_.contains(buffer.get())) return;
  constexpr std::int64_t too_large = std::numeric_limits<std::int64_t>::max();
  const bool is_register = buffer->kind == Buffer::Kind::Register;
  const auto element_bytes = static_cast<std::int64_t>(size_of(buffer->dtype));
  double estimate = static_cast<double>(element_bytes);
  for (const Expr& extent : buffer->shape) {
    estimate *=
        is_const(extent) ? static_cast<double>(extent->value) : static_cast<double>(too_large);
  }
  if (is_register || static_cast<double>(stack_bytes_) + estimate <= max_stack_bytes) {
    const std::int64_t bytes =
        static_cast<std::int64_t>(estimate) + (is_register ? 0 : overhang_bytes);
    auto* slot = llvm::cast<llvm::AllocaInst>(
        stack_slot(stored_type(buffer->dtype), bytes / element_bytes, buffer->name));
    slot->setAlignment(llvm::Align(state_.target.vector_bytes));
    if (!is_register) stack_bytes_ += bytes;
    buffers_[buffer.get()] = slot;
    return;
  }

  // In floating point, which cannot wrap, to see whether the exact product would.
  Value* bytes = b_.getInt64(element_bytes);
  Value* rough = llvm::ConstantFP::get(b_.getDoubleTy(), static_cast<double>(element_bytes));
  for (const Expr& extent : buffer->shape) {
    bytes = b_.CreateMul(bytes, value(extent));
    rough = b_.CreateFMul(rough, b_.CreateSIToFP(value(extent), b_.getDoubleTy()));
  }
  Value* fits = b_.CreateFCmpOLT(rough, llvm::ConstantFP::get(b_.getDoubleTy(), 0x1p62));
  bytes = b_.CreateSelect(fits, b_.CreateAdd(bytes, b_.getInt64(overhang_bytes)),
                          b_.getInt64(too_large));
  Value* memory = buffers_[buffer.get()] = call_runtime(Service::Allocate, b_.getPtrTy(), {bytes});
  memory->setName(buffer->name);
  fail_if(b_.CreateIsNull(memory));
  on_heap_.push_back(buffer);
}

void Emitter::release(const BufferPtr& buffer) {
  const auto held = std::ranges::find(on_heap_, buffer);
  if (held == on_heap_.end()) return;
  call_runtime(Service::Release, b_.getVoidTy(), {buffers_.at(buffer.get())});
  buffers_.erase(buffer.get());
  on_heap_.erase(held);
}

}  // namespace texc::codegen
