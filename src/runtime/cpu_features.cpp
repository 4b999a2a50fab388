#include "runtime/cpu_features.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace texc::runtime {
namespace {

/// A bit in one of the words that tell what the CPU has.
struct Feature {
  std::string_view name;
  std::uint8_t word;
  std::uint8_t bit;
  std::uint8_t registers = 0;  ///< The bits of XCR0 that say the system saves its registers.
};

#if defined(__x86_64__)

enum Word : std::uint8_t { Ecx1, Ebx7, Ecx7, Edx7, Eax71, Edx71, EcxExtended, Xcr0 };
constexpr std::uint8_t ymm = 0x06;
constexpr std::uint8_t zmm = 0xE6;

constexpr auto known_features = std::to_array<Feature>({
    {"sse3", Ecx1, 0},
    {"ssse3", Ecx1, 9},
    {"sse4.1", Ecx1, 19},
    {"sse4.2", Ecx1, 20},
    {"sse4a", EcxExtended, 6},
    {"popcnt", Ecx1, 23},
    {"movbe", Ecx1, 22},
    {"lzcnt", EcxExtended, 5},
    {"bmi", Ebx7, 3},
    {"bmi2", Ebx7, 8},
    {"tbm", EcxExtended, 21},
    {"gfni", Ecx7, 8},
    {"avx", Ecx1, 28, ymm},
    {"avx2", Ebx7, 5, ymm},
    {"fma", Ecx1, 12, ymm},
    {"f16c", Ecx1, 29, ymm},
    {"fma4", EcxExtended, 16, ymm},
    {"xop", EcxExtended, 11, ymm},
    {"avxvnni", Eax71, 4, ymm},
    {"avxifma", Eax71, 23, ymm},
    {"avxvnniint8", Edx71, 4, ymm},
    {"avxneconvert", Edx71, 5, ymm},
    {"avxvnniint16", Edx71, 10, ymm},
    {"avx512f", Ebx7, 16, zmm},
    {"avx512dq", Ebx7, 17, zmm},
    {"avx512ifma", Ebx7, 21, zmm},
    {"avx512cd", Ebx7, 28, zmm},
    {"avx512bw", Ebx7, 30, zmm},
    {"avx512vl", Ebx7, 31, zmm},
    {"avx512vbmi", Ecx7, 1, zmm},
    {"avx512vbmi2", Ecx7, 6, zmm},
    {"avx512vnni", Ecx7, 11, zmm},
    {"avx512bitalg", Ecx7, 12, zmm},
    {"avx512vpopcntdq", Ecx7, 14, zmm},
    {"avx512fp16", Edx7, 23, zmm},
    {"avx512bf16", Eax71, 5, zmm},
    {"egpr", Edx71, 21},
});

/// The last is the registers that the system saves.
std::array<std::uint64_t, Xcr0 + 1> read_words() {
  struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    Leaf(unsigned leaf, unsigned part) { __get_cpuid_count(leaf, part, &eax, &ebx, &ecx, &edx); }
  };
  const Leaf basic(1, 0);
  const Leaf seven(7, 0);
  const Leaf more(7, 1);
  unsigned saved = 0;
  if ((basic.ecx & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return {basic.ecx, seven.ebx, seven.ecx, seven.edx, more.eax, more.edx, Leaf(0x80000001, 0).ecx,
          saved};
}

#else

enum Word : std::uint8_t { Hwcap, Hwcap2 };

constexpr auto known_features = std::to_array<Feature>({
    {"neon", Hwcap, 1},
    {"fullfp16", Hwcap, 10},
    {"rdm", Hwcap, 12},
    {"complxnum", Hwcap, 14},
    {"sha3", Hwcap, 17},
    {"dotprod", Hwcap, 20},
    {"sve", Hwcap, 22},
    {"fp16fml", Hwcap, 23},
    {"sve2", Hwcap2, 1},
    {"fptoint", Hwcap2, 8},
    {"i8mm", Hwcap2, 13},
    {"bf16", Hwcap2, 14},
    {"cssc", Hwcap2, 34},
    {"mops", Hwcap2, 43},
});

std::array<std::uint64_t, 2> read_words() { return {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}; }

#endif

}  // namespace

std::vector<std::string> missing_features(const std::vector<std::string>& features) {
  static const auto words = read_words();
  std::vector<std::string> missing;
  for (const auto& [name, word, bit, registers] : known_features) {
    const bool is_present =
        (words[word] >> bit) % 2 == 1 && (words.back() & registers) == registers;
    if (!is_present && std::ranges::count(features, name) > 0) missing.emplace_back(name);
  }
  return missing;
}

}  // namespace texc::runtime
