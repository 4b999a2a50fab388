// `wmma` for m16n16k16, with 16-bit inputs and float32 accumulators.
//
// Which lane holds which element is not documented, and here it is not what a GPU does. An input
// fragment holds 16 adjacent bytes of the tile in each lane, so it depends on the layout, as on a
// GPU. An accumulator holds element 32 * i + lane of the row-major tile in its register i.

#include <cstring>

#include "fault.h"
#include "instructions/addressing.h"
#include "instructions/decoders.h"
#include "instructions/float_formats.h"
#include "instructions/lanewise.h"
#include "instructions/whole_warp.h"

namespace texc::sim {
namespace {

constexpr int kSide = 16;
constexpr int kAccumulatorRegisters = 8;
/// A float16 fragment has twice as many, as it holds each element twice.
constexpr int kInputRegisters = 4;
/// Of the start of each row or column, as the PTX document asks.
constexpr int kLineAlignment = 32;

/// The bits of `variant`. Loads and stores use the first.
enum Layout : std::uint8_t { ByColumns = 1, SecondByColumns = 2 };

struct Place {
  int line;  ///< A row, or a column if the layout is by columns.
  int along;
};

/// Where a lane's 16 bytes of an input lie. Eight lanes take an 8 x 8 quarter, which is how a GPU
/// reads shared memory, so the bank conflicts are the same.
Place input_place(int lane) { return {lane % kSide, lane / kSide * 8}; }

/// Where a lane's two floats of an accumulator's quarter lie.
Place accumulator_place(int lane, int quarter) {
  return {quarter / 2 * 8 + lane / 4, quarter % 2 * 8 + lane % 4 * 2};
}

struct Tile {
  Request request;
  u64 start;
  u64 stride;  ///< In bytes.
  int element_bytes;

  template <class PlaceOf>
  const Request& at(PlaceOf place_of) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const Place place = place_of(lane);
      request.addresses[lane] = start + place.line * stride + place.along * element_bytes;
    }
    return request;
  }
};

Tile tile_of(const Warp& warp, const Instruction& instruction, Lanes lanes, Operand base,
             int lane_bytes) {
  require_whole_warp(warp, instruction, lanes, "wmma");
  const Row& strides = *warp.read(instruction.operands[instruction.operands.size() - 2]);
  const Request request = request_at(warp, instruction, lanes, base, lane_bytes);
  for (int lane = 1; lane < kWarpSize; ++lane) {
    if (request.addresses[lane] != request.addresses[0] || strides[lane] != strides[0])
      fail_in_thread(warp.thread(lane), Result::IllegalInstruction,
                     "the address or stride of a wmma differs from that of lane 0");
  }
  const Tile tile{request, request.addresses[0], u64{strides[0]} * instruction.type.bytes(),
                  instruction.type.bytes()};
  if (tile.start % kLineAlignment != 0 || tile.stride % kLineAlignment != 0) {
    fail_in_thread(warp.thread(0), Result::MisalignedAddress,
                   "misaligned wmma: its address, {:#x}, and its stride, {}, must each be a "
                   "multiple of {} bytes",
                   tile.start - window(instruction.space), tile.stride, kLineAlignment);
  }
  return tile;
}

void load_input(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Payload payload;
  warp.block().memory.load(
      tile_of(warp, instruction, lanes, instruction.operands[instruction.count], 16)
          .at(input_place),
      payload);
  for (int i = 0; i < instruction.count; ++i) {
    Row& row = *warp.write(instruction.operands[i]);
    for (int lane = 0; lane < kWarpSize; ++lane)
      std::memcpy(&row[lane], &payload[lane][i % kInputRegisters * 4], 4);
  }
}

void move_accumulator(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const bool stores = writes(instruction.access);
  const Operand* fragment = &instruction.operands[stores ? 1 : 0];
  Tile tile = tile_of(warp, instruction, lanes,
                      instruction.operands[stores ? 0 : kAccumulatorRegisters], 8);
  for (int quarter = 0; quarter < 4; ++quarter) {
    const Request& request = tile.at([&](int lane) { return accumulator_place(lane, quarter); });
    Payload payload;
    if (!stores) warp.block().memory.load(request, payload);
    for (int i = 0; i < 2 * kWarpSize; ++i) {
      const auto [line, along] = accumulator_place(i / 2, quarter);
      const int element = instruction.variant == ByColumns ? (along + i % 2) * kSide + line
                                                           : line * kSide + along + i % 2;
      const Operand operand = fragment[element / kWarpSize];
      std::byte* bytes = &payload[i / 2][i % 2 * 4];
      if (stores) {
        std::memcpy(bytes, &(*warp.read(operand))[element % kWarpSize], 4);
      } else {
        std::memcpy(&(*warp.write(operand))[element % kWarpSize], bytes, 4);
      }
    }
    if (stores) warp.block().memory.store(request, payload);
  }
}

