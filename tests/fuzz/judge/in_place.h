#pragma once

// Calls whose first output has the memory of an input.

#include <cstddef>
#include <string>

#include "fuzz/trial.h"

namespace texc::fuzz {

/// The position of that input, or -1 if the trial has none.
std::ptrdiff_t shared_input(const Trial& trial);

/// Whether an error refuses a call for the way in which its arguments share memory.
bool is_about_sharing(const std::string& error);

/// Throws a `Fault` unless such a refusal has a reason, and gives it. `schedule` is the kernel's.
/// If the shared input `is_broadcast`, several of its elements have one address.
void check_refusal_in_place(const Trial& trial, const std::string& schedule, bool is_broadcast,
                            const std::string& error);

}  // namespace texc::fuzz
