#include "frontend/text/builtins.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "base/diagnostics.h"
#include "texc/maths.h"

namespace texc::text {
namespace {

constexpr auto operators = std::to_array<BinaryOperator>({
    {"or", &texc::operator||},
    {"and", &texc::operator&&},
    {"==", &texc::operator==},
    {"!=", &texc::operator!=},
    {"<", (&texc::operator<)},
    {"<=", &texc::operator<=},
    {">", (&texc::operator>)},
    {">=", &texc::operator>=},
    {"|", &texc::operator|},
    {"^", &texc::operator^},
    {"&", &texc::operator&},
    {"<<", &texc::operator<<},
    {">>", &texc::operator>>},
    {"+", &texc::operator+},
    {"-", &texc::operator-},
    {"*", &texc::operator*},
    {"/", &texc::operator/},
    {"//", floordiv},
    {"%", &texc::operator%},
    {"**", pow},
});

constexpr auto functions = std::to_array<Function>({
    {"select", select},
    {"minimum", minimum},
    {"maximum", maximum},
    {"clamp", clamp},
    {"abs", abs},
    {"sign", sign},
    {"isnan", isnan},
    {"isinf", isinf},
    {"isfinite", isfinite},
    {"floor", floor},
    {"ceil", ceil},
    {"round", round},
    {"trunc", trunc},
    {"sqrt", sqrt},
    {"rsqrt", rsqrt},
    {"exp", exp},
    {"exp2", exp2},
    {"expm1", expm1},
    {"log", log},
    {"log2", log2},
    {"log10", log10},
    {"log1p", log1p},
    {"sin", sin},
    {"cos", cos},
    {"tan", tan},
    {"asin", asin},
    {"acos", acos},
    {"atan", atan},
    {"atan2", atan2},
    {"sinh", sinh},
    {"cosh", cosh},
    {"tanh", tanh},
    {"erf", erf},
    {"sigmoid", sigmoid},
    {"fmod", fmod},
    {"pow", pow},
    {"complex", complex},
    {"real", real},
    {"imag", imag},
    {"conj", conj},
    {"popcount", popcount},
    {"stop_gradient", stop_gradient},
    {"random_bits", random_bits},
    {"random_uniform", random_uniform},
    {"random_normal", random_normal},
});

struct NamedReducer {
  std::string_view name;
  const Reducer* reducer;
};

constexpr auto reducers = std::to_array<NamedReducer>(
    {{"sum", &sum}, {"prod", &prod}, {"min", &min}, {"max", &max}, {"any", &any}, {"all", &all}});

/// Whether all of `digits` is a number of this kind. One that is too large is an error.
template <typename T, typename Format>
bool parse_as(T& value, std::string_view digits, Format format, std::string_view text) {
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value, format);
  if (end != digits.end()) return false;
  if (problem == std::errc::result_out_of_range) {
    throw Error(fmt::format("the literal {} does not fit any {} type", text,
                            std::is_integral_v<T> ? "integer" : "float"),
                std::is_integral_v<T> ? "for a float, write it with a point" : "");
  }
  return problem == std::errc();
}

}  // namespace

Expr Function::operator()(const std::vector<Expr>& arguments) const {
  if (arity() == 1) return std::get<UnaryFunction>(pointer)(arguments[0]);
  if (arity() == 2) return std::get<BinaryFunction>(pointer)(arguments[0], arguments[1]);
  return std::get<TernaryFunction>(pointer)(arguments[0], arguments[1], arguments[2]);
}

const BinaryOperator* find_binary_operator(std::string_view symbol) {
  const auto* found = std::ranges::find(operators, symbol, &BinaryOperator::symbol);
  return found != operators.end() ? found : nullptr;
}

const Function* find_function(std::string_view name) {
  const auto* found = std::ranges::find(functions, name, &Function::name);
  return found != functions.end() ? found : nullptr;
}

const Reducer* find_builtin_reducer(std::string_view name) {
  const auto* found = std::ranges::find(reducers, name, &NamedReducer::name);
  return found != reducers.end() ? found->reducer : nullptr;
}

std::optional<Expr> find_constant(std::string_view name) {
  if (name == "true" || name == "false") return name == "true";
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names = dtype_names();
  for (const Function& function : functions) names.emplace_back(function.name);
  names.insert(names.end(), {"min_value", "max_value", "bitcast"});
  return names;
}

std::vector<std::string> builtin_reducer_names() {
  std::vector<std::string> names;
  names.reserve(reducers.size() + 2);
  for (const NamedReducer& reducer : reducers) names.emplace_back(reducer.name);
  names.insert(names.end(), {"argmin", "argmax"});
  return names;
}

std::vector<std::string> constant_names() {
  return {"true", "false", "inf", "nan", "min_value", "max_value"};
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(Complex128); ++i) {
    names.emplace_back(to_string(static_cast<DType>(i)));
  }
  return names;
}

Expr parse_number(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  std::uint64_t integer = 0;
  if (parse_as(integer, std::string_view(digits).substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10,
               text)) {
    return integer;
  }
  double real = 0;
  if (parse_as(real, digits, std::chars_format::general, text)) return real;
  throw Error(fmt::format("{} is not a number", text),
              "numbers are written as 12, 0x1F, 0.5 or 1e-5, with no suffix");
}

}  // namespace texc::text
