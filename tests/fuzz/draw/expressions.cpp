// `fill_in` takes its values in braces, which C++ evaluates in order.

#include "fuzz/draw/expressions.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "ir/simplify.h"
#include "ir/typing.h"

namespace texc::fuzz {
namespace {

constexpr std::size_t most_loops = 6;

std::string term(const Expr& extent) {
  return extent->operands.empty() ? to_string(extent) : "(" + to_string(extent) + ")";
}

/// What works on a number's bits, or on its gradient.
Words forms_on_bits(DType dtype) {
  const std::string type = spelled(dtype);
  if (is_float(dtype)) return {"stop_gradient({})", type + "(random_uniform(7, int64({})))"};
  const std::string twin = is_signed_integer(dtype) ? "u" + type : type.substr(1);
  return {type + "(popcount({}))", "bitcast((bitcast({}, " + twin + ") >> 1), " + type + ")"};
}

}  // namespace

std::string converted(const std::string& e, DType from, DType to) {
  if (from == to) return e;
  return fill_in(is_complex(from) && !is_complex(to) ? "{}(real({}))" : "{}({})", {spelled(to), e});
}

Shape Expressions::extents() const {
  Shape shape;
  for (const Loop& loop : loops) shape.push_back(loop.extent);
  return shape;
}

std::string Expressions::open_axis(const Expr& extent) {
  loops.push_back({fmt::format("i{}", loops.size()), ir::simplify(extent)});
  return loops.back().name + ": " + to_string(loops.back().extent);
}

std::string Expressions::open_range(const Expr& extent, bool ragged, int depth) {
  std::string lo = "0";
  std::string hi = term(extent);
  const auto clamped = [&](const std::string& e) {
    return fill_in("clamp({}, 0, {})", {e, term(extent)});
  };
  for (std::string* bound : {&lo, &hi}) {
    if (!ragged || random_.one_in(3)) continue;
    const auto alike =
        std::ranges::find_if(loops, [&](const Loop& l) { return l.extent.same_as(extent); });
    if (tangles && random_.one_in(2)) {
      *bound = clamped(value(Int64, static_cast<int>(random_.below(depth + 1))));
    } else if (alike != loops.end() && random_.one_in(2)) {
      *bound = bound == &lo ? alike->name : "(" + alike->name + " + 1)";
    } else if (random_.one_in(3)) {
      *bound = clamped("(int64(" + read_new(Int32, some_loops()) + ") * 3)");
    } else {
      *bound = bound == &lo && random_.one_in(2) ? "1" : clamped(index_arithmetic(1));
    }
  }
  loops.push_back({draft_.new_name("k"), extent});
  return fmt::format("{}: {}..{}", loops.back().name, lo, hi);
}

std::vector<Expressions::Loop> Expressions::some_loops() {
  std::vector<Loop> chosen;
  for (const Loop& loop : loops) {
    if (!random_.one_in(3)) chosen.push_back(loop);
  }
  if (random_.one_in(4)) random_.shuffle(chosen);
  return chosen;
}

std::string Expressions::index_arithmetic(int depth) {
  if (depth == 0) {
    if (loops.empty() || random_.one_in(6)) return std::to_string(random_.below(4));
    const Loop loop = random_.pick(loops);
    return random_.one_in(8) ? term(loop.extent) : loop.name;
  }
  const std::string form =
      random_.pick({"({} + {})", "({} + {})", "({} - {})", "({} - {})", "({} * {})", "({} // {})",
                    "({} // {})", "({} % {})", "({} % {})", "minimum({}, {})", "maximum({}, {})"});
  return fill_in(form,
                 {index_arithmetic(random_.below(depth)),
                  random_.one_in(3) ? index_arithmetic(depth - 1)
                                    : std::to_string(random_.pick({1, 1, 2, 2, 3, 4, 8, -2}))});
}

std::string Expressions::gathered(const std::string& tensor, std::size_t dimension) {
  Shape shape;
  Words indices;
  for (const Loop& loop : some_loops()) {
    shape.push_back(loop.extent);
    indices.push_back(loop.name);
    if (!random_.one_in(3)) break;
  }
  return draft_.add_indices(shape, tensor, dimension).name + "[" + join(indices, ", ") + "]";
}

std::string Expressions::index(const Named& tensor, std::size_t dimension, Words& used,
                               Words& guards) {
  const std::string extent = term(tensor.shape[dimension]);
  Words fitting;
  for (const Loop& loop : loops) {
    const bool is_free = std::ranges::count(used, loop.name) == 0 || random_.one_in(8);
    if (is_free && loop.extent.same_as(tensor.shape[dimension])) fitting.push_back(loop.name);
  }
  if (!fitting.empty() && !random_.one_in(7)) {
    used.push_back(random_.one_in(2) ? fitting.back() : random_.pick(fitting));
    return random_.one_in(15) ? fill_in("({} - 1 - {})", {extent, used.back()}) : used.back();
  }
  std::string e = random_.one_in(4) ? "int64(" + gathered(tensor.name, dimension) + ")"
                                    : index_arithmetic(random_.pick({0, 1, 1, 2, 3}));
  if (e.starts_with("int64(") && !loops.empty() && random_.one_in(4))
    e = fill_in("({} + {})", {random_.pick(loops).name, e});
  if (random_.one_in(e.starts_with("int64(") ? 2 : 60)) return e;
  // A coordinate that is a float, as in resampling.
  if (random_.one_in(5))
    e = fill_in("int64(floor(((float32({}) * {}) - 1.25)))",
                {e, random_.pick({"0.5", "0.75", "2", "1073741824"})});
  if (random_.one_in(3)) {
    guards.push_back("(" + extent + " > 0)");
    return fill_in(random_.one_in(2) ? "({} % {})" : "clamp({}, 0, {} - 1)", {e, extent});
  }
  guards.push_back(fill_in("(0 <= {} < {})", {e, extent}));
  return e;
}

std::string Expressions::read(const Named& tensor, DType dtype) {
  Words used;
  Words guards;
  Words indices(tensor.shape.size());
  for (std::size_t d = indices.size(); d-- > 0;) indices[d] = index(tensor, d, used, guards);
  std::string e = converted(tensor.name + "[" + join(indices, ", ") + "]", tensor.dtype, dtype);
  if (guards.empty()) return e;
  std::string guard = guards.front();
  for (std::size_t i = 1; i < guards.size(); ++i)
    guard = fill_in("({} and {})", {guard, guards[i]});
  if (dtype == Bool && random_.one_in(2))
    return fill_in(random_.one_in(2) ? "({} and {})" : "((not {}) or {})", {guard, e});
  return random_.one_in(8) ? fill_in("select((not {}), {}, {})", {guard, literal(dtype), e})
                           : fill_in("select({}, {}, {})", {guard, e, literal(dtype)});
}

std::string Expressions::read_new(DType dtype, const std::vector<Loop>& along) {
  Shape shape;
  Words indices;
  for (const Loop& loop : along) {
    const std::int64_t step = random_.one_in(12) ? random_.between(2, 5) : 1;
    const std::int64_t offset = random_.one_in(12) ? 1 : 0;
    shape.push_back(loop.extent * step + offset);
    indices.push_back(step + offset == 1 ? loop.name
                                         : fmt::format("({} * {} + {})", loop.name, step, offset));
  }
  return draft_.add_input(dtype, shape).name + "[" + join(indices, ", ") + "]";
}

std::string Expressions::literal(DType dtype) {
  if (dtype == Bool) return random_.pick({"true", "false"});
  if (!is_complex(dtype) && random_.one_in(12))
    return fill_in("{}({})", {random_.pick({"min_value", "max_value"}), spelled(dtype)});
  if (is_float(dtype) && random_.one_in(4))
    return fill_in("{}({})",
                   {spelled(dtype), random_.pick({"0.5", "0.5", "1.5", "0.1", "-0.5", "nan"})});
  const std::int64_t number = random_.pick({0, 0, 1, 1, 2, 2, 3, 4, 7, 64, -1, -2});
  return fmt::format("{}({})", to_string(dtype),
                     is_unsigned_integer(dtype) ? std::abs(number) : number);
}

std::string Expressions::leaf(DType dtype) {
  const std::int64_t kind = random_.below(20);
  if (kind == 0) return literal(dtype);
  if (kind == 1 && !loops.empty())
    return fill_in("{}(({} + {}))",
                   {spelled(dtype), index_arithmetic(2), random_.pick(loops).name});
  return kind < 8 ? read_new(dtype, some_loops()) : read(draft_.draw_tensor(), dtype);
}

std::string Expressions::condition(int depth) {
  if (tangles && depth > 0 && random_.one_in(3))
    return fill_in(random_.pick({"({} and {})", "({} or {})"}), {condition(0), condition(depth)});
  const std::string relation = random_.pick({"<", "<", "<=", ">", ">=", "==", "!="});
  const std::int64_t kind = random_.below(10);
  if (kind < 4) return fill_in("({} {} {})", {index_arithmetic(1), relation, index_arithmetic(1)});
  if (kind == 4 && depth > 0) return operation(Bool, depth);
  const DType dtype = draft_.draw_type();
  if (kind == 5 && !is_integer(dtype))
    return fill_in("{}({})", {random_.pick({"isnan", "isinf", "isfinite"}), value(dtype, depth)});
  return fill_in("({} {} {})", {value(dtype, depth), is_complex(dtype) ? "!=" : relation,
                                random_.one_in(2) ? literal(dtype) : value(dtype, depth)});
}

std::string Expressions::filter(int depth) {
  return random_.one_in(tangles ? 2 : 6) ? ", where=" + condition(tangles ? depth : 0) : "";
}

std::string Expressions::reducer(DType dtype) {
  if (dtype == Bool) return random_.pick({"any", "all", "max", "min"});
  if (random_.one_in(4)) {
    Words own{"plus", "latest", "latest", "earliest", "last", "first", "plus_three"};
    if (!is_complex(dtype)) own.insert(own.end(), {"greater", "at_least_one"});
    if (is_integer(dtype)) own.emplace_back("parity");
    return draft_.use_reducer(random_.pick(own));
  }
  if (random_.one_in(10)) {
    Words not_associative{"difference", "horner"};
    if (!is_complex(dtype)) not_associative.insert(not_associative.end(), {"distance", "capped"});
    if (is_float(dtype)) not_associative.emplace_back("halfway");
    return draft_.use_reducer(random_.pick(not_associative));
  }
  if (random_.one_in(10)) return "prod";
  return is_complex(dtype) ? "sum" : random_.pick({"sum", "sum", "sum", "max", "min"});
}

std::string Expressions::tuple_call(DType dtype, int depth) {
  const std::string name = is_complex(dtype) ? "affine"
                           : dtype == Bool
                               ? "extremes"
                               : random_.pick({"affine", "extremes", "first_max", "last_min"});
  const bool counts =
      (name == "first_max" || name == "last_min") && !loops.empty() && random_.one_in(2);
  return fill_in(
      "{}(({}, {})",
      {draft_.use_reducer(name),
       counts ? converted(loops.back().name, Int64, dtype) : value(dtype, 0), value(dtype, depth)});
}

std::string Expressions::reduction(DType dtype, int depth) {
  const std::size_t outside = loops.size();
  const bool finds_place = dtype != Bool && random_.one_in(8);
  Words ranges;
  do {
    // Mostly along a dimension of what it is likely to read.
    const Shape likely = draft_.draw_tensor().shape;
    Shape nest = extents();
    nest.push_back(likely.empty() ? Expr(1) : random_.pick(likely));
    const bool fits = !likely.empty() && draft_.can_afford(nest) && !random_.one_in(4);
    const Expr extent = fits ? nest.back() : draft_.draw_extent(extents());
    ranges.push_back(open_range(extent, random_.one_in(5) || tangles, depth - 1));
  } while (!finds_place && loops.size() < most_loops && random_.one_in(5));
  const std::string axes = "axis=(" + join(ranges, ", ") + ")";

  std::string e;
  if (finds_place) {
    const DType ordered = ir::part_type(draft_.draw_type());
    e = converted(fill_in("{}({}, {}{})", {random_.pick({"argmax", "argmin"}),
                                           value(ordered, depth - 1), axes, filter(depth - 1)}),
                  Int64, dtype);
  } else if (is_float(dtype) && random_.one_in(6)) {
    // Each element starts as a count of one, with itself for the mean and no variance.
    const bool has_variance = !random_.one_in(3);
    const std::string type = spelled(dtype);
    e = fill_in("{}(({}(1), {}{}), {}{})[{}]",
                {draft_.use_reducer(has_variance ? "welford" : "running_mean"), type,
                 value(dtype, depth - 1), has_variance ? ", " + type + "(0)" : "", axes,
                 filter(depth - 1), has_variance && !random_.one_in(3) ? "2" : "1"});
  } else if (random_.one_in(12)) {
    e = fill_in("{}, {}{})[{}]",
                {tuple_call(dtype, depth - 1), axes, filter(depth - 1), random_.pick({"0", "1"})});
  } else if (dtype != Bool && random_.one_in(25)) {
    e = converted(fill_in("sum({}, {})", {condition(depth - 1), axes}), Int64, dtype);
  } else {
    e = fill_in("{}({}, {}{})", {reducer(dtype), value(dtype, depth - 1), axes, filter(depth - 1)});
  }
  loops.resize(outside);
  return e;
}

std::string Expressions::cancellation(DType dtype, int depth) {
  const char* form = random_.pick({
      "(({0} * {1}) - ({1} * {0}))",
      "(({0} * {1}) + ((-{0}) * {1}))",
      "sqrt((({0} * {0}) - (abs({0}) * abs({0}))))",
      "(({0} * {0}) - ({1} * {1}))",
      "((({0} / {1}) * {1}) - {0})",
      "(({0} * {1}) / {1})",
      "(({0} * {1}) - {0})",
      "({0} // {1})",
      "({0} % {1})",
      "(((({0} // {1}) * {1}) + ({0} % {1})) - {0})",
  });
  const std::string a = value(dtype, depth - 1);
  const std::string b = random_.one_in(4) ? literal(dtype) : leaf(dtype);
  return fmt::format(fmt::runtime(form), a, b);
}

std::string Expressions::operation(DType dtype, int depth) {
  if (is_float(dtype) && random_.one_in(8)) return cancellation(dtype, depth);
  Words forms;
  if (dtype == Bool) {
    forms = {"({} and {})", "({} or {})", "(not {})",  "({} & {})",
             "({} | {})",   "({} ^ {})",  "({} == {})"};
  } else if (random_.one_in(2)) {
    forms = {"({} + {})", "({} + {})", "({} - {})", "({} * {})", "({} * {})"};
  } else if (is_complex(dtype)) {
    forms = {"(-{})", "conj({})", "({} / {})", "({} ** 2)", "complex(imag({}), abs({}))"};
  } else if (random_.one_in(12)) {
    forms = forms_on_bits(dtype);
  } else if (random_.one_in(2)) {
    forms = {"minimum({}, {})", "maximum({}, {})", "abs({})",   "sign({})",
             "(-{})",           "({} // {})",      "({} % {})", "({} ** 2)"};
  } else if (is_integer(dtype)) {
    forms = {"({} & {})",  "({} | {})",  "({} ^ {})",  "(~{})",
             "({} << {})", "({} >> {})", "({} // {})", "({} % {})"};
  } else if (random_.one_in(2)) {
    forms = {"({} / {})", "({} / {})",    "floor({})",     "ceil({})",    "round({})",
             "trunc({})", "fmod({}, {})", "sqrt(abs({}))", "pow({}, {})", "atan2({}, {})"};
  } else {
    forms = {std::string(
                 random_.pick({"exp",   "exp",  "exp",   "exp2", "expm1", "log",    "log2", "log10",
                               "log1p", "sqrt", "rsqrt", "sin",  "cos",   "tan",    "asin", "acos",
                               "atan",  "sinh", "cosh",  "tanh", "erf",   "sigmoid"})) +
             "({})"};
  }
  const std::string form = random_.pick(forms);
  Words operands{value(dtype, depth - 1)};
  if (std::ranges::count(form, '{') == 2)
    operands.push_back(random_.one_in(5) ? literal(dtype) : value(dtype, random_.below(depth)));
  return fill_in(form, operands);
}

std::string Expressions::value(DType dtype, int depth) {
  const std::int64_t kind = depth == 0 ? 0 : random_.below(tangles ? 12 : 20);
  if (kind < 2) return leaf(dtype);
  if (kind < 7 && loops.size() < most_loops) return reduction(dtype, depth);
  if (kind < 9) {
    return fill_in("select({}, {}, {})", {condition(depth - 1), value(dtype, depth - 1),
                                          value(dtype, random_.below(depth))});
  }
  if (kind < 11) {
    const DType from = draft_.draw_type();
    return converted(value(from, depth - 1), from, dtype);
  }
  return dtype == Bool && kind < 15 ? condition(depth - 1) : operation(dtype, depth);
}

}  // namespace texc::fuzz
