#pragma once

// Evaluates the expressions of one stage.
//
// An expression becomes a tree of steps, which run only on demand, so guards count only what they
// choose. Each step remembers its value until the innermost variable that it uses changes, so a
// shared subexpression is evaluated once.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "interpreter/scalar.h"
#include "ir/definitions.h"
#include "ir/stage.h"

namespace texc::interpreter {

/// The results of a stage. They are flat, as a stage may have more dimensions than an array.
struct Contents {
  std::vector<std::int64_t> shape;
  std::vector<Array> outputs;

  /// One of them, with its shape.
  View view(std::size_t output) const {
    return {outputs[output].data(), outputs[output].dtype(), shape};
  }
};

/// All that a stage may refer to.
struct Environment {
  ir::ExprMap<std::int64_t> sizes;
  std::unordered_map<const ir::Stage*, Contents> stages;
  ir::Definitions definitions;

  /// The elements of a tensor, with its shape or in one dimension.
  View view_of(const Tensor& tensor) const;
  View flat_view_of(const Tensor& tensor) const;
};

class Evaluator {
 public:
  struct Step;

  /// One binding of some variables. An axis that several reductions use has a scope in each.
  struct Scope {
    Scope* outer = nullptr;
    std::vector<Expr> variables;
    std::vector<Scalar> values;
    std::uint64_t version = 1;  ///< Advances whenever `values` change.
    ir::ExprMap<Step*> steps;   ///< Those whose innermost variable is here.
  };

  /// Nested loops over axes, each with a scope of its own.
  struct Nest {
    struct Loop {
      Step* lo;
      Step* hi;
      Scope* scope;
      std::optional<std::int64_t> only = std::nullopt;  ///< If set, no other step is taken.
    };
    std::vector<Loop> loops;
    Scope* body;

    std::int64_t position(std::size_t loop) const { return loops[loop].scope->values[0].bits; }
  };

  /// A combiner, ready to apply.
  struct Fold {
    bool sums_floats;  ///< Then totals are `float64`, and must be rounded at the end.
    Scope* operands;
    std::vector<Step*> results;
    std::vector<Scalar> identity;
  };

  struct Reduction {
    Nest nest;
    Fold fold;
    Step* where;
    std::vector<Step*> sources;
    std::vector<Scalar> totals;
  };

  struct Step {
    const ir::Node* node;
    Scope* scope;
    std::vector<Step*> operands;
    std::uint64_t version = 0;  ///< That of `scope` when `value` was computed.
    Scalar value;
    std::size_t slot = 0;                ///< Var: its place in `scope`. Read: the result.
    const Contents* contents = nullptr;  ///< Read.
    Reduction* reduction = nullptr;      ///< Reduce.
  };

  Evaluator(const ir::Stage& stage, const Environment& environment)
      : stage_(stage), environment_(environment) {}

  Scope* outermost() { return &scopes_.front(); }
  Nest prepare(const std::vector<Axis>& axes, Scope* outer);
  Fold prepare(const ir::Combiner& combiner);
  Step* prepare(const Expr& e, Scope* scope);
  std::vector<Step*> prepare(const std::vector<Expr>& list, Scope* scope);

  Scalar operator()(Step* step) {
    if (step->version != step->scope->version) {
      step->value = compute(*step);
      step->version = step->scope->version;
    }
    return step->value;
  }

  /// Combines `totals` with the present values of `sources`.
  void accumulate(const Fold& fold, std::span<Scalar> totals, const std::vector<Step*>& sources);

  /// Calls `body` at each point of `nest`, in order.
  template <typename Body>
  void for_each(const Nest& nest, const Body& body, std::size_t depth = 0) {
    if (depth == nest.loops.size()) return body();
    const Nest::Loop& loop = nest.loops[depth];
    std::int64_t lo = (*this)(loop.lo).bits;
    std::int64_t hi = (*this)(loop.hi).bits;
    if (loop.only) {
      lo = std::max(lo, *loop.only);
      hi = std::min(hi, *loop.only + 1);
    }
    for (std::int64_t i = lo; i < hi; ++i) {
      loop.scope->values[0].bits = i;
      ++loop.scope->version;
      for_each(nest, body, depth + 1);
    }
  }

 private:
  Scope* open_scope(std::vector<Expr> variables, Scope* outer);
  Reduction* prepare(const ir::Reduction& reduction, Scope* scope);
  Scalar compute(const Step& step);
  Scalar read(const Step& step);
  Scalar reduce(const Step& step);

  const ir::Stage& stage_;
  const Environment& environment_;
  ir::FreeVariables free_variables_;
  std::deque<Scope> scopes_{1};
  std::deque<Step> steps_;
  std::deque<Reduction> reductions_;
};

}  // namespace texc::interpreter
