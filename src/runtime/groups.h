#pragma once

// What a profile tells of each fused group, beside its time. It is plain data, so a kernel has it
// even if it has not kept its program.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/signature.h"

namespace texc::runtime {

/// A number that is known when the kernel is built, times extents that depend on sizes.
struct Product {
  double factor = 0;
  std::vector<Formula> extents;
};
/// The sum of these.
using Amount = std::vector<Product>;

struct Group {
  std::size_t id = 0;                  ///< No other group of its version has the same.
  std::vector<std::size_t> producers;  ///< The `id` of each group whose results it reads.
  std::vector<std::string> tensors;    ///< The user's names for what it computes.
  /// The compiler's name for its result, if that is only a step towards the last of `tensors`.
  std::string part;
  /// Unknown for an extern stage, under a mask, and where a loop's length varies within a call.
  std::optional<Amount> operations;
  bool is_float64 = false;
  Amount bytes_read;
  Amount bytes_written;

  /// As "H + Y", or "Y (W_packed)".
  std::string name() const {
    std::string text;
    for (const std::string& tensor : tensors) text += (text.empty() ? "" : " + ") + tensor;
    return part.empty() ? text : text + " (" + part + ")";
  }
};

struct GroupTable {
  /// A `Size` term for each size of the signature, in order, and then all that is made of them.
  std::vector<Term> terms;
  /// Those that run in calls, in the order in which probes count them (lower/loops/probes.h).
  std::vector<Group> groups;
};

}  // namespace texc::runtime
