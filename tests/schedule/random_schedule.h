#pragma once

#include <random>

#include "texc/program.h"

namespace texc::test {

/// A random sequence of primitives, each of which the compiler accepts after those before it. It
/// begins with `start`.
Schedule random_schedule(const Program& program, const Sizes& compiled_in, std::mt19937& random,
                         const Schedule& start = {}, Device device = Device::Cpu);

}  // namespace texc::test
