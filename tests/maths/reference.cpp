#include "maths/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <stdexcept>

namespace texc::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <typename F>
Function unary(std::string name, Expr (*apply)(const Expr&), F f) {
  const auto exact = [f](auto x, auto /*unused*/) { return f(x); };
  return {std::move(name), [apply](const Expr& x, const Expr&) { return apply(x); }, exact, exact};
}

template <typename F>
Function binary(std::string name, Expr (*apply)(const Expr&, const Expr&), F f) {
  return {std::move(name), apply, f, f, true};
}

template <typename T, typename Wide>
double ulp_error(T result, Wide exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(result) || std::isnan(exact)) {
    return std::isnan(result) == std::isnan(exact) ? 0 : infinity;
  }
  if (std::signbit(result) != std::signbit(exact)) return infinity;
  // Where rounding may go either way, infinity counts as the float after the greatest.
  constexpr Wide overflow = Wide{Limits::max()} / (1 - Wide{Limits::epsilon()} / 2);
  const Wide magnitude = std::abs(exact);
  if (magnitude == 0) return result == 0 ? 0 : infinity;
  if (magnitude >= overflow && std::isinf(result)) return 0;
  if (magnitude >= 2 * overflow) return infinity;
  const Wide difference = std::abs(std::min<Wide>(std::abs(result), overflow) - magnitude);

  // The power of two at or below the exact value, which its conversion may have rounded up to.
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto nearest = static_cast<T>(std::clamp<Wide>(magnitude, Limits::min(), Limits::max()));
  Wide binade =
      std::bit_cast<T>(std::bit_cast<Bits>(nearest) & std::bit_cast<Bits>(Limits::infinity()));
  if (binade > magnitude && binade > Limits::min()) binade /= 2;
  return static_cast<double>(difference / (binade * Limits::epsilon()));
}

}  // namespace

const std::vector<Function>& functions() {
  static const std::vector<Function> all = {
      unary("exp", exp, [](auto x) { return std::exp(x); }),
      unary("log", log, [](auto x) { return std::log(x); }),
      unary("tanh", tanh, [](auto x) { return std::tanh(x); }),
      unary("erf", erf, [](auto x) { return std::erf(x); }),
      unary("sigmoid", sigmoid, [](auto x) { return 1 / (1 + std::exp(-x)); }),
      unary("sin", sin, [](auto x) { return std::sin(x); }),
      unary("cos", cos, [](auto x) { return std::cos(x); }),
      binary("pow", pow, [](auto x, auto y) { return std::pow(x, y); }),
      unary("rsqrt", rsqrt, [](auto x) { return 1 / std::sqrt(x); }),
      unary("exp2", exp2, [](auto x) { return std::exp2(x); }),
      unary("expm1", expm1, [](auto x) { return std::expm1(x); }),
      unary("log2", log2, [](auto x) { return std::log2(x); }),
      unary("log10", log10, [](auto x) { return std::log10(x); }),
      unary("log1p", log1p, [](auto x) { return std::log1p(x); }),
      unary("sinh", sinh, [](auto x) { return std::sinh(x); }),
      unary("cosh", cosh, [](auto x) { return std::cosh(x); }),
      unary("tan", tan, [](auto x) { return std::tan(x); }),
      unary("asin", asin, [](auto x) { return std::asin(x); }),
      unary("acos", acos, [](auto x) { return std::acos(x); }),
      unary("atan", atan, [](auto x) { return std::atan(x); }),
      binary("atan2", atan2, [](auto y, auto x) { return std::atan2(y, x); }),
  };
  return all;
}

const Function& function_named(const std::string& name) {
  const auto found = std::ranges::find(functions(), name, &Function::name);
  if (found == functions().end()) throw std::invalid_argument("there is no function " + name);
  return *found;
}

