#pragma once

// Computes expressions on the simulator and on the host, for every pair from a list of values.

#include <string>
#include <vector>

#include "simulator/harness.h"

namespace texc::sim {

/// CUDA C in `a` and `b`, and what it should give.
template <class R, class T>
struct Expression {
  std::string device;
  R (*host)(T a, T b);
};

/// The same text for both sides, where `R` and `T` name the types, and `U` the widest unsigned one.
#define TEXC_BOTH(...) \
  {#__VA_ARGS__, []([[maybe_unused]] T a, [[maybe_unused]] T b) -> R { return __VA_ARGS__; }}

/// The name of an arithmetic type in CUDA C.
template <class T>
std::string type_name() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "float" : "double";
  const char* width = sizeof(T) == 1   ? "char"
                      : sizeof(T) == 2 ? "short"
                      : sizeof(T) == 4 ? "int"
                                       : "long long";
  return (std::is_signed_v<T> ? "signed " : "unsigned ") + std::string(width);
}

/// One instruction as an expression: `ptx("neg.s32 %0, %1", "rr")` has a result and `a` in 32-bit
/// registers.
inline std::string ptx(const std::string& instruction, const std::string& constraints) {
  const auto letter = [&](int index) { return "\"" + constraints.substr(index, 1) + "\""; };
  const std::string second = constraints.size() > 2 ? ", " + letter(2) + "(b)" : "";
  return "[=] { R r; asm(\"" + instruction + ";\" : \"=\"" + letter(0) + "(r) : " + letter(1) +
         "(a)" + second + "); return r; }()";
}

template <class R, class T, class Agree>
void compare(const std::vector<Expression<R, T>>& expressions, const std::vector<T>& values,
             Agree agree, int architecture = 80) {
  std::string body =
      "using U = unsigned long long; using R = " + type_name<R>() +
      "; using T = " + type_name<T>() +
      ";\nconst T a = values[blockIdx.x], b = values[t];\nout += blockIdx.x * blockDim.x + t;\n";
  for (const auto& expression : expressions)
    body += "*out = " + expression.device + "; out += gridDim.x * blockDim.x;\n";
  const auto count = static_cast<unsigned>(values.size());
  const Buffer<R> out(expressions.size() * count * count);
  check(kernel(type_name<R>() + "* out, const " + type_name<T>() + "* values", body, architecture)
            .run(blocks_of(count, count), out, Buffer<T>(values)));

  const std::vector<R> results = out.read();
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    for (unsigned pair = 0; pair < count * count; ++pair) {
      const T a = values[pair / count];
      const T b = values[pair % count];
      const R result = results[i * count * count + pair];
      const R expected = expressions[i].host(a, b);
      if (agree(result, expected)) continue;
      ADD_FAILURE() << expressions[i].device << " with " << type_name<T>() << " a = " << +a
                    << ", b = " << +b << " is " << +result << ", not " << +expected;
      break;
    }
  }
}

}  // namespace texc::sim
