// Spreads heat over a plate, in a host that keeps control: texc runs on the host's threads, and
// takes its memory from the host's pool.

#include <texc/host.h>
#include <texc/texc.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <thread>

using texc::Expr;

texc::Kernel build_step() {
  const Expr n = texc::var("n"), m = texc::var("m");
  const auto heat = texc::placeholder({n, m}, texc::Float32, "heat");
  // The edges are insulated.
  const auto at = [&](const Expr& i, const Expr& j) {
    return heat(clamp(i, 0, n - 1), clamp(j, 0, m - 1));
  };
  const auto next = texc::compute({n, m}, [&](const Expr& i, const Expr& j) {
    return 0.2 * (at(i, j) + at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1));
  });
  return texc::build({heat}, {next});
}

int main() {
  // A real host would hand the tasks to its pool, to OpenMP or to TBB.
  int loops = 0;
  texc::set_parallel_for([&](std::int64_t count, const std::function<void(std::int64_t)>& task) {
    ++loops;
    std::vector<std::jthread> threads;
    for (std::int64_t i = 1; i < count; ++i) threads.emplace_back(task, i);
    task(0);
  });
  texc::set_thread_count(2);
  std::pmr::synchronized_pool_resource pool;
  texc::set_allocator(&pool);

  const texc::Kernel step = build_step();
  texc::Array plate(texc::Float32, {1000, 1000});
  std::ranges::fill(plate.values<float>(), 0);
  plate.values<float>()[0] = 1000;
  for (int round = 0; round < 100; ++round) plate = step.run({plate})[0];

  const std::span<const float> heat = plate.values<float>();
  const double total = std::accumulate(heat.begin(), heat.end(), 0.0);
  std::cout << "After " << loops << " parallel loops, the corner holds " << heat[0] << " of "
            << total << '\n';
  return loops > 0 && std::abs(total - 1000) < 0.1 ? 0 : 1;
}
