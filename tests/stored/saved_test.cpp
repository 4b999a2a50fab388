#include "texc/saved.h"

#include <random>

#include "driver/build.h"
#include "driver/stored/program_format.h"
#include "measure/random_inputs.h"
#include "stored/every_word.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/programs.h"
#include "texc/cuda.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

using stored::Record;
using stored::SavedKernel;

const std::string version1 = source_path("tests/stored/data/version1.texc");

Kernel kernel_of(const Program& program, BuildOptions options = {}) {
  options.schedule = program.schedule;
  return build(program.inputs, program.outputs, options);
}

Record encoded(const Program& program, BuildOptions options = {}) {
  options.schedule = program.schedule;
  return stored::encode_program({program.inputs, program.outputs}, options);
}

Program decoded(const Record& record) {
  const auto [inputs, outputs, options] = stored::decode_program(record);
  return {inputs, outputs, options.schedule};
}

/// As if from another release or machine.
std::string with_foreign_code(const std::string& bytes) {
  SavedKernel saved = SavedKernel::read(bytes);
  saved.code = stored::SealedCode::of({"no machine code", {}}, {});
  return saved.write();
}

void expect_computes(const Kernel& kernel, const Program& program, List<View> inputs) {
  const std::vector<Array> expected = interpret(program.inputs, program.outputs, inputs);
  const std::vector<Array> actual = kernel.run(inputs);
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(arrays_agree(actual[i], expected[i], rounding_of(expected[i].dtype()))) << i;
  }
}

void expect_every_word(const Kernel& kernel) {
  const Array x = make_array(Float64, {4}, "0.7 0.25 0.9 0.5");
  expect_computes(kernel, every_word(), {x, make_array(Int32, {4}, "3 0 2 1")});
  EXPECT_TRUE(refuses([&] { kernel.run({x, make_array(Int32, {5}, "0")}); }, {"add", "4", "5"}));
}

/// A layer whose weights are packed when it is built.
Program dense_layer() {
  const Program weights = parse_program("placeholder W: float32[96, 80]\noutput W");
  const Tensor W = constant(measure::random_inputs(weights, {}, 1).at(0), "W");
  const Tensor bias = constant(make_array(Float32, {80}, "0.5"), "bias");
  const Tensor X = placeholder({40, 96}, Float32, "X");
  const Axis k = reduce_axis(0, 96);
  const auto element = [&](const Expr& i, const Expr& j) {
    return sum(X(i, k) * W(k, j), k) + bias(j);
  };
  return {{X}, {compute({40, 80}, element, "Y")}};
}

TEST(Saved, RunsWithItsOwnCodeOrWithNewCode) {
  const std::string bytes = serialize(kernel_of(every_word()));
  expect_every_word(deserialize(bytes));
  expect_every_word(deserialize(with_foreign_code(bytes)));
  EXPECT_EQ(serialize(deserialize(bytes)), bytes);
}

TEST(Saved, OpensWithoutItsCode) {
  const Kernel kernel = kernel_of(every_word());
  const std::string bytes = serialize_without_code(kernel);
  EXPECT_LT(bytes.size(), serialize(kernel).size());
  const Kernel opened = deserialize(bytes);
  expect_every_word(opened);
  EXPECT_EQ(serialize_without_code(opened), bytes);
}

TEST(Saved, CompilesOnlyIfTheCodeDoesNotFit) {
  const auto compiles = [](const std::string& bytes) {
    const SavedKernel saved = SavedKernel::read(bytes);
    auto [inputs, outputs, options] = stored::decode_program(saved.program);
    bool compiled = false;
    options.on_pass = [&](std::string_view pass, double) { compiled |= pass == "check accesses"; };
    driver::build_kernel({inputs, outputs}, options, stored::CodeStore(saved));
    return compiled;
  };
  const std::string bytes = serialize(kernel_of(dense_layer()));
  EXPECT_FALSE(compiles(bytes));
  EXPECT_TRUE(compiles(with_foreign_code(bytes)));
}

TEST(Saved, Version1AlwaysOpens) { expect_every_word(load_kernel(version1)); }

TEST(Saved, HoldsItsConstants) {
  const Program program = dense_layer();
  const std::string bytes = serialize(kernel_of(program));
  const Array x = measure::random_inputs(program, {}, 2).at(0);
  expect_computes(deserialize(bytes), program, {x});
  expect_computes(deserialize(with_foreign_code(bytes)), program, {x});
}

