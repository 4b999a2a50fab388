// Ranks the pages of a small web, with a program that is text, as a user's file would be. It also
// shows what a bad index in the data does.

#include <texc/texc.h>

#include <cmath>
#include <iostream>

constexpr auto text = R"(
placeholder rank: float32[pages]
placeholder source: int32[links]
placeholder target: int32[links]
compute zeros[p: pages] = 0.0
scatter degree[source[e]] = sum(1.0, axis=e: 0..links, initial=zeros)
compute chance[p: pages] = 0.15 / pages
scatter next[target[e]] = sum(
    0.85 * rank[source[e]] / degree[source[e]], axis=e: 0..links, initial=chance)
output next
)";

int main() {
  const texc::Program program = texc::parse_program(text, "page_rank.te");
  const texc::Kernel step = texc::build(program.inputs, program.outputs);

  std::vector<std::int32_t> source{0, 0, 1, 2, 3}, target{1, 2, 2, 0, 2};
  std::vector<float> rank(4, 0.25), next(4);
  const auto follow_links = [&] {
    step({texc::view(rank.data(), {4}), texc::view(source.data(), {5}),
          texc::view(target.data(), {5})},
         {texc::view(next.data(), {4})});
    rank.swap(next);
  };
  for (int round = 0; round < 50; ++round) follow_links();
  for (const float r : rank) std::cout << r << '\n';
  if (!(std::abs(rank[2] - 0.394) < 0.001)) return 1;

  target[4] = 99;
  try {
    follow_links();
    return 1;
  } catch (const texc::Error& error) {
    std::cout << "With a link to nowhere: " << error.what() << '\n';
  }
}
