#pragma once

// Which elements of a nest its readers need. In
//
//     S[i, j] = sum(Q[i, c] * K[j, c], axis=c)
//     M[i] = max(S[i, j], axis=j, where=j <= i)
//
// the *demand* for S is `j <= i`. Its other elements may hold anything, so tiles that have only
// those are skipped.

#include <unordered_map>

#include "schedule/plan.h"

namespace texc::schedule {

/// For each nest that is not needed whole, inequalities between its axes that hold wherever it is.
using Demands = std::unordered_map<NestId, std::vector<Expr>>;

Demands demands_of(const Plan& plan);

/// Whether the nest's readers need only elements for which a condition on its axes holds.
bool is_needed_only_where(const Plan& plan, const Demands& demands, NestId id,
                          const Expr& condition);

}  // namespace texc::schedule
