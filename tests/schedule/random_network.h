#pragma once

#include <random>
#include <string>

#include "texc/program.h"

namespace texc::test {

struct Network {
  Program program;
  Sizes sizes;
  std::string description;
};

/// A few layers over an image: convolutions with constant weights, and what stands between those.
Network random_network(std::mt19937& random);

}  // namespace texc::test
