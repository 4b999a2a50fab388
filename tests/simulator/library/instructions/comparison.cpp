// Comparisons, and the choice between two values.

#include <cmath>

#include "instructions/decoders.h"
#include "instructions/float_formats.h"
#include "instructions/lanewise.h"

namespace texc::sim {
namespace {

/// How two values can stand to each other. A comparison is the set of those for which it holds.
enum Outcome : std::uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <class T, bool Flushes = false>
bool compare(T a, T b, u32 outcomes) {
  if constexpr (Flushes) return compare(flushed(a), flushed(b), outcomes);
  const u32 ordered = (a < b ? Less : 0) | (a == b ? Equal : 0) | (a > b ? Greater : 0);
  return ((ordered != 0 ? ordered : u32{Unordered}) & outcomes) != 0;
}

u32 take_outcomes(Statement& s, Type type) {
  // In the order of their sets, which count from 1.
  if (const auto ordered = s.take_any({"lt", "eq", "le", "gt", "ne", "ge"})) return *ordered + 1;
  if (type.is_float())
    return s.take_one({"num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"}) + 7;
  constexpr u32 kUnsigned[] = {Less, Less | Equal, Greater, Greater | Equal};
  s.require(type.kind == Type::Unsigned);
  return kUnsigned[s.take_one({"lo", "ls", "hi", "hs"})];
}

void decode_comparison(Statement& s) {
  const Type type = s.take_type();
  const u32 outcomes = take_outcomes(s, type);
  with_type<std::int16_t, std::int32_t, std::int64_t, u16, u32, u64, float, double>(
      s, type, [&]<class T> { s.instruction.execute = Lanewise<compare<T>>::execute; });
  if (type == kF32 && s.take("ftz"))
    s.instruction.execute = Lanewise<compare<float, true>>::execute;
  s.destination(kPredicate);
  s.source(type);
  s.source(type);
  s.constant(outcomes);
}

template <class T>
bool is_of_class(T a, u32 wanted) {
  const bool answers[] = {std::isfinite(a),
                          std::isinf(a),
                          !std::isnan(a),
                          std::isnan(a),
                          std::isnormal(a) || a == 0,
                          std::fpclassify(a) == FP_SUBNORMAL};
  return answers[wanted];
}

void decode_test(Statement& s) {
  const int wanted =
      s.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = s.take_type();
  with_type<float, double>(
      s, type, [&]<class T> { s.instruction.execute = Lanewise<is_of_class<T>>::execute; });
  s.destination(kPredicate);
  s.source(type);
  s.constant(wanted);
}

template <class T>
T select(T a, T b, u32 condition) {
  return condition != 0 ? a : b;
}

void decode_select(Statement& s) {
  const Type type = s.take_type();
  s.instruction.execute =
      type.bits == 64 ? Lanewise<select<u64>>::execute : Lanewise<select<u32>>::execute;
  s.destination(type);
  s.source(type);
  s.source(type);
  s.source(kPredicate);
}

constexpr Decoder kDecoders[] = {
    {"setp", decode_comparison}, {"testp", decode_test}, {"selp", decode_select}};

}  // namespace

std::span<const Decoder> comparison_decoders() { return kDecoders; }

}  // namespace texc::sim
