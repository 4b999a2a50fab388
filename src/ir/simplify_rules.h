#pragma once

// The simplifier's rewrites that need no facts, as one table. Each looks at a node whose operands
// are already simplified. Sums, divisions and comparisons of indices need no rules: simplify.cpp
// reasons about their terms and ranges.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "ir/node.h"

namespace texc::ir {

class OpSet {
 public:
  constexpr OpSet(std::initializer_list<Op> ops) {
    for (const Op op : ops) bits_ |= bit_of(op);
  }
  constexpr bool contains(Op op) const { return (bits_ & bit_of(op)) != 0; }

 private:
  static constexpr std::uint64_t bit_of(Op op) { return std::uint64_t{1} << static_cast<int>(op); }

  std::uint64_t bits_ = 0;
};

struct Rule {
  std::string_view example;
  OpSet ops;  ///< Of the nodes that it is tried on.
  bool (*applies)(const Expr& e);
  Expr (*result)(const Expr& e);
};

/// tests/ir/simplify_rules_test.cpp checks each of these against the interpreter.
std::span<const Rule> simplify_rules();

/// What the first rule that applies makes of `e`, or else `e`.
Expr apply_rules(const Expr& e);

}  // namespace texc::ir
