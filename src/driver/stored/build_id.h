#pragma once

#include <string>

namespace texc::stored {

/// Bytes that differ between any two builds of texc whose code differs.
const std::string& build_id();

}  // namespace texc::stored