Kernel compile(const Function& function, DType dtype, const BuildOptions& options) {
  const Expr n = var("n");
  const Tensor x = placeholder({n}, dtype, "x");
  const Tensor y = placeholder({n}, dtype, "y");
  const Tensor result = compute({n}, [&](const Expr& i) { return function.apply(x(i), y(i)); });
  return build({x, y}, {result}, options);
}

template <typename T>
Arguments<T> special_arguments() {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> edges = {1,
                                T{0.5},
                                Limits::min(),
                                Limits::denorm_min(),
                                Limits::max(),
                                Limits::epsilon(),
                                1 / Limits::epsilon(),
                                2 / Limits::epsilon(),
                                Limits::max_exponent,
                                Limits::digits - Limits::min_exponent,
                                std::log(Limits::max()),
                                std::log(Limits::max()) + std::numbers::ln2_v<T>,
                                std::log(Limits::min()),
                                std::log(Limits::denorm_min()),
                                std::numbers::sqrt2_v<T>,
                                std::numbers::pi_v<T> / 2,
                                std::numbers::pi_v<T> * 1000,
                                T{0x1p20},
                                T{0x1p40}};
  std::vector<T> values = {0, 2, 3, 4, 10, 200, T{1.5}, Limits::infinity(), Limits::quiet_NaN()};
  for (const T edge : edges) {
    values.insert(values.end(),
                  {edge, std::nextafter(edge, T{0}), std::nextafter(edge, Limits::infinity())});
  }
  Arguments<T> arguments;
  for (const T x : values) {
    for (const T y : values) {
      arguments.x.insert(arguments.x.end(), {x, -x, x, -x});
      arguments.y.insert(arguments.y.end(), {y, y, -y, -y});
    }
  }
  return arguments;
}

template <typename T>
Arguments<T> random_arguments(std::size_t count, std::uint64_t seed) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const auto any_power = [&] {
    return between(Limits::min_exponent - Limits::digits, Limits::max_exponent);
  };
  const auto with_magnitude = [&](double power) {
    return std::ldexp(between(-2, 2), static_cast<int>(std::floor(power)));
  };
  const auto number = [&] {
    switch (random() % 5) {
      case 0: return static_cast<T>(with_magnitude(any_power()));
      case 1: return static_cast<T>(with_magnitude(between(-12, 42)));
      case 2: return static_cast<T>(with_magnitude(between(0, 10)));
      case 3: return static_cast<T>(1 + with_magnitude(between(-Limits::digits, 0)));
      default: return static_cast<T>(between(-2, 2));
    }
  };
  Arguments<T> arguments;
  for (std::size_t i = 0; i < count; ++i) {
    const T x = number();
    const auto in_range = static_cast<T>(any_power() / std::log2(std::abs(x)));
    arguments.x.push_back(x);
    arguments.y.push_back(i % 2 == 0 ? number() : (x < 0 ? std::round(in_range) : in_range));
  }
  return arguments;
}

template <typename T>
Worst measure(const Function& function, const Kernel& kernel, const Arguments<T>& arguments) {
  const auto& [x, y] = arguments;
  const auto n = static_cast<std::int64_t>(x.size());
  std::vector<T> results(x.size());
  kernel({view(x.data(), {n}), view(y.data(), {n})}, {view(results.data(), {n})});
  Worst worst;
  for (std::size_t i = 0; i < x.size(); ++i) {
    double error = 0;
    if constexpr (std::is_same_v<T, float>) {
      error = ulp_error(results[i], function.in_double(x[i], y[i]));
    } else {
      error = ulp_error(results[i], function.in_long_double(x[i], y[i]));
    }
    if (error > worst.ulp) worst = {error, x[i], y[i]};
  }
  return worst;
}

template Arguments<float> special_arguments();
template Arguments<double> special_arguments();
template Arguments<float> random_arguments(std::size_t, std::uint64_t);
template Arguments<double> random_arguments(std::size_t, std::uint64_t);
template Worst measure(const Function&, const Kernel&, const Arguments<float>&);
template Worst measure(const Function&, const Kernel&, const Arguments<double>&);

}  // namespace texc::test
