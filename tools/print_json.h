#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace texc::cli {

/// Prints one line of ASCII. Names may hold any bytes, so what is not UTF-8 is replaced.
inline void print_json(const nlohmann::ordered_json& json) {
  fmt::print("{}\n",
             json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace));
}

}  // namespace texc::cli
