// Inputs, initializers and external data; and files that are wrong.

#include <fmt/core.h>

#include <random>

#include "frontend/onnx/format/model.h"
#include "frontend/onnx/format/schema.h"
#include "frontend/onnx/format/wire.h"
#include "onnx/round_trip.h"
#include "support/errors.h"
#include "texc/error.h"
#include "texc/kernel.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

using namespace onnx_io;
using LoadFiles = WithOnnxTools;
namespace fs = std::filesystem;

std::string bytes_of(const Model& model) {
  std::string bytes;
  const Encoding encoding = encode_model(model);
  for (const std::string_view piece : encoding.pieces()) bytes += piece;
  return bytes;
}

/// From x, a pair of floats, to y.
Model model_of(std::vector<Node> nodes, std::vector<StoredTensor> initializers = {}) {
  return {
      {{"", 18}},
      {{{"x", true, 1, {{std::int64_t{2}}}}}, {{"y"}}, std::move(nodes), std::move(initializers)}};
}

::testing::AssertionResult is_refused(const Model& model, const std::vector<std::string>& words) {
  return refuses([&] { parse_onnx(bytes_of(model)); }, words);
}

Array result_of(const Program& program, List<View> arguments) {
  return interpret(program.inputs, program.outputs, arguments).front();
}

TEST(ExtentNames, ThatOnlyMeanUnknownTieNothingTogether) {
  const auto is_tied = [](const std::string& name) {
    Model model = model_of({{"Relu", {"x"}, {"y"}}});
    model.graph.inputs[0].shape = {name, name};
    const Shape shape = parse_onnx(bytes_of(model)).inputs.at(0).shape();
    return shape[0].same_as(shape[1]);
  };
  for (const char* name : {"", "?", "??", "*", "_", " ", "-1", "-2", "None", "NONE", "null",
                           "<unknown>", "Dynamic", "unk"}) {
    EXPECT_FALSE(is_tied(name)) << name;
  }
  for (const char* name : {"N", "batch", "unk__12", "None_1", "0", "n-1", "-n", "批"})
    EXPECT_TRUE(is_tied(name)) << name;
}

TEST_F(LoadFiles, InitializersOfEachTypeInTheirOwnFields) {
  for (const char* type : {"float", "double", "int8", "int16", "int32", "int64", "uint8", "uint16",
                           "uint32", "uint64", "bool"}) {
    EXPECT_TRUE(loads_right(
        18,
        fmt::format("() => (y) <{}[3] w = {{1, 0, 1}}> {{ y = Concat<axis = 0>(w, w) }}", type)));
  }
  EXPECT_TRUE(loads_right(18, "() => (y) <float16[2] w = {15360, 49152}> { y = Neg(w) }"));
  EXPECT_TRUE(loads_right(18, "() => (y) <int8[2] w = {-128, -1}> { y = Identity(w) }"));
}

TEST_F(LoadFiles, AnInputWhoseValueDecidesAShapeIsCompiledIn) {
  const ModelFolder folder(18,
                           "(float[n] x, int64[2] shape) => (y) { c = Cast<to = 1>(shape)"
                           "a = Add(x, c) y = Reshape(a, shape) }");
  const Array x = make_array(Float32, {2}, "10 20");
  const Array shape = make_array(Int64, {2}, "2 1");
  // Without its array, each call computes the shape.
  EXPECT_TRUE(arrays_agree(result_of(load_onnx(folder.model()), {x, shape}),
                           make_array(Float32, {2, 1}, "12 21")));
  const ModelFolder by_axes(18, "(float[n, 2] x, int64[1] axes) => (y) { y = ReduceSum(x, axes) }");
  EXPECT_TRUE(refuses([&] { load_onnx(by_axes.model()); }, {"ReduceSum", "--in axes="}));

  const Program program = load_onnx(folder.model(), {.arguments = {{"x", x}, {"shape", shape}}});
  ASSERT_EQ(program.inputs.size(), 1);
  EXPECT_EQ(to_integer(program.inputs[0].shape()[0]), 2);
  EXPECT_TRUE(arrays_agree(result_of(program, {x}), make_array(Float32, {2, 1}, "12 21")));

  const Program open =
      load_onnx(folder.model(), {.arguments = {{"x", x}, {"shape", shape}}, .dynamic = true});
  EXPECT_EQ(to_string(open.inputs[0].shape()[0]), "n");
  EXPECT_TRUE(refuses([&] { load_onnx(folder.model(), {.arguments = {{"shape", x}}}); },
                      {"int64[2]", "float32[2]"}));
  EXPECT_TRUE(refuses([&] { load_onnx(folder.model(), {.arguments = {{"shap", x}}}); },
                      {"did you mean shape?"}));
  EXPECT_TRUE(
      refuses([&] { load_onnx(folder.model(), {.sizes = {{"m", 1}}}); }, {"no size called m"}));
}

