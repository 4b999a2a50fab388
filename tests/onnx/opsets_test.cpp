// What an operator gains or loses between opsets. ONNX's checker says which nodes are valid.

#include <fmt/core.h>

#include "onnx/peer.h"
#include "support/errors.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

using Opsets = WithOnnxTools;

struct Change {
  int has;           ///< An opset in which the node is valid,
  int lacks;         ///< and the nearest in which it is not,
  const char* what;  ///< for lack of this.
  const char* node;
};

constexpr Change changes[] = {
    {12, 11, "select_last_index", "y = ArgMax<select_last_index = 0>(x)"},
    {12, 11, "select_last_index", "y = ArgMin<select_last_index = 1>(x)"},
    {7, 6, "count_include_pad", "y = AveragePool<kernel_shape = [2], count_include_pad = 1>(x)"},
    {10, 9, "ceil_mode", "y = AveragePool<kernel_shape = [2], ceil_mode = 1>(x)"},
    {19, 18, "dilations", "y = AveragePool<kernel_shape = [2], dilations = [2]>(x)"},
    {8, 9, "spatial", "y = BatchNormalization<spatial = 1>(x, c, c, c, c)"},
    {14, 13, "training_mode", "y = BatchNormalization<training_mode = 0>(x, c, c, c, c)"},
    {19, 18, "saturate", "y = Cast<to = 1, saturate = 1>(x)"},
    {24, 23, "round_mode", R"(y = Cast<to = 1, round_mode = "up">(x))"},
    {19, 18, "saturate", "y = CastLike<saturate = 1>(x, c)"},
    {24, 23, "round_mode", R"(y = CastLike<round_mode = "up">(x, c))"},
    {10, 11, "min", "y = Clip<min = 0.0>(x)"},
    {11, 10, "input 1", "y = Clip(x, s)"},
    {12, 11, "value_float", "y = Constant<value_float = 1.0>()"},
    {12, 11, "value_floats", "y = Constant<value_floats = [1.0]>()"},
    {12, 11, "value_int", "y = Constant<value_int = 1>()"},
    {12, 11, "value_ints", "y = Constant<value_ints = [1]>()"},
    {11, 12, "ratio", "y = Dropout<ratio = 0.5>(x)"},
    {12, 11, "seed", "y = Dropout<seed = 1>(x)"},
    {12, 11, "input 1", "y = Dropout(x, s)"},
    {12, 11, "batch_dims", "y = GatherND<batch_dims = 0>(x, i)"},
    {21, 20, "stash_type", "y = GroupNormalization<num_groups = 2, stash_type = 1>(x, c, c)"},
    {8, 7, "storage_order", "y = MaxPool<kernel_shape = [2], storage_order = 0>(x)"},
    {8, 7, "2 outputs", "y, z = MaxPool<kernel_shape = [2]>(x)"},
    {10, 9, "ceil_mode", "y = MaxPool<kernel_shape = [2], ceil_mode = 1>(x)"},
    {10, 9, "dilations", "y = MaxPool<kernel_shape = [2], dilations = [2]>(x)"},
    {27, 26, "stash_type", "y = Range<stash_type = 1>(s, s, s)"},
    {18, 17, "noop_with_empty_axes", "y = ReduceL2<noop_with_empty_axes = 1>(x)"},
    {18, 17, "noop_with_empty_axes", "y = ReduceMax<noop_with_empty_axes = 1>(x)"},
    {13, 12, "noop_with_empty_axes", "y = ReduceSum<noop_with_empty_axes = 1>(x)"},
    {17, 18, "axes", "y = ReduceMean<axes = [0]>(x)"},
    {14, 13, "allowzero", "y = Reshape<allowzero = 0>(x, flat)"},
    {16, 15, "reduction", R"(y = ScatterElements<reduction = "add">(x, i, u))"},
    {16, 15, "reduction", R"(y = ScatterND<reduction = "add">(x, i, v))"},
    {15, 14, "start", "y = Shape<start = 1>(x)"},
    {15, 14, "end", "y = Shape<end = 1>(x)"},
    {12, 13, "split", "y, z = Split<axis = 1, split = [1, 1]>(x)"},
    {18, 17, "num_outputs", "y, z = Split<axis = 1, num_outputs = 2>(x)"},
    {12, 13, "axes", "y = Squeeze<axes = [0]>(x)"},
};

std::string graph_with(std::string_view node) {
  return fmt::format(
      "(float[1, 2, 4] x, float[2] c, int64[1, 1, 3] i, float[1, 1, 3] u, float[1, 1] v) => (y) "
      "<float s = {{0.5}}, int64[1] flat = {{-1}}> {{ {} }}",
      node);
}

/// Whether the checker finds the node to suit its operator's schema.
bool is_valid(const ModelFolder& folder) {
  try {
    folder.check_nodes();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

TEST_F(Opsets, ANodeHasOnlyWhatItsOwnOpsetHas) {
  for (const auto& [has, lacks, what, node] : changes) {
    SCOPED_TRACE(node);
    const ModelFolder valid(has, graph_with(node));
    EXPECT_NO_THROW(valid.check_nodes());
    EXPECT_NO_THROW(load_onnx(valid.model()));
    const ModelFolder invalid(lacks, graph_with(node));
    EXPECT_FALSE(is_valid(invalid));
    EXPECT_TRUE(refuses([&] { load_onnx(invalid.model()); }, {what}));
  }
}

TEST_F(Opsets, ScatterNeverHadAReduction) {
  for (const int opset : {9, 16}) {
    const ModelFolder folder(opset, graph_with(R"(y = Scatter<reduction = "add">(x, i, u))"));
    EXPECT_TRUE(refuses([&] { load_onnx(folder.model()); }, {"reduction", "opset"}));
  }
}

}  // namespace
}  // namespace texc::test
