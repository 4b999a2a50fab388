#include "ir/matrix_instructions.h"

#include <algorithm>
#include <array>

namespace texc::ir {
namespace {

// clang-format off
constexpr auto instructions = std::to_array<MatrixInstruction>({
  //                                                      left      right     total    depth  sm
  {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",   Float16,  Float16,  Float32, 16,    80},
  {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32",    Float16,  Float16,  Float32, 8,     75},
  {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", BFloat16, BFloat16, Float32, 16,    80},
  {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32",  Float32,  Float32,  Float32, 8,     80},
  {"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32",     Int8,     Int8,     Int32,   32,    80},
  {"mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32",     UInt8,    Int8,     Int32,   32,    80},
  {"mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32",     Int8,     UInt8,    Int32,   32,    80},
  {"mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32",     UInt8,    UInt8,    Int32,   32,    80},
});
// clang-format on

}  // namespace

const MatrixInstruction* matrix_instruction(const Gpu& gpu, DType left, DType right) {
  const auto* found = std::ranges::find_if(instructions, [&](const MatrixInstruction& each) {
    return each.left == left && each.right == right &&
           each.first_architecture <= gpu.architecture &&
           (gpu.allows_tf32 || !each.rounds_factors());
  });
  return found == instructions.end() ? nullptr : found;
}

}  // namespace texc::ir
