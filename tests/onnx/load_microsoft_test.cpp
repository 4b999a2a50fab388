// The operators of ONNX Runtime's own domain, against ONNX Runtime.

#include <fmt/core.h>

#include "onnx/round_trip.h"

namespace texc::test {
namespace {

const Sizes sizes{{"n", 2}, {"m", 5}, {"p", 3}};

class LoadMicrosoft : public WithOnnxTools {
 protected:
  /// `given` holds the first inputs.
  static ::testing::AssertionResult agrees(std::string_view inputs, std::string_view outputs,
                                           std::string_view node,
                                           std::vector<std::optional<Array>> given = {},
                                           double error = 1e-4) {
    return loads_right(
        21, fmt::format("({0}) => ({1}) {{ {1} = {2} }}", inputs, outputs, node),
        {.sizes = sizes, .inputs = std::move(given), .tolerance = Tolerance{error, error}});
  }
};

TEST_F(LoadMicrosoft, Activations) {
  EXPECT_TRUE(agrees("float[n, 8] x, float[8] b", "y", "com.microsoft.BiasGelu(x, b)"));
  EXPECT_TRUE(agrees("float[n, 8] x, float[8] b", "y", "com.microsoft.FastGelu(x, b)"));
  EXPECT_TRUE(agrees("float[n, 8] x", "y", "com.microsoft.FastGelu(x)"));
  EXPECT_TRUE(agrees("float[n, 8] x", "y", "com.microsoft.Gelu(x)"));
  EXPECT_TRUE(agrees("float[n, 8] x", "y", "com.microsoft.QuickGelu<alpha = 1.5>(x)"));
  EXPECT_TRUE(agrees("float[n, 8, m] a, float[4, 8] b", "y",
                     "com.microsoft.FusedMatMul<alpha = 0.5, transA = 1, transB = 1>(a, b)"));
}

TEST_F(LoadMicrosoft, Norms) {
  const std::string rows = "float[n, m, 8] x, float[n, m, 8] s, float[8] g, float[8] b, float[8] c";
  EXPECT_TRUE(
      agrees(rows, "y", "com.microsoft.SkipLayerNormalization<epsilon = 0.01>(x, s, g, b, c)"));
  EXPECT_TRUE(agrees(rows, "y",
                     "com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.01>(x, s, g, c)"));
  EXPECT_TRUE(agrees(rows, "y", "SimplifiedLayerNormalization<epsilon = 0.01>(x, g)"));
  const Array ids = make_array(Int32, {2, 3}, "1 0 1 0 1 1");
  EXPECT_TRUE(
      agrees("int32[2, 3] i, int32[2, 3] s, int32[2, 3] k, float[9, 8] w, float[4, 8] q, float[2, "
             "8] t, float[8] g, float[8] b",
             "y, lengths", "com.microsoft.EmbedLayerNormalization(i, s, w, q, t, g, b, k)",
             {ids, ids, make_array(Int32, {2, 3}, "1 1 0 1 1 1")}));
}

TEST_F(LoadMicrosoft, Attention) {
  const std::string packed = "float[n, m, 8] x, float[8, 24] w, float[24] b";
  EXPECT_TRUE(
      agrees(packed, "y", "com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, b)"));
  EXPECT_TRUE(agrees("int32[n] k, " + packed, "y",
                     "com.microsoft.Attention<num_heads = 2>(x, w, b, k)",
                     {make_array(Int32, {2}, "5 2")}));
  EXPECT_TRUE(agrees("int32[n, m] k, " + packed, "y",
                     "com.microsoft.Attention<num_heads = 2>(x, w, b, k)",
                     {make_array(Int32, {2, 5}, "1 1 1 0 0 0 1 1 1 1")}));
  EXPECT_TRUE(
      agrees(packed + ", float[2, n, 2, p, 4] past", "y, present",
             R"(com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, b, "", past))"));
  const std::string apart = "float[n, m, 8] q, float[n, p, 8] k, float[n, p, 6] v";
  EXPECT_TRUE(
      agrees(apart + ", float[22] b, float[1, 2, m, p] a", "y",
             R"(com.microsoft.MultiHeadAttention<num_heads = 2, scale = 0.3>(q, k, v, b, "", a))"));
  EXPECT_TRUE(agrees(
      "float[n, m, 8] q, float[n, m, 8] k, float[n, m, 8] v, float[n, 2, p, 4] pk, float[n, 2, p, "
      "4] pv",
      "y, keys, values",
      R"(com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, k, v, "", "", "", pk, pv))"));
}

TEST_F(LoadMicrosoft, GroupedHeadsWithACache) {
  for (const char* attributes : {"do_rotary = 1", "do_rotary = 1, rotary_interleaved = 1",
                                 "local_window_size = 2", "softcap = 1.5"}) {
    EXPECT_TRUE(agrees(
        "int32[1] last, int32 total, float[1, m, 64] q, float[1, m, 32] k, float[1, m, 32] v, "
        "float[1, 2, p, 16] pk, float[1, 2, p, 16] pv, float[9, 8] cos, float[9, 8] sin",
        "y, keys, values",
        fmt::format("com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2, {}>(q, k, "
                    "v, pk, pv, last, total, cos, sin)",
                    attributes),
        {make_array(Int32, {1}, "7"), make_array(Int32, {}, "8")}));
  }
  EXPECT_TRUE(agrees("int64[1] i, float[n, m, 32] x, float[9, 8] cos, float[9, 8] sin", "y",
                     "com.microsoft.RotaryEmbedding(x, i, cos, sin)",
                     {make_array(Int64, {1}, "2")}));
}

TEST_F(LoadMicrosoft, WeightsOfAFewBits) {
  const std::string weights = "float[m, 96] x, uint8[7, 3, 16] w, float[7, 3] s";
  const std::string node = "com.microsoft.MatMulNBits<K = 96, N = 7, bits = 4, block_size = 32>";
  EXPECT_TRUE(agrees(weights, "y", node + "(x, w, s)"));
  EXPECT_TRUE(
      agrees(weights + ", uint8[7, 2] z, float[7] b", "y", node + R"((x, w, s, z, "", b))"));
  EXPECT_TRUE(agrees(weights + ", float[7, 3] z", "y", node + "(x, w, s, z)"));
  EXPECT_TRUE(agrees("int64[3] i, uint8[7, 32] w, float[7, 2] s", "y",
                     "com.microsoft.GatherBlockQuantized<block_size = 32>(w, i, s)",
                     {make_array(Int64, {3}, "6 0 2")}));
}

}  // namespace
}  // namespace texc::test
