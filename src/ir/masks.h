#pragma once

// What a mask hides is left out of a reduction. In
//
//     S[i, j] = select(j <= i, score, -inf)
//     Z[i, c] = sum(exp(S[i, j] - M[i]) * V[j, c], axis=j)
//
// each term with `j > i` is 0, so the sum gets `where=j <= i`. That is part of the language's
// meaning, since a NaN in such a row of V then stays out of Z. The interpreter and the compiler
// both apply it.

#include <map>
#include <vector>

#include "ir/graph.h"
#include "ir/reduction.h"
#include "ir/tensor_key.h"

namespace texc::ir {

class Masks {
 public:
  explicit Masks(const Graph& graph);

  /// An expression over the graph's tensors, with the masks in each reduction's `where`.
  Expr operator()(const Expr& e);

  /// The conditions outside which a reduction's terms are its identity.
  std::vector<Expr> masks_of(const Reduction& reduction);

 private:
  /// An expression has this value, 0 or an infinity, unless a condition holds. For
  /// `exp(select(j <= i, score, -inf))`, it is 0 unless `j <= i`.
  struct Masked {
    Expr unless;
    double value;

    bool operator==(const Masked& other) const {
      return unless.same_as(other.unless) && value == other.value;
    }
  };
  using Masking = std::vector<Masked>;

  const Masking& masking_of(const Expr& e);
  Masking derive(const Expr& e);
  Masking of_select(const Expr& e);
  Masking of_read(const Expr& read) const;
  Masking of_reduction(const Reduction& reduction);
  /// That of `select(condition, chosen, value)`, from its condition alone.
  Masking outside(const Expr& condition, const Expr& chosen, double value) const;
  /// `e` with the definition in place of each read of a tensor that depends on its indices alone.
  Expr with_formulas(const Expr& e) const;

  ExprMap<Masking> of_expressions_;
  /// These two are in terms of the tensor's own axes.
  std::map<TensorKey, Masking> of_tensors_;
  std::map<TensorKey, Expr> formulas_;
};

}  // namespace texc::ir
