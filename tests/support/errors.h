#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

namespace texc::test {

/// Whether `text` holds each of `words`.
::testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& words);

/// Whether `action` throws an `Error` whose report holds each of `words`.
::testing::AssertionResult refuses(const std::function<void()>& action,
                                   const std::vector<std::string>& words);

}  // namespace texc::test
