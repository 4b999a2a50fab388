#include "codegen/cuda/identifiers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/unique_names.h"
#include "codegen/keywords.h"
#include "ir/math_function.h"

namespace texc::codegen::cuda {
namespace {

/// The macros of the usual headers, and what generated code itself uses.
constexpr std::string_view reserved_words =
    " errno math_errhandling stderr stdin stdout va_arg va_copy va_end va_start"
    " L_ctermid L_cuserid L_tmpnam P_tmpdir"
    " atomicMax atomicMin bfloat16 blockDim blockIdx fabs fabsf fault float16 fma fmaf gridDim"
    " in_range int8 int16 int64 rint rintf shared texc threadIdx uint8 uint16 uint32 uint64 ";

bool is_maths_function(std::string_view name) {
  return ir::math_function_named(name) ||
         (name.ends_with('f') && ir::math_function_named(name.substr(0, name.size() - 1)));
}

bool is_reserved(const std::string& name) {
  constexpr std::size_t shortest_macro = 3;
  const bool may_be_macro = name.size() >= shortest_macro &&
                            std::ranges::none_of(name, [](char c) { return std::islower(c) != 0; });
  return may_be_macro || name.starts_with("cuda") || name.starts_with("M_") ||
         is_maths_function(name) || is_keyword(name) || is_among(reserved_words, name);
}

}  // namespace

std::string Identifiers::claim(std::string_view wanted) {
  std::string stem = UniqueNames().claim(wanted);
  if (stem.starts_with('_')) stem.insert(stem.begin(), 'v');
  if (is_reserved(stem)) stem += '_';
  std::string name = stem;
  for (int suffix = 2; !visible_.insert(name).second; ++suffix)
    name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", suffix);
  return claimed_.emplace_back(std::move(name));
}

void Identifiers::release(std::size_t count) {
  for (; claimed_.size() > count; claimed_.pop_back()) visible_.erase(claimed_.back());
}

}  // namespace texc::codegen::cuda
