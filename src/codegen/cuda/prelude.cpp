#include "codegen/cuda/prelude.h"

#include <algorithm>
#include <array>

#include "base/diagnostics.h"

namespace texc::codegen::cuda {
namespace {

constexpr std::string_view type_names = R"(using int8 = signed char;
using int16 = short;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = unsigned long long;
using float16 = uint16;  // Just the bits.
using bfloat16 = uint16;
)";

struct Helper {
  std::string_view name;
  std::string_view needs;  ///< Another helper, earlier in the table.
  std::string_view definition;
};

constexpr auto helpers = std::to_array<Helper>({
    {"infinity", "", R"(
__device__ inline float infinity() { return __int_as_float(0x7f800000); })"},
    {"nan", "", R"(
__device__ inline float nan() { return __int_as_float(0x7fc00000); })"},
    {"bit_cast", "", R"(
template <typename To, typename From>
__device__ To bit_cast(From x) {
  union { From from; To to; } bits{x};
  return bits.to;
})"},
    {"wrapping_add", "", R"(
template <typename T>
__device__ T wrapping_add(T a, T b) { return T(uint64(a) + uint64(b)); })"},
    {"wrapping_sub", "", R"(
template <typename T>
__device__ T wrapping_sub(T a, T b) { return T(uint64(a) - uint64(b)); })"},
    {"wrapping_mul", "", R"(
template <typename T>
__device__ T wrapping_mul(T a, T b) { return T(uint64(a) * uint64(b)); })"},
    {"wrapping_neg", "", R"(
template <typename T>
__device__ T wrapping_neg(T a) { return T(0 - uint64(a)); })"},
    {"wrapping_abs", "wrapping_neg", R"(
template <typename T>
__device__ T wrapping_abs(T a) { return a > 0 ? a : wrapping_neg(a); })"},
    {"popcount", "", R"(
template <typename T>
__device__ T popcount(T a) { return T(__popcll(uint64(a) << (64 - 8 * sizeof(T)))); })"},
    {"wrapping_shl", "", R"(
template <typename T>
__device__ T wrapping_shl(T a, T count) { return T(uint64(a) << count); })"},
    {"quotient", "", R"(
// For operands that are not negative. By zero it is zero.
template <typename T>
__device__ T quotient(T a, T b) { return b == 0 ? T(0) : T(a / b); })"},
    {"remainder", "", R"(
template <typename T>
__device__ T remainder(T a, T b) { return b == 0 ? T(0) : T(a % b); })"},
    {"floor_div", "wrapping_mul", R"(
template <typename T>
__device__ T floor_div(T a, T b) {
  if (b == 0 || b == -1) return wrapping_mul(a, b);
  return T(a / b - (a % b != 0 && (a < 0) != (b < 0)));
})"},
    {"floor_mod", "", R"(
template <typename T>
__device__ T floor_mod(T a, T b) {
  if (b == 0 || b == -1) return 0;
  const T rest = T(a % b);
  return rest != 0 && (rest < 0) != (b < 0) ? T(rest + b) : rest;
})"},
    {"lesser", "", R"(
template <typename T>
__device__ T lesser(T a, T b) { return a < b ? a : b; })"},
    {"greater", "", R"(
template <typename T>
__device__ T greater(T a, T b) { return a > b ? a : b; })"},
    {"minimum", "", R"(
// Unlike fmin, it passes NaN on.
template <typename T>
__device__ T minimum(T a, T b) { return a < b || a != a ? a : b; }
#if __CUDA_ARCH__ >= 800
__device__ inline float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif)"},
    {"maximum", "", R"(
// Unlike fmax, it passes NaN on.
template <typename T>
__device__ T maximum(T a, T b) { return a > b || a != a ? a : b; }
#if __CUDA_ARCH__ >= 800
__device__ inline float maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif)"},
    {"saturate", "", R"(
template <typename F, typename T>
__device__ T saturate(F x, T lowest, T highest) {
  return x != x ? T(0) : x <= F(lowest) ? lowest : x >= F(highest) ? highest : T(x);
})"},
    {"from_float16", "", R"(
__device__ inline float from_float16(float16 x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
})"},
    {"to_float16", "", R"(
__device__ inline float16 to_float16(float x) {
  float16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
})"},
    {"to_bfloat16", "", R"(
__device__ inline bfloat16 to_bfloat16(float x) {
  bfloat16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
})"},
    {"to_tf32", "", R"(
__device__ inline uint32 to_tf32(uint32 bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
})"},
    {"word", "", R"(
__device__ inline uint32 word(uint16 low, uint16 high) {
  uint32 both;
  asm("mov.b32 %0, {%1, %2};" : "=r"(both) : "h"(low), "h"(high));
  return both;
})"},
    {"coarse_exp", "", R"(
// For x <= 0. The product's rounding adds a relative error of up to 2^-17.
__device__ inline float coarse_exp(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
})"},
    {"swizzle", "", R"(
template <int Line, int Pieces, int Piece>
__device__ int swizzle(int at) {
  constexpr int period = Line * Pieces;
  const uint32 within = (period & (period - 1)) == 0 ? at : at % period + period;
  return at ^ (within / Line % Pieces * Piece);
})"},
    {"shared_address", "", R"(
__device__ inline uint32 shared_address(const void* place) {
  return uint32(__cvta_generic_to_shared(place));
})"},
    {"copy_asynchronously", "shared_address", R"(
// Unless it is wanted, nothing is read, and zeros arrive.
template <int N, typename T>
__device__ void copy_asynchronously(T* to, const T* from, bool is_wanted = true) {
  constexpr int bytes = N * sizeof(T);
  if constexpr (bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
        :: "r"(shared_address(to)), "l"(from), "r"(is_wanted ? 16 : 0) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
        :: "r"(shared_address(to)), "l"(from), "n"(bytes), "r"(is_wanted ? bytes : 0) : "memory");
  }
})"},
    {"commit_copies", "", R"(
__device__ inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
})"},
    {"await_copies", "", R"(
template <int Left>
__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" :: "n"(Left) : "memory");
#endif
})"},
    {"load_matrices", "shared_address", R"(
template <typename T>
__device__ void load_matrices(uint32& a, uint32& b, uint32& c, uint32& d, const T& row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
      : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(shared_address(&row)) : "memory");
})"},
    {"load_transposed_matrices", "shared_address", R"(
template <typename T>
__device__ void load_transposed_matrices(uint32& a, uint32& b, uint32& c, uint32& d, const T& row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
      : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(shared_address(&row)) : "memory");
})"},
    {"take_ticket", "", R"(
__device__ inline void take_ticket(int64& ticket, uint32& counter) {
  __shared__ uint32 taken;
  __syncthreads();
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) taken = atomicAdd(&counter, 1);
  __syncthreads();
  ticket = taken;
})"},
    {"publish", "", R"(
__device__ inline void publish(uint32& state, uint32 value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" :: "l"(&state), "r"(value) : "memory");
})"},
    {"look_back", "", R"(
// A state is 0 until its part has a total, 1 until it has a prefix, and then 2. The part that lies
// `limit` back never has the state 1. A whole warp calls this, and looks at 32 parts at once.
__device__ inline void look_back(int64& distance, const uint32& own, int64 limit) {
  for (int64 first = 1;;) {
    uint32 state = 1;
    if (first + threadIdx.x <= limit) {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
          : "=r"(state) : "l"(&own - first - threadIdx.x) : "memory");
    }
    const uint32 unlike = __ballot_sync(0xffffffff, state != 1);
    const int nearest = __ffs(unlike) - 1;
    if (unlike == 0) {
      first += 32;
    } else if (__shfl_sync(0xffffffff, state, nearest) == 2) {
      __syncwarp();
      distance = first + nearest;
      return;
    }
  }
})"},
    {"copy", "", R"(
// One load and one store, at addresses that are aligned for all N elements.
template <int N, typename T>
__device__ void copy(T* to, const T* from) {
  struct alignas(N * sizeof(T)) Elements { T each[N]; };
  *reinterpret_cast<Elements*>(to) = *reinterpret_cast<const Elements*>(from);
})"},
    {"other_thread", "", R"(
template <typename T>
__device__ T other_thread(T x, int bits) { return T(__shfl_xor_sync(0xffffffff, x, bits)); })"},
    {"Fault", "", R"(
struct Fault {
  int claimed;
  int message;
  int64 values[31];
};)"},
    {"checked", "Fault", R"(
// An index out of range is reported to the host, and becomes 0.
template <typename... Position>
__device__ int64 checked(int64 index, int64 extent, bool& in_range, Fault* fault, int message,
                         Position... position) {
  if (uint64(index) < uint64(extent)) return index;
  if (in_range && atomicCAS(&fault->claimed, 0, 1) == 0) {
    int64* value = fault->values;
    *value++ = index;
    *value++ = extent;
    ((*value++ = position), ...);
    fault->message = message;
  }
  in_range = false;
  return 0;
})"},
    {"atomic_update", "bit_cast", R"(
template <typename Bits, typename T, typename Update>
__device__ void atomic_update(T* place, Update update) {
  for (Bits expected = 0;;) {
    const Bits wanted = bit_cast<Bits>(T(update(bit_cast<T>(expected))));
    const Bits found = atomicCAS(reinterpret_cast<Bits*>(place), expected, wanted);
    if (found == expected) return;
    expected = found;
  }
})"},
    {"atomic_add", "atomic_update", R"(
template <typename T>
__device__ void atomic_add(T* place, T x) { atomicAdd(place, x); }
__device__ inline void atomic_add(int64* place, int64 x) {
  atomicAdd(reinterpret_cast<uint64*>(place), uint64(x));
}
// The instruction flushes denormals to zero, which only a tiny addend can show.
__device__ inline void atomic_add(float* place, float x) {
  if (x == 0) {
    atomicCAS(reinterpret_cast<uint32*>(place), 0x80000000, __float_as_uint(x));  // -0 + x is x.
  } else if (fabsf(x) < 0x1p-100f) {
    atomic_update<uint32>(place, [=](float total) { return total + x; });
  } else {
    atomicAdd(place, x);
  }
})"},
    {"sorts_before", "", R"(
// NaN is the greatest number.
template <bool is_descending, typename T>
__device__ bool sorts_before(T a, T b) {
  return is_descending ? b < a || (b == b && a != a) : a < b || (a == a && b != b);
})"},
    {"sort_row", "sorts_before", R"(
template <bool is_descending, typename T>
__device__ void sort_row(const T* row, int64 length, T* values, int64* positions, int64 count) {
  for (int64 i = 0; i < length; ++i) {
    const T x = row[i];
    int64 place = i < count ? i : count;
    for (; place > 0 && sorts_before<is_descending>(x, values[place - 1]); --place) {
      if (place == count) continue;
      values[place] = values[place - 1];
      positions[place] = positions[place - 1];
    }
    if (place == count) continue;
    values[place] = x;
    positions[place] = i;
  }
})"},
    {"count_below", "", R"(
__device__ inline int64 count_below(int64 key, const int64* sorted, int64 count) {
  int64 first = 0;
  while (first < count) {
    const int64 middle = (first + count) / 2;
    if (sorted[middle] < key) {
      first = middle + 1;
    } else {
      count = middle;
    }
  }
  return first;
})"},
});

}  // namespace

std::string Prelude::use(std::string_view name) {
  const auto* helper = std::ranges::find(helpers, name, &Helper::name);
  ensure(helper != helpers.end(), "the prelude has no such function");
  if (!helper->needs.empty()) use(helper->needs);
  return use(std::string(name), {});
}

std::string Prelude::use(const std::string& name, const std::string& definition) {
  definitions_.try_emplace(name, definition);
  return "texc::" + name;
}

std::string Prelude::text() const {
  std::string functions;
  for (const Helper& helper : helpers) {
    if (definitions_.contains(std::string(helper.name)))
      functions += fmt::format("{}\n", helper.definition);
  }
  for (const auto& [name, definition] : definitions_) {
    if (!definition.empty()) functions += definition + "\n";
  }
  if (functions.empty()) return std::string(type_names);
  return fmt::format("{}\nnamespace texc {{\n{}\n}}  // namespace texc\n", type_names, functions);
}

std::string type_name(DType dtype) {
  if (dtype == Float32) return "float";
  if (dtype == Float64) return "double";
  return dtype == Int32 ? "int" : std::string(to_string(dtype));
}

std::string element_name(DType dtype) { return type_name(dtype == Bool ? UInt8 : dtype); }

}  // namespace texc::codegen::cuda
