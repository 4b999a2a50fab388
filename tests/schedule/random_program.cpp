#include "schedule/random_program.h"

#include <fmt/core.h>

#include <vector>

#include "base/diagnostics.h"

namespace texc::test {
namespace {

using Words = std::vector<std::string>;

class Generator {
 public:
  explicit Generator(std::mt19937& random)
      : random_(random),
        type_(pick<std::string>({"int8", "uint8", "int16", "int32", "int32", "int64", "float32",
                                 "float32", "float32", "float64"})) {}

  std::string program() {
    // The first keeps its order, and the second has a pair that keeps its order.
    text_ =
        "reducer latest(a, b) = select(b != 0, b, a) identity 0\n"
        "reducer first_max((ai, av), (bi, bv)) = (select(av >= bv, ai, bi), select(av >= bv, av, "
        "bv))"
        " identity (-1, min_value)\n"
        "placeholder ids: uint8[n]\nplaceholder all_sizes: uint8[n, m, l]\n";
    for (int i = below(3); i >= 0; --i) add_input();
    for (int i = below(4); i >= 0; --i) add_stage();
    text_ += "output " + tensors_.back().name;
    tensors_.pop_back();
    if (below(5) == 0) text_ += ", " + pick(tensors_).name;
    return text_ + "\n";
  }

 private:
  struct Named {
    std::string name;
    Words shape;
  };
  struct Axis {
    std::string name;
    std::string size;  ///< It stays within `0..size`.
  };

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }
  std::string size() { return pick<std::string>({"n", "n", "m", "m", "l", "l", "3"}); }
  bool is_float() const { return type_.starts_with("float"); }

  Words shape() {
    Words sizes(pick<int>({0, 1, 1, 2, 2, 2, 2, 3}));
    for (std::string& extent : sizes) extent = size();
    return sizes;
  }

  /// Puts axes over `sizes` in scope, and declares them.
  std::string enter(const Words& sizes, const std::string& lower = "") {
    scope_.clear();
    Words declared;
    for (const std::string& extent : sizes) {
      scope_.push_back({fmt::format("i{}", scope_.size()), extent});
      declared.push_back(scope_.back().name + ": " + lower + extent);
    }
    return join(declared, ", ");
  }

  void add_input() {
    Named input{fmt::format("X{}", tensors_.size()), shape()};
    text_ += fmt::format("placeholder {}: {}[{}]\n", input.name, type_, join(input.shape, ", "));
    tensors_.push_back(std::move(input));
  }

  std::string index(const std::string& extent, Words& guards) {
    std::vector<Axis> fitting;
    for (const Axis& axis : scope_) {
      if (axis.size == extent) fitting.push_back(axis);
    }
    if (!fitting.empty() && below(4) != 0) {
      const std::string axis = below(2) == 0 ? fitting.back().name : pick(fitting).name;
      if (below(12) == 0) return fmt::format("{} - 1 - {}", extent, axis);
      return below(20) == 0 && extent == "n" ? fmt::format("int64(ids[{}]) % n", axis) : axis;
    }
    const std::string a = scope_.empty() ? "0" : pick(scope_).name;
    const std::string b = scope_.empty() ? "1" : pick(scope_).name;
    std::string e = pick<std::string>(
        {a, a + " + 1", a + " - 2", a + " + " + b, "2 * " + a, a + " // 2", a + " - " + b, "0"});
    switch (below(6)) {
      case 0: guards.push_back(extent + " > 0"); return fmt::format("({}) % {}", e, extent);
      case 1:
        guards.push_back(extent + " > 0");
        return fmt::format("clamp({}, 0, {} - 1)", e, extent);
      default: guards.push_back(fmt::format("{0} >= 0 and {0} < {1}", e, extent)); return e;
    }
  }

  std::string read() {
    const Named tensor = below(2) == 0 ? tensors_.back() : pick(tensors_);
    Words guards;
    Words indices;
    for (const std::string& extent : tensor.shape) indices.push_back(index(extent, guards));
    std::string text = fmt::format("{}[{}]", tensor.name, join(indices, ", "));
    if (is_float() && tensor.name.starts_with("X")) text = "round(3 * " + text + ")";
    return guards.empty()
               ? text
               : fmt::format("select({}, {}, {})", join(guards, " and "), text, below(3));
  }

  std::string condition() {
    if (scope_.empty() || below(3) == 0) return read() + " > 1";
    const std::string a = pick(scope_).name;
    return a + pick<std::string>({" < " + pick(scope_).name, " >= 2", " % 3 != 1"});
  }

