// `mma`, against the tables of fragments in the PTX document, which are written out here one by
// one.

#include <fmt/format.h>

#include <bit>
#include <limits>

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedMma = KernelTest;
using Words = std::vector<unsigned>;

const Shape kWarp = blocks_of(1, 32);

struct Place {
  int row;
  int column;
};

/// Where element `i` of a lane's fragment lies. `g` is the lane's group of four, and `t` its place
/// there.
using Layout = Place (*)(int g, int t, int i);

struct Fragment {
  int registers;
  Layout layout;
};

constexpr Fragment kHalfA8{
    2, [](int g, int t, int i) { return Place{i < 2 ? g : g + 8, 2 * t + i % 2}; }};
constexpr Fragment kHalfB8{1, [](int g, int t, int i) { return Place{2 * t + i, g}; }};
constexpr Fragment kHalfA16{4, [](int g, int t, int i) {
                              return Place{i < 2 || (4 <= i && i < 6) ? g : g + 8,
                                           2 * t + i % 2 + (i < 4 ? 0 : 8)};
                            }};
constexpr Fragment kHalfB16{
    2, [](int g, int t, int i) { return Place{2 * t + i % 2 + (i < 2 ? 0 : 8), g}; }};
constexpr Fragment kTf32A4{2, [](int g, int t, int i) { return Place{i == 0 ? g : g + 8, t}; }};
constexpr Fragment kTf32B4{1, [](int g, int t, int) { return Place{t, g}; }};
constexpr Fragment kTf32A8{
    4, [](int g, int t, int i) { return Place{i == 0 || i == 2 ? g : g + 8, i < 2 ? t : t + 4}; }};
constexpr Fragment kTf32B8{2, [](int g, int t, int i) { return Place{i == 0 ? t : t + 4, g}; }};
constexpr Fragment kByteA8Rows{1, [](int g, int t, int i) { return Place{g, 4 * t + i}; }};
constexpr Fragment kByteA16{
    2, [](int g, int t, int i) { return Place{i < 4 ? g : g + 8, 4 * t + i % 4}; }};
constexpr Fragment kByteB16{1, [](int g, int t, int i) { return Place{4 * t + i, g}; }};
constexpr Fragment kByteA32{4, [](int g, int t, int i) {
                              return Place{i < 4 || (8 <= i && i < 12) ? g : g + 8,
                                           4 * t + i % 4 + (i < 8 ? 0 : 16)};
                            }};
constexpr Fragment kByteB32{
    2, [](int g, int t, int i) { return Place{4 * t + i % 4 + (i < 4 ? 0 : 16), g}; }};

struct Form {
  int rows;
  int depth;
  std::string a_type;
  std::string b_type;
  Fragment a;
  Fragment b;
  int architecture;

  std::string sum_type() const { return a_type.ends_with('8') ? "s32" : "f32"; }
  Fragment accumulator() const {
    return {rows / 4, [](int g, int t, int i) { return Place{i < 2 ? g : g + 8, 2 * t + i % 2}; }};
  }

  /// Works on the registers `%r0` to `%r11`: four each for A, B and the accumulator.
  std::string instruction(const std::string& modifier = "") const {
    const auto list = [](int first, int count) {
      return fmt::format("{{%r{}}}",
                         fmt::join(tabulate(count, [&](int i) { return first + i; }), ", %r"));
    };
    return fmt::format("mma.sync.aligned.m{}n8k{}.row.col{}.{sum}.{}.{}.{sum} {d}, {}, {}, {d};",
                       rows, depth, modifier, a_type, b_type, list(0, a.registers),
                       list(4, b.registers), fmt::arg("sum", sum_type()),
                       fmt::arg("d", list(8, rows / 4)));
  }
};

const Form kHalves{16, 16, "f16", "f16", kHalfA16, kHalfB16, 80};
const Form kTf32{16, 8, "tf32", "tf32", kTf32A8, kTf32B8, 80};
const Form kBytes{16, 32, "s8", "s8", kByteA32, kByteB32, 80};

std::vector<Form> all_forms() {
  std::vector<Form> forms = {kHalves,
                             kTf32,
                             {16, 8, "f16", "f16", kHalfA8, kHalfB8, 75},
                             {16, 8, "bf16", "bf16", kHalfA8, kHalfB8, 80},
                             {16, 16, "bf16", "bf16", kHalfA16, kHalfB16, 80},
                             {16, 4, "tf32", "tf32", kTf32A4, kTf32B4, 80}};
  for (const char* a : {"s8", "u8"}) {
    for (const char* b : {"s8", "u8"}) {
      forms.push_back({8, 16, a, b, kByteA8Rows, kByteB16, 75});
      forms.push_back({16, 16, a, b, kByteA16, kByteB16, 80});
      forms.push_back({16, 32, a, b, kByteA32, kByteB32, 80});
    }
  }
  return forms;
}

/// Loads four words for each lane from each of three arrays, and stores the third again. NVRTC is
/// not used, as it would refuse an instruction that the target lacks.
std::string ptx_around(const std::string& body, int architecture) {
  std::string loads;
  for (int i = 0; i < 3; ++i) {
    loads += fmt::format(
        "ld.param.u64 %rd0, [p{}]; mad.wide.u32 %rd0, %r12, 16, %rd0;"
        "ld.global.v4.b32 {{%r{}, %r{}, %r{}, %r{}}}, [%rd0];\n",
        i, 4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3);
  }
  return fmt::format(R"(.version 7.0
    .target sm_{}
    .address_size 64
    .visible .entry k(.param .u64 p0, .param .u64 p1, .param .u64 p2) {{
      .reg .b32 %r<13>; .reg .b64 %rd<1>; .reg .pred %p;
      mov.u32 %r12, %tid.x;
      {}{}
      st.global.v4.b32 [%rd0], {{%r8, %r9, %r10, %r11}};
    }})",
                     architecture, loads, body);
}

