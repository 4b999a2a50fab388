// Integer instructions, against the host.

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "simulator/expressions.h"

namespace texc::sim {
namespace {

using SimulatedIntegers = KernelTest;
using U = unsigned long long;
__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

template <class T>
std::vector<T> edge_values() {
  std::vector<T> values = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  for (const long long value :
       {0LL, 1LL, -1LL, 2LL, 7LL, -7LL, 31LL, 32LL, 33LL, 64LL, 200LL, -300LL, 0x12345678LL,
        0xffffffffLL, 0x100000000LL, -0x123456789abcdefLL})
    values.push_back(static_cast<T>(value));
  return values;
}

template <class T>
void compare_operators() {
  using R = T;
  compare<R, T>({TEXC_BOTH(U(a) + U(b)),
                 TEXC_BOTH(U(a) - U(b)),
                 TEXC_BOTH(U(a) * U(b)),
                 TEXC_BOTH(U(a) * 77 + U(b)),
                 TEXC_BOTH(-U(a)),
                 TEXC_BOTH(a < T(1) ? -U(a) : U(a)),
                 TEXC_BOTH(b == 0 || b == T(-1) ? 0 : a / b),
                 TEXC_BOTH(b == 0 || b == T(-1) ? 0 : a % b),
                 TEXC_BOTH(a / 7),
                 TEXC_BOTH(a % 10),
                 TEXC_BOTH(a & b),
                 TEXC_BOTH(a | b),
                 TEXC_BOTH(a ^ ~b),
                 TEXC_BOTH(U(a) << (b & 63)),
                 TEXC_BOTH(a >> (b & (8 * sizeof(T) - 1))),
                 TEXC_BOTH(a >> 3 & 15),
                 TEXC_BOTH(a < b ? a : b),
                 TEXC_BOTH(a > b ? a : b),
                 TEXC_BOTH((a <= b) + 2 * (a == b) + 4 * (a >= b) + 8 * ((a > 5) != (b > 5))),
                 TEXC_BOTH(U((signed char)a) + U((unsigned short)b) + U(int(a)) * U(unsigned(b)))},
                edge_values<T>(), std::equal_to<>{});
}

TEST_F(SimulatedIntegers, OfEveryWidthWrap) {
  compare_operators<std::int8_t>();
  compare_operators<std::uint8_t>();
  compare_operators<std::int16_t>();
  compare_operators<std::uint16_t>();
  compare_operators<std::int32_t>();
  compare_operators<std::uint32_t>();
  compare_operators<std::int64_t>();
  compare_operators<std::uint64_t>();
}

TEST_F(SimulatedIntegers, HaveBitInstructions) {
  using T = unsigned;
  const auto reversed = [](T a, T) {
    T result = 0;
    for (int i = 0; i < 32; ++i) result |= (a >> i & 1) << (31 - i);
    return result;
  };
  compare<T, T>(
      {{"__popc(a)", [](T a, T) -> T { return std::popcount(a); }},
       {"__clz(a)", [](T a, T) -> T { return std::countl_zero(a); }},
       {"__ffs(a)", [](T a, T) -> T { return a == 0 ? 0 : std::countr_zero(a) + 1; }},
       {"__brev(a)", reversed},
       {"__umulhi(a, b)", [](T a, T b) -> T { return U{a} * b >> 32; }},
       {"__funnelshift_l(a, a, b)",
        [](T a, T b) { return std::rotl(a, static_cast<int>(b % 32)); }},
       {"__funnelshift_rc(a, ~a, b)",
        [](T a, T b) -> T { return (U{~a} << 32 | a) >> std::min(b, 32U); }},
       {ptx("prmt.b32 %0, %1, %2, 0xb470", "rrr"),
        [](T a, T b) {
          return (a & 0xff) | (b >> 24 << 8) | (b & 0xff) << 16 | (a >> 31) * 0xff000000;
        }},
       {ptx("shl.b32 %0, %1, %2", "rrr"), [](T a, T b) { return b < 32 ? a << b : 0; }},
       {ptx("shr.s32 %0, %1, %2", "rrr"),
        [](T a, T b) -> T { return static_cast<int>(a) >> std::min(b, 31U); }},
       {ptx("bfe.u32 %0, %1, 4, 9", "rr"), [](T a, T) { return a >> 4 & 511; }},
       {ptx("bfe.s32 %0, %1, 4, 9", "rr"),
        [](T a, T) -> T { return static_cast<int>(a << 19) >> 23; }},
       {ptx("bfe.s32 %0, %1, 28, 9", "rr"), [](T a, T) -> T { return static_cast<int>(a) >> 28; }},
       {ptx("bfe.s32 %0, %1, 3, 0", "rr"), [](T, T) { return 0U; }},
       {ptx("bfi.b32 %0, %1, %2, 8, 4", "rrr"),
        [](T a, T b) { return (b & ~0xf00U) | (a & 15) << 8; }},
       {ptx("bfind.u32 %0, %1", "rr"), [](T a, T) -> T { return 31 - std::countl_zero(a); }},
       {ptx("lop3.b32 %0, %1, %2, 0xff, 0xca", "rrr"),
        [](T a, T b) { return (a & b) | (~a & 0xff); }},
       {ptx("cvt.sat.u8.s32 %0, %1", "rr"),
        [](T a, T) -> T { return std::clamp(static_cast<int>(a), 0, 255); }},
       {ptx("cvt.sat.s16.u32 %0, %1", "rr"), [](T a, T) { return std::min(a, 32767U); }},
       {ptx("abs.s32 %0, %1", "rr"), [](T a, T) { return a >> 31 != 0 ? -a : a; }},
       {ptx("div.s32 %0, %1, -1", "rr"), [](T a, T) { return -a; }}},
      edge_values<T>(), std::equal_to<>{});
}

TEST_F(SimulatedIntegers, CarryAndMultiplyPastSixtyFourBits) {
  compare<U, U>({{"__umul64hi(a, b)", [](U a, U b) -> U { return Uint128{a} * b >> 64; }},
                 {"__mul64hi(a, b)",
                  [](U a, U b) -> U {
                    return Int128{static_cast<long long>(a)} * static_cast<long long>(b) >> 64;
                  }},
                 {ptx("add.cc.u64 %0, %1, %2; addc.u64 %0, 5, 0", "lll"),
                  [](U a, U b) -> U { return a + b < a ? 6 : 5; }},
                 {ptx("sub.cc.u64 %0, %1, %2; subc.u64 %0, 5, 0", "lll"),
                  [](U a, U b) -> U { return a < b ? 4 : 5; }},
                 {ptx("{ .reg .b64 low; mad.lo.cc.u64 low, %1, %2, %1; madc.hi.u64 %0, %1, %2, 0; "
                      "} mov.b64 %0, %0",
                      "lll"),
                  [](U a, U b) -> U { return (Uint128{a} * b + a) >> 64; }}},
                edge_values<U>(), std::equal_to<>{});
}

TEST_F(SimulatedIntegers, AreUpdatedAtomically) {
  const Buffer<int> words({0, 0, 0, 0, -1, 0, 0, 0, 5});
  const Buffer<long long> longs(2, 0);
  const Buffer<unsigned short> shorts(2, 1);
  check(kernel("int* w, long long* l, unsigned short* h", R"(
    atomicAdd(w, t);
    atomicMin(w + 1, t - 9);
    atomicMax((unsigned*)w + 2, t - 9);
    atomicOr(w + 3, 1 << t % 20);
    atomicAnd(w + 4, ~t);
    atomicXor(w + 5, t * t);
    atomicInc((unsigned*)w + 6, 6);
    atomicDec((unsigned*)w + 7, 6);
    if (t == 0) atomicAdd(w + 8, atomicExch(w + 8, 100));
    atomicAdd((unsigned long long*)l, 1ull << 31);
    atomicMin(l + 1, -(1ll << t));
    for (unsigned short seen = h[1], guess = ~seen; guess != seen;)
      guess = seen, seen = atomicCAS(h + 1, guess, (unsigned short)(guess * 3));)")
            .run(blocks_of(1, 40), words, longs, shorts));
  int squares = 0;
  unsigned short power = 1;
  for (int t = 0; t < 40; ++t) {
    squares ^= t * t;
    power *= 3;
  }
  EXPECT_EQ(words.read(), (std::vector{780, -9, -1, 0xfffff, -64, squares, 5, 2, 105}));
  EXPECT_EQ(longs.read(), (std::vector{40LL << 31, -(1LL << 39)}));
  EXPECT_EQ(shorts.read(), (std::vector<unsigned short>{1, power}));
}

}  // namespace
}  // namespace texc::sim
