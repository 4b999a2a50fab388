#pragma once

#include <random>
#include <string>

namespace texc::test {

/// The text of a random program over the sizes n, m and l. Its arithmetic is exact, so every legal
/// schedule gives the same bits.
std::string random_program(std::mt19937& random);

}  // namespace texc::test
