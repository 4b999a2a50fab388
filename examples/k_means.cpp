// Clusters points by k-means. One kernel does a whole step, for any number of points, clusters and
// dimensions, and never stores the table of distances.

#include <texc/texc.h>

#include <cmath>
#include <iostream>
#include <random>

using texc::Expr;

texc::Kernel build_step() {
  const Expr n = texc::var("n"), k = texc::var("k"), d = texc::var("d");
  const auto points = texc::placeholder({n, d}, texc::Float32, "points");
  const auto centres = texc::placeholder({k, d}, texc::Float32, "centres");

  const auto c = texc::reduce_axis(0, k, "c"), x = texc::reduce_axis(0, d, "x");
  const auto nearest = texc::compute(
      {n},
      [&](const Expr& i) { return argmin(texc::sum(pow(points(i, x) - centres(c, x), 2), x), c); },
      "nearest");
  const auto means =
      texc::apply_operator("unsorted_segment_mean", {points, nearest}, {{"num_segments", k}});
  return texc::build({points, centres}, means);
}

int main() {
  constexpr std::int64_t n = 30'000, k = 3, d = 16;
  std::mt19937 random(std::random_device{}());
  std::normal_distribution<float> noise;
  std::vector<float> points(n * d);  // Point i lies around (1, 1, ...) times 5 * (i % k).
  for (std::int64_t i = 0; i < n * d; ++i) points[i] = 5 * (i / d % k) + noise(random);

  const texc::Kernel step = build_step();
  texc::Array centres = texc::Array::copy_of(texc::view(points.data(), {k, d}));
  for (int round = 0; round < 10; ++round) {
    centres = step.run({texc::view(points.data(), {n, d}), centres})[0];
  }

  for (int c = 0; c < k; ++c) {
    const float first = centres.values<float>()[c * d];
    std::cout << "centre " << c << " begins with " << first << '\n';
    if (!(std::abs(first - 5 * c) < 0.1)) return 1;
  }
}
