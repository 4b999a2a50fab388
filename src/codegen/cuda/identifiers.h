#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace texc::codegen::cuda {

/// The names in use at a place in CUDA source. Each is as near to the user's as is safe: it is no
/// keyword, could be no macro, and hides nothing that the generated code needs.
class Identifiers {
 public:
  std::string claim(std::string_view wanted);

  /// `release(count())` later frees all that were claimed in between.
  std::size_t count() const { return claimed_.size(); }
  void release(std::size_t count);

 private:
  std::set<std::string> visible_;
  std::vector<std::string> claimed_;
};

}  // namespace texc::codegen::cuda
