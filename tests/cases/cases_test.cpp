// Runs each `.te` file under this folder. Its `#:` comments state the test:
//
//     #: in A float32[2, 2] = 1 2 3 4     an input, row-major; a single value fills the tensor
//     #: size n = 3                       as --size n=3
//     #: out S float32[2] = 3 7           an output: exact for integers, within 1e-5 for floats
//     #: error table 77                   an error whose message holds each word

#include <algorithm>
#include <map>
#include <sstream>

#include "support/cuda.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/from_c.h"
#include "support/printed.h"
#include "texc/kernel.h"
#include "texc/onnx.h"
#include "texc/program.h"
#include "texc/saved.h"
#include "texc/text.h"

namespace texc::test {
namespace {

struct Case {
  std::map<std::string, Array> inputs;
  std::map<std::string, Array> outputs;
  Sizes sizes;
  std::vector<std::string> error;
};

Array read_array(std::istream& words) {
  std::string type;
  std::string extents;
  std::string elements;
  std::getline(words >> std::ws, type, '[');
  std::getline(words, extents, ']');
  std::getline(words, elements, '=');
  std::getline(words, elements);
  std::vector<std::int64_t> shape;
  std::istringstream list(extents);
  for (std::string extent; std::getline(list, extent, ',');) shape.push_back(std::stoll(extent));
  const std::optional<DType> dtype = parse_dtype(type);
  if (!dtype) throw std::invalid_argument("no type is called " + type);
  return make_array(*dtype, shape, elements);
}

Case read_case(const std::string& text) {
  Case test;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#:")) continue;
    std::istringstream words(line.substr(2));
    std::string kind;
    std::string word;
    words >> kind >> word;
    if (kind == "in" || kind == "out") {
      (kind == "in" ? test.inputs : test.outputs).emplace(word, read_array(words));
    } else if (kind == "size") {
      words >> kind >> test.sizes[word];
    } else if (kind == "error") {
      do {
        test.error.push_back(word);
      } while (words >> word);
    } else {
      throw std::invalid_argument("cannot read the line " + line);
    }
  }
  return test;
}

using Engine = std::function<std::vector<Array>(const Program&, List<View>, const Sizes&)>;

Engine compiled(bool fixed_sizes, const std::optional<Schedule>& schedule) {
  return [=](const Program& program, List<View> inputs, const Sizes& sizes) {
    BuildOptions options{.schedule = schedule, .target = tested_device()};
    if (fixed_sizes) options.sizes = solve_sizes(program.inputs, program.outputs, inputs, sizes);
    return run_from_host(build(program.inputs, program.outputs, options), inputs,
                         fixed_sizes ? Sizes() : sizes);
  };
}

class Cases : public ::testing::TestWithParam<std::string> {
 protected:
  static void check(const Engine& engine) {
    const std::string path = TEXC_SOURCE_DIR "/tests/cases/" + GetParam();
    const Case test = read_case(read_file(path));
    const auto run = [&] {
      const Program program = load_program(path);
      std::vector<View> inputs;
      for (const Tensor& input : program.inputs) inputs.push_back(test.inputs.at(input.name()));
      const std::vector<Array> results = engine(program, inputs, test.sizes);
      ASSERT_EQ(results.size(), test.outputs.size());
      for (std::size_t i = 0; i < results.size(); ++i) {
        const std::string& name = program.outputs[i].name();
        EXPECT_TRUE(arrays_agree(results[i], test.outputs.at(name), {.relative = 1e-5})) << name;
      }
    };
    if (test.error.empty()) {
      run();
    } else {
      EXPECT_TRUE(refuses(run, test.error));
    }
  }
};

TEST_P(Cases, Interpreted) {
  check([](const Program& program, List<View> inputs, const Sizes& sizes) {
    return interpret(program.inputs, program.outputs, inputs, sizes);
  });
}

TEST_P(Cases, PlainWithFixedSizes) { check(compiled(true, Schedule())); }
TEST_P(Cases, PlainWithSymbolicSizes) { check(compiled(false, Schedule())); }
TEST_P(Cases, AutomaticWithFixedSizes) { check(compiled(true, std::nullopt)); }
TEST_P(Cases, AutomaticWithSymbolicSizes) { check(compiled(false, std::nullopt)); }

TEST_P(Cases, FromItsStoredForm) {
  check([](const Program& original, List<View> inputs, const Sizes& sizes) {
    return compiled(false, std::nullopt)(program_of(build(original.inputs, original.outputs)),
                                         inputs, sizes);
  });
}

TEST_P(Cases, PrintedAndParsed) {
  check([](const Program& original, List<View> inputs, const Sizes& sizes) {
    std::vector<Array> arrays;
    for (const View& input : inputs) arrays.push_back(Array::copy_of(input));
    EXPECT_TRUE(prints_faithfully(original, sizes, arrays));
    const Program copy = parse_program(to_string(original));
    return interpret(copy.inputs, copy.outputs, inputs, sizes);
  });
}

TEST_P(Cases, SavedAsOnnxAndLoaded) {
  const std::string text = read_file(TEXC_SOURCE_DIR "/tests/cases/" + GetParam());
  if (!read_case(text).error.empty() || text.find("\nreducer ") != std::string::npos) {
    GTEST_SKIP() << "ONNX has neither texc's checks nor a user's own reducers";
  }
  if (GetParam() == "order/bits.te" || GetParam() == "steps/complex_state.te")
    GTEST_SKIP() << "ONNX has no count of bits, and no arithmetic on complex numbers";
  check([](const Program& original, List<View> inputs, const Sizes& sizes) {
    return compiled(false, std::nullopt)(parse_onnx(serialize_onnx(original, sizes)), inputs, {});
  });
}

TEST_P(Cases, AheadOfTimeForAArch64) {
  if (!can_run_aarch64()) GTEST_SKIP() << "it needs g++-aarch64-linux-gnu and qemu-user";
  for (const bool fixed_sizes : {false, true}) {
    check([&](const Program& program, List<View> inputs, const Sizes& sizes) {
      BuildOptions options{.triple = aarch64, .threads = 2};
      if (fixed_sizes) options.sizes = solve_sizes(program.inputs, program.outputs, inputs, sizes);
      return run_from_c(program, options, inputs, sizes);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Cases, ::testing::ValuesIn(programs_in("tests/cases")), name_of_file);

}  // namespace
}  // namespace texc::test
