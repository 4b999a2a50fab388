// The ways to define a tensor.

#include "texc/tensor.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/half.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc {

using namespace ir;

namespace {

/// A stage with a dimension for each of `axes`.
Stage stage_over(StageKind kind, const std::vector<Axis>& axes, const std::string& name) {
  Stage stage;
  stage.kind = kind;
  stage.axes = axes;
  for (const Axis& axis : axes) {
    if (!is_const(axis.lo(), 0)) fail("the axis {} of {} must start at 0", name_of(axis), name);
    stage.shape.push_back(axis.hi());
  }
  return stage;
}

std::vector<Expr> checked_indices(const Tensor& tensor, const std::vector<Expr>& indices) {
  if (std::ssize(indices) != tensor.rank()) {
    fail("{} has {} but is given {}", tensor.name(),
         counted(tensor.shape().size(), "dimension", "dimensions"),
         counted(indices.size(), "index", "indices"));
  }
  std::vector<Expr> result;
  result.reserve(indices.size());
  for (const Expr& index : indices)
    result.push_back(as_index(index, "an index of " + tensor.name()));
  return result;
}

void expect_names(std::size_t values, const std::vector<std::string>& names) {
  if (names.empty()) fail("a stage needs at least one result");
  if (values == names.size()) return;
  fail("({}) names {}, but the expression gives {}", join(names, ", "),
       counted(names.size(), "result", "results"), values);
}

Tensor cast_stage(const Tensor& tensor, DType dtype, std::string name) {
  if (tensor.dtype() == dtype) return tensor;
  return compute(
      tensor.shape(), [&](const std::vector<Expr>& i) { return cast(tensor(i), dtype); },
      std::move(name));
}

/// The stage that accumulates for a result: a half type's is `float32`, and is rounded afterwards.
Stage::Output accumulator_for(const std::string& name, DType dtype) {
  return {is_half(dtype) ? name + "_wide" : name, accumulator_type(dtype)};
}

}  // namespace

const std::string& Tensor::name() const { return stage_->outputs[output_].name; }
DType Tensor::dtype() const { return stage_->outputs[output_].dtype; }
const Shape& Tensor::shape() const { return stage_->shape; }

Expr Tensor::operator()(const std::vector<Expr>& indices) const {
  return make(Op::Read, dtype(), checked_indices(*this, indices), output_, stage_);
}

Tensor placeholder(const Shape& shape, DType dtype, std::string name) {
  Stage stage;
  for (const Expr& extent : shape) stage.shape.push_back(as_index(extent, "an extent of " + name));
  stage.outputs = {{std::move(name), dtype}};
  return define(std::move(stage)).front();
}

Tensor constant(Array data, std::string name) {
  Stage stage;
  stage.kind = StageKind::Constant;
  for (const std::int64_t extent : data.shape()) stage.shape.push_back(make_index(extent));
  stage.outputs = {{std::move(name), data.dtype()}};
  stage.data = std::move(data);
  return define(std::move(stage)).front();
}

std::vector<Axis> axes_of(const Shape& shape) {
  std::vector<Axis> axes;
  for (const Expr& extent : shape) {
    const std::size_t d = axes.size();
    axes.push_back(axis(as_index(extent, "an extent"),
                        d < 2 ? std::string(1, "ij"[d]) : fmt::format("i{}", d)));
  }
  return axes;
}

void detail::expect_arity(std::size_t arity, std::size_t rank, const std::string& name) {
  if (arity == rank) return;
  fail("{} has {}, but its function takes {}", name, counted(rank, "dimension", "dimensions"),
       counted(arity, "index", "indices"));
}

Tensor compute(const std::vector<Axis>& axes, const Expr& value, std::string name) {
  return compute(axes, std::vector<Expr>{value}, std::vector<std::string>{std::move(name)}).front();
}

std::vector<Tensor> compute(const std::vector<Axis>& axes, const std::vector<Expr>& values,
                            std::vector<std::string> names) {
  expect_names(values.size(), names);
  Stage stage = stage_over(StageKind::Compute, axes, names.front());
  for (std::size_t i = 0; i < values.size(); ++i) {
    stage.values.push_back(settled(values[i]));
    stage.outputs.push_back({std::move(names[i]), values[i].dtype()});
  }
  return define(std::move(stage));
}

Tensor scatter(const Tensor& initial, const std::vector<Expr>& index, const Expr& value,
               const Axes& axes, const Reducer& reducer, std::string name, const Expr& where) {
  return scatter(std::vector{initial}, index, std::vector<Expr>{value}, axes, reducer,
                 std::vector<std::string>{std::move(name)}, where)
      .front();
}

