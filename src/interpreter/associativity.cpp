#include "interpreter/associativity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/diagnostics.h"
#include "interpreter/scalar.h"
#include "ir/presence.h"
#include "ir/rebuild.h"
#include "ir/walk.h"

namespace texc::interpreter {
namespace {

using namespace ir;
using Tuple = std::vector<Scalar>;

constexpr int trials = 384;
/// Floats are evaluated in float64, so rounding stays far below this share of the largest value,
/// while a factor that is one unit in float32's last place from 1 shows far above it.
constexpr double tolerance = 0x1p-36;

DType widened(DType dtype) { return is_float(dtype) ? Float64 : dtype; }

/// Applies a combiner to numbers.
class Calculator {
 public:
  explicit Calculator(const Combiner& combiner) : combiner_(combiner) {}

  Tuple identity() {
    values_.clear();
    return evaluate(combiner_.identity);
  }

  Tuple operator()(const Tuple& a, const Tuple& b) {
    values_.clear();
    for (std::size_t i = 0; i < a.size(); ++i) {
      values_[combiner_.earlier[i]] = a[i];
      values_[combiner_.later[i]] = b[i];
    }
    return evaluate(combiner_.results);
  }

  /// Whether a value since the last call was so small that it lost digits.
  bool has_underflowed() { return std::exchange(underflowed_, false); }

 private:
  Tuple evaluate(const std::vector<Expr>& list) {
    Tuple values;
    for (const Expr& e : list) values.push_back(evaluate(e));
    return values;
  }

  Scalar evaluate(const Expr& e) {
    if (is_const(e)) return {e->value};
    if (const auto known = values_.find(e); known != values_.end()) return known->second;
    const Scalar value = compute(e);
    underflowed_ |= is_float(e.dtype()) && std::fpclassify(value.real()) == FP_SUBNORMAL;
    return values_[e] = value;
  }

  Scalar compute(const Expr& e) {
    const std::vector<Expr>& in = e->operands;
    const DType dtype = widened(in.front().dtype());
    const Scalar a = evaluate(in.front());
    switch (e->op) {
      case Op::And: return a.bits != 0 ? evaluate(in[1]) : a;
      case Op::Or: return a.bits != 0 ? a : evaluate(in[1]);
      case Op::Select: return evaluate(in[a.bits != 0 ? 1 : 2]);
      case Op::Cast: return convert(dtype, widened(e.dtype()), a);
      case Op::Bitcast: return reinterpret(in.front().dtype(), e.dtype(), a);
      case Op::Math: return math(math_function(e), dtype, a, evaluate(in.back()));
      default: return arithmetic(e->op, dtype, a, evaluate(in.back()));
    }
  }

  const Combiner& combiner_;
  ExprMap<Scalar> values_;
  bool underflowed_ = false;
};

/// Draws the elements that a reduction might meet. Those of one trial are of one style, and the
/// first trials give counterexamples that are easy to read.
class Sampler {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): each build must reach the same verdict.
  Sampler(const Combiner& combiner, const std::vector<Expr>& sources) : sources_(sources) {
    std::vector<Expr> definition = combiner.results;
    definition.insert(definition.end(), combiner.identity.begin(), combiner.identity.end());
    for (const Expr& constant : collect(definition, Op::Const)) {
      const double value = convert(constant.dtype(), Float64, {constant->value}).real();
      if (std::isfinite(value)) constants_.push_back(value);
    }
  }

  void start(int trial) {
    constexpr int easy_trials = 16;
    constexpr std::array scales{1.0, 10.0, 1e-4, 1e3, 1e6, 1e12};
    style_ = trial < easy_trials ? Style::Counts : static_cast<Style>(below(style_count));
    scale_ = scales[below(scales.size())];
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// A constant in the program stays one, such as the count that Welford's method gives each value.
  Tuple element() {
    Tuple values;
    for (const Expr& source : sources_)
      values.push_back(is_const(source) ? Scalar{source->value} : any(source.dtype()));
    return values;
  }

  /// What a scatter's result might hold at first.
  Tuple state() {
    Tuple values;
    for (const Expr& source : sources_) values.push_back(any(source.dtype()));
    return values;
  }

 private:
  enum class Style : std::uint8_t { Counts, Signed, Positive, Fractions, NearConstants, AnyBits };
  static constexpr std::size_t style_count = 6;

  Scalar any(DType dtype) {
    if (style_ == Style::AnyBits && is_integer(dtype) && dtype != Bool && below(2) == 0) {
      // Next to where a signed or an unsigned number wraps, which random bits would miss.
      const std::uint64_t edge = below(2) << (8 * size_of(dtype) - 1);
      return convert(Int64, dtype, {static_cast<std::int64_t>(edge + below(8) - 4)});
    }
    if (dtype == Bool || (style_ == Style::AnyBits && is_integer(dtype)))
      return convert(Int64, dtype,
                     {static_cast<std::int64_t>(dtype == Bool ? below(2) : random_())});
    const Scalar value = convert(Float64, dtype, Scalar::of(number()));
    return is_float(dtype) && !std::isfinite(value.real()) ? Scalar::of(1) : value;
  }

  double number() {
    const auto count = static_cast<double>(below(4));
    const double fraction = static_cast<double>(random_() >> 11) * 0x1p-53;
    switch (style_) {
      case Style::Counts: return count;
      // These never cancel exactly, which would be no fair test of a sum of weights.
      case Style::Signed: return below(2) == 0 ? count : -29 - count;
      case Style::Positive: return fraction * scale_;
      case Style::NearConstants: {
        if (constants_.empty()) return count;
        const double constant = constants_[below(constants_.size())];
        const std::array near{constant, constant + 1, constant * (3 * fraction - 1.5), count};
        return near[below(near.size())];
      }
      default: return (2 * fraction - 1) * scale_;
    }
  }

  const std::vector<Expr>& sources_;
  std::vector<double> constants_;
  std::mt19937_64 random_;
  Style style_ = Style::Counts;
  double scale_ = 1;
};

class Search {
 public:
  Search(const Combiner& combiner, const std::vector<Expr>& sources)
      : combiner_(combiner), combine_(combiner), sample_(combiner, sources) {}