  /// Declares one more axis, whose range may depend on the others.
  std::string reduce_axis() {
    const Axis outer = scope_.empty() ? Axis{"0", "n"} : pick(scope_);
    const std::string name = fmt::format("k{}", axes_++);
    const int kind = below(12);
    scope_.push_back({name, kind < 3 ? outer.size : size()});
    const std::string& extent = scope_.back().size;
    if (kind == 0) return fmt::format("{}: {}..{}", name, outer.name, extent);
    if (kind == 1) return fmt::format("{}: 0..{}", name, outer.name);
    if (kind == 2 && extent == "n" && outer.name != "0") {
      return fmt::format("{}: int64(ids[{}]) % 3..n", name, outer.name);
    }
    return fmt::format("{}: {}..{}", name, kind == 3 ? 1 : 0, extent);
  }

  std::string reduction(int depth) {
    const std::size_t outside = scope_.size();
    std::string axes = reduce_axis();
    const bool is_arg = below(10) == 0;
    if (!is_arg && scope_.size() < 4 && below(4) == 0)
      axes = "(" + axes + ", " + reduce_axis() + ")";
    const std::string value = expression(depth - 1);
    const std::string where = below(6) == 0 ? ", where=" + condition() : "";
    scope_.resize(outside);
    if (is_arg) return fmt::format("{}(argmax({}, axis={}{}))", type_, value, axes, where);
    return small(fmt::format("{}({}, axis={}{})",
                             pick<std::string>({"sum", "sum", "sum", "max", "min", "latest"}),
                             value, axes, where));
  }

  /// Keeps a float among the integers whose sums and products are exact.
  std::string small(const std::string& e) const {
    return is_float() ? "clamp(" + e + ", -9, 9)" : e;
  }

  std::string expression(int depth) {
    const int kind = depth == 0 ? 0 : below(10);
    if (kind <= 1) return read();
    if (kind <= 4 && scope_.size() < 4) return reduction(depth);
    if (kind == 5) {
      const std::string chooser = condition();
      const std::string chosen = expression(depth - 1);
      return fmt::format("select({}, {}, {})", chooser, chosen, expression(depth - 1));
    }
    const std::string a = expression(depth - 1);
    const std::string b = kind == 6 && !scope_.empty() ? type_ + "(" + pick(scope_).name + " % 5)"
                                                       : expression(depth - 1);
    return fmt::format("({} {} {})", a, pick<std::string>({"+", "-", depth == 1 ? "*" : "+"}), b);
  }

  void add_stage() {
    Named stage{fmt::format("T{}", tensors_.size()), shape()};
    const int kind = below(14);
    if (const Named base = pick(tensors_);
        kind == 0 && !base.shape.empty() && !(is_float() && base.name.starts_with("X"))) {
      Words sizes = base.shape;
      sizes[0] = "n";
      const std::string axes = enter(sizes, "0..");
      Words indices{"int64(ids[i0]) % " + base.shape[0]};
      for (std::size_t d = 1; d < sizes.size(); ++d) indices.push_back(scope_[d].name);
      const std::string value = expression(1);
      text_ += fmt::format("scatter {}[{}] = {}({}, axis=({}), where={} > 0, initial={})\n",
                           stage.name, join(indices, ", "),
                           pick<std::string>({"max", "latest", is_float() ? "min" : "sum"}), value,
                           axes, base.shape[0], base.name);
      stage.shape = base.shape;
    } else if (const std::string axes = enter(stage.shape); kind == 1 && !scope_.empty()) {
      const std::string value = expression(1);
      text_ += fmt::format("scan {}[{}] = {}({}, axis={})\n", stage.name, axes,
                           is_float() ? "max" : "sum", value, pick(scope_).name);
    } else if (kind == 2 && !is_float()) {
      const std::string along = reduce_axis();
      const std::string place = scope_.back().name;
      text_ += fmt::format(
          "compute ({0}, {0}_value)[{1}] = first_max(({2}({3} % 100), {4}), axis={5})\n",
          stage.name, axes, type_ == "uint8" ? "int16" : type_, place, expression(1), along);
      if (type_ == "uint8") stage.name += "_value";
    } else {
      text_ +=
          fmt::format("compute {}[{}] = {}\n", stage.name, axes, small(expression(1 + below(3))));
    }
    tensors_.push_back(std::move(stage));
  }

  std::mt19937& random_;
  std::string type_;
  std::string text_;
  std::vector<Named> tensors_;
  std::vector<Axis> scope_;
  int axes_ = 0;
};

}  // namespace

std::string random_program(std::mt19937& random) { return Generator(random).program(); }

}  // namespace texc::test
