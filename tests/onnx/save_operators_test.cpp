// Every operator of the library, out to ONNX Runtime and back.

#include <fmt/core.h>

#include <map>
#include <regex>
#include <set>

#include "onnx/round_trip.h"
#include "ops/library.h"
#include "support/errors.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

/// A call, and a node that it must become in `float32`.
struct Use {
  std::string call;
  std::string node = {};
  std::string results = "Y";
};

/// The tensors that calls may use. Those without a type take the one under test.
const std::map<std::string, std::string> tensors{
    {"A", "[n, m]"},
    {"B", "[n, m]"},
    {"Row", "[m]"},
    {"Column", "[n, 1]"},
    {"Wide", "[m, 6]"},
    {"Cube", "[2, n, m]"},
    {"One", "[]"},
    {"Image", "[n, 4, h, w]"},
    {"Filters", "[6, 2, 3, 2]"},
    {"Back", "[4, 3, 3, 2]"},
    {"C4", "[4]"},
    {"D4", "[4]"},
    {"C6", "[6]"},
    {"Rows", "[e, m]"},
    {"P", "bool[n, m]"},
    {"Q", "bool[m]"},
    {"Ids", "int32[e]"},
    {"Index", "int64[e, m]"},
    {"Pairs", "int64[e, 2]"},
    {"Items", "[e]"},
    {"K", "int64[]"},
    {"Places", "int64[1, 1]"},
    {"Line", "[1, m]"},
    {"Steps", "[n, 3, 2]"},
    {"W2", "[2, 2]"},
    {"W6", "[6, 2]"},
    {"W8", "[8, 2]"},
    {"Grid", "[n, 3, 5, 2]"},
    {"Theta", "[n, 2, 3]"},
    {"Shifts", "[n, 12, h - 2, w - 1]"},
    {"Boxes", "[1, e, 4]"},
    {"Scores", "[1, 2, e]"},
    {"Signal", "[n, 12, 2]"},
    {"Squares", "[n, 3, 3]"},
    {"Labels", "int64[n]"},
    {"Bytes", "uint8[n, m]"},
};
const Sizes sizes{{"n", 3}, {"m", 5}, {"h", 7}, {"w", 6}, {"e", 9}};

/// For floats and integers.
const std::vector<Use> numeric{
    {"add(A, Column)", "Add"},
    {"tensor_add(A, Row)", "Add"},
    {"subtract(Column, Row)", "Sub"},
    {"multiply(A, One)", "Mul"},
    {"floor_divide(A, Row)"},
    {"truncate_divide(A, Row)"},
    {"mod(A, Row)", "Mod"},
    {"fmod(A, Row)", "Mod"},
    {"minimum(A, Row)", "Min"},
    {"maximum(A, Row)", "Max"},
    {"equal(A, maximum(A, Row))", "Equal"},
    {"not_equal(A, maximum(A, Row))", "Not"},
    {"less(A, Row)", "Less"},
    {"less_equal(A, Row)", "LessOrEqual"},
    {"greater(A, Row)", "Greater"},
    {"greater_equal(A, Row)", "GreaterOrEqual"},
    {"identity(A)", "Identity"},
    {"negative(A)", "Neg"},
    {"abs(A)", "Abs"},
    {"sign(A)", "Sign"},
    {"floor(A)", "Floor"},
    {"ceil(A)", "Ceil"},
    {"round(A)", "Round"},
    {"isnan(A)", "IsNaN"},
    {"isinf(A)", "IsInf"},
    {"real(A)"},
    {"imag(A)"},
    {"conj(A)"},
    {"cast(A, int16)", "Cast"},
    {"cast(A, bool)", "Cast"},
    {"clip(A, min=0, max=1)", "Clip"},
    {"clip(A, max=0)", "Clip"},
    {"where(Q, A, Column)", "Where"},
    {"relu(A)", "Relu"},
    {"prelu(A, Row)", "PRelu"},

    {"reduce_sum(Cube, axis=[0, -1])", "ReduceSum"},
    {"reduce_sum(A, keepdims=true)", "ReduceSum"},
    {"reduce_prod(A, axis=0)", "ReduceProd"},
    {"reduce_min(A, axis=1, keepdims=true)", "ReduceMin"},
    {"reduce_max(A)", "ReduceMax"},
    {"reduce_mean(Cube, axis=1)", "ReduceMean"},
    {"argmin(A, axis=0)", "ArgMin"},
    {"argmax(sign(A), keepdims=true, last=true)", "ArgMax"},
    {"cumsum(A, exclusive=true, reverse=true)", "CumSum"},
    {"cumprod(A, axis=0)"},
    {"matmul(Cube, Wide)", "MatMul"},
    {"matmul(Row, Wide)", "MatMul"},
    {"gemm(A, B, Column, alpha=2, beta=3, transpose_b=true)", "Gemm"},
    {R"(einsum(Cube, Wide, "bij,jk->kbi"))", "Einsum"},
    {R"(einsum(Cube, Row, B, "...j,j,Ij->I..."))"},

    {"reshape(Cube, [m, -1])", "Reshape"},
    {"flatten(Image, axis=-2)", "Flatten"},
    {"squeeze(Column)"},
    {"squeeze(Column, axis=-1)", "Squeeze"},
    {"unsqueeze(A, [-1, 0])", "Unsqueeze"},
    {"transpose(Cube, [1, -1, 0])", "Transpose"},
    {"transpose(Cube)", "Transpose"},
    {"broadcast_to(Column, [2, n, n + 1])", "Expand"},
    {"tile(A, [2, n])", "Tile"},
    {"slice(Image, [1, -1], [w, 0], axis=[3, 2], step=[2, -3])", "Slice"},
    {"slice(A, -9, -9, step=-1)"},
    {"split(A, [2, m - 2], axis=1)", "Split"},
    {"concat(A, Column, B, axis=-1)", "Concat"},
    {"pad(Image, [1, -1], [n, 2], value=7)", "Pad"},
    {"pad(A, One, 1, 2)", "Pad"},
    {R"(pad(A, 2, 1, mode="reflect"))", "Pad"},
    {R"(pad(Wide, 8, 7, mode="reflect"))"},
    {R"(pad(A, [1, 2], [0, 1], mode="edge"))", "Pad"},
    {R"(pad(A, -1, 2, mode="wrap"))"},
    {"tril(Cube, diagonal=-1)", "Trilu"},
    {"triu(Cube, K)", "Trilu"},
    {"gather(Cube, Ids, axis=1)", "Gather"},
    {"gather_elements(A, Index)", "GatherElements"},
    {"gather_nd(A, Pairs)", "GatherND"},
};

