// `ldmatrix`, which loads one, two or four 8 x 8 matrices of 16-bit elements from shared memory.
//
// Lane `8 * m + r` gives the address of row `r` of matrix `m`, and counts as the reader of its 16
// bytes. Register `m` of lane `l` gets the elements `2 * (l % 4)` and the next of row `l / 4`, or
// with `.trans` of column `l / 4`.

#include <cstring>

#include "instructions/addressing.h"
#include "instructions/decoders.h"
#include "instructions/lanewise.h"
#include "instructions/whole_warp.h"

namespace texc::sim {
namespace {

constexpr int kSide = 8;
constexpr int kRowBytes = kSide * sizeof(u16);

/// The bits of `variant`.
enum Option : std::uint8_t { Transposes = 1, NeedsEveryAddress = 2 };

void load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  require_whole_warp(warp, instruction, lanes, "ldmatrix");
  Memory& memory = warp.block().memory;
  const Lanes givers = kAllLanes >> (kWarpSize - kSide * instruction.count);
  Request request =
      request_at(warp, instruction, givers, instruction.operands[instruction.count], kRowBytes);
  request.space = Space::Shared;  // A generic address too must point there.
  request.loads_matrices = true;
  if ((instruction.variant & NeedsEveryAddress) != 0)
    for (const int lane : Each{~givers}) memory.check_shared_address(request, lane);
  Payload rows;
  memory.load(request, rows);

  for (int matrix = 0; matrix < instruction.count; ++matrix) {
    const auto element = [&](int line, int along) {
      if ((instruction.variant & Transposes) != 0) std::swap(line, along);
      u16 value;
      std::memcpy(&value, &rows[matrix * kSide + line][along * sizeof value], sizeof value);
      return u32{value};
    };
    Row& to = *warp.write(instruction.operands[matrix]);
    for (int lane = 0; lane < kWarpSize; ++lane)
      to[lane] = element(lane / 4, lane % 4 * 2) | element(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

void decode_load(Statement& s) {
  Instruction& instruction = s.instruction;
  s.require_architecture(75);
  s.require(s.take("m8n8") && s.take("b16"));
  instruction.execute = load;
  instruction.space = s.take_space();
  s.require(instruction.space == Space::Shared || instruction.space == Space::Generic);
  instruction.count = 1 << s.take_one({"x1", "x2", "x4"});
  instruction.variant =
      (s.take("trans") ? Transposes : 0) | (s.architecture() < 80 ? NeedsEveryAddress : 0);
  s.destination(kB32, instruction.count);
  instruction.offset = s.address();
  decode_whole_warp(s);
}

constexpr Decoder kDecoders[] = {{"ldmatrix", decode_load}};

}  // namespace

std::span<const Decoder> load_matrix_decoders() { return kDecoders; }

}  // namespace texc::sim
