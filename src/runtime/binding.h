#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/small_buffer.h"
#include "runtime/signature.h"

namespace texc::runtime {

/// The arguments of one call, checked against a signature, and the sizes solved from them.
class Binding {
 public:
  /// For a call whose outputs are yet to be made.
  Binding(const Signature& signature, std::span<const View> inputs, const Sizes& given);
  Binding(const Signature& signature, std::span<const View> inputs, std::span<const View> outputs,
          const Sizes& given);

  /// In the order of `Signature::sizes`.
  const std::int64_t* sizes() const { return values_.data(); }
  /// Those that the arguments decide, and those that the kernel has computed so far.
  Sizes named_sizes() const { return named_sizes(false); }
  Sizes computed_sizes() const { return named_sizes(true); }
  /// Gives a computed size its value, and makes the checks that have been waiting for it.
  void take_computed_size(std::size_t size, std::int64_t value);
  /// Whether its shape waits for no computed size.
  bool is_known(const Signature::Parameter& parameter) const;
  std::vector<std::int64_t> shape_of(const Signature::Parameter& parameter) const;

 private:
  /// Enough for all but whole models, whose calls do not notice an allocation.
  static constexpr std::size_t inline_terms = 128;

  void bind(const Sizes& given);
  void take_size(std::size_t size, std::int64_t value, std::int32_t origin);
  void solve_formulas();
  void evaluate_terms();
  void check() const;
  Sizes named_sizes(bool are_computed) const;
  /// For each size, whether the formula has it.
  std::vector<bool> sizes_in(Formula formula) const;
  bool uses_size_from(Formula formula, std::int32_t origin) const;
  /// These go through the inputs or the outputs; `first` is the number of the first of them.
  void take_plain_sizes(const std::vector<Signature::Parameter>& parameters,
                        std::span<const View> views, std::size_t first);
  void check_extents(const std::vector<Signature::Parameter>& parameters,
                     std::span<const View> views, std::size_t first) const;

  /// Arguments count from 0, the inputs first.
  std::size_t arguments() const { return inputs_.size() + outputs_.size(); }
  const View& argument(std::size_t i) const;
  const Signature::Parameter& parameter(std::size_t i) const;
  std::string describe_sizes_in(Formula formula) const;
  [[noreturn]] void fail_extent(std::size_t i, std::size_t dimension, std::string_view why) const;
  /// An extent may differ from its formula only as a capacity for a computed size.
  void check_mismatch(std::size_t i, std::size_t dimension) const;
  [[noreturn]] void fail_condition(const Signature::Condition& condition) const;

  const Signature& signature_;
  std::span<const View> inputs_;
  std::span<const View> outputs_;
  SmallBuffer<std::int64_t, inline_terms> values_;   ///< Of each term.
  SmallBuffer<std::int32_t, inline_terms> origins_;  ///< The argument that gave each size.
  std::size_t unknown_sizes_;
};

}  // namespace texc::runtime
