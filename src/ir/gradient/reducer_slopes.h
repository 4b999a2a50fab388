#pragma once

// How the result of a built-in reducer changes with each of its operands.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/gradient/chain_rule.h"
#include "ir/gradient/domain.h"

namespace texc::ir {

/// An operand, and the index of the result that it goes to, if there are many.
struct Member {
  Expr value;
  std::vector<Expr> at;
};

/// Something that is known of each result's members, by the result's index.
using PerGroup = std::function<Expr(const std::vector<Expr>& at)>;
/// Reduces a function of the members for each result, and applies `finish` to that unless it is
/// empty. `part` ends the name of its stage.
using Tally = std::function<PerGroup(const std::function<Expr(const Member&)>&, const Reducer&,
                                     const std::string& part,
                                     const std::function<Expr(const Expr&)>& finish)>;
/// The adjoint of a member, given that of its result.
using Share = std::function<Adjoint(const Member&, const Adjoint&)>;

/// For a built-in reducer, in a reduction and a scatter alike. Tied extremes share equally.
Share builtin_share(const Combiner& combiner, const PerGroup& result, const Tally& tally);

/// Whether evaluating `e` twice must give the same bits, so that it can be compared with an
/// extreme.
bool is_reproducible(const Expr& e);

/// The value of `axis` at the first extreme, of those members for which `among` holds.
using Locate = std::function<Expr(const Axis& axis, const Expr& among)>;
/// Whether the present point of `axes` is the first extreme. This serves where the members can
/// neither be stored nor computed twice alike: it compares positions, and holds at exactly one.
Expr is_first_extreme(const Domain& axes, const Locate& locate);

/// A reducer that applies `combiner`.
Reducer reducer_of(const std::shared_ptr<const Combiner>& combiner);

}  // namespace texc::ir
