#include "frontend/onnx/save/write_reduction.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/half.h"
#include "frontend/onnx/save/plain_forms.h"
#include "ir/interval.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

bool is_of_sizes(const Expr& e) {
  return !e->reads_memory && !e->reduces && free_variables(e).empty();
}

/// The values of `axis` for which the reads that `e` always makes are in range, if one bounds it.
Interval range_from_reads(const Expr& e, const Expr& axis, ExprSet& seen) {
  if (e->op == Op::Reduce || !e->reads_memory || !seen.insert(e).second) return {};
  for (std::size_t i = 0; i < (is_choice(e) ? 1 : e->operands.size()); ++i) {
    const Expr& operand = e->operands[i];
    if (e->op == Op::Read && is_of_sizes(simplify(operand - axis))) {
      return {axis - operand, tensor_of(e).shape()[i] - 1 + axis - operand};
    }
    if (Interval range = range_from_reads(operand, axis, seen); range.bounded()) return range;
  }
  return {};
}

/// The factors of a product, to a few levels. That of half floats is taken in `float32`.
void add_factors(const Expr& e, DType dtype, std::vector<Expr>& factors, int depth = 4) {
  const bool widens = e->op == Op::Cast && is_half(e->operands[0].dtype()) && e.dtype() == Float32;
  const Expr& inner = widens ? e->operands[0] : e;
  if (inner->op != Op::Mul || depth == 0) return factors.push_back(cast(e, dtype));
  for (const Expr& operand : inner->operands) add_factors(operand, dtype, factors, depth - 1);
}

bool covers(const std::vector<Expr>& all, const std::vector<Expr>& some) {
  return std::ranges::all_of(some, [&](const Expr& axis) { return position(all, axis) >= 0; });
}

/// Multiplies a factor into another that has all its axes, unless the two are a contraction.
bool merge_two(std::vector<Expr>& factors) {
  for (auto small = factors.begin(); small != factors.end(); ++small) {
    const std::vector<Expr> axes = free_variables(*small);
    for (Expr& large : factors) {
      const std::vector<Expr> more = free_variables(large);
      const bool contracts = factors.size() == 2 && !axes.empty() && axes.size() < more.size();
      if (&large == &*small || !covers(more, axes) || contracts) continue;
      large = large * *small;
      factors.erase(small);
      return true;
    }
  }
  return false;
}

std::vector<Expr> without(std::vector<Expr> axes, const std::vector<Expr>& removed) {
  std::erase_if(axes, [&](const Expr& axis) { return position(removed, axis) >= 0; });
  return axes;
}

Value fold(ExpressionWriter& writer, const char* type, const Value& value, const Variables& axes) {
  GraphBuilder& graph = writer.graph();
  if (axes.empty()) return value;
  Variables all = value.axes;
  for (const Expr& axis : without(axes, value.axes)) all.push_back(axis);
  std::vector<std::int64_t> dimensions;
  for (const Expr& axis : axes) dimensions.push_back(position(all, axis));
  return {
      graph.add(type, {writer.expanded(value, all), graph.integers(dimensions)}, {{"keepdims", 0}}),
      without(all, axes)};
}

/// The sum of `term` over `axes`, without storing all its points if it is a product.
Value contract(ExpressionWriter& writer, const Expr& term, DType dtype, const Variables& axes,
               bool guarded) {
  GraphBuilder& graph = writer.graph();
  constexpr std::size_t letters = 26;
  std::vector<Expr> factors;
  add_factors(term, dtype, factors);
  while (merge_two(factors)) {
  }
  std::vector<Value> values;
  for (const Expr& factor : factors) values.push_back(writer.evaluate(factor, guarded));
  const Variables all = axes_in(values);
  if (values.size() < 2 || !covers(all, axes) || all.size() > letters) {
    return fold(writer, "ReduceSum", writer.evaluate(cast(term, dtype), guarded), axes);
  }

  const Variables kept = without(all, axes);
  const Variables rows = without(kept, values[1].axes);
  const Variables columns = without(kept, values[0].axes);
  if (values.size() == 2 && axes.size() == 1 && rows.size() == 1 && columns.size() == 1 &&
      covers(values[0].axes, axes) && covers(values[1].axes, axes)) {
    const auto matrices = [batch = without(without(kept, rows), columns)](const Expr& a,
                                                                          const Expr& b) {
      Variables order = batch;
      order.insert(order.end(), {a, b});
      return order;
    };
    return {graph.add("MatMul", {writer.aligned(values[0], matrices(rows[0], axes[0])),
                                 writer.aligned(values[1], matrices(axes[0], columns[0]))}),
            matrices(rows[0], columns[0])};
  }

  const auto labels = [&](const Variables& some) {
    std::string text;
    for (const Expr& axis : some) text += static_cast<char>('a' + position(all, axis));
    return text;
  };
  Names terms;
  Names inputs;
  for (const Value& value : values) {
    terms.push_back(labels(value.axes));
    inputs.push_back(value.name);
  }
  return {graph.add("Einsum", inputs, {{"equation", join(terms, ",") + "->" + labels(kept)}}),
          kept};
}

}  // namespace

