#include <fmt/format.h>

#include <random>

#include "gradient/finite_differences.h"

namespace texc::test {
namespace {

/// Writes programs whose values stay small, and whose reads are all in range. Every axis runs
/// within `0..n`.
class ProgramWriter {
 public:
  explicit ProgramWriter(unsigned seed) : random_(seed) {}

  std::string nonlinear() {
    std::string text =
        "placeholder A: float64[n, n]\nplaceholder B: float64[n, n]\n"
        "compute ids[e: n] = (e * e + 1) % n\n"
        "reducer soft_or(a, b) = a + b - a * b identity 0\n"
        "reducer last(a, b) = b identity 2\n"
        "reducer floored(a, b) = maximum(a, b) identity 0.3\n";
    for (const char* name : {"P", "Q", "Y"}) {
      text += expand(
          pick({"compute @[i: n, j: n] = E\n", "compute @[i: n, j: n] = E\n",
                "scatter @[I, I] = R(tanh(E), axis=(i: 0..n, j: 0..n), where=C, initial=A)\n"}),
          3, name);
      tensors_.emplace_back(name);
    }
    return text + "output Y";
  }

  /// One read at a random index, guarded so that it stays in range.
  std::string linear() {
    const std::vector<std::string> parts{index_map(), index_map(), pick({"m", "4", "1"}),
                                         pick({"0..2", "1..3", "0..p", "j..j + 2", "0..0"})};
    return fmt::format(
        "placeholder X: float64[m, 7]\nplaceholder W: float64[l, n]\n"
        "compute Y[i: n, j: {2}] = sum(X[{0}, {1}] * W[p, i], axis=(p: 0..l, q: {3}),\n"
        "  where=0 <= {0} < m and 0 <= {1} < 7)\noutput Y",
        parts[0], parts[1], parts[2], parts[3]);
  }

 private:
  std::string pick(const std::vector<std::string>& options) {
    return options[random_() % options.size()];
  }

  std::string index_map() {
    std::string text = pick({"0", "1", "-2", "n", "3"});
    for (const char* axis : {"i", "j", "p", "q"}) {
      text += expand(pick({"", "", "", "", " + @", " + @", " - @", " + 2 * @", " - 3 * @",
                           " + @ // 2", " + @ % 3", " + l * @"}),
                     0, axis);
    }
    return text;
  }

  /// Replaces E by an expression, C by a condition, I by an index, X by an axis, T by a tensor, R
  /// by a reducer and @ by `name`.
  std::string expand(const std::string& pattern, int depth, const std::string& name = {}) {
    std::string text;
    for (const char c : pattern) {
      switch (c) {
        case 'E': text += expression(depth - 1); break;
        case 'C': text += expand(pick({"X <= X", "X != 1", "T[I, I] > 0.45", "true"}), 0); break;
        case 'I':
          text += expand(pick({"X", "X", "X", "X", "n - 1 - X", "ids[X]", "X // 2", "2"}), 0);
          break;
        case 'X': text += pick(axes_); break;
        case 'T': text += pick(tensors_); break;
        case 'R':
          text += pick({"sum", "sum", "sum", "max", "min", "prod", "soft_or", "last", "floored"});
          break;
        case '@': text += name; break;
        default: text += c;
      }
    }
    return text;
  }

  std::string expression(int depth) {
    if (depth < 0) return expand("T[I, I]", 0);
    if (random_() % 3 != 0) {
      return expand(pick({"(E + E)", "E * E", "(E - 0.3)", "sin(E)", "E / (2 + cos(E))",
                          "select(C, E, E)", "select(C, E, 0)", "maximum(E, 0.35)", "T[I, I]"}),
                    depth);
    }
    const std::string axis = fmt::format("k{}", axes_.size());
    const std::string range = expand(pick({"0..n", "0..n", "1..3", "X..n", "0..ids[X]"}), 0);
    axes_.push_back(axis);
    std::string text = expand("atan(R(sin(E), axis=" + axis + ": @, where=C))", depth, range);
    axes_.pop_back();
    return text;
  }

  std::mt19937 random_;
  std::vector<std::string> axes_{"i", "j"};
  std::vector<std::string> tensors_{"A", "B"};
};

TEST(RandomPrograms, IndexMaps) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    ASSERT_TRUE(
        differentiates(ProgramWriter(seed).linear(), {.order = 1, .compiled = seed % 10 == 0}));
  }
}

TEST(RandomPrograms, NestedReductionsGuardsAndScatters) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const std::string text = ProgramWriter(seed).nonlinear();
    // The gradients of the long ones take seconds to compile.
    EXPECT_TRUE(differentiates(text, {.order = 1, .compiled = text.size() < 450}));
  }
}

}  // namespace
}  // namespace texc::test
