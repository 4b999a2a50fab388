// Axes, the built-in reducers, and how any reducer is applied.

#include "base/diagnostics.h"
#include "ir/reduction.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "texc/maths.h"
#include "texc/reduce.h"

namespace texc {

using namespace ir;

namespace {

using Tuple = std::vector<Expr>;

ReducerDefinition scalar_reducer(ReducerKind kind, std::function<Expr(Expr, Expr)> combine,
                                 std::function<Expr(DType)> identity, ReducerOptions options) {
  return {
      kind,
      [combine = std::move(combine)](const Tuple& a, const Tuple& b) {
        return Tuple{combine(a[0], b[0])};
      },
      [identity = std::move(identity)](const std::vector<DType>& dtypes) {
        return Tuple{identity(dtypes[0])};
      },
      std::move(options),
  };
}

ReducerDefinition define(ReducerKind kind) {
  using enum ReducerKind;
  const auto always = [](const Expr& value) { return [value](DType) { return value; }; };
  switch (kind) {
    case Sum: return scalar_reducer(kind, std::plus(), always(0), {"sum"});
    case Prod: return scalar_reducer(kind, std::multiplies(), always(1), {"prod"});
    case Min: return scalar_reducer(kind, minimum, max_value, {"min"});
    case Max: return scalar_reducer(kind, maximum, min_value, {"max"});
    case Any: return scalar_reducer(kind, std::logical_or(), always(false), {"any"});
    case All: return scalar_reducer(kind, std::logical_and(), always(true), {"all"});
    default: bug("not a scalar reducer");
  }
}

template <ReducerKind Kind>
const ReducerDefinition& builtin() {
  static const ReducerDefinition definition = define(Kind);
  return definition;
}

Expr arg_extreme(ReducerKind kind, const Expr& value, const Axis& axis, const Expr& where) {
  const Expr index = first_extreme(kind, where.defined())(Tuple{axis, value}, axis, where)[0];
  // Unless points are skipped, values that all equal the identity leave the first as the extreme.
  const Expr otherwise = where.defined() ? Expr(-1) : select(axis.lo() < axis.hi(), axis.lo(), -1);
  return select(index == no_index(), otherwise, index);
}

}  // namespace

Expr ir::no_index() { return max_value(Int64); }

/// A later value wins only if it is better, so the reducer keeps its order and compares no indices.
Reducer ir::first_extreme(ReducerKind kind, bool skips) {
  const bool greatest = kind == ReducerKind::Max;
  const auto combine = [greatest, skips](const Tuple& a, const Tuple& b) {
    Expr wins = !(greatest ? b[1] <= a[1] : b[1] >= a[1]);
    if (is_float(a[1].dtype())) wins = wins && !isnan(a[1]);
    if (skips) wins = wins || a[0] == no_index();
    return Tuple{select(wins, b[0], a[0]), select(wins, b[1], a[1])};
  };
  const auto identity = [greatest](const std::vector<DType>& dtypes) {
    return Tuple{no_index(), greatest ? min_value(dtypes[1]) : max_value(dtypes[1])};
  };
  return Reducer(std::make_shared<const ReducerDefinition>(
      ReducerDefinition{greatest ? ReducerKind::ArgMax : ReducerKind::ArgMin,
                        combine,
                        identity,
                        {greatest ? "argmax" : "argmin"}}));
}

constinit const Reducer sum(builtin<ReducerKind::Sum>);
constinit const Reducer prod(builtin<ReducerKind::Prod>);
constinit const Reducer min(builtin<ReducerKind::Min>);
constinit const Reducer max(builtin<ReducerKind::Max>);
constinit const Reducer any(builtin<ReducerKind::Any>);
constinit const Reducer all(builtin<ReducerKind::All>);

Expr argmin(const Expr& value, const Axis& axis, const Expr& where) {
  return arg_extreme(ReducerKind::Min, value, axis, where);
}

Expr argmax(const Expr& value, const Axis& axis, const Expr& where) {
  return arg_extreme(ReducerKind::Max, value, axis, where);
}

Reducer comm_reducer(std::function<Expr(Expr, Expr)> combine, std::function<Expr(DType)> identity,
                     ReducerOptions options) {
  return Reducer(std::make_shared<const ReducerDefinition>(scalar_reducer(
      ReducerKind::Custom, std::move(combine), std::move(identity), std::move(options))));
}

Reducer comm_reducer(std::function<Tuple(const Tuple&, const Tuple&)> combine,
                     std::function<Tuple(const std::vector<DType>&)> identity,
                     ReducerOptions options) {
  return Reducer(std::make_shared<const ReducerDefinition>(ReducerDefinition{
      ReducerKind::Custom, std::move(combine), std::move(identity), std::move(options)}));
}

Axis reduce_axis(const Expr& lo, const Expr& hi, std::string name) {
  const std::string role = "each bound of " + name;
  return {make_variable(std::move(name), Variable::Kind::Axis), as_index(lo, role),
          as_index(hi, role)};
}

Axis axis(const Expr& extent, std::string name) { return reduce_axis(0, extent, std::move(name)); }

Expr Reducer::operator()(const Expr& value, const Axes& axes, const Expr& where) const {
  return (*this)(Tuple{value}, axes, where).front();
}

Tuple Reducer::operator()(const Tuple& values, const Axes& axes, const Expr& where) const {
  const ReducerDefinition& reducer = definition();
  const std::string& name = reducer.options.name;
  if (values.empty()) fail("{} needs a value to reduce", name);
  const Tuple variables(axes.begin(), axes.end());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (position(variables, axes[i]) != static_cast<int>(i)) {
      fail("{} names the axis {} twice", name, name_of(axes[i]));
    }
  }

  Reduction reduction;
  reduction.axes = axes;
  reduction.where = where.defined() ? as_condition(where, "the condition of where") : Expr(true);
  std::vector<DType> result_types;
  std::vector<DType> accumulator_types;
  for (const Expr& value : values) {
    result_types.push_back(reduced_type(reducer.kind, value.dtype()));
    accumulator_types.push_back(accumulator_type(result_types.back()));
    reduction.sources.push_back(cast(value, accumulator_types.back()));
  }
  if (reducer.kind == ReducerKind::Any || reducer.kind == ReducerKind::All) {
    as_condition(values.front(), "the operand of " + name);
  }
  reduction.combiner = instantiate(reducer, accumulator_types);

  Tuple results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    results.push_back(cast(reduction.result(i), result_types[i]));
  }
  return results;
}

}  // namespace texc
