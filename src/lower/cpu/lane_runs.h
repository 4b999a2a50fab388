#pragma once

// A vector that meets a border reads no evenly spaced elements, but it reads a few runs of them:
//
//     X[minimum(x + lane, w - 1)]   ->   select(x + lane < w, X[x + lane], X[w - 1])

#include "ir/node.h"

namespace texc::lowering {

/// A flat load whose offset clamps or wraps the lane's number, as a choice among loads with one
/// clamp or wrap fewer; or undefined. It is still a scalar.
Expr load_by_runs(const Expr& load, const Expr& lane, int lanes);

}  // namespace texc::lowering
