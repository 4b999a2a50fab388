// Indices are 64 bits wide. Most CPUs can neither multiply vectors of those nor convert them from
// floats, and take them apart lane by lane. So stores that would do that get a second version,
// for numbers that turn out to be small:
//
//     Y[v] = X[checked(int64(F[v])) * w]
//
// becomes
//
//     if size(X) < 2^31 and all(abs(F[v]) <= 2^28):
//       Y[v] = X[checked(int32(F[v])) * int32(w)]
//     else: as before

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <unordered_set>

#include "base/half.h"
#include "ir/offset.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "lower/loops/replace_statements.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// The 32-bit version runs only if each number that it starts from is within this bound. Eight such
/// can be added up without overflow.
constexpr std::int64_t small = (1 << 28) - 1;
constexpr double int32_limit = 0x1p31;

bool is_wide(const Expr& e) { return e->type.is_vector() && e.dtype() == Int64; }
bool gathers_lanes(const Expr& e) {
  return e->op == Op::Load && e->type.is_vector() && e->operands[0]->op != Op::Ramp;
}

bool goes_lane_by_lane(const Expr& e) {
  if (e->op == Op::Cast)
    return is_wide(e) ? is_float(e->operands[0].dtype())
                      : is_float(e.dtype()) && is_wide(e->operands[0]);
  if ((e->op != Op::FloorDiv && e->op != Op::Mod) || !is_wide(e)) return false;
  const Expr& divisor = e->operands[1];
  return !is_const(divisor) || !std::has_single_bit(static_cast<std::uint64_t>(divisor->value));
}

class Narrower {
 public:
  explicit Narrower(std::unordered_set<BufferPtr> written) : written_(std::move(written)) {}

  /// The same value, wherever `condition()` holds.
  Expr operator()(const Expr& e) {
    if (!e->type.is_vector() && e->op != Op::AnyLane) return e;
    if (const auto known = done_.find(e); known != done_.end()) return known->second;
    Expr result = rewritten(e);
    return done_[e] = std::move(result);
  }

  /// The conditions on scalars come first, as those on lanes rely on them.
  Expr condition() const { return conjunction({conjunction(on_scalars_), conjunction(on_lanes_)}); }
  bool gains() const { return gains_; }

 private:
  /// A wide vector as `int32`, and a bound on its magnitude.
  struct Narrow {
    Expr value;
    double bound;
  };

  Expr rewritten(const Expr& e) {
    const std::vector<Expr>& in = e->operands;
    if (e->op == Op::Ramp || e->op == Op::Broadcast || is_const(e)) return e;
    if (const auto narrow = is_wide(e) ? exact(e) : std::nullopt)
      return make(Op::Cast, e->type, {narrow->value});

    if (gathers_lanes(e) && require_small(elements_in(*buffer_of(e)), 8 * small)) {
      std::vector<Expr> operands{make(Op::Cast, in[0]->type, {low_bits(in[0])})};
      if (in.size() > 1) operands.push_back((*this)(in[1]));
      return with_operands(e, std::move(operands));
    }
    const bool reads_as_number = e->op == Op::Cast || (e->op >= Op::Eq && e->op <= Op::Le);
    const auto is_exact = [&](const Expr& x) { return is_wide(x) && exact(x); };
    if (reads_as_number && std::ranges::all_of(in, is_exact)) {
      gains_ |= goes_lane_by_lane(e);
      return map_operands(e, [&](const Expr& x) { return exact(x).value().value; });
    }
    return map_operands(e, *this);
  }

  /// An offset is within its buffer, so sums and products on the way to it may wrap.
  Expr low_bits(const Expr& e) {
    const Type type = e->type.with(Int32);
    if (e->op == Op::Ramp || e->op == Op::Broadcast)
      return map_types(e, [](const Expr& scalar) { return cast(scalar, Int32); });
    if (e->op == Op::Add || e->op == Op::Sub || e->op == Op::Mul) {
      if (!low_bits_.contains(e))
        low_bits_.emplace(e, map_types(e, [&](const Expr& x) { return low_bits(x); }));
      return low_bits_.at(e);
    }
    const std::optional<Narrow> narrow = exact(e);
    return narrow ? narrow->value : make(Op::Cast, type, {(*this)(e)});
  }

  std::optional<Narrow> exact(const Expr& e) {
    if (const auto known = exact_.find(e); known != exact_.end()) return known->second;
    std::optional<Narrow> narrow = e->op == Op::Cast ? converted(e) : computed(e);
    if (narrow && narrow->bound > int32_limit) narrow.reset();
    gains_ |= narrow && goes_lane_by_lane(e);
    return exact_[e] = narrow;
  }

