#include <fmt/core.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/expected.h"
#include "texc/array_files.h"
#include "texc/npy.h"
#include "tools/run_texc.h"

namespace texc::test {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view matmul = R"(placeholder A: float32[n, l]
placeholder B: float32[l, m]
reduce_axis k: 0..l
compute C[i: n, j: m] = sum(A[i, k] * B[k, j], axis=k)
output C
)";
constexpr std::string_view printed_product = "C: float32[2, 2] =\n[[ 7, -1],\n [16, -1]]\n";

class CommandLine : public ::testing::Test {
 protected:
  CommandLine() {
    write_file(folder / "matmul.te", matmul);
    save_npy(folder / "a.npy", make_array(Float32, {2, 3}, "1 2 3 4 5 6"));
    save_npy(folder / "b.npy", make_array(Float32, {3, 2}, "1 0 0 1 2 -1"));
  }

  /// The words of `line` are the arguments.
  Outcome texc(const std::string& line, const std::string& before = "") const {
    return run_texc({}, folder, before, line);
  }

  std::string output_of(const std::string& line) const {
    const Outcome outcome = texc(line);
    EXPECT_EQ(outcome.status, 0) << line;
    EXPECT_EQ(outcome.errors, "") << line;
    return outcome.output;
  }

  void expect_failure(const std::string& line, int status, const Words& words,
                      const std::string& before = "") const {
    const Outcome outcome = texc(line, before);
    EXPECT_EQ(outcome.status, status) << line;
    EXPECT_EQ(outcome.output, "") << line;
    EXPECT_TRUE(mentions(outcome.errors, words)) << line;
  }

  TemporaryFolder folder;
  const std::string run_matmul = "run matmul.te --in A=a.npy --in B=b.npy ";
  const Array product = make_array(Float32, {2, 2}, "7 -1 16 -1");
};

TEST_F(CommandLine, ReadsAndWritesArchivesAndOnnxTensors) {
  const Array b = load_npy(folder / "b.npy");
  save_arrays(
      {{folder / "all.npz", "A", load_npy(folder / "a.npy")}, {folder / "all.npz", "B", b}});
  EXPECT_EQ(output_of("run matmul.te --in all.npz"), printed_product);
  // Its shape, its type and its elements.
  write_file(folder / "b.pb", std::string("\x08\x03\x08\x02\x10\x01\x4a\x18")
                                  .append(static_cast<const char*>(b.data()), 24));
  EXPECT_EQ(output_of("run matmul.te --in A=all.npz B=b.pb --out c.safetensors"), "");
  EXPECT_TRUE(arrays_agree(load_array(folder / "c.safetensors", "C"),
                           make_array(Float32, {2, 2}, "7 -1 16 -1")));
  expect_failure("run matmul.te --in all.npz --in A=a.npy", 2, {"gives A twice"});
  expect_failure("run matmul.te --in c.safetensors", 1, {"no input called C"});
}

TEST_F(CommandLine, TunePrintsAScheduleToPasteIntoTheFile) {
  const std::string tune = "tune matmul.te --size n=9 l=20 m=33 --seconds 0 --candidates 4";
  const std::string printed = output_of(tune);
  EXPECT_TRUE(mentions(printed, {"# Of 4 schedules", "schedule {"}));
  write_file(folder / "tuned.te", std::string(matmul) + printed);
  EXPECT_EQ(output_of("run tuned.te --in A=a.npy --in B=b.npy"), printed_product);

  const auto figures = nlohmann::json::parse(output_of(tune + " --json"));
  EXPECT_EQ(figures["candidates"], 4);
  EXPECT_LE(figures["median_ms"], figures["automatic_ms"]);
  expect_failure("tune matmul.te --size n=4", 1, {"sizes l and m"});
  expect_failure("tune matmul.te --candidates many", 2, {"--candidates takes"});
}

TEST_F(CommandLine, HelpListsCommandsAndFlags) {
  EXPECT_TRUE(mentions(output_of("--help"), {"lower", "run", "bench", "ops", "Exit status"}));
  EXPECT_TRUE(
      mentions(output_of("run --help"), {"--in", "--out", "--size", "--threads", "Example"}));
  EXPECT_TRUE(mentions(output_of("lower -h"), {"--emit", "schedule", "--dynamic"}));
  EXPECT_TRUE(mentions(output_of("bench --help"), {"--json", "--seconds", "--no-limits"}));
  EXPECT_TRUE(output_of("--version").starts_with("texc 0."));
}

