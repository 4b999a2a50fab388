#pragma once

// Instructions that sum several products of narrow integers in each lane, as data.
//
// A lane of an operand is a *word*: two or four *parts* side by side. Whole words are loaded,
// broadcast and packed into panels as floats are, so that the tiles of a float product serve.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/node.h"
#include "ir/target.h"

namespace texc::ir {

struct DotInstruction {
  std::string_view name;
  /// The types of the parts of its two operands.
  DType left;
  DType right;
  /// It adds to an accumulator itself. Any other is followed by an addition.
  bool accumulates;
  /// It sums pairs of products in `int16`, and saturates. A further multiplication by ones widens
  /// those sums, and serves several steps if theirs fit.
  bool sums_in_int16 = false;

  int parts() const { return 4 / static_cast<int>(size_of(left)); }
};

/// bfloat16's are not here: those of both architectures flush denormals to zero.
inline constexpr auto dot_instructions = std::to_array<DotInstruction>({
    {"vpdpbusd", UInt8, Int8, true},
    {"vpdpwssd", Int16, Int16, true},
    {"vpmaddubsw", UInt8, Int8, false, true},
    {"vpmaddwd", Int16, Int16, false},
    {"sdot", Int8, Int8, true},
    {"udot", UInt8, UInt8, true},
});

/// An `Error` that lists the names, if there is no such instruction.
const DotInstruction& dot_instruction(std::string_view name);

/// The parts have one type, and fill 16 or 32 bits.
Expr make_word(std::vector<Expr> parts);

/// The parts of an `Op::Dot` node.
struct Dot {
  const DotInstruction* instruction;
  /// How many pairs of words may be summed in `int16`, if the instruction does that.
  int run;
  Expr addend;
  /// Left and right in turn. One of 16 bits holds two `int8`, which are widened in registers.
  std::vector<Expr> words;

  static Dot of(const Expr& dot);
  Expr expr() const;

  int pairs() const { return static_cast<int>(words.size() / 2); }
  int multiplications() const;
};

/// `total + dot` as one node, given a `dot` that adds nothing. If `total` is another of its kind,
/// that takes the words.
Expr add_dot(const Expr& total, const Expr& dot);

/// A word, or a dot product that the target has no instruction for, in plain arithmetic. Any other
/// node stays as it is.
Expr expand_dot_product(const Expr& e, const Target& target);

}  // namespace texc::ir