/// A small whole number in the bits of a type.
unsigned encode(int value, const std::string& type) {
  if (type[0] == 's' || type[0] == 'u') return type == "s32" ? value : value & 0xff;
  const auto bits = std::bit_cast<unsigned>(static_cast<float>(value));
  if (type.ends_with("32")) return bits;
  if (type == "bf16" || value == 0) return bits >> 16;
  return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

template <class At>
Words distribute(const Fragment& fragment, const std::string& type, At at) {
  const int per_word = type.ends_with("32") ? 1 : type.ends_with("16") ? 2 : 4;
  Words words(4 * 32);
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < fragment.registers * per_word; ++i) {
      const auto [row, column] = fragment.layout(lane / 4, lane % 4, i);
      words[4 * lane + i / per_word] |= encode(at(row, column), type)
                                        << i % per_word * (32 / per_word);
    }
  }
  return words;
}

Words multiply(const std::string& ptx, const Words& a, const Words& b, const Words& c) {
  const Buffer d(c);
  check(Loaded(ptx).run(kWarp, Buffer(a), Buffer(b), d));
  return d.read();
}

/// The first result, where every word of an operand is the same.
unsigned multiply_uniform(const std::string& instruction, unsigned a, unsigned b, unsigned c) {
  return multiply(ptx_around(instruction, 80), Words(128, a), Words(128, b), Words(128, c))[0];
}

TEST_F(SimulatedMma, MultipliesInEveryForm) {
  for (const Form& form : all_forms()) {
    const auto a = [&](int i, int k) {
      return (i * 37 + k * k * 11 + i * k) % 251 - (form.a_type == "u8" ? 0 : 125);
    };
    const auto b = [&](int k, int j) {
      return (k * 53 + j * j * 29 + j * k) % 241 - (form.b_type == "u8" ? 0 : 120);
    };
    const auto c = [](int i, int j) { return 100 * i + j; };
    const auto d = [&](int i, int j) {
      int sum = c(i, j);
      for (int k = 0; k < form.depth; ++k) sum += a(i, k) * b(k, j);
      return sum;
    };
    EXPECT_EQ(multiply(ptx_around(form.instruction(), form.architecture),
                       distribute(form.a, form.a_type, a), distribute(form.b, form.b_type, b),
                       distribute(form.accumulator(), form.sum_type(), c)),
              distribute(form.accumulator(), form.sum_type(), d))
        << form.instruction();
    EXPECT_EQ(take_counters().matrix_multiplies, 1U);
  }
}

TEST_F(SimulatedMma, IgnoresTheLowBitsOfTf32) {
  const auto bits = [](float value) { return std::bit_cast<unsigned>(value); };
  EXPECT_EQ(
      multiply_uniform(kTf32.instruction(), bits(1) | 0x3fff, bits(2) | 0x1fff, bits(0x1p-18F)),
      bits(16 * (1 + 0x1p-10F) + 0x1p-18F));
}

TEST_F(SimulatedMma, WrapsIntegersUnlessItSaturates) {
  constexpr unsigned kGreatest = std::numeric_limits<int>::max();
  constexpr unsigned kOnes = 0x01010101;
  EXPECT_EQ(multiply_uniform(kBytes.instruction(), kOnes, kOnes, kGreatest), kGreatest + 32);
  EXPECT_EQ(multiply_uniform(kBytes.instruction(".satfinite"), kOnes, kOnes, kGreatest), kGreatest);
  EXPECT_EQ(multiply_uniform(kBytes.instruction(".satfinite"), kOnes, ~0U, ~kGreatest), ~kGreatest);
}

TEST_F(SimulatedMma, NeedsItsArchitecture) {
  for (const Form& form : all_forms()) {
    if (form.architecture == 75) continue;
    LoadedModule* module = nullptr;
    EXPECT_TRUE(reports(cuModuleLoadData(&module, ptx_around(form.instruction(), 75).c_str()),
                        InvalidPtx, {"needs sm_80"}));
  }
}

TEST_F(SimulatedMma, NeedsAWholeWarpAtOnePlace) {
  const auto run = [](const std::string& body, unsigned threads) {
    const Buffer<unsigned> zeros(128, 0);
    return Loaded(ptx_around(body, 80)).run(blocks_of(1, threads), zeros, zeros, zeros);
  };
  const std::string mma = kHalves.instruction();
  const std::string lower = "setp.lt.u32 %p, %r12, 16;";
  EXPECT_TRUE(reports(run(mma, 31), IllegalInstruction, {"lane 31 does not run this mma"}));
  EXPECT_TRUE(reports(run(lower + "@%p " + mma, 32), IllegalInstruction, {"lane 16"}));
  EXPECT_TRUE(
      reports(run(lower + "@%p " + mma + "@!%p " + mma, 32), IllegalInstruction, {"lane 16"}));
}

}  // namespace
}  // namespace texc::sim