TEST_F(CommandLine, WrongUsageExitsWith2) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "a command is needed"},
      {"lowr matmul.te", "did you mean lower?"},
      {"lower", "FILE is required"},
      {"lower matmul.te other.te", "other.te"},
      {"lower matmul.te --fast", "--fast"},
      {"lower matmul.te --emit c", "--emit takes ir, schedule"},
      {"lower matmul.te --schedule best", "auto or none"},
      {"lower matmul.te --target tpu", "cpu or cuda"},
      {"lower matmul.te --threads 0", "from 1 to"},
      {"lower matmul.te --threads two", "'two'"},
      {"lower matmul.te --size n", "NAME=N"},
      {"lower matmul.te --size n=-1", "not negative"},
      {"lower matmul.te --size n=1e3", "'1e3'"},
      {"lower matmul.te --size n=99999999999999999999", "whole number"},
      {"lower matmul.te --size n=1 --size n=2", "gives n twice"},
      {"run matmul.te --in a.npy", "NAME=FILE"},
      {"run matmul.te --in A=a.npy --in A=b.npy", "gives A twice"},
      {"run matmul.te --out C=", "NAME=FILE"},
      {"bench matmul.te --seconds nan", "--seconds takes"},
  };
  for (const auto& [line, words] : mistakes) expect_failure(line, 2, {"texc: error: ", words});
}

TEST_F(CommandLine, FaultsInProgramsAndDataExitWith1) {
  save_npy(folder / "double.npy", make_array(Float64, {2, 3}, "1"));
  save_npy(folder / "flat.npy", make_array(Float32, {6}, "1"));
  write_file(folder / "cut.npy", read_file(folder / "a.npy").substr(0, 140));
  const std::string with_a = "run matmul.te --in B=b.npy --in A=";
  expect_failure("lower absent.te", 1, {"absent.te: error: ", "No such file"});
  expect_failure("lower .", 1, {"Is a directory"});
  expect_failure("lower a.npy", 1, {"a.npy: error: ", "binary file"});
  expect_failure("lower matmul.te --size q=1", 1, {"no size called q", "n, l and m"});
  expect_failure("run matmul.te --in A=a.npy", 1, {"input B", "--in B="});
  expect_failure("run matmul.te --in a=a.npy", 1, {"no input called a", "did you mean A?"});
  expect_failure(run_matmul + "--out D=d.npy", 1, {"no output called D", "it has C"});
  expect_failure(run_matmul + "--size n=5", 1, {"n", "5", "2"});
  expect_failure(with_a + "absent.npy", 1, {"absent.npy: error: ", "No such file"});
  expect_failure(with_a + "double.npy", 1,
                 {"matmul.te:1:1: error: A is float32, but double.npy holds float64",
                  "astype(numpy.float32)"});
  expect_failure(with_a + "flat.npy", 1, {"A has 2 dimensions, but flat.npy has 1"});
  expect_failure(with_a + "cut.npy", 1, {"cut.npy: error: ", "truncated"});
  expect_failure(with_a + "b.npy", 1, {"B", "2", "3"});
  expect_failure("bench matmul.te --size n=4", 1, {"sizes l and m", "--size l=N m=N"});
}

TEST_F(CommandLine, AnErrorShowsTheLineAndACaret) {
  write_file(folder / "slip.te", "placeholder data: float32[n]\ncompute B[i: n] = dtaa[i]\n");
  EXPECT_EQ(texc("lower slip.te").errors,
            "slip.te:2:19: error: there is no tensor called dtaa\n"
            "compute B[i: n] = dtaa[i]\n"
            "                  ^\n"
            "note: did you mean data?\n");
}

TEST_F(CommandLine, RunPrintsTheSameHoweverItIsAsked) {
  for (const std::string flags : {"", "--interpret", "--dynamic", "--schedule none",
                                  "--schedule auto --threads 3", "--size n=2 --target cpu"}) {
    EXPECT_EQ(output_of(run_matmul + flags), printed_product);
  }
  EXPECT_EQ(output_of("run --in A=a.npy B=b.npy matmul.te --dynamic"), printed_product);
}

