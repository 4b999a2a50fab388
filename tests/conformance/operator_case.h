#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace texc::test {

enum class Verdict : std::uint8_t { Passed, Refused, Wrong, Crashed };

struct Finding {
  Verdict verdict;
  std::string detail;
};

/// Compiles the model.onnx in `folder`, and runs it on each of the data sets beside it. With
/// `dynamic`, sizes stay symbolic.
Finding run_operator_case(const std::filesystem::path& folder, bool dynamic);

}  // namespace texc::test
