#pragma once

// The checks on arguments that need no sizes.

#include <span>
#include <string>
#include <vector>

#include "runtime/signature.h"

namespace texc::runtime {

/// Such as "[n, 3]": a parameter's is as the program spells it.
std::string shape_text(const Signature::Parameter& parameter);
std::string shape_text(const View& view);

/// Checks count, type, rank, device and address. `role` is "input" or "output".
void check_arguments(const std::vector<Signature::Parameter>& parameters,
                     std::span<const View> views, Device device, const char* role);

/// Checks that each output may be written without changing any other argument.
void check_writable(const Signature& signature, std::span<const View> inputs,
                    std::span<const View> outputs);

}  // namespace texc::runtime
