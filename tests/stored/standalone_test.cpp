#include "texc/standalone.h"

#include <fmt/core.h>

#include "driver/standalone/embedded.h"
#include "measure/random_inputs.h"
#include "measure/sizes.h"
#include "stored/every_word.h"
#include "support/arrays.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/from_c.h"
#include "support/shell.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

const std::string matmul = read_file(source_path("examples/matmul.te"));

constexpr const char* prelude = R"(#include <stdio.h>
#include <stdlib.h>
#define TENSOR(data, dtype, rank, ...) (&(texc_tensor){data, dtype, rank, (int64_t[]){__VA_ARGS__}})
#define MATRIX(data, rows, columns) TENSOR(data, TEXC_FLOAT32, 2, rows, columns)
#define TRY(call) puts((call) == 0 ? "fine" : error.message)
static texc_error error;
)";

class Standalone : public ::testing::Test {
 protected:
  std::string make(const std::string& file, const std::string& text, const std::string& name,
                   const BuildOptions& options = {}) const {
    const Program program = parse_program(text, "program.te");
    return build_standalone(program.inputs, program.outputs, folder / file, name, options);
  }

  std::string shell(const std::string& command) const {
    const Outcome outcome = run_shell(command, folder);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.output << outcome.errors;
    return outcome.output;
  }

  /// Compiles a `main` with this body, with all the headers in the folder.
  void compile(const std::string& body, const std::string& libraries,
               const std::string& compiler = "cc") const {
    std::string text;
    for (const std::string& name : folder.names()) {
      if (name.ends_with(".h")) text += "#include \"" + name + "\"\n";
    }
    write_file(folder / "main.c", text + prelude + "int main(void) {\n" + body + "\n}\n");
    shell(compiler + " -std=c99 -Wall -Wpedantic -Werror main.c " + libraries + " -lm");
  }

  const TemporaryFolder folder;
};

constexpr const char* multiply = R"(
  float a[] = {1, 2, 3, 4, 5, 6}, c[4];
  texc_tensor transposed = {a, TEXC_FLOAT32, 2, (int64_t[]){3, 2}, (int64_t[]){1, 3}};
  TRY(matmul(MATRIX(a, 2, 3), &transposed, MATRIX(c, 2, 2), &error));
  if (!error.message[0]) printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
)";

TEST_F(Standalone, ALibraryNeedsOnlyTheCLibrary) {
  EXPECT_EQ(make("libmatmul.so", matmul, "matmul"), "matmul");
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"libmatmul.h", "libmatmul.so"}));
  compile(multiply, "./libmatmul.so");
  EXPECT_EQ(shell("./a.out"), "fine\n14 32 32 77\n");
  EXPECT_EQ(shell("ldd a.out | grep -vE 'vdso|ld-linux|lib(c|m|pthread|matmul)\\.so' || true"), "");
  EXPECT_EQ(shell("nm -D --defined-only libmatmul.so | grep -v texc_runtime_ | cut -c 18-"),
            "T matmul\n");
  shell("c++ -fsyntax-only -Wall -Werror -x c++ libmatmul.h");
}

TEST_F(Standalone, AnObjectLinksInAnyWay) {
  make("matmul.o", matmul, "matmul");
  for (const char* flags : {"", "-static", "-no-pie -Wl,--gc-sections", "-fuse-ld=mold"}) {
    if (flags == std::string("-fuse-ld=mold") && !has_program("mold")) continue;
    compile(std::string(multiply) + "TRY(matmul(NULL, NULL, NULL, &error));",
            std::string("matmul.o ") + flags);
    EXPECT_EQ(shell("./a.out"), "fine\n14 32 32 77\nA is null\n") << flags;
  }
}

