#pragma once

// The one expression node, used from the tensor graph down to vector code.
//
// Nodes are immutable and interned: equal expressions are the same node, so comparing and hashing
// take constant time, and a walk that remembers nodes meets each subexpression once.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "texc/expr.h"

namespace texc::ir {

struct Stage;

/// An element type and a vector width.
struct Type {
  DType dtype;
  int lanes = 1;

  Type(DType element, int width = 1) : dtype(element), lanes(width) {}
  Type with(DType element) const { return {element, lanes}; }
  bool is_vector() const { return lanes > 1; }
  bool operator==(const Type&) const = default;
};

/// Operands have the node's own type unless their line says otherwise.
enum class Op : std::uint8_t {
  // Leaves. `value` is the integer, or the bits of a double.
  Literal,  ///< A number that has yet to take a type. Never an operand.
  Const,    ///< With a vector type, the same number in each lane.
  Var,      ///< The payload is a `Variable`.

  // Arithmetic, with the language's semantics.
  Neg,
  Abs,
  Add,
  Sub,
  Mul,
  Div,       ///< Floats and complex numbers only.
  FloorDiv,  ///< Integers only; `value` may be `Mark::Natural`.
  Mod,       ///< Likewise.
  Min,       ///< On floats, `value` may be `Mark::SecondOnNan` or a `Tie`.
  Max,       ///< Likewise.
  Math,      ///< Floats only; `value` is a `MathFunction`.
  BitAnd,
  BitOr,
  BitXor,
  Shl,  ///< The count is within the type's width.
  Shr,  ///< Likewise; arithmetic if the type is signed.
  Popcount,

  // Two operands of one type give a bool.
  Eq,
  Ne,
  Lt,
  Le,

  // The first operand is a bool that decides which of the others count.
  Not,
  And,
  Or,
  Select,  ///< A scalar condition may choose between vectors.

  Cast,
  Bitcast,  ///< The same bits as another type of that width.
  Complex,  ///< From two floats.
  Real,
  Imag,

  // In the tensor graph only (stage.h).
  Read,    ///< Output `value` of the `Stage` in the payload, at `int64` indices.
  Reduce,  ///< Result `value` of a reduction; the payload is its `Combiner`.
  StopGradient,

  // Below the tensor graph only.
  Load,       ///< From the `Buffer` in the payload (buffer.h); `value` may be `Mark::Guarded`.
  Bounded,    ///< An index that is checked as the kernel runs; see buffer.h.
  SamePlace,  ///< Whether two loads, which are not carried out, have one address.
  Opaque,     ///< Its operand, which no rewrite looks into or fuses with.
  Fma,        ///< a * b + c, rounded once where the CPU can.
  Word,       ///< Narrow integers side by side in one unsigned, the first in the lowest bits.
  Dot,        ///< An `int32` plus the products of the parts of pairs of words; see dot_products.h.
  Ramp,       ///< (base, stride), both scalar: base, base + stride, ...
  Broadcast,  ///< A scalar in each lane.
  Shuffle,    ///< Lanes of one or two vectors; the payload is a `std::vector<int>`.
  AnyLane,    ///< Whether any lane of a bool vector holds.
  /// Its first operand in the thread of this warp whose number differs by the bits of the second,
  /// an `int64`. The whole warp must evaluate it together.
  OtherThread,
};

/// What has been proved or decided about a node, kept as its `value`.
enum Mark : std::uint8_t {
  Unmarked = 0,
  /// A minimum or maximum gives its second operand if either is NaN: a single instruction.
  SecondOnNan = 1,
  // 2 and 3 are `Tie`s, which are marks of those too.