const std::vector<Use> scatters{
    {"unsorted_segment_sum(Rows, Ids, 4)", "ScatterElements"},
    {"unsorted_segment_prod(Rows, Ids, 4)", "ScatterElements"},
    {"unsorted_segment_min(Rows, Index, m + 3)", "ScatterElements"},
    {"unsorted_segment_max(Rows, Ids, 12)", "ScatterElements"},
    {"unsorted_segment_mean(Rows, Ids, 12)", "ScatterElements"},
    {"segment_sum(Rows, Ids, 4)", "ScatterElements"},
    {"index_add(A, Ids, Rows)", "ScatterElements"},
    {"scatter_add(A, Index, Rows, 0)", "ScatterElements"},
    {"scatter_add(A, Places, Rows, 1)", "ScatterElements"},
    {R"(scatter_reduce(A, Index, Rows, 0, "prod"))", "ScatterElements"},
    {R"(scatter_reduce(A, Index, Rows, 0, "amax"))", "ScatterElements"},
    {R"(scatter_reduce(A, Index, Rows, 0, "mean", false))", "ScatterElements"},
    {R"(scatter_reduce(A, Index, Rows, 0, "last"))", "ScatterElements"},
    {"scatter_nd(A, Places, Line)", "ScatterND"},
    {R"(scatter_nd(A, Pairs, Items, "sum"))"},
    {R"(scatter_nd(A, Pairs, Items, "amin"))"},
};