TEST_F(LoadFiles, AnInputWithADefaultMayBeGiven) {
  const ModelFolder folder(18, "(float[2] x, float[2] w = {1, 2}) => (y) { y = Mul(x, w) }");
  const Array x = make_array(Float32, {2}, "3 4");
  EXPECT_TRUE(
      arrays_agree(result_of(load_program(folder.model()), {x}), make_array(Float32, {2}, "3 8")));
  EXPECT_TRUE(arrays_agree(result_of(load_onnx(folder.model(), {.arguments = {{"w", x}}}), {x}),
                           make_array(Float32, {2}, "9 16")));
}

TEST_F(LoadFiles, UnknownExtentsAreSizesOfTheirOwn) {
  const ModelFolder folder(18, "(float[?, 2] a, float[?, 2] b) => (y) { y = Add(a, b) }");
  const Program open = load_onnx(folder.model());
  EXPECT_EQ(to_string(open.inputs[1].shape()[0]), "b_dim0");
  const Array a = make_array(Float32, {2, 2}, "1 2 3 4");
  const Array b = make_array(Float32, {1, 2}, "10 20");
  EXPECT_TRUE(arrays_agree(result_of(open, {a, b}), make_array(Float32, {2, 2}, "11 22 13 24")));
  EXPECT_TRUE(arrays_agree(result_of(load_onnx(folder.model(), {.sizes = {{"b_dim0", 1}}}), {a, b}),
                           make_array(Float32, {2, 2}, "11 22 13 24")));
}

TEST_F(LoadFiles, OneMessageListsEveryUnsupportedOperator) {
  const ModelFolder folder(17, R"((float[2, 2] x) => (y) { [first] a = Odd(x) b = Relu(x) c = Odd(x)
                                  [blur] d = com.example.Blur(b) [late] y = Gelu(d) })");
  EXPECT_TRUE(refuses([&] { load_onnx(folder.model()); },
                      {folder.model() + ": error: the model uses 3 unsupported operators:",
                       R"(Odd (opset 17) in node "first" and the node that gives "c")",
                       R"(com.example.Blur (opset 3) in node "blur")",
                       R"(Gelu (opset 17; supported from 20 on) in node "late")"}));
}

TEST_F(LoadFiles, NothingInANodeIsIgnored) {
  const auto refused = [](int opset, const char* nodes, const std::vector<std::string>& words) {
    const ModelFolder folder(
        opset,
        fmt::format("(float[2, 2] x) => (float[2, 2] y) <int64[1] k = {{0}}> {{ {} }}", nodes));
    return refuses([&] { load_onnx(folder.model()); }, words);
  };
  EXPECT_TRUE(refused(6, "[sum] y = Add<broadcast = 1>(x, x)",
                      {"Add node \"sum\"", "attribute broadcast", "opset 6"}));
  EXPECT_TRUE(refused(18, "y = ReduceMax<axes = [0]>(x)", {"attribute axes"}));
  EXPECT_TRUE(refused(13, "y = ReduceMax(x, k)", {"no input 1"}));
  EXPECT_TRUE(refused(13, "y, z = Relu(x)", {"2 outputs"}));
  EXPECT_TRUE(refused(13, "y = Softmax<axis = 1.0>(x)", {"axis must be an integer"}));
  EXPECT_TRUE(refused(13, "y = Concat(x)", {"needs the attribute axis"}));
  EXPECT_TRUE(refused(19, "y = Cast<to = 17>(x)", {"float8e4m3fn"}));
  EXPECT_TRUE(refused(13, "y = Cast<to = 7>(x)", {"declared as float32, but is int64"}));
  EXPECT_TRUE(refused(99, "y = Relu(x)", {"opset 99"}));
}

