#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "ir/graph.h"
#include "ops/library.h"
#include "ops/reference.h"
#include "support/errors.h"
#include "support/files.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

using Kind = Operator::Parameter::Kind;
using Tensors = std::vector<Tensor>;

Tensors tripled(const Call& call) {
  const Tensor& x = call.input(0);
  return {compute(x.shape(), [&](const std::vector<Expr>& at) { return 3 * x(at); }, call.name())};
}

TEST(Registry, FindsOperatorsAndSuggestsNames) {
  EXPECT_EQ(to_string(find_operator("gemm")),
            "gemm(a, b, c?, alpha=1, beta=1, transpose_a=false, transpose_b=false)");
  EXPECT_TRUE(std::ranges::is_sorted(operator_names()));
  EXPECT_TRUE(refuses([] { find_operator("sofmax"); },
                      {"no operator called sofmax", "did you mean softmax?"}));
}

TEST(Registry, RefusesBadDeclarations) {
  const auto error = [](const Operator& op) { return error_of([&] { register_operator(op); }); };
  EXPECT_EQ(error({"relu", "", {"x"}, {}, tripled}),
            "an operator called relu is already registered");
  EXPECT_EQ(error({"a b", "", {"x"}, {}, tripled}),
            R"("a b" cannot name an operator: it is no identifier)");
  EXPECT_EQ(error({"f", "", {"x"}, {}, {}}), "the operator f has no definition");
  EXPECT_EQ(error({"f", "", {"x?", "y"}, {}, tripled}), "the input y of f cannot follow x?");
  EXPECT_EQ(error({"f", "", {"x"}, {{"n", Kind::Integer, 0.5}}, tripled}),
            "the attribute n of f must be a constant integer, but is 0.5");
}

TEST(Applying, ChecksInputsAndAttributes) {
  const Tensor x = placeholder({2, 3}, Float32, "X");
  const auto error = [&](const char* op, std::size_t inputs, const Attributes& attributes) {
    return error_of([&] { apply_operator(op, Tensors(inputs, x), attributes); });
  };
  EXPECT_EQ(error("add", 1, {}), "add takes 2 tensors, but is given 1");
  EXPECT_EQ(error("gemm", 4, {}), "gemm takes at most 3 tensors, but is given 4");
  EXPECT_EQ(error("concat", 0, {}), "concat takes at least 1 tensor, but is given 0");
  EXPECT_EQ(error("reshape", 1, {}), "reshape needs the attribute shape");
  EXPECT_EQ(error("softmax", 1, {{"axes", 0}}), "softmax has no attribute called axes");
  EXPECT_EQ(error("softmax", 1, {{"", 0}, {"axis", 0}}),
            "the attribute axis of softmax is given twice");
  EXPECT_EQ(error("softmax", 1, {{"", 0}, {"", 0}}), "softmax takes 1 attribute, but is given 2");
  EXPECT_EQ(error("argmax", 1, {{"axis", 0}, {"", true}}),
            "an attribute of argmax without a name follows one with");
  EXPECT_EQ(error("argmax", 1, {{"axis", var("n")}}),
            "the attribute axis of argmax must be a constant integer, but is n");
  EXPECT_EQ(error("argmax", 1, {{"keepdims", 2}}),
            "the attribute keepdims of argmax must be true or false, but is 2");
  EXPECT_EQ(error("cast", 1, {{"", "float"}}),
            R"(the attribute dtype of cast must be a type, but is "float")");
  EXPECT_EQ(error_of([&] { apply_operator("relu", {x}, {}, {"A", "B"}); }),
            "relu gives 1 result, but 2 are named");
}

TEST(Applying, NamesStagesAfterTheResultAndMarksThem) {
  const Tensor x = placeholder({2, 3}, Float32, "X");
  std::vector<std::string> names;
  for (const ir::StagePtr& stage : ir::stages_behind(apply_operator("softmax", {x}, {}, {"Y"}))) {
    names.push_back(stage->name());
    EXPECT_EQ(stage->call == nullptr ? "" : stage->call->op->name,
              stage == x.stage() ? "" : "softmax");
  }
  EXPECT_EQ(names, (std::vector<std::string>{"X", "Y_peak", "Y_exp", "Y_total", "Y"}));
  EXPECT_EQ(apply_operator("split", {x}, {{"", {1, 1}}})[1].name(), "split_1");
}

TEST(Applying, AnOperatorsOwnGradientReplacesTheDerivedOne) {
  const auto round_and_sign = [](const Call& call) {
    return Tensors{apply_operator("round", call.inputs())[0],
                   apply_operator("sign", call.inputs())[0]};
  };
  const auto straight_through = [](const Call&, const Tensors& results, const Tensors& gradients) {
    return std::vector<std::optional<Tensor>>{
        apply_operator("multiply", {gradients[0], results[1]})[0]};
  };
  register_operator({"test_quantize", "", {"x"}, {}, round_and_sign, straight_through});
  const Tensor x = placeholder({2}, Float32, "X");
  const Tensor y = apply_operator("test_quantize", {x})[0];
  const Tensors dx = gradient(apply_operator("multiply", {y, y}), {x});
  EXPECT_EQ(numbers_in(interpret({x}, dx, {array_of(Float32, {2}, {1.2, -2.9})})[0]),
            (Numbers{2, 6}));
}

/// With TEXC_UPDATE_GOLDEN set, this rewrites the tables instead.
TEST(Manual, ListsEveryOperator) {
  std::string tables;
  for (const ops::Family& family : ops::families) {
    tables += fmt::format("\n### {}\n\n| Operator | Gives |\n|---|---|\n", family.title);
    for (const Operator& op : family.members()) {
      std::string summary;
      for (const char c : op.summary)
        summary += c == '*' || c == '|' ? std::string{'\\', c} : std::string{c};
      tables += fmt::format("| `{}` | {} |\n", to_string(op), summary);
    }
  }
  const std::string path = TEXC_SOURCE_DIR "/docs/operators.md";
  const std::string manual = read_file(path);
  const std::size_t marker = manual.find("<!-- The tables below");
  ASSERT_NE(marker, std::string::npos);
  const std::size_t start = manual.find('\n', marker) + 1;
  if (std::getenv("TEXC_UPDATE_GOLDEN") != nullptr)
    return write_file(path, manual.substr(0, start) + tables);
  EXPECT_EQ(manual.substr(start), tables) << "run this test with TEXC_UPDATE_GOLDEN=1";
}

TEST(Manual, ShowsTheExampleAsItIsCompiled) {
  EXPECT_TRUE(mentions(read_file(TEXC_SOURCE_DIR "/docs/adding-an-operator.md"),
                       {read_file(TEXC_SOURCE_DIR "/tests/ops/example_test.cpp")}));
}

}  // namespace
}  // namespace texc::test
