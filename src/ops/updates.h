#pragma once

// What the scatter and segment operators share.

#include <string>
#include <vector>

#include "ops/means.h"
#include "ops/shapes.h"

namespace texc::ops {

/// What goes where: a scatter, short of its reducer and the tensor that it starts from.
struct Updates {
  std::vector<Axis> domain;
  Indices index;
  Expr value;
  Expr where = {};

  Tensor into(const Tensor& initial, const Reducer& reducer, std::string name) const;
};

/// The reducer's identity, in the type in which a scatter of `dtype` accumulates.
Tensor start_for(const Call& call, const Shape& shape, const Reducer& reducer, DType dtype);

/// How many updates reach each element of `shape`.
Tensor counts_of(const Call& call, Updates updates, const Shape& shape);

/// For each term of `mean`, its sum over the updates that reach each element of `shape`.
Tensors totals_for(const Call& call, const Mean& mean, Updates updates, const Shape& shape);

}  // namespace texc::ops