TEST(LoadGraphs, NodesMayComeInAnyOrderButInNoCycle) {
  const Array x = make_array(Float32, {2}, "-1 2");
  const Model unsorted = model_of({{"Neg", {"a"}, {"y"}}, {"Relu", {"x"}, {"a"}}});
  EXPECT_TRUE(arrays_agree(result_of(parse_onnx(bytes_of(unsorted)), {x}),
                           make_array(Float32, {2}, "0 -2")));
  EXPECT_TRUE(is_refused(model_of({{"Add", {"x", "b"}, {"y"}}, {"Relu", {"y"}, {"b"}}}),
                         {"cycle", "y needs b, which needs y"}));
  EXPECT_TRUE(is_refused(model_of({{"Relu", {"z"}, {"y"}}}), {"gives the value \"z\""}));
  EXPECT_TRUE(is_refused(model_of({{"Relu", {"x"}, {"y"}}, {"Neg", {"x"}, {"y"}}}),
                         {"\"y\" is given twice"}));
}

TEST(LoadGraphs, ALongChainNeedsNoDeepStack) {
  constexpr int length = 30000;
  const auto name = [](int i) { return i == 0 ? "x" : i == length ? "y" : std::to_string(i); };
  std::vector<Node> nodes;
  for (int i = length; i > 0; --i) nodes.push_back({"Neg", {name(i - 1)}, {name(i)}});
  const Program saved_again = parse_onnx(serialize_onnx(parse_onnx(bytes_of(model_of(nodes)))));
  const Array x = make_array(Float32, {2}, "-1 2");
  EXPECT_TRUE(arrays_agree(result_of(saved_again, {x}), x));
}

TEST(LoadGraphs, NothingGrowsWithoutEnd) {
  EXPECT_TRUE(is_refused(model_of({{"Relu", {"x"}, {std::string(5000, 'y')}}}), {"5000 bytes"}));
  const auto repeated = [](const char* type, const std::vector<NodeAttribute>& attributes,
                           Node start, const char* end) {
    std::vector<Node> nodes{std::move(start)};
    for (int i = 0; i < 80; ++i) {
      nodes.push_back(
          {type, {std::to_string(i), std::to_string(i)}, {std::to_string(i + 1)}, attributes});
    }
    nodes.push_back({end, {"80"}, {"y"}});
    return model_of(nodes);
  };
  EXPECT_TRUE(is_refused(
      repeated("Concat", {{"axis", std::int64_t{0}}}, {"Relu", {"x"}, {"0"}}, "Relu"), {"2^48"}));
  Model squares = repeated("Mul", {}, {"Shape", {"x"}, {"0"}}, "ConstantOfShape");
  squares.graph.inputs[0].shape = {{"n"}};
  EXPECT_TRUE(is_refused(squares, {"too long"}));
}

TEST(LoadGraphs, NodesBindToTheHighestOpsetThatIsImported) {
  const std::string older = FieldWriter()
                                .bytes(opset_field::domain, "ai.onnx")
                                .integer(opset_field::version, 9)
                                .message();
  const Program program =
      parse_onnx(bytes_of(model_of({{"Round", {"x"}, {"y"}}})) +
                 FieldWriter().bytes(model_field::opset_import, older).message());
  EXPECT_TRUE(arrays_agree(result_of(program, {make_array(Float32, {2}, "0.5 1.5")}),
                           make_array(Float32, {2}, "0 2")));
}

TEST(LoadTensors, DataMustMatchTheShape) {
  const auto with = [](std::vector<std::int64_t> shape, std::optional<std::string_view> raw,
                       std::int64_t type = 1) {
    return model_of({{"Add", {"x", "w"}, {"y"}}}, {{"w", type, std::move(shape), raw}});
  };
  EXPECT_TRUE(
      is_refused(with({2}, "1234567"), {"\"w\"", "float32[2] needs 8 bytes, but it has 7"}));
  EXPECT_TRUE(is_refused(with({2}, "123456789"), {"\"w\"", "it has 9"}));
  EXPECT_TRUE(is_refused(with({1 << 24, 1 << 24}, std::nullopt), {"\"w\"", "it has 0"}));
  EXPECT_TRUE(is_refused(with({-2}, "12345678"), {"\"w\"", "negative"}));
  EXPECT_TRUE(is_refused(with({2}, "", 8), {"\"w\"", "string"}));
}

