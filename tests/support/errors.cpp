#include "support/errors.h"

#include "texc/error.h"

namespace texc::test {

::testing::AssertionResult mentions(const std::string& text,
                                    const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (text.find(word) != std::string::npos) continue;
    return ::testing::AssertionFailure() << "there is no \"" << word << "\" in:\n" << text;
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult refuses(const std::function<void()>& action,
                                   const std::vector<std::string>& words) {
  try {
    action();
  } catch (const Error& error) {
    return mentions(error.what(), words);
  }
  return ::testing::AssertionFailure() << "no error was thrown";
}

}  // namespace texc::test
