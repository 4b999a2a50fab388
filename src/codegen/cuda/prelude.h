#pragma once

#include <map>
#include <string>
#include <string_view>

#include "texc/dtype.h"

namespace texc::codegen::cuda {

/// What CUDA source starts with in place of headers: names for types, and the small functions that
/// its kernels call. Only those that are asked for appear.
class Prelude {
 public:
  /// The qualified name of one of the functions in prelude.cpp.
  std::string use(std::string_view name);
  /// The same for a function that is written on demand.
  std::string use(const std::string& name, const std::string& definition);

  std::string text() const;

 private:
  std::map<std::string, std::string> definitions_;
};

/// The name of the type in that source. The half types are their bits.
std::string type_name(DType dtype);
/// The same in memory, where a bool is any byte.
std::string element_name(DType dtype);

}  // namespace texc::codegen::cuda
