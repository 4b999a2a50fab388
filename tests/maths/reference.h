#pragma once

// What the maths functions are measured against, by the tests and by bench/accuracy.cpp.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "texc/texc.h"

namespace texc::test {

/// A function of the language, and the C library's in two wider types. A function of one argument
/// ignores the second.
struct Function {
  std::string name;
  std::function<Expr(const Expr&, const Expr&)> apply;
  std::function<double(double, double)> in_double;
  std::function<long double(long double, long double)> in_long_double;
  bool binary = false;
};

const std::vector<Function>& functions();
const Function& function_named(const std::string& name);

/// A kernel that applies `function` to two vectors.
Kernel compile(const Function& function, DType dtype, const BuildOptions& options = {});

template <typename T>
struct Arguments {
  std::vector<T> x;
  std::vector<T> y;
};

/// Every pair of zeros, infinities, NaN, denormals, small whole numbers and the edges of ranges.
template <typename T>
Arguments<T> special_arguments();
/// Seeded arguments of all magnitudes; half of the powers `x^y` are neither zero nor infinite.
template <typename T>
Arguments<T> random_arguments(std::size_t count, std::uint64_t seed);

/// The largest error seen, in units of the last place, and its arguments. A wrong sign, even of a
/// zero, or a wrong NaN or infinity, is an infinite error.
struct Worst {
  double ulp = 0;
  double x = 0;
  double y = 0;
};

template <typename T>
Worst measure(const Function& function, const Kernel& kernel, const Arguments<T>& arguments);

}  // namespace texc::test
