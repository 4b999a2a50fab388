#include <cstdlib>
#include <set>

#include "frontend/onnx/load/loaders.h"
#include "support/errors.h"
#include "support/files.h"

namespace texc::test {
namespace {

/// With TEXC_UPDATE_GOLDEN set, this rewrites the list instead.
TEST(OnnxManual, ListsEveryOperator) {
  constexpr std::size_t width = 100;
  std::set<std::string> types;
  for (const auto family : onnx_io::loader_families) {
    for (const OnnxLoader& loader : family()) EXPECT_TRUE(types.insert(loader.type).second);
  }
  for (const auto family : onnx_io::structure_families) {
    for (const onnx_io::StructureLoader& loader : family()) types.emplace(loader.type);
  }
  std::vector<std::string> lines{""};
  for (const std::string& type : types) {
    if (lines.back().size() + type.size() >= width) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + type;
  }

  const std::string path = TEXC_SOURCE_DIR "/docs/onnx.md";
  std::string manual = read_file(path);
  const std::size_t marker = manual.find("loaders. -->\n\n");
  ASSERT_NE(marker, std::string::npos);
  const std::size_t start = manual.find("\n\n", marker) + 2;
  const std::size_t length = manual.find("\n\n", start) - start;
  if (std::getenv("TEXC_UPDATE_GOLDEN") != nullptr) {
    return write_file(path, manual.replace(start, length, join(lines, "\n")));
  }
  EXPECT_EQ(manual.substr(start, length), join(lines, "\n"))
      << "run this test with TEXC_UPDATE_GOLDEN=1";
}

TEST(OnnxManual, ShowsTheExampleAsItIsCompiled) {
  EXPECT_TRUE(mentions(read_file(TEXC_SOURCE_DIR "/docs/onnx-operator.md"),
                       {read_file(TEXC_SOURCE_DIR "/tests/onnx/example_test.cpp")}));
}

}  // namespace
}  // namespace texc::test
