#include "driver/standalone/c_header.h"

#include <dlfcn.h>

#include <memory>

#include "base/diagnostics.h"
#include "base/printable.h"
#include "base/unique_names.h"
#include "codegen/keywords.h"
#include "driver/standalone/embedded.h"
#include "runtime/view_checks.h"

namespace texc::standalone {
namespace {

using runtime::Signature;

/// What a host program or the C library's headers have, but its binaries do not.
constexpr std::string_view reserved_words =
    " atexit complex isfinite isnormal main signbit std texc ";

/// A kernel called exp would take the place of the function that it calls.
bool is_in_c_library(const std::string& name) {
  const std::unique_ptr<void, int (*)(void*)> library(dlopen("libm.so.6", RTLD_LAZY), dlclose);
  return library != nullptr && dlsym(library.get(), name.c_str()) != nullptr;
}

/// Names come from files, and must not end the comment.
std::string for_comment(std::string_view name) {
  std::string text = printable(name);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = std::string_view(text).substr(i, 2);
    if (pair == "*/" || pair == "/*" || text[i] == '\\') text[i] = '_';
  }
  return text;
}

/// The parameters of the function, a line each.
std::string parameters(const Manifest& manifest) {
  std::vector<std::pair<std::string, std::string>> lines;
  UniqueNames names;  // The prefixes keep them apart from keywords and macros.
  const auto add_tensors = [&](const std::vector<Signature::Parameter>& list, const char* prefix) {
    for (const Signature::Parameter& tensor : list) {
      lines.emplace_back("const texc_tensor* " + names.claim(prefix + tensor.name) + ",",
                         std::string(to_string(tensor.dtype)) + runtime::shape_text(tensor));
    }
  };
  add_tensors(manifest.signature.inputs, "in_");
  add_tensors(manifest.signature.outputs, "out_");
  for (const std::string& size : manifest.passed_sizes) {
    lines.emplace_back("int64_t " + names.claim("value_of_" + size) + ",", "or TEXC_SOLVE");
  }
  for (const Signature::Size& size : manifest.signature.sizes) {
    if (size.is_computed)
      lines.emplace_back("int64_t* " + names.claim("computed_" + size.name) + ",", "or NULL");
  }
  lines.emplace_back("texc_error* error);", "or NULL");

  std::size_t width = 0;
  for (const auto& line : lines) width = std::max(width, line.first.size());
  std::string text;
  for (const auto& [declaration, remark] : lines) {
    text += fmt::format("    {:{}} /* {} */\n", declaration, width, for_comment(remark));
  }
  return text;
}

std::string fixed_sizes(const Signature& signature) {
  std::vector<std::string> sizes;
  for (const auto& [name, value, is_computed] : signature.sizes) {
    if (value) sizes.push_back(fmt::format("{} = {}", for_comment(name), *value));
  }
  return sizes.empty() ? "" : "\n   It is compiled for " + listed(sizes, "and") + ".";
}

}  // namespace

std::string c_function_name(std::string_view wanted) {
  std::string name = UniqueNames().claim(wanted);
  if (name.starts_with('_') || name.starts_with("texc_") || name.starts_with("TEXC_")) {
    return "kernel_" + name;
  }
  const bool is_taken = codegen::is_keyword(name) || codegen::is_among(reserved_words, name) ||
                        name.ends_with("_t") || is_in_c_library(name);
  return is_taken ? name + "_kernel" : name;
}

std::string c_header(const Manifest& manifest, std::string_view triple) {
  return fmt::format(R"(/* Written by texc, for {triple} and the CPU {cpu}. */
#ifndef TEXC_KERNEL_{name}
#define TEXC_KERNEL_{name}

{types}
#ifdef __cplusplus
extern "C" {{
#endif

/* Computes the outputs and returns 0, or says in `error` what is wrong and returns 1.
   Any number of threads may call it at once.{sizes} */
int {name}(
{parameters}
#ifdef __cplusplus
}}
#endif

#endif
)",
                     fmt::arg("triple", triple), fmt::arg("cpu", manifest.cpu),
                     fmt::arg("name", manifest.name), fmt::arg("types", c_types()),
                     fmt::arg("sizes", fixed_sizes(manifest.signature)),
                     fmt::arg("parameters", parameters(manifest)));
}

}  // namespace texc::standalone
