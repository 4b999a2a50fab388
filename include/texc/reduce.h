#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "texc/expr.h"

namespace texc {

namespace ir {
struct ReducerDefinition;
}

/// An `int64` variable with its range, `lo() <= axis < hi()`.
class Axis : public Expr {
 public:
  /// Its first value, and the one after its last.
  const Expr& lo() const { return lo_; }
  const Expr& hi() const { return hi_; }

  /// Internal: `reduce_axis` and `axis` make axes.
  Axis(Expr variable, Expr lo, Expr hi)
      : Expr(std::move(variable)), lo_(std::move(lo)), hi_(std::move(hi)) {}

 private:
  Expr lo_;
  Expr hi_;
};

/// An axis to reduce or scatter over. The bounds may use enclosing axes, and may read tensors.
Axis reduce_axis(const Expr& lo, const Expr& hi, std::string name = "k");
/// A named output axis over `0..extent`, for `compute` and `scan`.
Axis axis(const Expr& extent, std::string name);

/// One axis or a list of them, outermost first.
struct Axes : std::vector<Axis> {
  Axes(const Axis& one) : vector{one} {}
  Axes(std::initializer_list<Axis> list) : vector(list) {}
  Axes(std::vector<Axis> list) : vector(std::move(list)) {}
};

/// A way to combine values, or tuples of values, with its identity.
class Reducer {
 public:
  /// Reduces `value` over `axes`, counting only the points where `where` holds.
  Expr operator()(const Expr& value, const Axes& axes, const Expr& where = {}) const;
  /// The same for a reducer of tuples.
  std::vector<Expr> operator()(const std::vector<Expr>& values, const Axes& axes,
                               const Expr& where = {}) const;

  /// Internal: `comm_reducer` makes reducers.
  using Builtin = const ir::ReducerDefinition& (*)();
  constexpr explicit Reducer(Builtin builtin) : builtin_(builtin) {}
  explicit Reducer(std::shared_ptr<const ir::ReducerDefinition> own) : own_(std::move(own)) {}
  const ir::ReducerDefinition& definition() const { return own_ ? *own_ : builtin_(); }

 private:
  Builtin builtin_ = nullptr;
  std::shared_ptr<const ir::ReducerDefinition> own_;
};

/// The settings of `comm_reducer`.
struct ReducerOptions {
  /// For messages, and for the names of the stages that a nested reduction becomes.
  std::string name = "reduce";
  /// Lets operands change order even where the combiner is not seen to be symmetric.
  bool commutative = false;
};

/// A reducer of your own. `combine` takes the earlier operand first. Both functions are called once
/// for each use of the reducer, with that use's types.
Reducer comm_reducer(std::function<Expr(Expr, Expr)> combine, std::function<Expr(DType)> identity,
                     ReducerOptions options = {});
/// The same for tuples: `identity` takes the type of each part, and gives a value for each.
Reducer comm_reducer(
    std::function<std::vector<Expr>(const std::vector<Expr>&, const std::vector<Expr>&)> combine,
    std::function<std::vector<Expr>(const std::vector<DType>&)> identity,
    ReducerOptions options = {});

/// The built-in reducers. `min` and `max` pass NaN on. A `sum` of bools counts them, as `int64`.
extern const Reducer sum, prod, min, max, any, all;

/// The axis's value at the first extreme or the first NaN, and -1 over nothing.
Expr argmin(const Expr& value, const Axis& axis, const Expr& where = {});
Expr argmax(const Expr& value, const Axis& axis, const Expr& where = {});

}  // namespace texc
