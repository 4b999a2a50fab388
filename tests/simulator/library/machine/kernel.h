#pragma once

// A kernel as the machine runs it: decoded, with its calls inlined.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "machine/lanes.h"

namespace texc::sim {

/// A type of PTX, such as `.s32`.
struct Type {
  enum Kind : std::uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };
  Kind kind = Bits;
  std::uint8_t bits = 0;
  bool paired = false;  ///< Two 16-bit floats in 32 bits.

  bool operator==(const Type&) const = default;
  int bytes() const { return bits / 8; }
  bool is_float() const { return kind == Float || kind == BFloat; }
  bool is_integer() const { return kind == Unsigned || kind == Signed; }

  /// The low bits of `value`, extended to 64 as this type's sign demands.
  std::uint64_t extend(std::uint64_t value) const {
    const int spare = 64 - bits;
    if (kind == Signed) return static_cast<std::int64_t>(value << spare) >> spare;
    return value << spare >> spare;
  }
};

inline constexpr Type kPredicate{Type::Predicate, 1};
inline constexpr Type kB32{Type::Bits, 32};
inline constexpr Type kF16{Type::Float, 16};
inline constexpr Type kBF16{Type::BFloat, 16};
inline constexpr Type kF32{Type::Float, 32};
inline constexpr Type kF64{Type::Float, 64};

enum class Space : std::uint8_t { Generic, Global, Constant, Shared, Local, Parameter };

enum class Rounding : std::uint8_t { Nearest, Zero, Down, Up };

/// How an instruction uses memory. The strong kinds, from `StrongRead` on, do not race each other.
enum class Access : std::uint8_t {
  Read,
  CachedRead,  ///< `ld.global.nc`, which may miss what the same launch has written.
  Write,
  StrongRead,
  StrongWrite,
  Update,
  CompareAndSwap,
};

constexpr bool writes(Access access) {
  return access == Access::Write || access >= Access::StrongWrite;
}
constexpr bool reads(Access access) {
  return access != Access::Write && access != Access::StrongWrite;
}

/// A register, or a constant that is laid out like one.
struct Operand {
  std::uint32_t row = 0;
  bool constant = false;
  bool wide = false;     ///< It has two rows.
  bool negated = false;  ///< Only for predicates.
};

/// The rows that every kernel begins with. The first four take a row for each axis.
enum FixedRow : std::uint8_t {
  ThreadIndex = 0,
  BlockSize = 3,
  BlockIndex = 6,
  GridSize = 9,
  LaneIndex = 12,
  WarpIndex,
  OwnLane,
  LanesBelow,
  LanesUpTo,
  LanesAbove,
  LanesFrom,
  DynamicSharedBytes,
  Carry,
  Discarded,
  FirstFreeRow = Discarded + 2,
};

enum class Flow : std::uint8_t {
  Next,
  Branch,
  Exit,
  Collective,  ///< Waits for the lanes that its last operand names, then runs for them together.
  Barrier,     ///< Waits for the whole block.
};

class Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&, Lanes);

struct Instruction {
  Handler execute = nullptr;
  std::vector<Operand> operands;
  Flow flow = Flow::Next;
  bool guarded = false;
  Operand guard;
  std::uint32_t target = 0;
  std::uint32_t rank = 0;  ///< Of lanes that have diverged, those at the lowest rank run first.
  int line = 0;

  // The modifiers, for the handlers that have any.
  std::int64_t offset = 0;  ///< Added to the address.
  Type type;
  Type source_type;
  Space space = Space::Generic;
  Access access = Access::Read;
  Rounding rounding = Rounding::Nearest;
  bool flush = false;
  bool saturate = false;
  std::uint8_t count = 1;    ///< The length of a vector.
  std::uint8_t variant = 0;  ///< Its meaning is the handler's own.
  /// Of a load that NVRTC has widened, a bit for each byte that the program asked for; else 0.
  std::uint16_t used_bytes = 0;
};

/// Shared variables lie this far apart, so that no overrun reaches another.
inline constexpr std::uint32_t kSharedSpacing = 1 << 20;

struct SharedVariable {
  std::string name;
  std::uint32_t address = 0;
  std::uint32_t bytes = 0;
  bool dynamic = false;  ///< Its size is given by the launch.
};

struct Parameter {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::vector<Row> constants;
  std::uint32_t rows = FirstFreeRow;
  std::vector<Parameter> parameters;
  std::uint32_t parameter_bytes = 0;
  std::vector<SharedVariable> shared;
  std::uint32_t shared_bytes = 0;  ///< Of the static variables.
  std::uint32_t local_bytes = 0;
  unsigned max_threads = 0;
  std::array<unsigned, 3> required_block{};  ///< All zero if any will do.
};

}  // namespace texc::sim