const std::vector<Use> of_floats{
    {"divide(A, Row)", "Div"},
    {"pow(abs(A), Row)", "Pow"},
    {"reciprocal(A)", "Reciprocal"},
    {"sqrt(A)", "Sqrt"},
    {"rsqrt(A)"},
    {"exp(A)", "Exp"},
    {"log(A)", "Log"},
    {"sin(A)", "Sin"},
    {"cos(A)", "Cos"},
    {"tanh(A)", "Tanh"},
    {"leaky_relu(A, 0.3)", "LeakyRelu"},
    {"elu(A, 0.7)", "Elu"},
    {R"(gelu(A, "tanh"))", "Gelu"},
    {"sigmoid(A)", "Sigmoid"},
    {"silu(A)"},
    {"softplus(A)", "Softplus"},
    {"hard_sigmoid(A, 0.9, 0.4)", "HardSigmoid"},
    {"hard_swish(A)", "HardSwish"},
    {"reduce_logsumexp(A, axis=0)", "ReduceLogSumExp"},
    {"conv(Image, Filters, C6, stride=[2, 1], padding=[1, 0, 2, 1], dilation=[1, 2], groups=2)",
     "Conv"},
    {"conv(Image, Filters, padding=n, groups=2)"},
    {"conv_transpose(Image, Back, C6, stride=2, padding=1, groups=2, output_padding=[1, 0])",
     "ConvTranspose"},
    {"conv_transpose(Image, Back, dilation=2, output_padding=1)"},
    {"max_pool(Image, 3, stride=2, padding=1, ceil_mode=true)", "MaxPool"},
    {"max_pool(Image, [2, 3], dilation=[2, 1])", "MaxPool"},
    {"max_pool_indices(Image, 3, stride=2, padding=1)"},
    {"avg_pool(Image, 2, padding=1, ceil_mode=true)", "AveragePool"},
    {"avg_pool(Image, 3, stride=2, padding=1, ceil_mode=true, count_include_pad=true)",
     "AveragePool"},
    {"global_max_pool(Image)", "GlobalMaxPool"},
    {"global_avg_pool(Image)", "GlobalAveragePool"},
    {"softmax(Cube, axis=1)", "Softmax"},
    {"softmax(Cube, axis=[0, 2])"},
    {"log_softmax(A)", "LogSoftmax"},
    {"layer_norm(Cube, Row, Column, axis=1)", "LayerNormalization"},
    {"layer_norm(A)", "LayerNormalization"},
    {"layer_norm(A, B)"},
    {"rms_norm(Cube, Row, epsilon=0.25)", "RMSNormalization"},
    {"batch_norm(Image, C4, D4, C4, exp(D4))", "BatchNormalization"},
    {"instance_norm(Image, C4)", "InstanceNormalization"},
    {"group_norm(Image, C4, D4, groups=2)", "GroupNormalization"},
    {"attention(Cube, A, B, causal=true)"},
};

/// ONNX Runtime has no `float64` kernels for these.
const std::vector<Use> of_short_floats{
    {"tan(A)", "Tan"},   {"asin(A)", "Asin"}, {"acos(A)", "Acos"}, {"atan(A)", "Atan"},
    {"sinh(A)", "Sinh"}, {"cosh(A)", "Cosh"}, {"erf(A)", "Erf"},   {"gelu(A)", "Gelu"},
};

const std::vector<Use> of_several_steps{
    {"sort(A, axis=0)", "TopK"},
    {"argsort(A, descending=true)", "TopK"},
    {"topk(A, 2)", "TopK", "Y, I"},
    {"searchsorted(sort(Row), A)"},
    {"nonzero(P)"},
    {"compress(A, Q, axis=1)"},
    {"unique(round(A))"},
    {"lfilter(A, C4, full([1], 2.0))"},
    {"lfilter(A, C4, exp(range(2, dtype=float32, step=-1)))", "Loop"},
    {"rnn(Steps, W2, W2)", "Loop", "Y, H"},
    {"gru(Steps, W6, W6)", "Loop", "Y, H"},
    {"lstm(Steps, W8, W8)", "Loop", "Y, H, C"},
    {"non_max_suppression(Boxes, Scores, full([], 0.1))", "Loop"},
    {"det(Squares)"},
    {R"(resize(Image, [5, 9], "linear"))"},
    {R"(resize(Image, [5, 9], "cubic", align_corners=true))"},
    {"resize(Image, [2 * h, 2 * w])"},
    {"space_to_depth(depth_to_space(Image, 2), 2, channels_first=false)"},
    {"grid_sample(Image, Grid)"},
    {"affine_grid(Theta, [3, 4])"},
    {"deform_conv(Image, Filters, Shifts, groups=2)"},
    {"roi_align(Image, reshape(Boxes, [e, 4]), full([e], 0, int64), [2, 3], samples=2)"},
    {"dft(Signal)"},
    {"stft(Signal, C4, 2, onesided=false)"},
    {"nll_loss(A, Labels)"},
    {"cross_entropy(A, Labels, Row)"},
    {"rotary_embedding(Image, full([2], 0.6), full([2], 0.8))"},
    {"local_response_norm(Image, 3)"},
    {"one_hot(Ids, 4)"},
    {"selu(celu(mish(softsign(A))))"},
    {"asinh(acosh(exp(abs(atanh(softsign(A))))))"},
    {"dequantize(quantize(A, exp(Row), full([], 9, uint8)), Row)"},
    {"quantize_dynamic(A)", "", "Y, S, Z"},
    {"quantize_blocks(A, 2)", "", "Y, S"},
    {"unpack_bits(pack_bits(Bytes), signed=true)"},
};

const std::vector<Use> of_integers{
    {"bitwise_and(A, Row)"}, {"bitwise_or(A, Row)"},
    {"bitwise_xor(A, Row)"}, {"bitwise_not(A)"},
    {"shift_left(A, Row)"},  {"shift_right(A, Row)"},
    {"popcount(A)"},         {"integer_pow(A, cast(fmod(Row, full([], 4, uint8)), int8))"},
};

