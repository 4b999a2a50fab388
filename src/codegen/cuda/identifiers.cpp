#include "codegen/cuda/identifiers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/unique_names.h"
#include "ir/math_function.h"

namespace texc::codegen::cuda {
namespace {

/// C++'s keywords, the macros of its usual headers, and what generated code itself uses.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual"
    " void volatile wchar_t while xor xor_eq"
    " assert errno linux math_errhandling offsetof stderr stdin stdout unix va_arg va_copy va_end"
    " va_start L_ctermid L_cuserid L_tmpnam P_tmpdir"
    " atomicMax atomicMin bfloat16 blockDim blockIdx fabs fabsf fault float16 fma fmaf gridDim"
    " in_range int8 int16 int64 rint rintf shared texc threadIdx uint8 uint16 uint32 uint64 ";

bool is_maths_function(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(ir::MathFunction::Fmod); ++i) {
    const std::string_view function = to_string(static_cast<ir::MathFunction>(i));
    if (name == function || name == fmt::format("{}f", function)) return true;
  }
  return false;
}

bool is_reserved(const std::string& name) {
  constexpr std::size_t shortest_macro = 3;
  const bool is_shouted = name.size() >= shortest_macro &&
                          std::ranges::none_of(name, [](char c) { return std::islower(c) != 0; });
  return is_shouted || name.starts_with("cuda") || name.starts_with("M_") ||
         is_maths_function(name) ||
         reserved_words.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

}  // namespace

std::string Identifiers::claim(std::string_view wanted) {
  std::string stem = UniqueNames().claim(wanted);
  if (stem.starts_with('_')) stem.insert(0, "v");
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
