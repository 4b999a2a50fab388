#include "fuzz/judge/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "fuzz/judge/fault.h"
#include "fuzz/judge/judge.h"

namespace texc::fuzz {
namespace {

using interpreter::Scalar;

Scalar element(const Array& array, std::int64_t i) {
  // Reading a bool as such would hide a byte other than 0 and 1.
  return interpreter::load(array.dtype() == Bool ? UInt8 : array.dtype(), array.data(), i);
}

std::string show(DType dtype, Scalar x) {
  if (is_complex(dtype)) return fmt::format("{} {}", x.real(), x.imag);
  if (is_float(dtype)) return fmt::format("{}", x.real());
  return dtype == UInt64 ? std::to_string(static_cast<std::uint64_t>(x.bits))
                         : std::to_string(x.bits);
}

std::string show(DType dtype, const Allowed& x) {
  if (!is_inexact(dtype)) return show(dtype, Scalar{x.bits});
  const std::string low = show(dtype, Scalar::of(x.real.low, x.imag.low));
  const std::string high = show(dtype, Scalar::of(x.real.high, x.imag.high));
  return low == high ? low : fmt::format("from {} to {}", low, high);
}

/// The access that a kernel's error reports, if it reports one.
std::optional<BadIndex> bad_index_in(const std::string& error) {
  static const std::regex form(
      R"(^(\S+) (?:reads|writes) (\S+) out of range: index (-?\d+) is outside the extent (\d+))"
      R"((?: of dimension (\d+))?)");
  std::smatch parts;
  if (!std::regex_search(error, parts, form)) return std::nullopt;
  return BadIndex{parts[1], parts[2], parts[5].matched ? std::stoll(parts[5]) : 0,
                  std::stoll(parts[4]), std::stoll(parts[3])};
}

/// The compiler adds a suffix to tell stages of one name apart, and to the parts of complex ones.
bool is_same_access(const BadIndex& reported, const BadIndex& real) {
  const auto names = [](const std::string& given, const std::string& name) {
    return given == name || given.starts_with(name + "_");
  };
  return names(reported.stage, real.stage) && names(reported.tensor, real.tensor) &&
         reported.dimension == real.dimension && reported.extent == real.extent &&
         reported.index == real.index;
}

bool says(const std::string& error, const char* words) {
  return error.find(words) != std::string::npos;
}

}  // namespace

bool same_values(const Array& a, const Array& b) {
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (!Allowed::just(a.dtype(), element(a, i)).holds(a.dtype(), element(b, i))) return false;
  }
  return true;
}

std::string spelled_element(const Array& array, std::int64_t i) {
  return show(array.dtype(), element(array, i));
}

Reference::Reference(const Trial& trial, const std::vector<Array>& inputs)
    : trial_(trial), inputs_(inputs.begin(), inputs.end()), expected_(Outcome::of([&] {
        return interpret(trial.program.inputs, trial.program.outputs, inputs_, trial.sizes);
      })) {}

AllowedResults Reference::allowed(int stand_in) const {
  std::string schedule;  // It stays empty for a program that is refused.
  Outcome::of([&] { return schedule = schedule_of(trial_), std::vector<Array>(); });
  const bool is_online = schedule.find("online_softmax") != std::string::npos;
  return allowed_results(trial_.program, inputs_, trial_.sizes,
                         {winograd_taps(trial_), stand_in, is_online});
}

std::string Reference::verdict_on(const Outcome& actual) const {
  if (actual.error) return verdict_on_error(*actual.error);
  if (expected_.error) return verdict_on_unreported_error(*expected_.error, actual.results);
  if (std::ranges::equal(expected_.results, actual.results, same_values)) return "equal";

  const AllowedResults bounds = allowed();
  require_within(bounds, expected_.results, "the fuzzer's own bounds miss the interpreter");
  require_within(bounds, actual.results, "wrong answer");
  for (const std::vector<Allowed>& output : bounds.outputs) {
    if (2 * std::ranges::count_if(output, &Allowed::is_anything) > std::ssize(output))
      return "rounding decides most of an output";
  }
  return "within rounding";
}

/// Of several bad indices, a schedule may report any. It must be one that the program has.
std::string Reference::verdict_on_error(const std::string& error) const {
  if (const std::optional<BadIndex> reported = bad_index_in(error)) {
    const AllowedResults results = allowed();
    const auto is_reported = [&](const BadIndex& real) { return is_same_access(*reported, real); };
    if (std::ranges::any_of(results.bad_indices, is_reported)) return "both fail";
    const bool is_outside = reported->index < 0 || reported->index >= reported->extent;
    if (is_outside && results.may_have_other_bad_indices) return "rounding decides an index";
  } else if (expected_.error) {
    // An index that is bad at every size is refused in building, in terms of the sizes.
    const bool is_symbolic = says(error, " out of range: ") && trial_.options.sizes.empty();
    if (is_symbolic && says(*expected_.error, " at index ")) return "both fail";
    if (says(error, "negative") && says(*expected_.error, "negative")) return "both fail";
    // The rest of a message about sizes says where each came from.
    const auto cause = [](const std::string& text) {
      return text.substr(0, text.find(", where "));
    };
    if (cause(error) == cause(*expected_.error)) return "both fail";
  }
  if (!expected_.error) throw Fault("needless error: " + error);
  throw Fault(fmt::format("wrong error: \"{}\", where the interpreter says \"{}\"", error,
                          *expected_.error));
}

/// A bad index may go unreported if no output needs it.
std::string Reference::verdict_on_unreported_error(const std::string& error,
                                                   const std::vector<Array>& results) const {
  if (!says(error, " at index ")) throw Fault("missed error: " + error);
  for (const int stand_in : {0, 1, -7})
    require_within(allowed(stand_in), results, "missed error: " + error);
  return "no output needs the bad index";
}

void Reference::require_within(const AllowedResults& bounds, const std::vector<Array>& results,
                               const std::string& otherwise) const {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const DType dtype = results[i].dtype();
    for (std::int64_t at = 0; at < results[i].size(); ++at) {
      const Allowed& allowed = bounds.outputs[i][at];
      if (allowed.holds(dtype, element(results[i], at))) continue;
      throw Fault(fmt::format("{}: element {} of {} is {}, not {}", otherwise, at,
                              trial_.program.outputs[i].name(), spelled_element(results[i], at),
                              show(dtype, allowed)));
    }
  }
}

}  // namespace texc::fuzz
