#pragma once

#include <string>

#include "fuzz/trial.h"

namespace texc::fuzz {

/// Builds and runs a trial, and compares it with the interpreter. It reports:
///
/// - "doing", with each step as it starts, so that a crash has a place;
/// - "fault", with "kind: details", if the compiler is wrong;
/// - or else "verdict", with how the two agreed, or why the trial shows nothing.
void judge(const std::string& text, const Report& report);

/// The lines that state the trial's inputs and right results, as in tests/cases; none if the
/// tensors are large.
std::string as_case(const std::string& text);

/// The trial's schedule, or else the automatic one for its large sizes. It throws if that cannot
/// be lowered.
std::string schedule_of(const Trial& trial);

}  // namespace texc::fuzz
