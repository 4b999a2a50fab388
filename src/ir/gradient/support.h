#pragma once

// Which rows of a tensor the objective uses at all.
//
// The gradient of a contraction is a plain contraction, in which 0 times NaN is NaN. So a row that
// a `select` or a slice leaves out, perhaps stages later, is cleared in the other factor:
//
//     Y[i, j] = select(valid[i], H[i, j], 0)        X_used[i, k] = select(valid[i], X[i, k], 0)
//     H[i, j] = sum(X[i, k] * W[k, j], axis=k)      dW[k, j] = sum(dH[i, j] * X_used[i, k], axis=i)

#include <string>
#include <vector>

#include "ir/gradient/domain.h"

namespace texc::ir {

/// Conditions on some axes. An adjoint is 0 unless all hold. Each may be evaluated only where those
/// before it do.
using Support = std::vector<Expr>;

/// What `support`, over `domain`, and the ranges of that domain say of the element at `index`, in
/// terms of its own axes, `target`. `facts` are conditions on sizes that are known to hold.
Support support_at(const Support& support, const Domain& domain, const std::vector<Expr>& index,
                   const Domain& target, const std::vector<Expr>& facts = {});

/// `read`, or a read of a copy with zeros in the rows that `support` leaves out.
Expr within_support(const Expr& read, const Support& support, const Domain& domain,
                    const std::string& name);

}  // namespace texc::ir