  /// A division's dividend is not negative, and its divisor is positive.
  Natural = 4,
  /// A load is in range only where the selects around it choose it.
  Guarded,
  /// The operand of an `Op::Opaque` is NaN or not above zero.
  Nonpositive,
  /// Besides, the `exp` of it is a weight that is rounded to a half type before it is used.
  CoarseExponent,
  /// An `Op::Div` divides a number from 0 to 1 by a number from 1 to 2^58, unless either is NaN.
  ShareOfTotal,
  /// An `Op::Cast` converts a float that its integer type can hold.
  InRange,
};

struct Variable {
  enum class Kind : std::uint8_t {
    Size,   ///< Never negative, and fixed for a whole call.
    Axis,   ///< An axis, a loop counter or a named index.
    Value,  ///< Data, such as an operand of a combiner.
  };
  std::string name;
  Kind kind;
  /// Sizes rank first, and the others in order of creation, so inner loops rank last.
  std::uint64_t rank;
  /// Of a size that the program computes, the scalar stage that holds it. A rebuilt graph may have
  /// another stage for it (graph.h).
  std::shared_ptr<const Stage> source = nullptr;
};

struct Node {
  Op op;
  Type type;
  std::int64_t value;
  std::shared_ptr<const void> payload;
  std::vector<Expr> operands;

  // What follows is derived from the above, so that common questions need no walk.
  std::size_t hash = 0;
  std::uint64_t variable_bits = 0;  ///< A Bloom filter of the variables within.
  std::uint64_t rank = 0;           ///< The highest rank among them.
  int depth = 1;
  bool reads_memory = false;  ///< Holds a `Read` or a `Load`.
  bool reduces = false;       ///< Holds a `Reduce`.
  bool needs_guard = false;   ///< Must not be evaluated on the unchosen side of a select.
  bool has_computed_size = false;
  bool is_index = false;  ///< An `int64` whose arithmetic cannot wrap: algebra applies.

  template <typename T>
  const T& payload_as() const {
    return *static_cast<const T*>(payload.get());
  }
  const Variable& variable() const { return payload_as<Variable>(); }
  double float_value() const { return std::bit_cast<double>(value); }

  static Expr intern(Op op, Type type, std::vector<Expr> operands, std::int64_t value,
                     std::shared_ptr<const void> payload);

  // For the table of live nodes.
  mutable std::atomic<std::uint32_t> references = 1;
  mutable const Node* next = nullptr;
};

/// The node with exactly these fields: no checks, no conversions, no folding.
inline Expr make(Op op, Type type, std::vector<Expr> operands, std::int64_t value = 0,
                 std::shared_ptr<const void> payload = nullptr) {
  return Node::intern(op, type, std::move(operands), value, std::move(payload));
}

/// A constant of any type but complex. `value` wraps or rounds to it.
Expr make_const(Type type, std::int64_t value);
Expr make_float(Type type, double value);
inline Expr make_index(std::int64_t value) { return make(Op::Const, Int64, {}, value); }
/// A new variable, distinct from all others whatever its name.
Expr make_variable(std::string name, Variable::Kind kind, Type type = Int64);
Expr make_computed_size(std::string name, std::shared_ptr<const Stage> source);

inline bool is_const(const Expr& e) { return e->op == Op::Const; }
/// Whether `e` is this integer or bool constant.
inline bool is_const(const Expr& e, std::int64_t value) {
  return is_const(e) && !is_float(e->type.dtype) && e->value == value;
}
/// Whether its first operand decides which of the others count.
inline bool is_choice(const Expr& e) {
  return e->op == Op::Select || e->op == Op::And || e->op == Op::Or;
}
inline bool is_size(const Expr& e) {
  return e->op == Op::Var && e->variable().kind == Variable::Kind::Size;
}
inline bool is_computed_size(const Expr& e) { return e->op == Op::Var && e->has_computed_size; }
/// Whether `e` depends on data, or may fail, so that it cannot be evaluated ahead of its guards.
inline bool reads_data(const Expr& e) { return e->reads_memory || e->needs_guard; }
/// Whether some index of a `Read` or a `Load` comes from data.
inline bool is_gather(const Expr& load) {
  return std::ranges::any_of(load->operands, [](const Expr& index) { return index->reads_memory; });
}
inline const std::string& name_of(const Expr& variable) { return variable->variable().name; }

struct ExprHash {
  std::size_t operator()(const Expr& e) const noexcept { return e->hash; }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const noexcept { return a.same_as(b); }
};
template <typename T>
using ExprMap = std::unordered_map<Expr, T, ExprHash, ExprEqual>;
using ExprSet = std::unordered_set<Expr, ExprHash, ExprEqual>;

/// Whether two lists hold the same expressions.
bool same(const std::vector<Expr>& a, const std::vector<Expr>& b);

}  // namespace texc::ir