std::vector<Tensor> scatter(const std::vector<Tensor>& initial, const std::vector<Expr>& index,
                            const std::vector<Expr>& values, const Axes& axes,
                            const Reducer& reducer, std::vector<std::string> names,
                            const Expr& where) {
  expect_names(values.size(), names);
  expect_names(initial.size(), names);
  Stage stage;
  stage.kind = StageKind::Scatter;
  stage.shape = initial.front().shape();
  stage.axes = axes;
  stage.index = checked_indices(initial.front(), index);
  if (where.defined()) stage.where = as_condition(where, "the condition of where");

  std::vector<DType> dtypes;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!same(initial[i].shape(), stage.shape)) {
      fail("{} and {} start one scatter, so they must have the same shape", initial.front().name(),
           initial[i].name());
    }
    const DType dtype = initial[i].dtype();
    stage.outputs.push_back(accumulator_for(names[i], dtype));
    dtypes.push_back(stage.outputs.back().dtype);
    stage.operands.push_back(cast_stage(initial[i], dtypes.back(), names[i] + "_start"));
    stage.values.push_back(converted(is_literal(values[i]) ? constant(values[i], dtype) : values[i],
                                     dtypes.back(), "the value scattered into " + names[i]));
  }
  stage.combiner = instantiate(reducer.definition(), dtypes);

  std::vector<Tensor> results = define(std::move(stage));
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = cast_stage(results[i], initial[i].dtype(), std::move(names[i]));
  }
  return results;
}

Tensor scan(const std::vector<Axis>& axes, const Expr& value, const Axis& along,
            const Reducer& reducer, std::string name) {
  return scan(axes, std::vector<Expr>{value}, along, reducer,
              std::vector<std::string>{std::move(name)})
      .front();
}

std::vector<Tensor> scan(const std::vector<Axis>& axes, const std::vector<Expr>& values,
                         const Axis& along, const Reducer& reducer,
                         std::vector<std::string> names) {
  expect_names(values.size(), names);
  Stage stage = stage_over(StageKind::Scan, axes, names.front());
  stage.along = position({axes.begin(), axes.end()}, along);
  if (stage.along < 0)
    fail("{} cannot run along {}: that is not its axis", names.front(), name_of(along));
  std::vector<DType> dtypes;
  std::vector<DType> wide;
  for (std::size_t i = 0; i < values.size(); ++i) {
    dtypes.push_back(reduced_type(reducer.definition().kind, values[i].dtype()));
    stage.outputs.push_back(accumulator_for(names[i], dtypes.back()));
    stage.values.push_back(cast(values[i], wide.emplace_back(stage.outputs.back().dtype)));
  }
  stage.combiner = instantiate(reducer.definition(), wide);

  std::vector<Tensor> results = define(std::move(stage));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = cast_stage(results[i], dtypes[i], std::move(names[i]));
  return results;
}

std::vector<Tensor> ir::order(const Tensor& x, const Expr& count, bool is_descending,
                              std::vector<std::string> names) {
  expect_names(2, names);
  if (x.rank() == 0 || is_complex(x.dtype()) || size_of(x.dtype()) < 4)
    fail("{} must have rows of real numbers of 32 or 64 bits to be sorted", x.name());
  Stage stage;
  stage.kind = StageKind::Order;
  stage.outputs = {{std::move(names[0]), x.dtype()}, {std::move(names[1]), Int64}};
  stage.shape = x.shape();
  stage.shape.back() = as_index(count, "a count");
  stage.operands = {x};
  stage.is_descending = is_descending;
  return define(std::move(stage));
}

Tensor ir::copy_of(const Tensor& tensor, std::string name) {
  const std::vector<Axis> axes = axes_of(tensor.shape());
  return compute(axes, tensor(std::vector<Expr>(axes.begin(), axes.end())), std::move(name));
}

Expr size_from(const Expr& value, std::string name) {
  const Expr size = as_index(value, "the size " + name);
  if (const std::vector<Expr> axes = free_variables(size); !axes.empty())
    fail("the size {} cannot depend on the axis {}", name, name_of(axes.front()));
  const Tensor source = compute(std::vector<Axis>(), size, name + "_value");
  return make_computed_size(std::move(name), source.stage());
}

Tensor in_place(const Tensor& value, const Tensor& input) {
  if (input.stage()->kind != StageKind::Placeholder)
    fail("{} cannot be updated in place: it is not a placeholder", input.name());
  if (value.dtype() != input.dtype() ||
      !std::ranges::equal(value.shape(), input.shape(), provably_equal))
    fail("{} must have the type and the shape of {}, to update it", value.name(), input.name());
  Stage stage;
  stage.kind = StageKind::Update;
  stage.outputs = {{value.name(), value.dtype()}};
  stage.shape = input.shape();
  stage.operands = {value, input};
  return define(std::move(stage)).front();
}

std::vector<Tensor> extern_stage(const std::vector<Tensor>& inputs,
                                 const std::vector<Tensor>& outputs, HostFunction function) {
  if (outputs.empty() || !function) fail("an extern stage needs a function and a result");
  Stage stage;
  stage.kind = StageKind::Extern;
  stage.shape = outputs.front().shape();
  for (const Tensor& output : outputs) {
    if (!same(output.shape(), stage.shape)) {
      fail("{} and {} come from one extern stage, so they must have the same shape",
           outputs.front().name(), output.name());
    }
    stage.outputs.push_back({output.name(), output.dtype()});
  }
  stage.operands = inputs;
  stage.function = std::move(function);
  return define(std::move(stage));
}

}  // namespace texc
