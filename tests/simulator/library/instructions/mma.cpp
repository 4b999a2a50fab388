// `mma`, which computes D = A B + C on tensor cores, with the fragment layouts of a GPU.
//
// One rule gives them all. A register of the warp holds 8 lines of 16 bytes: lane `l` has the word
// `l % 4` of line `l / 4`. The lines of A are its rows and those of B its columns, so both run
// along the sum. With 16 rows, A's odd registers hold the lower 8. Further registers go on along
// the sum. Of C and D, lane `l` has the columns `2 * (l % 4)` and the next, in row `l / 4` and 8
// rows below.

#include <algorithm>
#include <limits>

#include "instructions/decoders.h"
#include "instructions/float_formats.h"
#include "instructions/lanewise.h"
#include "instructions/whole_warp.h"
#include "machine/block.h"

namespace texc::sim {
namespace {

constexpr int kColumns = 8;
constexpr int kLinesPerRegister = 8;
constexpr int kWordsPerLine = 4;
constexpr int kMaxRows = 16;
constexpr int kMaxDepth = 32;

struct Form {
  std::string_view shape;
  int rows;
  int depth;
  Type::Kind kind;  ///< Of the inputs. `Signed` stands for unsigned ones too.
  int bits;         ///< 32 for `.tf32`.
  int architecture;

  int a_registers() const { return rows * depth * bits / (32 * kWarpSize); }
  int b_registers() const { return kColumns * depth * bits / (32 * kWarpSize); }
  int accumulator_registers() const { return rows * kColumns / kWarpSize; }
};

constexpr Form kForms[] = {
    {"m16n8k8", 16, 8, Type::Float, 16, 75},   {"m16n8k16", 16, 16, Type::Float, 16, 80},
    {"m16n8k8", 16, 8, Type::BFloat, 16, 80},  {"m16n8k16", 16, 16, Type::BFloat, 16, 80},
    {"m16n8k4", 16, 4, Type::Float, 32, 80},   {"m16n8k8", 16, 8, Type::Float, 32, 80},
    {"m8n8k16", 8, 16, Type::Signed, 8, 75},   {"m16n8k16", 16, 16, Type::Signed, 8, 80},
    {"m16n8k32", 16, 32, Type::Signed, 8, 80},
};

/// The element in the low bits. A double holds every input exactly, and every sum of integers.
double element(u32 bits, Type type) {
  if (type.is_integer()) return static_cast<std::int32_t>(type.extend(bits));
  return widen(type == kF32 ? bits & kTf32Bits : bits & 0xffff, type);
}

/// Calls `set(line, step, value)` for each element of an input that has `lines` rows or columns.
template <class Set>
void unpack(const Warp& warp, const Operand* fragment, int registers, int lines, Type type,
            Set set) {
  const int per_word = 32 / type.bits;
  const int stacked = lines / kLinesPerRegister;
  for (int r = 0; r < registers; ++r) {
    const Row& row = *warp.read(fragment[r]);
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const int line = r % stacked * kLinesPerRegister + lane / kWordsPerLine;
      const int word = r / stacked * kWordsPerLine + lane % kWordsPerLine;
      for (int i = 0; i < per_word; ++i)
        set(line, word * per_word + i, element(row[lane] >> i * type.bits, type));
    }
  }
}

u32 accumulate(u32 c, double sum, const Instruction& instruction) {
  if (instruction.type.is_float())
    return std::bit_cast<u32>(canonical(static_cast<float>(std::bit_cast<float>(c) + sum)));
  using Limits = std::numeric_limits<std::int32_t>;
  const std::int64_t total = static_cast<std::int32_t>(c) + static_cast<std::int64_t>(sum);
  return static_cast<u32>(
      instruction.saturate ? std::clamp<std::int64_t>(total, Limits::min(), Limits::max()) : total);
}

/// `variant` is the form, `type` is A's and `source_type` is B's. PTX leaves the order and the
/// rounding of the sum open. Here it is rounded once.
void multiply(Warp& warp, const Instruction& instruction, Lanes lanes) {
  require_whole_warp(warp, instruction, lanes, "mma");
  ++warp.block().counters.matrix_multiplies;
  const Form& form = kForms[instruction.variant];
  const Operand* d = instruction.operands.data();
  const Operand* a_fragment = d + form.accumulator_registers();
  const Operand* b_fragment = a_fragment + form.a_registers();
  const Operand* c = b_fragment + form.b_registers();

  double a[kMaxRows][kMaxDepth];
  double b[kMaxDepth][kColumns];
  unpack(warp, a_fragment, form.a_registers(), form.rows, instruction.type,
         [&](int row, int k, double value) { a[row][k] = value; });
  unpack(warp, b_fragment, form.b_registers(), kColumns, instruction.source_type,
         [&](int column, int k, double value) { b[k][column] = value; });
  double sums[kMaxRows][kColumns] = {};
  for (int row = 0; row < form.rows; ++row)
    for (int k = 0; k < form.depth; ++k)
      for (int column = 0; column < kColumns; ++column)
        sums[row][column] += a[row][k] * b[k][column];

  // D may share registers with C, in any order.
  Row results[kMaxRows * kColumns / kWarpSize];
  for (int r = 0; r < form.accumulator_registers(); ++r) {
    const Row& addends = *warp.read(c[r]);
    for (int lane = 0; lane < kWarpSize; ++lane)
      results[r][lane] =
          accumulate(addends[lane], sums[r / 2 * 8 + lane / 4][lane % 4 * 2 + r % 2], instruction);
  }
  for (int r = 0; r < form.accumulator_registers(); ++r) *warp.write(d[r]) = results[r];
}

Type take_input_type(Statement& s) {
  constexpr Type kTypes[] = {kF16, kBF16, kF32, {Type::Signed, 8}, {Type::Unsigned, 8}};
  return kTypes[s.take_one({"f16", "bf16", "tf32", "s8", "u8"})];
}

void decode_multiply(Statement& s) {
  Instruction& instruction = s.instruction;
  s.require(s.take_one({"row", "col"}) == 0 && s.take("col"));
  const Type a = instruction.type = take_input_type(s);
  const Type b = instruction.source_type = take_input_type(s);
  s.require(a == b || (a.is_integer() && b.is_integer()));
  const Type accumulator = a.is_float() ? kF32 : type_of<std::int32_t>();
  s.require(s.take_type() == accumulator && s.take_type() == accumulator);
  instruction.saturate = a.is_integer() && s.take("satfinite");

  const Type::Kind kind = a.is_integer() ? Type::Signed : a.kind;
  const Form* form = std::ranges::find_if(kForms, [&](const Form& each) {
    return each.kind == kind && each.bits == a.bits && s.take(each.shape);
  });
  s.require(form != std::end(kForms));
  s.require_architecture(form->architecture);
  instruction.execute = multiply;
  instruction.variant = form - kForms;
  s.destination(accumulator, form->accumulator_registers());
  s.source(kB32, form->a_registers());
  s.source(kB32, form->b_registers());
  s.source(accumulator, form->accumulator_registers());
  decode_whole_warp(s);
}

constexpr Decoder kDecoders[] = {{"mma", decode_multiply}};

}  // namespace

std::span<const Decoder> mma_decoders() { return kDecoders; }

}  // namespace texc::sim