TEST_F(Standalone, ChecksItsArgumentsInTheSameWordsAsTheLibrary) {
  make("matmul.o", matmul, "matmul");
  compile(R"(
    float a[16] = {0}, c[16];
    TRY(matmul(MATRIX(a, 2, 3), MATRIX(a, 4, 2), MATRIX(c, 2, 2), &error));
    TRY(matmul(TENSOR(a, TEXC_INT32, 2, 2, 2), MATRIX(a, 2, 2), MATRIX(c, 2, 2), &error));
    TRY(matmul(TENSOR(a, TEXC_FLOAT32, 1, 4), MATRIX(a, 2, 2), MATRIX(c, 2, 2), &error));
    TRY(matmul(MATRIX(a, 2, 2), MATRIX(c, 2, 2), MATRIX(a + 3, 2, 2), &error));
    TRY(matmul(MATRIX(NULL, 2, 2), MATRIX(a, 2, 2), MATRIX(c, 2, 2), &error));
    TRY(matmul(TENSOR(a, 99, 2, 2, 2), MATRIX(a, 2, 2), MATRIX(c, 2, 2), &error));
    TRY(matmul(TENSOR(a, TEXC_FLOAT32, -1, 2), MATRIX(a, 2, 2), MATRIX(c, 2, 2), &error));
    TRY(matmul(MATRIX(a, 2, 2), MATRIX(a, -2, 2), MATRIX(c, 2, 2), &error));
    return matmul(NULL, NULL, NULL, NULL) != 1;)",
          "matmul.o");

  const Program program = parse_program(matmul);
  const Kernel kernel = build(program.inputs, program.outputs);
  std::array<float, 16> a{};
  std::array<float, 16> c{};
  const View square = view(a.data(), {2, 2});
  const View result = view(c.data(), {2, 2});
  std::string expected;
  for (const std::vector<View>& views : std::vector<std::vector<View>>{
           {view(a.data(), {2, 3}), view(a.data(), {4, 2}), result},
           {View(a.data(), Int32, {2, 2}), square, result},
           {view(a.data(), {4}), square, result},
           {square, result, view(&a[3], {2, 2})},
           {view(static_cast<float*>(nullptr), {2, 2}), square, result}}) {
    try {
      kernel({views[0], views[1]}, {views[2]});
    } catch (const Error& error) {
      expected += error.what() + std::string("\n");
    }
  }
  EXPECT_EQ(shell("./a.out"),
            expected +
                "A has the unknown type 99\nA cannot have -1 dimensions\n"
                "B is not a tensor: a view has the negative extent -2 in dimension 0\n");
}

TEST_F(Standalone, TakesTheSizesThatNoExtentIsAndKeepsTheOperatorsConditions) {
  make("sizes.o",
       "placeholder A: float32[2 * t + 1]\nplaceholder B: float32[m]\nvar count\n"
       "let C = add(A, B)\ncompute S[] = sum(C[k], axis=k: 0..count)\noutput S",
       "sizes");
  compile(R"(
    float a[] = {1, 2, 3, 4}, s = 0;
    texc_tensor *three = TENSOR(a, TEXC_FLOAT32, 1, 3), *four = TENSOR(a, TEXC_FLOAT32, 1, 4);
    texc_tensor out = {&s, TEXC_FLOAT32, 0, NULL, NULL};
    TRY(sizes(three, three, &out, TEXC_SOLVE, 2, &error));
    printf("%g\n", s);
    TRY(sizes(three, four, &out, 1, 2, &error));
    TRY(sizes(three, three, &out, 1, 9, &error));
    TRY(sizes(three, three, &out, 1, TEXC_SOLVE, &error));)",
          "sizes.o");
  EXPECT_TRUE(mentions(shell("./a.out"), {"fine\n6\n", "add:", "m is 4 (from B)", "out of range",
                                          "do not decide the size count"}));
}

TEST_F(Standalone, SeveralLinkIntoOneProgramAndShareTheirThreads) {
  const std::string scale = "placeholder A: float32[n]\ncompute B[i: n] = A[i] * {}\noutput B\n";
  const BuildOptions options{.schedule = Schedule().parallel("B.i"), .threads = 3};
  make("twice.o", fmt::format(fmt::runtime(scale), 2), "twice", options);
  make("thrice.o", fmt::format(fmt::runtime(scale), 3), "thrice", options);
  make("half.so", fmt::format(fmt::runtime(scale), 0.5), "half", options);
  compile(R"c(
    float a[64] = {[63] = 7};
    texc_tensor* all = TENSOR(a, TEXC_FLOAT32, 1, 64);
    TRY(twice(all, all, &error) || thrice(all, all, &error) || half(all, all, &error));
    printf("%g\n", a[63]);
    fflush(stdout);
    return system("ls /proc/$PPID/task | wc -l");)c",
          "twice.o thrice.o ./half.so");
  EXPECT_EQ(shell("./a.out"), "fine\n21\n3\n");
}

