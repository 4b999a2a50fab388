// The two parts of a complex product are sums over the same factors:
//
//     re[i, j] = sum(a[i, k] * c[k, j] - b[i, k] * d[k, j], axis=k)
//     im[i, j] = sum(a[i, k] * d[k, j] + b[i, k] * c[k, j], axis=k)
//
// Stacked, they are one real product, which is tiled and packed as any other:
//
//     left[i, k, term] = (a, b)        right[k, term, part, j] = ((c, d), (-d, c))
//     both[i, part, j] = sum(left[i, k, term] * right[k, term, part, j], axis=(k, term))

#include <algorithm>
#include <array>
#include <optional>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// `left[0] * right[0] + left[1] * right[1]`
struct Products {
  std::vector<Expr> left;
  std::vector<Expr> right;
};

std::optional<Products> products_in(const Nest& nest) {
  if (!nest.is_sum()) return std::nullopt;
  const Expr& sum = nest.operands.front();
  const auto is_product = [](const Expr& e) { return e->op == Op::Mul; };
  if ((sum->op != Op::Add && sum->op != Op::Sub) || !is_float(sum.dtype()) ||
      !std::ranges::all_of(sum->operands, is_product))
    return std::nullopt;
  const std::vector<Expr>& first = sum->operands[0]->operands;
  const std::vector<Expr>& second = sum->operands[1]->operands;
  return Products{{first[0], second[0]}, {first[1], sum->op == Op::Sub ? -second[1] : second[1]}};
}

/// The sibling's, in terms of the nest's axes.
std::optional<Products> matching_products(const Nest& nest, const Nest& sibling) {
  std::optional<Products> products = products_in(sibling);
  if (!products || !products_in(nest)) return std::nullopt;
  Substituter rename(matching_axes(nest, sibling));
  products = {rename(products->left), rename(products->right)};
  return same(products->left, products_in(nest)->left) ? products : std::nullopt;
}

/// One of two values by the number `which`. The parts of a complex tensor are read where they lie.
Expr either(const Expr& which, const Expr& first, const Expr& second) {
  if (first->op == Op::Load && !first->operands.empty() && is_const(first->operands.back(), 0)) {
    std::vector<Expr> index = first->operands;
    index.back() = make_index(1);
    if (second.same_as(with_operands(first, index))) {
      index.back() = which;
      return with_operands(first, index);
    }
  }
  return select(which == 0, first, second);
}

}  // namespace

std::string obstacle_to_stacking(const Plan& plan, NestId id, NestId sibling) {
  const Nest& nest = plan[id];
  if (id == sibling || !have_same_loops(nest, plan[sibling]) ||
      !matching_products(nest, plan[sibling]))
    return "they are not two sums of two products, with the same ranges and left factors";
  if (nest.phase != plan[sibling].phase) return "a size is computed between them";
  // An epilogue may read the other sum, as it stays behind.
  if (needs_results_of(plan, nest.operands, sibling) ||
      needs_results_of(plan, plan[sibling].operands, id))
    return "the terms of one need the other";
  for (const Nest* each : {&nest, &plan[sibling]}) {
    // A window would be copied once for each of its taps.
    const auto is_plain = [](const Expr& load) {
      const auto is_leaf = [](const Expr& index) { return index->operands.empty(); };
      return !load->needs_guard && std::ranges::all_of(load->operands, is_leaf);
    };
    if (nest.axes.empty() || !std::ranges::all_of(each->reduce_axes, has_fixed_range) ||
        !std::ranges::all_of(collect(each->operands, Op::Load), is_plain))
      return "they must read their factors at plain axes, over fixed ranges";
    if (std::string obstacle = obstacle_to_sharing_work(*each); !obstacle.empty()) return obstacle;
  }
  return "";
}

NestId stack(Plan& plan, NestId id, NestId sibling, const NewName& name) {
  if (const std::string obstacle = obstacle_to_stacking(plan, id, sibling); !obstacle.empty())
    fail("cannot stack {} and {}: {}", plan[id].name, plan[sibling].name, obstacle);
  Nest both = plan[id];
  const Products first = products_in(both).value();
  const Products second = matching_products(both, plan[sibling]).value();
  const Axis term = new_axis(both, "term", make_index(2));
  const Axis part = new_axis(both, "part", make_index(2));
  const std::string stem = new_stage_name(plan, name, both.name + "_stacked");

  // A factor's copy has its axes in the order in which its first operand has them.
  const auto copy_axes = [&](const Expr& factor) {
    const std::vector<Expr> loads = collect({factor}, Op::Load);
    std::vector<Axis> axes = axes_used(both, {factor});
    std::ranges::stable_sort(axes, {}, [&](const Axis& axis) {
      return loads.empty() ? 0 : position(loads.front()->operands, axis);
    });
    return axes;
  };
  const Expr left = either(term, first.left[0], first.left[1]);
  std::vector<Axis> left_axes = copy_axes(left);
  left_axes.push_back(term);
  const Expr right = select(term == 0, select(part == 0, first.right[0], second.right[0]),
                            select(part == 0, first.right[1], second.right[1]));
  std::vector<Axis> right_axes = copy_axes(right);
  right_axes.insert(right_axes.end() - (right_axes.empty() ? 0 : 1), {term, part});

  const Expr right_table = tabulate(plan, id, stem + "_right", right_axes, right);
  const Expr left_table = tabulate(plan, id, stem + "_left", left_axes, left);
  both.set_reduction(both.combiner, {left_table * right_table});
  both.axes.insert(both.axes.end() - 1, part);
  both.reduce_axes.push_back(term);
  both.values = both.accumulators;
  const NestId made = add_producer(plan, id, stem, std::move(both));
  for (const NestId each : {id, sibling}) {
    std::vector<Expr> index = plan[each].axis_variables();
    index.insert(index.end() - 1, make_index(each == id ? 0 : 1));
    replace_reduction(plan, each, {make_load(plan[made].results.front(), index)});
  }
  plan.restore_order();
  return made;
}

namespace {

const Definition<stack> stack_directive({
    .name = "stack",
    .parameters = {"stage", "sibling"},
    .new_names = {"name"},
    .example = "stack Z_real Z_real_sum [as Z_stacked]",
    .summary = "Computes both parts of a complex product as one real one, `stage_stacked`.",
});

}  // namespace
}  // namespace texc::schedule