using Matrix = std::array<std::array<double, kSide>, kSide>;

Matrix read_input(const Warp& warp, const Operand* fragment, Type type, bool by_columns) {
  Matrix matrix;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const auto [line, along] = input_place(lane);
    for (int i = 0; i < 2 * kInputRegisters; ++i) {
      const double value = widen(warp.bits(fragment[i / 2], lane) >> i % 2 * 16 & 0xffff, type);
      (by_columns ? matrix[along + i][line] : matrix[line][along + i]) = value;
    }
  }
  return matrix;
}

/// PTX leaves the order and the rounding of the sum open. Here it is rounded once.
void multiply(Warp& warp, const Instruction& instruction, Lanes lanes) {
  require_whole_warp(warp, instruction, lanes, "wmma");
  ++warp.block().counters.matrix_multiplies;
  const Operand* d = instruction.operands.data();
  const Operand* inputs = d + kAccumulatorRegisters;
  const Operand* c = inputs + 2 * instruction.count;
  const Matrix a =
      read_input(warp, inputs, instruction.type, (instruction.variant & ByColumns) != 0);
  const Matrix b = read_input(warp, inputs + instruction.count, instruction.type,
                              (instruction.variant & SecondByColumns) != 0);
  Matrix sum;
  for (int i = 0; i < kSide * kSide; ++i)
    sum[i / kSide][i % kSide] = get<float>(warp.read(c[i / kWarpSize]), i % kWarpSize);
  for (int row = 0; row < kSide; ++row)
    for (int k = 0; k < kSide; ++k)
      for (int column = 0; column < kSide; ++column) sum[row][column] += a[row][k] * b[k][column];
  for (int i = 0; i < kSide * kSide; ++i)
    put(warp.write(d[i / kWarpSize]), i % kWarpSize,
        canonical(static_cast<float>(sum[i / kSide][i % kSide])));
}

void set_input_type(Statement& s, Type type) {
  s.require(type == kF16 || type == kBF16);
  if (type == kBF16) s.require_architecture(80);
  s.instruction.type = type;
  s.instruction.count = type == kF16 ? 2 * kInputRegisters : kInputRegisters;
}

void decode_multiply(Statement& s) {
  s.instruction.execute = multiply;
  s.instruction.variant |= s.take_one({"row", "col"}) * SecondByColumns;
  s.require(s.take("f32") && s.take("f32"));
  set_input_type(s, s.take("bf16") && s.take("bf16") ? kBF16 : kF16);
  s.destination(kF32, kAccumulatorRegisters);
  s.source(kB32, s.instruction.count);
  s.source(kB32, s.instruction.count);
  s.source(kF32, kAccumulatorRegisters);
}

void decode_transfer(Statement& s) {
  Instruction& instruction = s.instruction;
  const bool stores = s.take_one({"load", "store"}) == 1;
  instruction.access = stores ? Access::Write : Access::Read;
  instruction.space = s.take_space();
  if (s.take(stores ? "d" : "c")) {
    s.require(s.take("f32"));
    instruction.execute = move_accumulator;
    instruction.type = kF32;
    instruction.count = kAccumulatorRegisters;
  } else {
    s.require(!stores && s.take_any({"a", "b"}));
    instruction.execute = load_input;
    set_input_type(s, s.take_type());
  }
  if (!stores) s.destination(kB32, instruction.count);
  instruction.offset = s.address();
  if (stores) s.source(kF32, instruction.count);
  s.next() != nullptr ? s.source(kB32) : s.constant(kSide);
}

void decode_matrix(Statement& s) {
  s.require(s.take("m16n16k16"));
  s.instruction.variant = s.take_one({"row", "col"});
  s.take("mma") ? decode_multiply(s) : decode_transfer(s);
  decode_whole_warp(s);
}

constexpr Decoder kDecoders[] = {{"wmma", decode_matrix}};

}  // namespace

std::span<const Decoder> wmma_decoders() { return kDecoders; }

}  // namespace texc::sim