TEST_F(CommandLine, RunPrintsEachTypeAndRank) {
  write_file(folder / "kinds.te", R"(
    compute third[] = 1.0 / 3
    compute even[i: 2] = i % 2 == 0
    compute half[i: 3] = float16(0.1) / float16(i)
    compute z[] = complex(1, -2.5)
    compute cube[i: 2, j: 1, k: 2] = int8(10 * i - k)
    compute none[i: 2, j: 0] = max_value(uint64)
    compute top[] = max_value(uint64)
    output third, even, half, z, cube, none, top)");
  EXPECT_EQ(output_of("run kinds.te --interpret"),
            "third: float32[] = 0.33333334\n"
            "even: bool[2] = [true, false]\n"
            "half: float16[3] = [inf, 0.1, 0.05]\n"
            "z: complex64[] = 1-2.5j\n"
            "cube: int8[2, 1, 2] =\n[[[ 0, -1]],\n\n [[10,  9]]]\n"
            "none: uint64[2, 0] = []\n"
            "top: uint64[] = 18446744073709551615\n");
}

TEST_F(CommandLine, RunTakesASizeThatNoInputGives) {
  write_file(folder / "range.te", "var count\ncompute R[i: count] = i\noutput R");
  for (const std::string flags : {"", "--dynamic", "--interpret"}) {
    EXPECT_EQ(output_of("run range.te --size count=3 " + flags), "R: int64[3] = [0, 1, 2]\n");
    expect_failure("run range.te " + flags, 1, {"count"});
  }
}

TEST_F(CommandLine, RunSavesOutputs) {
  EXPECT_EQ(output_of(run_matmul + "--out C=c.npy"), "");
  EXPECT_TRUE(arrays_agree(load_npy(folder / "c.npy"), product));
  EXPECT_EQ(output_of(run_matmul + "--out C=/dev/stdout"), read_file(folder / "c.npy"));
  EXPECT_EQ(output_of(run_matmul + "--out C=/dev/stdout | cat"), read_file(folder / "c.npy"));
  EXPECT_EQ(output_of(run_matmul + "--out C=a.npy"), "");
  EXPECT_TRUE(arrays_agree(load_npy(folder / "a.npy"), product));
}

TEST_F(CommandLine, RunReadsPipes) {
  EXPECT_EQ(texc("run matmul.te --in A=/dev/stdin B=b.npy", "cat a.npy |").output, printed_product);
  EXPECT_EQ(texc("run /dev/stdin --in A=a.npy B=b.npy", "cat matmul.te |").output, printed_product);
  expect_failure("run matmul.te --in A=/dev/stdin B=b.npy", 1, {"truncated"},
                 "head -c 140 a.npy |");
}

TEST_F(CommandLine, AFailedRunKeepsExistingFilesAndLeavesNoOthers) {
  write_file(folder / "two.te", "compute S[] = 1\ncompute L[i: 100000] = i\noutput S, L");
  write_file(folder / "bad.te",
             "placeholder A: float32[n, m]\n"
             "compute S[] = A[int64(A[1, 2]), 0]\noutput S");
  write_file(folder / "kept.npy", "precious");
  const Words before = folder.names();
  expect_failure("run bad.te --in A=a.npy --out S=kept.npy", 1, {"A", "6"});
  expect_failure("run two.te --out S=kept.npy L=absent/l.npy", 1, {"absent/l.npy", "No such file"});
  expect_failure("run two.te --out S=kept.npy L=./kept.npy", 1, {"two outputs"});
  expect_failure("run two.te --out S=kept.npy L=l.npy", 1, {"l.npy", "too large"}, "ulimit -f 8;");
  EXPECT_EQ(read_file(folder / "kept.npy"), "precious");
  EXPECT_EQ(folder.names(), before);
}

TEST_F(CommandLine, OutputThatCannotBeWrittenIsAnError) {
  expect_failure(run_matmul + ">&-", 1, {"cannot write to standard output"});
}

TEST_F(CommandLine, LowerPrintsEachForm) {
  EXPECT_TRUE(mentions(output_of("lower matmul.te --schedule none"), {"for ", "C[i, j]"}));
  EXPECT_TRUE(mentions(output_of("lower matmul.te --emit schedule"), {"schedule {"}));
  EXPECT_TRUE(mentions(output_of("lower matmul.te --emit llvm"), {"define "}));
  EXPECT_TRUE(mentions(output_of("lower matmul.te --emit asm"), {"ret"}));
  EXPECT_TRUE(mentions(output_of("lower matmul.te --emit dot"), {"digraph"}));
}

