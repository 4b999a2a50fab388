#pragma once

// Makes an instruction of a plain function: its signature gives the operands' types, and it runs in
// a loop over the lanes that the compiler can vectorise.

#include <cstdint>
#include <type_traits>
#include <utility>

#include "machine/warp.h"
#include "ptx/statement.h"

namespace texc::sim {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <class T>
inline constexpr int kBits = 8 * sizeof(T);

template <class T>
constexpr Type type_of() {
  if (std::is_same_v<T, bool>) return kPredicate;
  return {std::is_floating_point_v<T> ? Type::Float
          : std::is_signed_v<T>       ? Type::Signed
                                      : Type::Unsigned,
          kBits<T>};
}

template <auto F>
struct Lanewise;

template <class R, class... A, R (*F)(A...)>
struct Lanewise<F> {
  static void execute(Warp& warp, const Instruction& instruction, Lanes lanes) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      const Row* const sources[] = {warp.read(instruction.operands[I + 1])...};
      Row* const destination = warp.write(instruction.operands[0]);
      // Idle lanes compute too, so `F` must be harmless for any values.
      constexpr int kRows = sizeof(R) == 8 ? 2 : 1;
      Row result[kRows];
      for (int lane = 0; lane < kWarpSize; ++lane)
        put<R>(result, lane, F(get<A>(sources[I], lane)...));
      assign(destination, result, kRows, lanes);
    }(std::index_sequence_for<A...>{});
  }

  static void bind(Statement& statement) {
    statement.instruction.execute = execute;
    statement.destination(type_of<R>());
    (statement.source(type_of<A>()), ...);
  }
};

/// Makes the statement compute `F`.
template <auto F>
void compute(Statement& statement) {
  Lanewise<F>::bind(statement);
}

/// Calls `visit.template operator()<T>()` for the first of `Ts` that is `type`. Bits are unsigned.
template <class... Ts, class Visit>
void with_type(Statement& statement, Type type, Visit visit) {
  if (type.kind == Type::Bits) type.kind = Type::Unsigned;
  statement.require(((type == type_of<Ts>() && (visit.template operator()<Ts>(), true)) || ...));
}

template <class Visit>
void with_integer(Statement& statement, Type type, Visit visit) {
  with_type<std::int16_t, std::int32_t, std::int64_t, u16, u32, u64>(statement, type, visit);
}

/// For operations to which the sign makes no difference.
template <class Visit>
void with_width(Statement& statement, Type type, Visit visit) {
  if (type.kind == Type::Signed) type.kind = Type::Unsigned;
  with_type<u16, u32, u64>(statement, type, visit);
}

}  // namespace texc::sim