TEST(Saved, RunsOnAGpu) {
  if (!cuda::available()) GTEST_SKIP() << "it needs a GPU or the simulator";
  const Program program = dense_layer();
  const std::string bytes = serialize(kernel_of(program, {.target = Device::Cuda}));
  const Array x = measure::random_inputs(program, {}, 2).at(0);
  for (const std::string& saved : {bytes, with_foreign_code(bytes)}) {
    EXPECT_TRUE(arrays_agree(cuda::to_host(deserialize(saved).run({cuda::to_device(x)}).at(0)),
                             interpret(program.inputs, program.outputs, {x}).at(0),
                             rounding_of(Float32)));
  }
}

TEST(Saved, KeepsItsOptionsAndTheWordsOfItsErrors) {
  const Program program = parse_program(
      "placeholder A: float32[n]\nplaceholder I: int32[m]\ncompute B[i: m] = A[I[i]]\noutput B",
      "gather.te");
  const Kernel kernel =
      deserialize(with_foreign_code(serialize(kernel_of(program, {.sizes = {{"n", 2}}}))));
  EXPECT_EQ(options_of(kernel).sizes, (Sizes{{"n", 2}}));
  const Array ids = make_array(Int32, {1}, "7");
  EXPECT_TRUE(refuses([&] { kernel.run({Array(Float32, {3}), ids}); }, {"n is 2 (compiled in)"}));
  EXPECT_TRUE(refuses([&] { kernel.run({Array(Float32, {2}), ids}); }, {"7", "gather.te:3:"}));
}

TEST(Saved, IsCompiledForThisCpuIfItsOwnIsUnknownHere) {
  const Program program = dense_layer();
  const Record record = encoded(program, {.cpu = "a-cpu-of-the-future"});
  const Kernel kernel =
      deserialize(SavedKernel{record, record.digest(), stored::SealedCode::of({}, {})}.write());
  expect_computes(kernel, program, {measure::random_inputs(program, {}, 2).at(0)});
}

TEST(Saved, GivesBackItsProgramAndSchedule) {
  const Program original = every_word();
  const Program copy = program_of(kernel_of(original));
  EXPECT_EQ(to_string(copy.schedule.value()), to_string(original.schedule.value()));
  expect_every_word(kernel_of(copy));
}

TEST(Saved, AsAFile) {
  const TemporaryFolder folder;
  save_kernel(folder / "k.texc", kernel_of(every_word()));
  expect_every_word(load_kernel(folder / "k.texc"));
  write_file(folder / "text", "placeholder A: float32[n]");
  EXPECT_TRUE(refuses([&] { load_kernel(folder / "text"); }, {folder / "text", "not a kernel"}));
  EXPECT_TRUE(refuses([&] { load_kernel(folder / "none"); }, {"No such file"}));
}

TEST(Saved, SaysWhyItCannotBe) {
  const Tensor A = placeholder({4}, Float32, "A");
  const Tensor B = extern_stage({A}, {placeholder({4}, Float32, "B")}, [](auto, auto) {}).at(0);
  EXPECT_TRUE(refuses([&] { serialize(build({A}, {B})); }, {"cannot be saved", "extern stage B"}));
  EXPECT_TRUE(refuses([&] { serialize(build({A}, {A}, {.savable = false})); }, {"savable"}));
}

TEST(Saved, OnlyASavableKernelKeepsTheOriginalWeights) {
  for (const bool savable : {false, true}) {
    auto values = std::make_shared<std::vector<float>>(64 * 64, 1.0F);
    const std::weak_ptr<void> weights = values;
    const Kernel kernel = [&, owned = std::move(values)]() mutable {
      const View elements = view(owned->data(), {64, 64});
      const Tensor W = constant(Array(elements, std::move(owned)), "W");
      const Tensor X = placeholder({32, 64});
      const Axis k = reduce_axis(0, 64);
      const auto element = [&](const Expr& i, const Expr& j) { return sum(X(i, k) * W(j, k), k); };
      return build({X}, {compute({32, 64}, element, "Y")},
                   {.schedule = Schedule().cache_read("W", "Y"), .savable = savable});
    }();
    EXPECT_EQ(weights.expired(), !savable);
  }
}