TEST_F(CommandLine, SizesAreCompiledInUnlessDynamic) {
  const std::string symbolic = output_of("lower matmul.te");
  EXPECT_NE(output_of("lower matmul.te --size n=7"), symbolic);
  EXPECT_EQ(output_of("lower matmul.te --size n=7 --dynamic"), symbolic);
}

TEST_F(CommandLine, ThePrintedScheduleGivesTheSameCode) {
  for (const std::string sizes : {"", " --size n=300 l=200 m=100", " --size n=1 l=64 m=999"}) {
    write_file(folder / "pasted.te",
               std::string(matmul) + output_of("lower matmul.te --emit schedule" + sizes));
    EXPECT_EQ(output_of("lower pasted.te" + sizes), output_of("lower matmul.te" + sizes));
  }
}

TEST_F(CommandLine, TheFlagOverridesTheFilesSchedule) {
  write_file(folder / "own.te", std::string(matmul) + "schedule {\n  split C.i 5 as rows row\n}\n");
  EXPECT_TRUE(mentions(output_of("lower own.te"), {"rows"}));
  for (const std::string flag : {" --schedule none", " --schedule auto"}) {
    EXPECT_EQ(output_of("lower own.te" + flag), output_of("lower matmul.te" + flag));
  }
}

TEST_F(CommandLine, ABadDirectiveIsReportedAtItsLine) {
  write_file(folder / "own.te", std::string(matmul) + "schedule {\n  split C.x 5\n}\n");
  expect_failure("lower own.te", 1, {"own.te:7:3: error: ", "  split C.x 5\n  ^"});
}

TEST_F(CommandLine, PassTimesGoToStandardError) {
  const Outcome outcome = texc(run_matmul + "--time-passes");
  EXPECT_EQ(outcome.output, printed_product);
  EXPECT_TRUE(mentions(outcome.errors, {" ms  "}));
}

TEST_F(CommandLine, ProgressShowsOnlyOnATerminal) {
  std::string chain = "placeholder S0: float32[2, 3]\n";
  for (int i = 1; i <= 12; ++i)
    chain += fmt::format("compute S{}[i: 2, j: 3] = S{}[i, j] + {}\n", i, i - 1, i);
  write_file(folder / "chain.te", chain + "output S12\n");
  const std::string line = "run chain.te --in S0=a.npy --schedule none";
  EXPECT_EQ(texc(line).errors, "");
  const Outcome on_terminal = texc(line + "\" /dev/null", "TEXC_CACHE=off script -qec \"");
  EXPECT_TRUE(mentions(on_terminal.output, {"Compiling functions: ", " of 12", " \rS12: float32"}));
}

TEST_F(CommandLine, BenchReportsJson) {
  const auto report = nlohmann::json::parse(
      output_of("bench matmul.te --in A=a.npy --size m=5 --json --seconds 0.01 --threads 1"));
  EXPECT_EQ(report.at("sizes"), nlohmann::json({{"n", 2}, {"l", 3}, {"m", 5}}));
  EXPECT_EQ(report.at("flops"), 2 * 2 * 3 * 5);
  EXPECT_EQ(report.at("bytes"), 4 * (6 + 15 + 10));
  EXPECT_EQ(report.at("threads"), 1);
  EXPECT_LE(report.at("min_ms"), report.at("median_ms"));
  for (const char* key : {"compile_ms", "min_ms", "gflops", "gbps", "peak_gflops", "peak_gbps",
                          "fraction_of_limit"}) {
    EXPECT_GT(report.at(key), 0) << key;
  }
}

TEST_F(CommandLine, BenchReportsText) {
  const std::string text =
      output_of("bench matmul.te --size n=3 l=0 m=2 --dynamic --seconds 0 --no-limits");
  EXPECT_TRUE(mentions(text, {"l=0 m=2 n=3", "compile", "median", "GFLOP/s", "GB/s"}));
  EXPECT_EQ(text.find("limit"), std::string::npos);
}

TEST_F(CommandLine, OpsListsTheRegistry) {
  EXPECT_TRUE(mentions(output_of("ops"), {"unsorted_segment_sum(", "scatter_add(", "softmax("}));
}

}  // namespace
}  // namespace texc::test