TEST(LoadTensors, SparseOnesAreFilledWithZeros) {
  const auto tensor = [](const char* name, std::int64_t type, const Array& array) {
    FieldWriter out;
    for (const std::int64_t extent : array.shape()) out.integer(tensor_field::dims, extent);
    const std::string_view raw(static_cast<const char*>(array.data()),
                               array.size() * size_of(array.dtype()));
    return out.integer(tensor_field::data_type, type)
        .bytes(tensor_field::name, name)
        .bytes(tensor_field::raw_data, raw)
        .message();
  };
  for (const Array& indices :
       {make_array(Int64, {2}, "1 2"), make_array(Int64, {2, 2}, "0 1 1 0")}) {
    FieldWriter sparse;
    sparse.bytes(sparse_field::values, tensor("w", 1, make_array(Float32, {2}, "5 7")))
        .bytes(sparse_field::indices, tensor("", 7, indices))
        .integer(sparse_field::dims, 2)
        .integer(sparse_field::dims, 2);
    // A message that comes twice is merged.
    const std::string graph =
        FieldWriter().bytes(graph_field::sparse_initializer, sparse.message()).message();
    const Program program = parse_onnx(bytes_of(model_of({{"Add", {"x", "w"}, {"y"}}})) +
                                       FieldWriter().bytes(model_field::graph, graph).message());
    EXPECT_TRUE(arrays_agree(result_of(program, {make_array(Float32, {2}, "1")}),
                             make_array(Float32, {2, 2}, "1 6 8 1")));
  }
}

TEST(LoadTensors, ExternalDataLiesInTheModelsFolder) {
  const TemporaryFolder root;
  fs::create_directories(root / "model/inner");
  const std::array<float, 3> numbers{0, 10, 20};
  const std::string_view data(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  write_file(root / "model/inner/w.bin", data);
  write_file(root / "outside.bin", data);
  fs::create_symlink(root / "outside.bin", root / "model/link.bin");

  const std::string path = root / "model/m.onnx";
  const auto load = [&](const std::string& location, const char* offset = "4") {
    StoredTensor w{"w", 1, {2}};
    w.external = {{"location", location}, {"offset", offset}};
    write_file(path, bytes_of(model_of({{"Add", {"x", "w"}, {"y"}}}, {w})));
    return load_onnx(path);
  };
  const Array x = make_array(Float32, {2}, "1 2");
  EXPECT_TRUE(arrays_agree(result_of(load("inner/w.bin"), {x}), make_array(Float32, {2}, "11 22")));
  EXPECT_TRUE(refuses([&] { parse_onnx(read_file(path)); }, {"\"w\"", "in memory"}));
  EXPECT_TRUE(refuses([&] { load("gone.bin"); }, {"\"w\"", "gone.bin", "missing"}));
  EXPECT_TRUE(refuses([&] { load("inner"); }, {"not a file"}));
  EXPECT_TRUE(refuses([&] { load("inner/w.bin", "8"); }, {"truncated", "has 12"}));
  EXPECT_TRUE(refuses([&] { load("inner/w.bin", "-4"); }, {"offset \"-4\""}));
  for (const std::string& location :
       {root / "outside.bin", std::string("../outside.bin"), std::string("inner/../../outside.bin"),
        std::string("link.bin")}) {
    EXPECT_TRUE(refuses([&] { load(location); }, {location, "outside the model's folder"}));
  }

  // As in a cache of models, both files are links into one other folder.
  fs::rename(path, root / "blob");
  fs::create_symlink(root / "blob", path);
  EXPECT_TRUE(arrays_agree(result_of(load("link.bin"), {x}), make_array(Float32, {2}, "11 22")));
}

std::string small_network() {
  return serialize_onnx(parse_program(R"(
    placeholder X: float32[n, 2, 6, 6]
    placeholder W: float32[4, 2, 3, 3]
    placeholder I: int64[3]
    let P = max_pool(conv(pad(X, 1, 1, mode="edge"), W, padding=1), 2)
    let F = softmax(reshape(transpose(slice(P, 1, 3, axis=2), [0, 2, 1, 3]), [n, -1]))
    compute Y[i: n, j: 3] = sum(F[i, I[j] + k], axis=k: 0..2)
    output Y)"));
}

TEST(LoadDamagedFiles, EachTruncationIsAnError) {
  const std::string bytes = small_network();
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_TRUE(refuses([&] { parse_onnx(bytes.substr(0, size)); }, {"truncated"})) << size;
  }
  EXPECT_TRUE(refuses([] { parse_onnx(""); }, {"empty"}));
  EXPECT_TRUE(refuses([] { parse_onnx("placeholder A: float32[n]"); }, {"not an ONNX model"}));
  EXPECT_TRUE(refuses([] { load_program("/no/such/model.onnx"); }, {"model.onnx", "cannot open"}));
}

TEST(LoadDamagedFiles, ChangedBytesLoadOrAreAnError) {
  const std::string whole = small_network();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  constexpr int trials = 3000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      parse_onnx(bytes);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, trials / 2);
  EXPECT_LT(refused, trials);
}

}  // namespace
}  // namespace texc::test