  std::optional<Narrow> converted(const Expr& e) {
    const DType from = e->operands[0].dtype();
    const Expr source = (*this)(e->operands[0]);
    const Type type = e->type.with(Int32);
    if (!is_float(from)) {
      const int bits = 8 * static_cast<int>(size_of(from));
      return Narrow{from == Int32 ? source : make(Op::Cast, type, {source}),
                    std::ldexp(1.0, is_signed_integer(from) ? bits - 1 : bits)};
    }
    if (is_half(from) || !can_test(source)) return std::nullopt;
    const Expr fits = make(Op::Abs, source->type, {source}) < make_float(source->type, small);
    on_lanes_.push_back(!make(Op::AnyLane, Bool, {!fits}));
    return Narrow{make(Op::Cast, type, {source}, Mark::InRange), small + 1.0};
  }

  std::optional<Narrow> computed(const Expr& e) {
    const std::vector<Expr>& in = e->operands;
    switch (e->op) {
      case Op::Const:
        return Narrow{make_const(e->type.with(Int32), e->value),
                      std::abs(static_cast<double>(e->value)) + 1};
      case Op::Broadcast:
      case Op::Ramp: {
        const bool fits = require_small(in[0], small) &&
                          (in.size() == 1 || require_small(in[1], small / e->type.lanes));
        return fits ? std::optional(Narrow{low_bits(e), std::ssize(in) * (small + 1.0)})
                    : std::nullopt;
      }
      case Op::Bounded: {
        const std::optional<Narrow> index = exact(in[0]);
        if (!index || !require_small(in[1], small)) return std::nullopt;
        std::vector<Expr> operands = in;
        operands[0] = index->value;
        operands[2] = (*this)(in[2]);
        // Lanes that are not checked are not used either.
        return Narrow{make(e->op, index->value->type, std::move(operands), e->value, e->payload),
                      small};
      }
      case Op::Opaque:
      case Op::Neg:
      case Op::Abs:
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::FloorDiv:
      case Op::Mod:
      case Op::Min:
      case Op::Max:
      case Op::Select: return combined(e);
      default: return std::nullopt;
    }
  }

  std::optional<Narrow> combined(const Expr& e) {
    std::vector<double> bounds;
    for (const Expr& operand : e->operands) {
      if (!is_wide(operand)) continue;
      const std::optional<Narrow> narrow = exact(operand);
      // The least `int32` has no opposite.
      if (!narrow || narrow->bound == int32_limit) return std::nullopt;
      bounds.push_back(narrow->bound);
    }
    double bound = std::ranges::max(bounds);
    if (e->op == Op::Add || e->op == Op::Sub) bound = bounds[0] + bounds[1];
    if (e->op == Op::Mul) bound = bounds[0] * bounds[1];
    const auto narrowed = [&](const Expr& x) {
      return is_wide(x) ? exact(x).value().value : (*this)(x);
    };
    return Narrow{map_types(e, narrowed), bound};
  }

  /// The operation of `e` as `int32`, on `f` of its operands.
  static Expr map_types(const Expr& e, const auto& f) {
    std::vector<Expr> operands(e->operands.size());
    std::ranges::transform(e->operands, operands.begin(), f);
    return make(e->op, e->type.with(Int32), std::move(operands), e->value);
  }

  /// Whether `e` can be evaluated ahead of all the stores, and before any test has passed.
  bool can_test(const Expr& e) const {
    const auto is_late = [&](const Expr& load) {
      return gathers_lanes(load) || written_.contains(buffer_of(load));
    };
    return !e->needs_guard && std::ranges::none_of(collect({e}, Op::Load), is_late);
  }

  bool require_small(const Expr& scalar, std::int64_t limit) {
    if (!can_test(scalar)) return false;
    for (const Expr& side : {-limit <= scalar, scalar <= limit}) {
      if (position(on_scalars_, side) < 0) on_scalars_.push_back(side);
    }
    return true;
  }

  std::unordered_set<BufferPtr> written_;
  std::vector<Expr> on_scalars_;
  std::vector<Expr> on_lanes_;
  bool gains_ = false;
  Substitution done_;
  Substitution low_bits_;
  ExprMap<std::optional<Narrow>> exact_;
};

Block with_narrow_version(Block stores) {
  bool is_slow = false;
  visit(expressions_in(stores), [&](const Expr& e) { is_slow |= goes_lane_by_lane(e); });
  if (!is_slow) return stores;

  std::unordered_set<BufferPtr> written;
  for (const Statement& statement : stores) {
    for (const Expr& target : std::get<Store>(statement).targets) written.insert(buffer_of(target));
  }
  Narrower narrower(std::move(written));
  Block narrow = stores;
  transform_expressions(narrow, std::ref(narrower));
  if (!narrower.gains()) return stores;
  return block_of(If{narrower.condition(), If::Kind::Plain, std::move(narrow), std::move(stores)});
}

}  // namespace

void narrow_indices(Block& block) { replace_store_runs(block, with_narrow_version); }

}  // namespace texc::lowering
