// Fits a * exp(-b * x) to measurements by gradient descent. texc derives the gradient, and fuses it
// with the update.

#include <texc/texc.h>

#include <cmath>
#include <iostream>

using texc::Expr;

texc::Kernel build_step(double rate) {
  const Expr n = texc::var("n");
  const auto x = texc::placeholder({n}, texc::Float64, "x");
  const auto y = texc::placeholder({n}, texc::Float64, "y");
  const auto p = texc::placeholder({2}, texc::Float64, "p");

  const auto i = texc::reduce_axis(0, n, "i");
  const auto loss = texc::compute(
      {}, [&] { return texc::sum(pow(p(0) * exp(-p(1) * x(i)) - y(i), 2), i) / n; }, "loss");
  const texc::Tensor slope = texc::gradient({loss}, {p})[0];
  const auto next = texc::compute({2}, [&](const Expr& j) { return p(j) - rate * slope(j); });
  return texc::build({x, y, p}, {next});
}

int main() {
  constexpr std::int64_t n = 1000;
  std::vector<double> x(n), y(n);
  for (std::int64_t i = 0; i < n; ++i) {
    x[i] = 0.004 * i;
    y[i] = 2.5 * std::exp(-1.3 * x[i]);
  }

  const texc::Kernel step = build_step(0.5);
  std::vector<double> p{1, 1}, next(2);
  for (int round = 0; round < 2000; ++round, p.swap(next)) {
    step({texc::view(x.data(), {n}), texc::view(y.data(), {n}), texc::view(p.data(), {2})},
         {texc::view(next.data(), {2})});
  }
  std::cout << "y = " << p[0] << " * exp(-" << p[1] << " * x)\n";
  return std::abs(p[0] - 2.5) + std::abs(p[1] - 1.3) < 1e-6 ? 0 : 1;
}
