// The bundle's one program is both the texc command and the CUDA tests, so that it holds one copy
// of the compiler. The linker's --wrap puts this function in front of the command's own `main`.

#include <gtest/gtest.h>

#include <string_view>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" int __real_main(int argc, char** argv);

extern "C" int __wrap_main(int argc, char** argv) {
  if (argc < 2 || !std::string_view(argv[1]).starts_with("--gtest_"))
    return __real_main(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