void expect_builtin(const Combiner& combiner) {
  if (combiner.kind != ReducerKind::Custom) return;
  throw Error(fmt::format("ONNX cannot express its own reducer, {}", combiner.name),
              "only sum, prod, min, max, argmin, argmax, any and all can be exported");
}

Box box_for(ExpressionWriter& writer, const std::vector<Axis>& axes,
            const std::vector<Expr>& uses) {
  Box box;
  for (const Axis& original : axes) {
    const Expr lo = simplify(substitute(original.lo(), box.originals));
    const Expr hi = simplify(substitute(original.hi(), box.originals));
    std::vector<Axis> outer;
    for (const Expr& axis : free_variables(lo < hi))
      outer.emplace_back(axis, make_index(0), writer.extent_of(axis));
    std::ranges::sort(outer, {}, [](const Expr& axis) { return axis->rank; });
    Simplifier simplifier;
    Interval range{is_of_sizes(lo) ? lo : interval_of(lo, outer, simplifier).lowest,
                   is_of_sizes(hi) ? hi - 1 : interval_of(hi - 1, outer, simplifier).highest};
    ExprSet seen;
    for (std::size_t i = 0; i < uses.size() && !range.bounded(); ++i) {
      if (const Interval read = range_from_reads(uses[i], original, seen); read.bounded())
        range = read;
    }
    if (!range.bounded()) {
      fail("data decides the range of its axis {}, and no tensor's extent bounds that",
           name_of(original));
    }

    const Expr length = writer.fixed(range.highest - range.lowest + 1);
    const Expr& axis =
        box.axes.emplace_back(writer.add_axis(name_of(original), simplify(maximum(length, 0))));
    const Expr value = box.originals[original] = writer.fixed(axis + range.lowest);
    for (const Expr& condition : {value >= lo, value < hi}) {
      if (!writer.proves(condition)) box.inside = simplify(box.inside && condition);
    }
  }
  return box;
}

Value write_reduction(ExpressionWriter& writer, const Expr& e, bool guarded) {
  using enum ReducerKind;
  const Reduction reduction = Reduction::of(e);
  const ReducerKind kind = reduction.combiner->kind;
  expect_builtin(*reduction.combiner);
  if (kind == ArgMin || kind == ArgMax)
    return writer.evaluate(plain_form(reduction, e->value), guarded);

  const Box box = box_for(writer, reduction.axes, {reduction.where, reduction.sources[0]});
  Substituter in_box(box.originals);
  const Expr counts = simplify(box.inside && in_box(reduction.where));
  const Expr& identity = reduction.combiner->identity[0];
  Expr term = in_box(reduction.sources[0]);
  if (!is_const(counts, 1)) term = select(counts, term, identity);
  // Over nothing, even a read that no axis varies need not be in range.
  const auto varies = [&](const Expr& read) { return uses_any(read, box.axes); };
  guarded = guarded || !std::ranges::all_of(collect({term}, Op::Read), varies);

  const DType working = working_type(e.dtype(), true);
  const auto folded = [&](const char* type, const Expr& x) {
    return writer.bind(fold(writer, type, writer.evaluate(cast(x, working), guarded), box.axes),
                       working);
  };
  Expr total;
  if (kind == Sum) {
    total = writer.bind(contract(writer, term, working, box.axes, guarded), working);
  } else if (kind == Prod) {
    total = folded("ReduceProd", term);
  } else if (e.dtype() == UInt64) {
    // With the top bit flipped, the signed numbers have the same order.
    const Expr top = std::uint64_t{1} << 63U;
    total = cast(folded(kind == Max ? "ReduceMax" : "ReduceMin", term ^ top), UInt64) ^ top;
  } else {
    const bool greatest = kind == Max || kind == Any;
    total = folded(greatest ? "ReduceMax" : "ReduceMin", term);
    // ONNX does not say that these pass NaN on; and over nothing they give the wider identity.
    if (is_float(working)) total = total + folded("ReduceSum", select(isnan(term), term, 0));
    if (working != e.dtype())
      total = (greatest ? maximum : minimum)(total, cast(identity, working));
  }
  return writer.evaluate(cast(total, e.dtype()), guarded);
}

}  // namespace texc::onnx_io
