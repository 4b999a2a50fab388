#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/judge/allowed_results.h"
#include "fuzz/trial.h"
#include "texc/error.h"

namespace texc::fuzz {

/// The results of a program, or its error.
struct Outcome {
  std::vector<Array> results = {};
  std::optional<std::string> error = std::nullopt;

  template <typename F>
  static Outcome of(const F& run) {
    try {
      return {run()};
    } catch (const Error& thrown) {
      return {{}, thrown.message()};
    }
  }
};

/// Whether they have the same bits, but for which NaN it is.
bool same_values(const Array& a, const Array& b);

/// An element as tests/cases spell it.
std::string spelled_element(const Array& array, std::int64_t i);

/// What a trial must give on some inputs.
class Reference {
 public:
  /// It borrows both.
  Reference(const Trial& trial, const std::vector<Array>& inputs);

  /// The interpreter's.
  const Outcome& expected() const { return expected_; }
  /// Says how an outcome agrees with that one, or throws the `Fault` that it shows.
  std::string verdict_on(const Outcome& actual) const;

 private:
  AllowedResults allowed(int stand_in = 0) const;
  std::string verdict_on_error(const std::string& error) const;
  std::string verdict_on_unreported_error(const std::string& error,
                                          const std::vector<Array>& results) const;
  void require_within(const AllowedResults& bounds, const std::vector<Array>& results,
                      const std::string& otherwise) const;

  const Trial& trial_;
  std::vector<View> inputs_;
  Outcome expected_;
};

}  // namespace texc::fuzz