TEST_F(Standalone, RunsInItsCallersFloatingPointModeOnEveryThread) {
  const std::string text = "placeholder A: float32[n]\ncompute B[i: n] = A[i] * 2\noutput B\n";
  const std::string body = R"c(
    enum { n = 1 << 19 };
    static unsigned a[n], b[n];
    for (int i = 0; i < n; ++i) a[i] = 1000; /* A denormal. */
    for (unsigned call = 0; call < 6; ++call) {
#ifdef __x86_64__
      __builtin_ia32_ldmxcsr(call % 2 ? 0x9FC0 : 0x1F80);
#else
      __builtin_aarch64_set_fpcr(call % 2 << 24);
#endif
      twice(TENSOR(a, TEXC_FLOAT32, 1, n), TENSOR(b, TEXC_FLOAT32, 1, n), &error);
      int wrong = 0;
      for (int i = 0; i < n; ++i) wrong += b[i] != (call % 2 ? 0 : 2000);
      printf("%d ", wrong);
    })c";
  BuildOptions options{.schedule = Schedule().parallel("B.i"), .threads = 3};
  make("twice.o", text, "twice", options);
  compile(body, "twice.o");
  EXPECT_EQ(shell("./a.out"), "0 0 0 0 0 0 ");

  if (!can_run_aarch64()) GTEST_SKIP() << "the rest needs g++-aarch64-linux-gnu and qemu-user";
  options.triple = aarch64;
  make("twice.o", text, "twice", options);
  compile(body, "-static twice.o", "aarch64-linux-gnu-gcc");
  EXPECT_EQ(shell("qemu-aarch64 ./a.out"), "0 0 0 0 0 0 ");
}

/// Twelve layers, which are compiled as several objects and have packed weights.
Program network() {
  const Program weights = parse_program("placeholder W: float32[48, 48]\noutput W");
  const Tensor X = placeholder({var("n"), 48}, Float32, "X");
  Tensor last = X;
  for (int layer = 0; layer < 12; ++layer) {
    const Tensor W = constant(measure::random_inputs(weights, {}, layer).at(0), "W");
    const Axis k = reduce_axis(0, 48);
    last = compute(X.shape(), [&](const Expr& i, const Expr& j) {
      const Expr product = sum(last(i, k) * W(j, k), k) / 4;
      return layer % 2 == 0 ? tanh(product) : product;
    });
  }
  return {{X}, {last}};
}

void expect_runs(const Program& program, const BuildOptions& options, List<View> inputs) {
  const std::vector<Array> expected = interpret(program.inputs, program.outputs, inputs);
  const std::vector<Array> actual = run_from_c(program, options, inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(arrays_agree(actual.at(i), expected[i], rounding_of(expected[i].dtype()))) << i;
  }
}

void expect_whole_programs_run(const std::string& triple) {
  const Program layers = network();
  expect_runs(layers, {.triple = triple, .threads = 2},
              {measure::random_inputs(layers, {{"n", 37}}, 1).at(0)});
  expect_runs(every_word(), {.triple = triple},
              {make_array(Float64, {4}, "0.7 0.25 0.9 0.5"), make_array(Int32, {4}, "3 0 2 1")});
}

TEST_F(Standalone, HoldsLayersConstantsAndAllOperations) { expect_whole_programs_run(""); }

TEST_F(Standalone, DoesTheSameForAArch64) {
  if (!can_run_aarch64()) GTEST_SKIP() << "it needs g++-aarch64-linux-gnu and qemu-user";
  expect_whole_programs_run(aarch64);

  make("matmul.so", matmul, "matmul", {.cpu = "neoverse-v1", .triple = aarch64});
  compile(multiply, "./matmul.so", "aarch64-linux-gnu-gcc");
  const std::string emulate = "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu ";
  EXPECT_EQ(shell(emulate + "max ./a.out"), "fine\n14 32 32 77\n");
  EXPECT_TRUE(mentions(shell(emulate + "cortex-a53 ./a.out"), {"neoverse-v1", "lacks", "sve"}));
  EXPECT_TRUE(mentions(shell(emulate + "max,sve=off ./a.out"), {"lacks sve\n"}));
}