const std::vector<Use> of_one_type{
    {"logical_and(P, Q)", "And"},
    {"logical_or(P, Q)", "Or"},
    {"logical_xor(P, Q)", "Xor"},
    {"logical_not(P)", "Not"},
    {"reduce_any(P, axis=0)"},
    {"reduce_all(P, axis=0)"},
    {"reduce_sum(P)"},
    {"where(Q, P, Q)"},
    {"add(A, full([n, 1], 2.5))"},
    {"add(A, range(m, start=n, step=-0.5, dtype=float32))", "Range"},
    {"add(Items, Ids)", "Cast"},
    {"stop_gradient(A)"},
    {"random_uniform(reduce_max(Ids), [e, 3])"},
    {"dropout(A, reduce_max(Ids), p=0.25)"},
};

const std::vector all_uses{&of_several_steps, &numeric,     &scatters,   &of_floats,
                           &of_short_floats,  &of_integers, &of_one_type};

std::set<std::string> words_in(const std::string& text, const char* pattern) {
  const std::regex word(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), word, 1), {}};
}

class SaveOperators : public WithOnnxTools {
 protected:
  static void check(const std::vector<Use>& uses, DType dtype) {
    for (const Use& use : uses) {
      std::string text;
      for (const std::string& name : words_in(use.call, R"((\w+))")) {
        if (!tensors.contains(name)) continue;
        const std::string& type = tensors.at(name);
        text += fmt::format("placeholder {}: {}{}\n", name, type[0] == '[' ? to_string(dtype) : "",
                            type);
      }
      text += fmt::format("let ({0}) = {1}\noutput {0}\n", use.results, use.call);
      RoundTrip trip{sizes};
      if (dtype == Float32 && !use.node.empty()) trip.nodes = {use.node};
      EXPECT_TRUE(round_trips(text, trip));
    }
  }
};

/// They reinterpret the bits of a float.
const std::vector<std::string> not_savable{"bitcast(X, int32)", "random_normal(seed, [3])"};

TEST(SavedOperators, OthersAreRefused) {
  for (const std::string& call : not_savable) {
    const Program program = parse_program(
        "placeholder X: float32[4]\nplaceholder seed: int64[]\nlet Y = " + call + "\noutput Y");
    EXPECT_TRUE(refuses([&] { serialize_onnx(program); }, {"ONNX", "random_normal"})) << call;
  }
}

TEST(SavedOperators, AreAllTested) {
  std::set<std::string> called;
  for (const std::string& call : not_savable) called.merge(words_in(call, R"((\w+)\()"));
  for (const std::vector<Use>* uses : all_uses) {
    for (const Use& use : *uses) called.merge(words_in(use.call, R"((\w+)\()"));
  }
  for (const ops::Family& family : ops::families) {
    for (const Operator& op : family.members()) EXPECT_TRUE(called.contains(op.name)) << op.name;
  }
}

TEST_F(SaveOperators, Float32) {
  for (const auto* uses : {&numeric, &scatters, &of_floats, &of_short_floats, &of_one_type})
    check(*uses, Float32);
}

TEST_F(SaveOperators, OfSeveralSteps) { check(of_several_steps, Float32); }

TEST_F(SaveOperators, Float16) {
  for (const auto* uses : {&numeric, &scatters, &of_floats, &of_short_floats})
    check(*uses, Float16);
}

TEST_F(SaveOperators, Float64) { check(of_floats, Float64); }

/// NumPy has no such type, so it stays within the program.
TEST_F(SaveOperators, BFloat16) {
  for (const char* call :
       {"add(H, H)", "matmul(H, transpose(H))", "softmax(H)", "argmax(H)", "tile(H, [1, 2])",
        "pad(H, 1, 1)", "concat(H, H)", "where(less(H, negative(H)), H, exp(H))"}) {
    EXPECT_TRUE(round_trips(fmt::format("placeholder A: float32[n, m]\nlet H = cast(A, bfloat16)\n"
                                        "let Y = cast({}, float32)\noutput Y",
                                        call),
                            {.sizes = sizes, .tolerance = rounding_of(BFloat16)}));
  }
}

TEST_F(SaveOperators, Int64) {
  for (const auto* uses : {&numeric, &scatters, &of_integers}) check(*uses, Int64);
}

TEST_F(SaveOperators, Int8) {
  for (const auto* uses : {&numeric, &scatters, &of_integers}) check(*uses, Int8);
}

TEST_F(SaveOperators, UInt64) {
  for (const auto* uses : {&numeric, &of_integers}) check(*uses, UInt64);
}

}  // namespace
}  // namespace texc::test
