#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/node.h"
#include "texc/reduce.h"

namespace texc::ir {

enum class ReducerKind : std::uint8_t { Sum, Prod, Min, Max, Any, All, ArgMin, ArgMax, Custom };

/// A reducer before it meets types.
struct ReducerDefinition {
  ReducerKind kind;
  std::function<std::vector<Expr>(const std::vector<Expr>&, const std::vector<Expr>&)> combine;
  std::function<std::vector<Expr>(const std::vector<DType>&)> identity;
  ReducerOptions options;
};

/// A reducer for particular types: `results` combines the variables `earlier` and `later`.
/// `ArgMin` and `ArgMax` work on (index, value).
struct Combiner {
  std::string name;
  ReducerKind kind;
  std::vector<Expr> earlier;
  std::vector<Expr> later;
  std::vector<Expr> results;
  std::vector<Expr> identity;
  bool commutative;
  /// Elements whose grouping changes the result, in words, if any are known
  /// (interpreter/associativity.h). Only the plain order is then right.
  std::string counterexample = {};

  bool is_associative() const { return counterexample.empty(); }

  /// Combines scalars, or vectors lane by lane.
  std::vector<Expr> operator()(const std::vector<Expr>& a, const std::vector<Expr>& b) const;
};

/// The type of the result for operands of `dtype`. A sum or a product takes bools as `int64`.
DType reduced_type(ReducerKind kind, DType dtype);

/// The type in which values of `dtype` are combined: `float32` for the half types.
DType accumulator_type(DType dtype);

/// `reducer` for operands of exactly these types.
std::shared_ptr<const Combiner> instantiate(const ReducerDefinition& reducer,
                                            const std::vector<DType>& dtypes);

/// The index that stands for "nothing yet", since -1 may be a value of the axis.
Expr no_index();
/// Reduces (index, value) to the first pair whose value is the `Min` or the `Max`, or is NaN.
/// Unless it `skips`, values that all equal the identity leave `no_index()`.
Reducer first_extreme(ReducerKind kind, bool skips);

/// The parts of an `Op::Reduce` node, which keeps them as operands so that walks see them.
struct Reduction {
  std::shared_ptr<const Combiner> combiner;
  std::vector<Axis> axes;     ///< Outermost first. Bounds may use the axes before them.
  std::vector<Expr> sources;  ///< In the combiner's types.
  Expr where;                 ///< `true` if there is no condition.

  static Reduction of(const Expr& reduce);
  /// The node for one of the results.
  Expr result(std::size_t which) const;
};

}  // namespace texc::ir
