#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "texc/expr.h"
#include "texc/reduce.h"
#include "texc/view.h"

namespace texc {

namespace ir {
struct Stage;
}

/// Extents: integer expressions of constants and symbolic sizes.
using Shape = std::vector<Expr>;

/// One result of a stage in the tensor graph; immutable, and cheap to copy.
class Tensor {
 public:
  /// What messages and schedules call it.
  const std::string& name() const;
  /// The type of its elements.
  DType dtype() const;
  /// Its extents, outermost first, and how many they are.
  const Shape& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  /// Whether both are the same result of the same stage.
  bool same_as(const Tensor& other) const {
    return stage_ == other.stage_ && output_ == other.output_;
  }

  /// Reads one element. An index is any integer expression, so it may read another tensor.
  Expr operator()(const std::vector<Expr>& indices) const;
  template <std::convertible_to<Expr>... Indices>
  Expr operator()(const Indices&... indices) const {
    return (*this)(std::vector<Expr>{Expr(indices)...});
  }

  /// Internal.
  Tensor(std::shared_ptr<const ir::Stage> stage, int output)
      : stage_(std::move(stage)), output_(output) {}
  const std::shared_ptr<const ir::Stage>& stage() const { return stage_; }
  int output() const { return output_; }

 private:
  std::shared_ptr<const ir::Stage> stage_;
  int output_;
};

/// An input, whose elements each call of a kernel gives.
Tensor placeholder(const Shape& shape, DType dtype = Float32, std::string name = "input");

/// A tensor whose elements are known now. The graph shares `data`: do not change it afterwards.
Tensor constant(Array data, std::string name = "constant");

/// A stage that holds `value` at each point of `axes`.
Tensor compute(const std::vector<Axis>& axes, const Expr& value, std::string name);
/// A stage with several results, such as those of a tuple reducer.
std::vector<Tensor> compute(const std::vector<Axis>& axes, const std::vector<Expr>& values,
                            std::vector<std::string> names);

/// Axes over `shape`, named i, j, i2, i3 and so on.
std::vector<Axis> axes_of(const Shape& shape);

namespace detail {

void expect_arity(std::size_t arity, std::size_t rank, const std::string& name);

/// Calls `body` with the indices that it takes: one `Expr` each, or one vector of them all.
template <std::size_t... I, typename Body>
auto call_with_indices(Body& body, const std::vector<Expr>& indices, const std::string& name) {
  if constexpr (std::is_invocable_v<Body&, decltype(indices[I])...>) {
    expect_arity(sizeof...(I), indices.size(), name);
    return body(indices[I]...);
  } else if constexpr (sizeof...(I) < max_rank) {
    return call_with_indices<I..., sizeof...(I)>(body, indices, name);
  } else {
    return body(indices);
  }
}

/// A function of indices whose result is a `Result`.
template <typename Body, typename Result>
concept BodyOf = !std::convertible_to<Body, Expr> &&
                 !std::convertible_to<Body, std::vector<Expr>> && requires(Body body) {
                   { call_with_indices(body, {}, {}) } -> std::convertible_to<Result>;
                 };

}  // namespace detail

/// A stage of the given shape. `body` takes one `Expr` per dimension, or a `std::vector<Expr>` of
/// them all, and returns the element.
template <detail::BodyOf<Expr> Body>
Tensor compute(const Shape& shape, Body body, std::string name = "compute") {
  const std::vector<Axis> axes = axes_of(shape);
  const Expr value = detail::call_with_indices(body, {axes.begin(), axes.end()}, name);
  return compute(axes, value, std::move(name));
}

/// The same for a `body` that returns a `std::vector<Expr>`, with a name for each result.
template <detail::BodyOf<std::vector<Expr>> Body>
std::vector<Tensor> compute(const Shape& shape, Body body, std::vector<std::string> names) {
  const std::vector<Axis> axes = axes_of(shape);
  const std::vector<Expr> values = detail::call_with_indices(body, {axes.begin(), axes.end()},
                                                             names.empty() ? "" : names.front());
  return compute(axes, values, std::move(names));
}

/// A copy of `initial` into which, for each point of `axes` in order, `value` is combined at
/// `index`. Points where `where` is false are skipped; an index out of range is an error.
Tensor scatter(const Tensor& initial, const std::vector<Expr>& index, const Expr& value,
               const Axes& axes, const Reducer& reducer = sum, std::string name = "scatter",
               const Expr& where = {});
/// The same for a reducer of tuples.
std::vector<Tensor> scatter(const std::vector<Tensor>& initial, const std::vector<Expr>& index,
                            const std::vector<Expr>& values, const Axes& axes,
                            const Reducer& reducer, std::vector<std::string> names,
                            const Expr& where = {});

/// A running reduction in linear time: each element combines `value` at that point with `value` at
/// all earlier points of `along`, which is one of `axes`.
Tensor scan(const std::vector<Axis>& axes, const Expr& value, const Axis& along,
            const Reducer& reducer = sum, std::string name = "scan");
/// The same for a reducer of tuples.
std::vector<Tensor> scan(const std::vector<Axis>& axes, const std::vector<Expr>& values,
                         const Axis& along, const Reducer& reducer, std::vector<std::string> names);

/// A size that the program computes, for the shapes of later stages. `value` is an integer that
/// uses no axis, such as a count. A call in which it is negative, or above 2^40, is an error.
Expr size_from(const Expr& value, std::string name);

/// `value`, as an output that takes the place of the placeholder `input`. A call that makes its own
/// outputs writes this one into that input's memory.
Tensor in_place(const Tensor& value, const Tensor& input);

/// What an extern stage calls, with dense buffers. It may throw `Error`.
using HostFunction = std::function<void(List<View> inputs, List<View> outputs)>;

/// A stage that `function` computes from the whole of `inputs`. Each of `outputs` is a placeholder
/// that gives a result its type and name, and all have one shape.
std::vector<Tensor> extern_stage(const std::vector<Tensor>& inputs,
                                 const std::vector<Tensor>& outputs, HostFunction function);

}  // namespace texc
