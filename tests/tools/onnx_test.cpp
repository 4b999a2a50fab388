// ONNX models on the command line.

#include "texc/onnx.h"

#include "frontend/onnx/format/model_file.h"
#include "support/errors.h"
#include "support/expected.h"
#include "texc/npy.h"
#include "tools/run_texc.h"

namespace texc::test {
namespace {

class OnnxCommands : public ::testing::Test {
 protected:
  OnnxCommands() {
    const onnx_io::Model model{.opsets = {{"", 18}},
                               .graph = {.inputs = {{"input.1", true, 1, {{"batch size"}}},
                                                    {"a/shape:0", true, 7, {{std::int64_t{2}}}}},
                                         .outputs = {{"/out 0"}},
                                         .nodes = {{"Reshape", {"input.1", "a/shape:0"}, {"r"}},
                                                   {"Neg", {"r"}, {"/out 0"}}}}};
    onnx_io::write_model(folder / "m.onnx", model);
    save_npy(folder / "x.npy", make_array(Float32, {4}, "1 2 3 4"));
    save_npy(folder / "s.npy", make_array(Int64, {2}, "2 -1"));
  }

  Outcome texc(const std::vector<std::string>& arguments) const {
    return run_texc(arguments, folder);
  }

  TemporaryFolder folder;
};

TEST_F(OnnxCommands, RunTakesAnyNameAndCompilesForTheShapeGiven) {
  for (const char* flag : {"--threads=1", "--dynamic", "--interpret"}) {
    const Outcome outcome = texc({"run", "--in", "input.1=x.npy", "a/shape:0=s.npy", "m.onnx",
                                  "--out", "/out 0=y.npy", flag});
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_TRUE(
        arrays_agree(load_npy(folder / "y.npy"), make_array(Float32, {2, 2}, "-1 -2 -3 -4")));
    std::filesystem::remove(folder / "y.npy");
  }
  const Outcome piped = run_texc(
      {"run", "m.onnx", "--in", "input.1=/dev/stdin", "a/shape:0=s.npy", "--size", "batch size=4"},
      folder, "cat x.npy |");
  EXPECT_TRUE(mentions(piped.output, {"/out 0", "-4"})) << piped.errors;
}

TEST_F(OnnxCommands, ExportWritesAModelAsText) {
  ASSERT_EQ(texc({"export", "m.onnx", "-o", "m.te", "--in", "a/shape:0=s.npy"}).status, 0);
  const std::string text = read_file(folder / "m.te");
  EXPECT_TRUE(mentions(text, {R"(placeholder input_1: float32["batch size"])"}));
  const Outcome outcome = texc({"run", "m.te", "--in", "input_1=x.npy", "--out", "_out_0=y.npy"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_TRUE(arrays_agree(load_npy(folder / "y.npy"), make_array(Float32, {2, 2}, "-1 -2 -3 -4")));

  EXPECT_TRUE(mentions(texc({"export", "m.te", "-o", "./m.te"}).errors, {"the program itself"}));
  EXPECT_TRUE(mentions(texc({"export", "m.te", "-o", "n.te", "--size", "batch size=4"}).errors,
                       {"--size cannot"}));
}

TEST_F(OnnxCommands, NoControlCharacterOfANameIsPrinted) {
  const std::string odd = "é\x1b[31m\r\a\x7f\xc2\x9b\x9b\"\nforged";
  const std::string shown = R"(é\x1b[31m\x0d\x07\x7f\xc2\x9b\x9b"\x0aforged)";
  onnx_io::Model model{.opsets = {{"", 18}},
                       .graph = {.inputs = {{"x" + odd, true, 1, {{"n" + odd}}}},
                                 .outputs = {{"y" + odd}},
                                 .nodes = {{"Softmax", {"x" + odd}, {"y" + odd}, {}, "", odd}}}};
  onnx_io::write_model(folder / "odd.onnx", model);
  model.graph.nodes[0].type = odd;
  onnx_io::write_model(folder / "bad.onnx", model);
  const auto printed = [&](const std::vector<std::string>& arguments, int status = 0) {
    const Outcome outcome = texc(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.errors;
    const std::string all = outcome.output + outcome.errors;
    EXPECT_EQ(all.find_first_of("\x1b\r\a\x7f\x9b"), std::string::npos) << all;
    EXPECT_EQ(all.find("\nforged"), std::string::npos) << all;
    return all;
  };
  const std::string input = "--in=x" + odd + "=x.npy";
  EXPECT_TRUE(mentions(printed({"run", "odd.onnx"}, 1), {"the input x" + shown}));
  EXPECT_TRUE(mentions(printed({"lower", "bad.onnx"}, 1), {"\n  " + shown}));
  EXPECT_TRUE(mentions(printed({"run", "odd.onnx", input}), {"y" + shown + ": float32[4]"}));
  EXPECT_TRUE(mentions(printed({"lower", "odd.onnx"}), {"n" + shown}));
  EXPECT_TRUE(mentions(printed({"lower", "odd.onnx", "--emit=dot"}), {R"(\\x9b\"\\x0aforged)"}));
  for (const char* form : {"schedule", "llvm", "asm", "cuda"})
    printed({"lower", "odd.onnx", "--emit", form});
  for (const char* flag : {"--json", "--threads=1"})
    printed({"bench", "odd.onnx", input, "--dynamic", "--seconds=0", "--no-limits", flag});
  printed({"build", "odd.onnx", "-o", "odd.o"});
  EXPECT_EQ(read_file(folder / "odd.h").find_first_of("\x1b\r\x9b"), std::string::npos);

  printed({"export", "odd.onnx", "-o", "copy.onnx"});
  EXPECT_TRUE(mentions(read_file(folder / "copy.onnx"), {"x" + odd, "n" + odd, "y" + odd}));
}

TEST_F(OnnxCommands, WriteNoFormatUnderTheNameOfAnother) {
  const auto run_into = [&](const std::string& file) {
    return texc(
        {"run", "m.onnx", "--in", "input.1=x.npy", "a/shape:0=s.npy", "--out=/out 0=" + file});
  };
  write_file(folder / "y.csv", "the user's");
  for (const char* file : {"y.csv", "y.pb", "y.ZIP", "y.npy.gz", "y.txt"}) {
    const Outcome outcome = run_into(file);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(mentions(outcome.errors, {file, "writes .npy"}));
  }
  EXPECT_EQ(read_file(folder / "y.csv"), "the user's");
  EXPECT_TRUE(mentions(texc({"export", "m.onnx", "-o", "m.json"}).errors, {"ONNX", "m.onnx"}));
  for (const char* file : {"y", "y.NPY", "tmp.Xq3k9ZbA1c"}) EXPECT_EQ(run_into(file).status, 0);
}

TEST_F(OnnxCommands, MistakesAreNamed) {
  const auto fails = [&](const std::vector<std::string>& arguments,
                         const std::vector<std::string>& words) {
    const Outcome outcome = texc(arguments);
    return outcome.status == 1 ? mentions(outcome.errors, words)
                               : ::testing::AssertionFailure() << outcome.status;
  };
  EXPECT_TRUE(fails({"run", "m.onnx", "--in", "a/shape:0=s.npy"},
                    {"no file is given for the input input.1"}));
  EXPECT_TRUE(fails({"run", "m.onnx", "--in", "input.2=x.npy"}, {"did you mean input.1?"}));
  EXPECT_TRUE(
      fails({"run", "m.onnx", "--in", "input.1=s.npy", "a/shape:0=s.npy"}, {"float32", "int64"}));
  EXPECT_TRUE(fails({"lower", "m.onnx", "--size", "batch=2"}, {"no size called batch"}));
}

TEST_F(OnnxCommands, TheOtherCommandsTakeModelsToo) {
  const Outcome lowered =
      texc({"lower", "m.onnx", "--in", "a/shape:0=s.npy", "--size", "batch size=6"});
  EXPECT_TRUE(mentions(lowered.output, {"float32[2, 3]"})) << lowered.errors;
  const Outcome built = texc({"build", "m.onnx", "--in", "a/shape:0=s.npy", "-o", "m.o"});
  EXPECT_EQ(built.status, 0) << built.errors;
  const Outcome timed = texc({"bench", "m.onnx", "--in", "a/shape:0=s.npy", "--size",
                              "batch size=6", "--json", "--seconds", "0", "--no-limits"});
  ASSERT_EQ(timed.status, 0) << timed.errors;
  EXPECT_TRUE(mentions(timed.output, {R"("batch size":6)", "median_ms"}));
}

TEST_F(OnnxCommands, ExportBindsSizes) {
  write_file(
      folder / "p.te",
      "var m\nplaceholder X: float32[n]\ncompute Y[i: n, j: m] = X[i] * float32(j)\noutput Y");
  const Outcome unbound = texc({"export", "p.te", "-o", "p.onnx"});
  EXPECT_EQ(unbound.status, 1);
  EXPECT_TRUE(mentions(unbound.errors, {"p.te:3", "--size m=N"}));
  EXPECT_FALSE(std::filesystem::exists(folder / "p.onnx"));
  EXPECT_EQ(texc({"export", "p.te"}).status, 2);
  EXPECT_EQ(texc({"export", "p.te", "-o", "p.onnx", "--in", "X=x.npy"}).status, 2);

  ASSERT_EQ(texc({"export", "p.te", "-o", "p.onnx", "--size", "m=2"}).status, 0);
  EXPECT_EQ(to_string(load_onnx(folder / "p.onnx").inputs[0].shape()[0]), "n");
  ASSERT_EQ(texc({"run", "p.onnx", "--in", "X=x.npy", "--out", "Y=y.npy"}).status, 0);
  EXPECT_TRUE(
      arrays_agree(load_npy(folder / "y.npy"), make_array(Float32, {4, 2}, "0 1 0 2 0 3 0 4")));
}

}  // namespace
}  // namespace texc::test
