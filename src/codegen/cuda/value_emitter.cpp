#include "codegen/cuda/value_emitter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/diagnostics.h"
#include "base/half.h"
#include "base/unique_names.h"
#include "ir/limits.h"
#include "ir/linear.h"
#include "ir/math_function.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::codegen::cuda {

using namespace ir;

namespace {

/// A longer expression gets a name, which keeps lines readable and NVRTC's parser shallow.
constexpr std::size_t longest_unnamed = 100;
/// A shorter one is repeated rather than named.
constexpr std::size_t shortest_named = 16;

/// The exponent, if `divisor` is a power of two.
int exact_log2(const Expr& divisor) {
  const auto bits = static_cast<std::uint64_t>(divisor->value);
  return is_const(divisor) && divisor->value > 0 && std::has_single_bit(bits)
             ? std::countr_zero(bits)
             : -1;
}

/// The shortest digits that read back as exactly this number.
template <typename Float>
std::string digits(Float number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

Code infix(const Code& a, std::string_view sign, Binding binding, const Code& b) {
  const auto tighter = static_cast<Binding>(static_cast<int>(binding) + 1);
  if (binding == Binding::Bits)
    return {fmt::format("{} {} {}", a.within(Binding::Unary), sign, b.within(Binding::Unary)),
            binding};
  return {fmt::format("{} {} {}", a.within(binding == Binding::Comparison ? tighter : binding),
                      sign, b.within(tighter)),
          binding};
}

}  // namespace

void ValueEmitter::prepare(const std::vector<Expr>& roots) {
  uses_.clear();
  values_.clear();
  learned_.clear();
  loads_need_check_ = false;
  for (const Expr& root : roots) ++uses_[root];
  visit(roots, [&](const Expr& e) {
    for (const Expr& operand : e->operands) ++uses_[operand];
    if (e->op != Op::Bounded) return;
    loads_need_check_ |= !is_const(e->operands[1]) || e->operands[1]->value <= 0;
  });
  // Every thread must reach each shuffle, so none may lie within a side of a select.
  for (const Expr& exchange : collect(roots, Op::OtherThread)) {
    const Code code{fmt::format("{}({}, {})", source_.prelude.use("other_thread"),
                                typed(exchange->operands[0]).text,
                                value(exchange->operands[1]).text)};
    remember(exchange, name(exchange, code, "other"));
  }
}

void ValueEmitter::in_scope(const std::function<void()>& f) {
  const std::size_t identifiers = out_.identifiers.count();
  const std::size_t learned = learned_.size();
  out_.indent += "  ";
  f();
  out_.indent.resize(out_.indent.size() - 2);
  for (; learned_.size() > learned; learned_.pop_back()) values_.erase(learned_.back());
  out_.identifiers.release(identifiers);
}

Code ValueEmitter::value(const Expr& e) {
  if (is_const(e)) return constant(e);
  if (e->op == Op::Var) return out_.variables.at(e);
  if (const auto known = values_.find(e); known != values_.end()) return known->second;
  Code code = descend(e, [&] { return compute(e); });
  if (code.text.size() > (uses_[e] > 1 ? shortest_named : longest_unnamed) &&
      !is_identifier(code.text))
    code = name(e, code);
  remember(e, code);
  return code;
}

void ValueEmitter::remember(const Expr& e, const Code& code) {
  values_[e] = code;
  learned_.push_back(e);
}

Code ValueEmitter::typed(const Expr& e) {
  Code code = value(e);
  if (!code.is_narrow) return code;
  if (is_const(e)) return {code.text + "LL", code.binding};
  return {"int64(" + code.text + ")"};
}

Code ValueEmitter::name(const Expr& e, const Code& code, std::string_view wanted) {
  const bool is_narrow = out_.ranges.is_small(e);
  const std::string identifier = out_.identifiers.claim(wanted);
  out_.line("const {} {} = {};", is_narrow ? "int" : type_name(e.dtype()), identifier, code.text);
  return {identifier, Binding::Atom, is_narrow};
}

Code ValueEmitter::call(std::string_view function, const std::vector<Expr>& operands) {
  std::vector<std::string> arguments;
  arguments.reserve(operands.size());
  for (const Expr& operand : operands) arguments.push_back(typed(operand).text);
  return {fmt::format("{}({})", function, join(arguments, ", "))};
}

Code ValueEmitter::constant(const Expr& e) {
  const DType dtype = e.dtype();
  const auto with_sign = [](std::string text, bool is_narrow = false) {
    const Binding binding = text.starts_with('-') ? Binding::Unary : Binding::Atom;
    return Code{std::move(text), binding, is_narrow};
  };
  if (dtype == Bool) return {e->value != 0 ? "true" : "false"};
  if (is_half(dtype))
    return {fmt::format("{}({:#06x})", type_name(dtype), encode_half(dtype, e->float_value()))};
  if (is_float(dtype)) {
    const double number = e->float_value();
    if (std::isfinite(number))
      return with_sign(dtype == Float32 ? digits(static_cast<float>(number)) + "f"
                                        : digits(number));
    const std::string special = source_.prelude.use(std::isnan(number) ? "nan" : "infinity") + "()";
    return with_sign((std::signbit(number) ? "-" : "") +
                     (dtype == Float32 ? special : "double(" + special + ")"));
  }
  if (dtype == UInt64) return {fmt::format("{}ULL", static_cast<std::uint64_t>(e->value))};
  if (dtype == UInt32) return {fmt::format("{}U", e->value)};
  if (size_of(dtype) < 4) return {fmt::format("{}({})", type_name(dtype), e->value)};
  if (out_.ranges.is_small(e)) return with_sign(std::to_string(e->value), true);
  const std::string_view suffix = dtype == Int64 ? "LL" : "";
  // C has no negative literals, and the least number has no positive counterpart.
  if (e->value == min_value(dtype)->value)
    return {fmt::format("{}{} - 1", e->value + 1, suffix), Binding::Sum};
  return with_sign(fmt::format("{}{}", e->value, suffix));
}

Code ValueEmitter::compute(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const auto compare = [&](std::string_view sign) {
    const Code a = value(in[0]);
    return infix(a, sign, Binding::Comparison, value(in[1]));
  };
  switch (e->op) {
    case Op::Load: return load(e);
    case Op::Bounded: return checked_index(e);
    case Op::Opaque: return value(in[0]);
    case Op::Select: return choice(e, in[1], in[2]);
    case Op::And: return choice(e, in[1], false);
    case Op::Or: return choice(e, true, in[1]);
    case Op::Not: return {"!" + value(in[0]).within(Binding::Unary), Binding::Unary};
    case Op::Eq: return compare("==");
    case Op::Ne: return compare("!=");
    case Op::Lt: return compare("<");
    case Op::Le: return compare("<=");
    case Op::Cast: return conversion(e);
    case Op::Word: return call(source_.prelude.use("word"), in);
    case Op::Bitcast:
      return call(fmt::format("{}<{}>", source_.prelude.use("bit_cast"), type_name(e.dtype())), in);
    default:
      ensure(!is_half(e.dtype()), "half-precision arithmetic was not expanded");
      if (e->is_index) return index_operation(e);
      return is_float(e.dtype()) ? float_operation(e) : integer_operation(e);
  }
}

/// An index cannot wrap, so C's own operators will do, in 32 bits where those are enough.
Code ValueEmitter::index_operation(const Expr& e) {
  const Expr& first = e->operands.front();
  const Expr& second = e->operands.back();
  Code a = value(first);
  Code b = value(second);
  const bool is_narrow = a.is_narrow && b.is_narrow && out_.ranges.is_small(e);
  if (!is_narrow && a.is_narrow && b.is_narrow) {
    if (is_const(second)) b = typed(second);
    if (!is_const(second)) a = typed(first);
  }
  const auto helper = [&](std::string_view function) {
    if (!is_narrow) return call(source_.prelude.use(function), e->operands);
    return Code{fmt::format("{}({}, {})", source_.prelude.use(function), a.text, b.text)};
  };
  const auto division = [&](bool wants_quotient) {
    if (const int bits = exact_log2(second); bits >= 0 && (is_narrow || !a.is_narrow)) {
      return wants_quotient ? infix(a, ">>", Binding::Bits, {std::to_string(bits)})
                            : infix(a, "&", Binding::Bits, value(make_index(second->value - 1)));
    }
    if (e->value != Mark::Natural) return helper(wants_quotient ? "floor_div" : "floor_mod");
    if (!is_const(second) || second->value <= 0)
      return helper(wants_quotient ? "quotient" : "remainder");
    return infix(a, wants_quotient ? "/" : "%", Binding::Product, b);
  };
  Code code;
  switch (e->op) {
    case Op::Neg: code = {"-" + a.within(Binding::Atom), Binding::Unary}; break;
    case Op::Add: code = infix(a, "+", Binding::Sum, b); break;
    case Op::Sub: code = infix(a, "-", Binding::Sum, b); break;
    case Op::Mul: code = infix(a, "*", Binding::Product, b); break;
    case Op::Min: code = helper("lesser"); break;
    case Op::Max: code = helper("greater"); break;
    default: code = division(e->op == Op::FloorDiv);
  }
  code.is_narrow = is_narrow;
  return code;
}

Code ValueEmitter::integer_operation(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const DType dtype = e.dtype();
  const bool is_plain = !is_signed_integer(dtype) && size_of(dtype) >= 4;
  const auto helper = [&](std::string_view function) {
    return call(source_.prelude.use(function), in);
  };
  const auto in_c = [&](std::string_view sign, Binding binding) {
    const Code a = typed(in[0]);
    Code code = infix(a, sign, binding, typed(in[1]));
    // C makes an `int` of anything narrower.
    return size_of(dtype) >= 4 ? code : Code{fmt::format("{}({})", type_name(dtype), code.text)};
  };
  const bool is_natural = e->value == Mark::Natural || !is_signed_integer(dtype);
  switch (e->op) {
    case Op::Neg: return helper("wrapping_neg");
    case Op::Popcount: return helper("popcount");
    case Op::Abs: return is_signed_integer(dtype) ? helper("wrapping_abs") : value(in[0]);
    case Op::Add: return is_plain ? in_c("+", Binding::Sum) : helper("wrapping_add");
    case Op::Sub: return is_plain ? in_c("-", Binding::Sum) : helper("wrapping_sub");
    case Op::Mul: return is_plain ? in_c("*", Binding::Product) : helper("wrapping_mul");
    case Op::Shl: return is_plain ? in_c("<<", Binding::Bits) : helper("wrapping_shl");
    case Op::Shr: return in_c(">>", Binding::Bits);
    case Op::FloorDiv: return helper(is_natural ? "quotient" : "floor_div");
    case Op::Mod: return helper(is_natural ? "remainder" : "floor_mod");
    case Op::Min: return helper("lesser");
    case Op::Max: return helper("greater");
    case Op::BitAnd: return in_c("&", Binding::Bits);
    case Op::BitOr: return in_c("|", Binding::Bits);
    case Op::BitXor: return in_c("^", Binding::Bits);
    default: bug("not an operation on integers");
  }
}

Code ValueEmitter::float_operation(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  const auto library = [&](std::string_view function) {
    return call(fmt::format("{}{}", function, e.dtype() == Float32 ? "f" : ""), in);
  };
  const auto in_c = [&](std::string_view sign, Binding binding) {
    const Code a = value(in[0]);
    return infix(a, sign, binding, value(in[1]));
  };
  const bool passes_nan = e->value != Mark::SecondOnNan;
  switch (e->op) {
    case Op::Neg: return {"-" + value(in[0]).within(Binding::Atom), Binding::Unary};
    case Op::Abs: return library("fabs");
    case Op::Add: return in_c("+", Binding::Sum);
    case Op::Sub: return in_c("-", Binding::Sum);
    case Op::Mul: return in_c("*", Binding::Product);
    case Op::Div: return in_c("/", Binding::Product);
    case Op::Fma: return library("fma");
    case Op::Min: return call(source_.prelude.use(passes_nan ? "minimum" : "lesser"), in);
    case Op::Max: return call(source_.prelude.use(passes_nan ? "maximum" : "greater"), in);
    case Op::Math:
      if (in[0]->op == Op::Opaque && in[0]->value == Mark::CoarseExponent)
        return call(source_.prelude.use("coarse_exp"), in);
      return library(math_function(e) == MathFunction::Round ? "rint"
                                                             : to_string(math_function(e)));
    default: bug("not an operation on floats");
  }
}

Code ValueEmitter::conversion(const Expr& e) {
  const Expr& x = e->operands[0];
  const DType to = e.dtype();
  if (x.dtype() == Float16) return call(source_.prelude.use("from_float16"), {x});
  if (to == Float16) return call(source_.prelude.use("to_float16"), {x});
  if (to == BFloat16) return call(source_.prelude.use("to_bfloat16"), {x});
  if (is_float(x.dtype()) && to != Bool && !is_float(to))
    return call(source_.prelude.use("saturate"), {x, min_value(to), max_value(to)});
  return {fmt::format("{}({})", type_name(to), value(x).text)};
}

/// A side that needs its guard is evaluated only if it is chosen, and so are the names within it.
Code ValueEmitter::choice(const Expr& e, const Expr& if_true, const Expr& if_false) {
  const Code condition = value(e->operands[0]);
  ExprSet seen;
  for (std::vector<Expr> pending{if_false, if_true}; !pending.empty();) {
    const Expr x = pending.back();
    pending.pop_back();
    if (values_.contains(x) || !seen.insert(x).second) continue;
    if (x->needs_guard) pending.insert(pending.end(), x->operands.rbegin(), x->operands.rend());
    if (!x->needs_guard) value(x);
  }

  // Named first, so that neither side can hide it.
  const std::size_t before = out_.identifiers.count();
  const std::string result = out_.identifiers.claim("chosen");
  std::array<Code, 2> sides;
  std::array<std::string, 2> lines;
  for (const std::size_t i : {0, 1}) {
    std::swap(out_.text, lines[i]);
    in_scope([&] { sides[i] = value(i == 0 ? if_true : if_false); });
    std::swap(out_.text, lines[i]);
  }
  const bool is_narrow = sides[0].is_narrow && sides[1].is_narrow;
  if (lines[0].empty() && lines[1].empty()) {
    out_.identifiers.release(before);
    if (e->op == Op::And) return infix(condition, "&&", Binding::And, sides[0]);
    if (e->op == Op::Or) return infix(condition, "||", Binding::Or, sides[1]);
    return {fmt::format("{} ? {} : {}", condition.within(Binding::Or), sides[0].within(Binding::Or),
                        sides[1].text),
            Binding::Choice, is_narrow};
  }
  out_.line("{} {};", is_narrow ? "int" : type_name(e.dtype()), result);
  out_.line("if ({}) {{", condition.text);
  for (const std::size_t i : {0, 1}) {
    out_.text += lines[i];
    out_.line("  {} = {};", result, sides[i].text);
    out_.line("}}{}", i == 0 ? " else {" : "");
  }
  return {result, Binding::Atom, is_narrow};
}

/// It is always named, so that `in_range` is settled before any access that depends on it.
Code ValueEmitter::checked_index(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  std::vector<std::string>& messages = source_.messages;
  const auto& message = e->payload_as<std::string>();
  const auto number = std::ranges::find(messages, message) - messages.begin();
  if (number == std::ssize(messages)) messages.push_back(message);

  std::vector<std::string> arguments{value(in[0]).text, value(in[1]).text, "in_range", "fault",
                                     std::to_string(number)};
  constexpr std::size_t most_operands = 32;  // The mask, and what a `Fault` holds.
  for (std::size_t i = 3; i < std::min(in.size(), most_operands); ++i)
    arguments.push_back(value(in[i]).text);
  return name(e, {fmt::format("{}({})", source_.prelude.use("checked"), join(arguments, ", "))},
              "index");
}

std::string ValueEmitter::place(const Expr& load) {
  const Expr& offset = load->operands.front();
  const std::string& name = out_.buffers.at(buffer_of(load).get());
  if (is_scalar(*buffer_of(load))) return name;
  const Expr& first = offset->op == Op::Ramp ? offset->operands.front() : offset;
  const Buffer& buffer = *buffer_of(load);
  return buffer.is_swizzled ? swizzled_place(buffer, first)
                            : fmt::format("{}[{}]", name, value(first).text);
}

/// A *line* is a row, or as many short ones as cover the banks. The pattern repeats every eight
/// lines at most, so terms that move by that much stay outside it. Those of unrolled loops are
/// added last, or NVRTC would not see that they are constant offsets.
std::string ValueEmitter::swizzled_place(const Buffer& buffer, const Expr& offset) {
  constexpr std::int64_t pieces_in_banks = 8;
  const auto piece = Gpu::vector_bytes / static_cast<std::int64_t>(size_of(buffer.dtype));
  const std::int64_t row = buffer.shape.back()->value;
  const std::int64_t pieces = row % piece == 0 ? std::gcd(row / piece, pieces_in_banks) : 1;
  const std::string& name = out_.buffers.at(&buffer);
  if (pieces == 1) return fmt::format("{}[{}]", name, value(offset).text);
  const std::int64_t line = std::lcm(row, pieces_in_banks * piece);
  const auto [periods, rest] = divide(Linear::of(offset), line * pieces);
  Linear varying = periods * (line * pieces);
  std::erase_if(varying.terms,
                [&](const Term& term) { return out_.unrolled_counters.contains(term.atom); });
  varying.constant = 0;
  const Expr fixed = (periods * (line * pieces) - varying).expr();

  Code index{fmt::format("{}<{}, {}, {}>({})", source_.prelude.use("swizzle"), line, pieces, piece,
                         value(rest.expr()).text)};
  if (!varying.is_constant()) index = infix(value(varying.expr()), "+", Binding::Sum, index);
  return is_const(fixed, 0) ? fmt::format("{}[{}]", name, index.text)
                            : fmt::format("(&{}[{}])[{}]", name, index.text, value(fixed).text);
}

Code ValueEmitter::load(const Expr& e) {
  Code code{place(e)};
  if (e.dtype() == Bool) code = infix(code, "!=", Binding::Comparison, {"0"});
  if (!loads_need_check_ || buffer_of(e)->kind == Buffer::Kind::Register) return code;
  return {fmt::format("in_range ? {} : {}", code.text, typed(make_const(e->type, 0)).text),
          Binding::Choice};
}

}  // namespace texc::codegen::cuda