TEST(Saved, RefusesEveryTruncationAndEveryChangedByte) {
  const Tensor C = constant(make_array(Int8, {3}, "1 2 3"));
  const std::string bytes = serialize(build({}, {C}));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] = static_cast<char>(changed[i] ^ 0x10);
    ASSERT_TRUE(refuses([&] { deserialize(changed); }, {"kernel"})) << i;
    ASSERT_TRUE(refuses([&] { deserialize(bytes.substr(0, i)); }, {"kernel"})) << i;
  }
  EXPECT_TRUE(refuses([&] { deserialize(bytes + "x"); }, {"damaged", "past its end"}));
  EXPECT_TRUE(refuses([&] { deserialize(std::string(bytes).replace(8, 1, "\2")); },
                      {"version 2", "later release"}));
}

TEST(ProgramFormat, EqualProgramsGiveEqualBytes) {
  EXPECT_EQ(encoded(every_word()).digest(), encoded(every_word()).digest());
}

TEST(ProgramFormat, KeepsTheMeaningAndTheScheduleOfTheWorkloads) {
  for (const std::string& name : programs_in("bench/workloads")) {
    const Program program = load_program(source_path("bench/workloads/" + name));
    const Program copy = decoded(encoded(program));
    EXPECT_EQ(lower(copy.inputs, copy.outputs), lower(program.inputs, program.outputs)) << name;
  }
}

TEST(ProgramFormat, KeepsTheSlopesAtKinks) {
  const Program copy = decoded(encoded(parse_program(
      "placeholder X: float32[3]\nlet R = relu(X)\n"
      "compute Y[i: 3] = R[i] + 2 * clamp(X[i], -1, 1) + 8 * maximum(X[i], 1)\noutput Y")));
  const Array slopes = interpret(copy.inputs, gradient(copy.outputs, copy.inputs),
                                 {make_array(Float32, {3}, "-1 0 1")})[0];
  EXPECT_TRUE(arrays_agree(slopes, make_array(Float32, {3}, "0 2 5")));
}

TEST(ProgramFormat, HoldsTheTupleScansOfGradients) {
  const Tensor x = placeholder({5}, Float64, "x");
  const Axis i = axis(5, "i");
  const Tensor running = scan({i}, x(i), i, prod);
  const Tensor seed = placeholder({5}, Float64, "seed");
  const Program program{{x, seed}, gradient({running}, {x}, {seed})};
  const std::vector<Array> arrays = measure::random_inputs(program, {}, 1);
  expect_computes(kernel_of(decoded(encoded(program))), program, {arrays[0], arrays[1]});
}

TEST(ProgramFormat, TakesAGraphThousandsOfStagesDeep) {
  const Tensor A = placeholder({2}, Int64, "A");
  Tensor last = A;
  const Axis k = reduce_axis(0, 1);
  for (int i = 0; i < 9000; ++i) last = scatter(last, {k}, 1, k, sum);
  for (int i = 0; i < 20000; ++i) last = compute({2}, [&](const Expr& j) { return last(j) + 1; });
  const Program copy = decoded(encoded({{A}, {last}}));
  const Array result = interpret(copy.inputs, copy.outputs, {make_array(Int64, {2}, "0 5")}).at(0);
  EXPECT_TRUE(arrays_agree(result, make_array(Int64, {2}, "29000 20005")));
}

// Past the checksum, as a fuzzer gets. What still decodes must be a program like any other.
TEST(ProgramFormat, AnyBytesAreAProgramOrAnError) {
  const Record original = encoded(every_word());
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int programs = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    Record record = original;
    const std::size_t at = random() % record.bytes.size();
    switch (trial % 4) {
      case 0: record.bytes[at] = static_cast<char>(random()); break;
      case 1: record.bytes[at] = static_cast<char>(record.bytes[at] + random() % 5 - 2); break;
      case 2: record.bytes.erase(at, random() % 16); break;
      default: record.bytes.insert(at, original.bytes, random() % original.bytes.size(), 12);
    }
    try {
      const auto [inputs, outputs, options] = stored::decode_program(record);
      lower(inputs, outputs, options);
      ++programs;
    } catch (const Error& error) {
      EXPECT_FALSE(error.message().empty());
    }
  }
  EXPECT_GT(programs, 100);
}

}  // namespace
}  // namespace texc::test
