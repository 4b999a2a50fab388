#include "codegen/llvm/dot_products.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>
#include <array>
#include <bit>

#include "ir/vectors.h"

namespace texc::codegen {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;

constexpr int narrowest_lanes = 4;

/// An instruction on vectors of one width.
struct Form {
  std::string_view name;
  int lanes;
  bool is_x86;
  const char* feature;
  id::ID intrinsic;
};

constexpr auto forms = std::to_array<Form>({
    {"vpdpbusd", 4, true, "+avxvnni", id::x86_avx512_vpdpbusd_128},
    {"vpdpbusd", 8, true, "+avxvnni", id::x86_avx512_vpdpbusd_256},
    {"vpdpbusd", 16, true, "+avx512vnni", id::x86_avx512_vpdpbusd_512},
    {"vpdpwssd", 4, true, "+avxvnni", id::x86_avx512_vpdpwssd_128},
    {"vpdpwssd", 8, true, "+avxvnni", id::x86_avx512_vpdpwssd_256},
    {"vpdpwssd", 16, true, "+avx512vnni", id::x86_avx512_vpdpwssd_512},
    {"vpmaddubsw", 4, true, "+ssse3", id::x86_ssse3_pmadd_ub_sw_128},
    {"vpmaddubsw", 8, true, "+avx2", id::x86_avx2_pmadd_ub_sw},
    {"vpmaddubsw", 16, true, "+avx512bw", id::x86_avx512_pmaddubs_w_512},
    {"vpmaddwd", 4, true, "+sse2", id::x86_sse2_pmadd_wd},
    {"vpmaddwd", 8, true, "+avx2", id::x86_avx2_pmadd_wd},
    {"vpmaddwd", 16, true, "+avx512bw", id::x86_avx512_pmaddw_d_512},
    {"sdot", 4, false, "+dotprod", id::aarch64_neon_sdot},
    {"udot", 4, false, "+dotprod", id::aarch64_neon_udot},
});

int lanes_of(const Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

/// Emits the part of a dot product that one register holds.
class Register {
 public:
  Register(llvm::IRBuilder<>& builder, int first, int lanes)
      : b_(builder), first_(first), lanes_(lanes) {}

  Value* sum(const ir::Dot& dot, Value* addend, const std::vector<Value*>& words) {
    const ir::DotInstruction& instruction = *dot.instruction;
    Value* total = own_lanes(addend);
    Value* narrow = nullptr;
    for (std::size_t pair = 0; 2 * pair < words.size(); ++pair) {
      Value* left = parts(words[2 * pair], instruction);
      Value* right = parts(words[2 * pair + 1], instruction);
      if (instruction.accumulates) {
        total = call(instruction.name, {total, left, right});
      } else if (!instruction.sums_in_int16) {
        total = b_.CreateAdd(total, call(instruction.name, {left, right}));
      } else {
        Value* step = call(instruction.name, {left, right});
        narrow = pair % dot.run == 0 ? step : b_.CreateAdd(narrow, step);
        if ((pair + 1) % dot.run != 0 && 2 * pair + 2 < words.size()) continue;
        Value* ones = llvm::ConstantInt::get(narrow->getType(), 1);
        total = b_.CreateAdd(total, call("vpmaddwd", {narrow, ones}));
      }
    }
    return total;
  }

 private:
  llvm::Type* vector_of(int bits, int count) const {
    return llvm::FixedVectorType::get(b_.getIntNTy(bits), count);
  }

  /// This register's lanes of `all`. Those past its end repeat its last lane.
  Value* own_lanes(Value* all) const {
    if (!all->getType()->isVectorTy()) return b_.CreateVectorSplat(lanes_, all);
    if (Value* each = llvm::getSplatValue(all)) return b_.CreateVectorSplat(lanes_, each);
    std::vector<int> picks = ir::lane_range(first_, lanes_);
    for (int& pick : picks) pick = std::min(pick, lanes_of(all) - 1);
    return b_.CreateShuffleVector(all, picks);
  }

  Value* parts(Value* words, const ir::DotInstruction& instruction) const {
    const int count = lanes_ * instruction.parts();
    const int stored = static_cast<int>(words->getType()->getScalarSizeInBits());
    Value* narrow =
        b_.CreateBitCast(own_lanes(words), vector_of(stored / instruction.parts(), count));
    return b_.CreateSExt(narrow, vector_of(32 / instruction.parts(), count));
  }

  Value* call(std::string_view name, std::vector<Value*> operands) const {
    const Form& form = *std::ranges::find_if(
        forms, [&](const Form& each) { return each.name == name && each.lanes == lanes_; });
    if (!form.is_x86) return b_.CreateIntrinsic(vector_of(32, lanes_), form.intrinsic, operands);
    // Versions of LLVM differ in whether VNNI's operands are words or parts.
    llvm::FunctionType* type = id::getType(b_.getContext(), form.intrinsic);
    for (unsigned i = 0; i < operands.size(); ++i)
      operands[i] = b_.CreateBitCast(operands[i], type->getParamType(i));
    return b_.CreateIntrinsic(type->getReturnType(), form.intrinsic, operands);
  }

  llvm::IRBuilder<>& b_;
  int first_;
  int lanes_;
};

}  // namespace

std::vector<std::string> dot_instructions_of(const llvm::MCSubtargetInfo& cpu, int vector_bytes) {
  std::vector<std::string> names;
  for (const Form& form : forms) {
    if (form.is_x86 == cpu.getTargetTriple().isX86() && 4 * form.lanes == vector_bytes &&
        cpu.checkFeatures(form.feature))
      names.emplace_back(form.name);
  }
  return names;
}

Value* emit_dot_product(llvm::IRBuilder<>& builder, const ir::Target& target, const ir::Dot& dot,
                        Value* addend, const std::vector<Value*>& words) {
  const int lanes = lanes_of(addend);
  const int step = std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes))),
                              narrowest_lanes, target.vector_bytes / 4);
  std::vector<Value*> registers;
  for (int first = 0; first < lanes; first += step)
    registers.push_back(Register(builder, first, step).sum(dot, addend, words));
  if (lanes == 1) return builder.CreateExtractElement(registers.front(), std::uint64_t{0});
  Value* all =
      registers.size() == 1 ? registers.front() : llvm::concatenateVectors(builder, registers);
  return builder.CreateShuffleVector(all, ir::lane_range(0, lanes));
}

}  // namespace texc::codegen
