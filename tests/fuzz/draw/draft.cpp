#include "fuzz/draw/draft.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "fuzz/draw/data.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::fuzz {
namespace {

/// Those from `last` on have no neutral value, or do not start from it. Those from `difference` on
/// are not associative either.
const std::map<std::string, std::string> user_reducers{
    {"plus", "(a, b) = a + b identity 0"},
    {"parity", "(a, b) = a ^ b identity 0"},
    {"latest", "(a, b) = select(b != 0, b, a) identity 0"},
    {"earliest", "(a, b) = select(a != 0, a, b) identity 0"},
    {"greater", "(a, b) = select(a != a or a > b, a, b) identity min_value commutative"},
    {"extremes",
     "((a, c), (b, d)) = (minimum(a, b), maximum(c, d)) identity (max_value, min_value)"},
    {"first_max",
     "((i, a), (j, b)) = (select(a != a or a >= b, i, j), select(a != a or a >= b, a, b)) "
     "identity (0, min_value)"},
    {"affine", "((a, c), (b, d)) = (a * b, c * b + d) identity (1, 0)"},
    {"running_mean",
     "((c, a), (d, b)) = (c + d, a + (b - a) * select(c + d == 0, 0, d / (c + d))) "
     "identity (0, 0)"},
    {"welford",
     "((c, a, s), (d, b, t)) = (c + d, a + (b - a) * select(c + d == 0, 0, d / (c + d)), "
     "s + t + (b - a) * (b - a) * c * select(c + d == 0, 0, d / (c + d))) identity (0, 0, 0)"},
    {"last", "(a, b) = b identity 2"},
    {"last_min",
     "((i, a), (j, b)) = (select(b != b or b <= a, j, i), select(b != b or b <= a, b, a)) "
     "identity (0, max_value)"},
    {"first", "(a, b) = a identity 2"},
    {"at_least_one", "(a, b) = maximum(a, b) identity 1"},
    {"plus_three", "(a, b) = a + b identity 3"},
    {"difference", "(a, b) = a - b identity 0"},
    {"horner", "(a, b) = a * 2 + b identity 0"},
    {"halfway", "(a, b) = (a + b) / 2 identity 0"},
    {"distance", "(a, b) = abs(a - b) identity 0"},
    {"capped", "(a, b) = minimum(a + b, 5) identity 0"},
};

DType any_type(Random& random) {
  return random.one_in(3) ? Float32
                          : static_cast<DType>(random.below(static_cast<int>(Complex128) + 1));
}

std::int64_t draw_size(Random& random) {
  if (random.one_in(25)) return 0;
  if (random.one_in(7))
    return random.pick({47, 48, 49, 63, 64, 65, 97, 127, 128, 129, 257, 600, 1031});
  return random.pick(
      {1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33});
}

}  // namespace

Draft::Draft(Random& source, std::int64_t budget)
    : random(source), budget_(budget), main_type_(any_type(random)) {
  for (const char* name : {"n", "m", "l"}) {
    sizes_[name] = draw_size(random);
    variables_[name] = var(name);
  }
  add_input(main_type_, draw_shape(random.pick({1, 2, 2, 2, 2, 3, 3, 4})));
}

DType Draft::draw_type() { return random.one_in(5) ? any_type(random) : main_type_; }

bool Draft::can_afford(const Shape& loops) const {
  std::int64_t points = 1;
  for (const Expr& extent : loops) points *= std::max<std::int64_t>(value_of(extent, sizes_), 1);
  return points <= budget_;
}

Expr Draft::draw_extent(const Shape& outer) {
  Shape loops = outer;
  loops.emplace_back();
  for (int tries = 0; tries < 6; ++tries) {
    loops.back() = random.one_in(5) ? ir::make_index(random.pick({1, 2, 3, 3, 4, 8, 16, 16, 32}))
                                    : variables_.at(random.pick({"n", "m", "l"}));
    if (can_afford(loops)) return loops.back();
  }
  return ir::make_index(random.between(1, 2));
}

Shape Draft::draw_shape(std::int64_t rank) {
  Shape shape;
  while (std::ssize(shape) < rank) shape.push_back(draw_extent(shape));
  random.shuffle(shape);
  return shape;
}

Named Draft::draw_tensor() { return random.one_in(4) ? random.pick(tensors_) : tensors_[latest_]; }

/// One with a negative extent is left out, so that the stage which reads it is refused.
bool Draft::declare(const Named& input) {
  if (std::ranges::any_of(input.shape, [&](const Expr& e) { return value_of(e, sizes_) < 0; }))
    return false;
  text_ += fmt::format("placeholder {}: {}[{}]\n", input.name, to_string(input.dtype),
                       spelled(input.shape));
  return true;
}

Named Draft::add_input(DType dtype, const Shape& shape) {
  Named input{new_name("X"), dtype, ir::Simplifier()(shape)};
  if (declare(input)) tensors_.push_back(input);
  return input;
}

Named Draft::add_indices(const Shape& shape, const std::string& tensor, std::size_t dimension) {
  Named input{new_name("I") + index_suffix(tensor, dimension),
              random.pick({Int64, Int64, Int32, Int32, Int16, UInt32, UInt64}), shape};
  declare(input);
  return input;
}

std::string Draft::use_reducer(const std::string& name) {
  const auto found = user_reducers.find(name);
  if (found != user_reducers.end() && text_.find("reducer " + name + "(") == std::string::npos)
    text_ += "reducer " + name + found->second + "\n";
  return name;
}

bool Draft::add_stage(const std::string& statement, const Words& names) {
  ir::Rewriter in_own_sizes(
      [&](const Expr& e) { return e->op == ir::Op::Var ? variables_.at(ir::name_of(e)) : e; });
  std::vector<Named> results;
  try {
    for (const std::string& name : names) {
      const Tensor tensor = tensor_in(text_ + statement + "\n", name);
      Named& result = results.emplace_back(Named{name, tensor.dtype(), {}});
      for (const Expr& extent : tensor.shape()) {
        result.shape.push_back(ir::simplify(in_own_sizes(extent)));
        if (value_of(extent, sizes_) < 0) return false;
      }
      if (!can_afford(result.shape) || tensor.rank() > 5) return false;
    }
  } catch (const Error&) {
    return false;
  }
  text_ += statement + "\n";
  tensors_.insert(tensors_.end(), results.begin(), results.end());
  latest_ = tensors_.size() - 1 - random.below(std::ssize(names));
  return true;
}

std::string spelled(const Shape& shape) {
  Words extents;
  for (const Expr& extent : shape) extents.push_back(to_string(extent));
  return join(extents, ", ");
}

}  // namespace texc::fuzz