TEST_F(Standalone, HasLandingPadsAndKeepsTheNoteThatSaysSo) {
  const Program layers = network();
  const auto check = [&](const std::string& architecture, const std::string& pad) {
    const std::string triple = architecture + "-linux-gnu";
    build_standalone(layers.inputs, layers.outputs, folder / "k.o", "k", {.triple = triple});
    shell(triple + "-objdump --disassemble=texc_kernel k.o | grep -A1 '>:$' | grep -E " + pad);
    write_file(folder / "runtime.o", standalone::runtime_object(architecture));
    const auto notes = [&](const std::string& file) {
      return shell("readelf --notes " + file + " | grep -oE '(x86|AArch64) feature:.*' || true");
    };
    EXPECT_EQ(notes("k.o"), notes("runtime.o"));
    return notes("k.o");
  };
#ifdef __x86_64__
  EXPECT_EQ(check("x86_64", "endbr64"), "x86 feature: IBT, SHSTK\n");
#endif
  if (can_run_aarch64()) check("aarch64", "'bti|paciasp'");
}

// Symbolic sizes get the tiles of large ones, and these small odd ones meet all their edges.
TEST_F(Standalone, RunsTheWorkloadsOnAArch64) {
  if (!can_run_aarch64()) GTEST_SKIP() << "it needs g++-aarch64-linux-gnu and qemu-user";
  for (const std::string& name : programs_in("bench/workloads")) {
    SCOPED_TRACE(name);
    const Program program = load_program(source_path("bench/workloads/" + name));
    const std::vector<std::string> names = measure::size_names(program.inputs, program.outputs);
    Sizes sizes;
    for (const std::string& size : names)
      sizes[size] = (names.size() > 3 ? 9 : 37) + 2 * sizes.size();
    const std::vector<Array> arrays = measure::random_inputs(program, sizes, 1);
    const std::vector<View> inputs(arrays.begin(), arrays.end());
    const std::vector<Array> expected =
        build(program.inputs, program.outputs, {.schedule = Schedule()}).run(inputs, sizes);
    const std::vector<Array> actual =
        run_from_c(program, {.triple = aarch64, .threads = 2}, inputs, sizes);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(arrays_agree(actual.at(i), expected[i], {1e-4, 1e-4}));
    }
  }
}

#ifdef __x86_64__
TEST_F(Standalone, RefusesACpuThatLacksItsInstructions) {
  if (!has_program("qemu-x86_64")) GTEST_SKIP() << "it needs qemu-user";
  make("matmul.o", matmul, "matmul", {.cpu = "haswell"});
  compile(multiply, "matmul.o");
  EXPECT_TRUE(mentions(shell("qemu-x86_64 -cpu Nehalem ./a.out"),
                       {"matmul is built for the CPU haswell", "avx2", "--cpu"}));
  make("matmul.o", matmul, "matmul", {.cpu = "x86-64"});
  compile(multiply, "matmul.o");
  EXPECT_EQ(shell("qemu-x86_64 -cpu qemu64 ./a.out"), "fine\n14 32 32 77\n");
}
#endif

TEST_F(Standalone, GivesItsFunctionANameThatCHasFree) {
  const Tensor A = placeholder({var("*/")}, Float32, "int");
  for (const auto& [wanted, given] :
       std::map<std::string, std::string>{{"exp", "exp_kernel"},
                                          {"main", "main_kernel"},
                                          {"co_await", "co_await_kernel"},
                                          {"3-tap", "t3_tap"},
                                          {"texc_kernel", "kernel_texc_kernel"},
                                          {"embedded", "embedded"}}) {
    EXPECT_EQ(build_standalone({A}, {A}, folder / (given + ".o"), wanted), given);
  }
  compile("TRY(exp_kernel(NULL, NULL, &error));", "*.o");
  EXPECT_EQ(shell("./a.out"), "int is null\n");
}

TEST_F(Standalone, SaysWhyItCannotBeBuiltAndLeavesNoFile) {
  EXPECT_TRUE(refuses([&] { make("k.dll", matmul, "k"); }, {".so or .o"}));
  EXPECT_TRUE(refuses([&] { make("k.o", matmul, "k", {.triple = "riscv64-linux-gnu"}); },
                      {"riscv64", aarch64}));
  EXPECT_TRUE(refuses([&] { make("k.o", matmul, "k", {.target = Device::Cuda}); }, {"CPU"}));
  const std::vector<Tensor> B = extern_stage({}, {placeholder({}, Int8, "B")}, [](auto, auto) {});
  EXPECT_TRUE(refuses([&] { build_standalone({}, B, folder / "k.o", "k"); }, {"extern stage B"}));
  EXPECT_TRUE(folder.names().empty());
}

}  // namespace
}  // namespace texc::test