  /// Compares `(a + b) + c` with `a + (b + c)`, where `a` is a total so far and the others are what
  /// a schedule might gather apart: a few elements, after the identity if that is neutral.
  std::string run(bool starts_anywhere) {
    const bool parts_have_identity = !lacks_identity(combiner_);
    const Tuple identity = combine_.identity();
    const auto part = [&] {
      if (parts_have_identity && sample_.below(2) == 0) return fold(identity, sample_.below(3));
      const Tuple first = sample_.element();
      return fold(first, sample_.below(2));
    };
    for (int trial = 0; trial < trials; ++trial) {
      sample_.start(trial);
      const Tuple start = starts_anywhere ? sample_.state() : identity;
      const Tuple a = fold(start, sample_.below(3));
      const Tuple b = part();
      const Tuple c = part();
      const Tuple left = combine_(combine_(a, b), c);
      const Tuple right = combine_(a, combine_(b, c));
      const double allowed = tolerance * largest_in({a, b, c, left, right});
      if (combine_.has_underflowed() || !differ(left, right, allowed)) continue;
      return fmt::format("{0}({0}({1}, {2}), {3}) is {4}, but {0}({1}, {0}({2}, {3})) is {5}",
                         combiner_.name, show(a), show(b), show(c), show(left), show(right));
    }
    return "";
  }

 private:
  DType dtype(std::size_t i) const { return combiner_.results[i].dtype(); }

  Tuple fold(Tuple total, std::size_t elements) {
    for (; elements > 0; --elements) total = combine_(total, sample_.element());
    return total;
  }

  double largest_in(std::initializer_list<Tuple> tuples) const {
    double largest = 0;
    for (const Tuple& tuple : tuples) {
      for (std::size_t i = 0; i < tuple.size(); ++i) {
        if (is_float(dtype(i)) && std::isfinite(tuple[i].real()))
          largest = std::max(largest, std::abs(tuple[i].real()));
      }
    }
    return largest;
  }

  /// An overflow or a NaN says only that the samples left the reducer's domain.
  bool differ(const Tuple& x, const Tuple& y, double allowed) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double gap = std::abs(x[i].real() - y[i].real());
      if (is_float(dtype(i)) ? std::isfinite(gap) && gap > allowed : x[i].bits != y[i].bits)
        return true;
    }
    return false;
  }

  std::string show(const Tuple& tuple) const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < tuple.size(); ++i) {
      parts.push_back(is_float(dtype(i)) ? fmt::format("{:.12g}", tuple[i].real())
                                         : to_string(make_const(dtype(i), tuple[i].bits)));
    }
    return parts.size() == 1 ? parts.front() : "(" + join(parts, ", ") + ")";
  }

  const Combiner& combiner_;
  Calculator combine_;
  Sampler sample_;
};

std::shared_ptr<const Combiner> marked(const std::shared_ptr<const Combiner>& combiner,
                                       const std::vector<Expr>& sources, bool is_scatter) {
  if (combiner->kind != ReducerKind::Custom) return combiner;
  Combiner copy = *combiner;
  copy.counterexample = Search(*combiner, sources).run(is_scatter);
  if (copy.is_associative()) return combiner;
  copy.commutative = false;
  return std::make_shared<const Combiner>(std::move(copy));
}

}  // namespace

Graph mark_non_associative(const Graph& graph) {
  Rebuilder rebuilder;
  bool found = false;
  for (const StagePtr& stage : graph.stages) {
    bool is_marked = false;
    // The results of one reduction must keep one combiner.
    ExprMap<std::shared_ptr<const Combiner>> combiners;
    Rewriter mark([&](const Expr& e) {
      if (e->op != Op::Reduce) return e;
      Reduction reduction = Reduction::of(e);
      std::shared_ptr<const Combiner>& known = combiners[reduction.result(0)];
      if (known == nullptr) known = marked(reduction.combiner, reduction.sources, false);
      is_marked |= known != reduction.combiner;
      reduction.combiner = known;
      return reduction.result(static_cast<std::size_t>(e->value));
    });
    Stage now = map_expressions(*stage, [&](const Expr& e) { return e->reduces ? mark(e) : e; });
    if (now.kind == StageKind::Scatter) now.combiner = marked(now.combiner, now.values, true);

    if (is_marked || now.combiner != stage->combiner) {
      found = true;
      for (const Tensor& result : define(rebuilder.updated(now)))
        rebuilder.replace({stage, result.output()}, result);
    } else if (found) {
      rebuilder.keep(stage);
    }
  }
  return found ? rebuilder.updated(graph) : graph;
}

}  // namespace texc::interpreter
