// Each bad access is planted and caught, beside the nearest good one.

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedMemory = KernelTest;

TEST_F(SimulatedMemory, CatchesGlobalAccessOutOfRange) {
  const Loaded k = kernel("int* a, long long from, long long to", "a[to + t] = a[from + t];");
  const Buffer<int> a(10, 0);
  const auto run = [&](std::int64_t from, std::int64_t to) {
    return k.run(blocks_of(1, 4), a, from, to);
  };
  EXPECT_EQ(run(0, 6), Success);
  EXPECT_TRUE(reports(run(0, 7), IllegalAddress,
                      {"kernel k, block (0, 0, 0), thread (3, 0, 0): out-of-range 4-byte write at "
                       "offset 40 of the allocation of 40 bytes",
                       "PTX line", "st.global"}));
  EXPECT_TRUE(reports(run(-1, 4), IllegalAddress, {"thread (0, 0, 0)", "read at offset -4"}));
  EXPECT_TRUE(reports(run(std::int64_t{1} << 30, 4), IllegalAddress, {"offset 4294967296"}));
}

TEST_F(SimulatedMemory, LetsAVectorReadOnlyItsLastElementPastTheEnd) {
  const Loaded k = kernel("int4* a, int4* b", "*b = a[1];");
  const Buffer<int> b(4, 0);
  EXPECT_EQ(k.run(blocks_of(1, 1), Buffer<int>(7, 1), b), Success);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 1), Buffer<int>(6, 1), b), IllegalAddress,
                      {"out-of-range 16-byte read"}));
}

TEST_F(SimulatedMemory, CatchesAVectorThatHangsOverTheEnd) {
  const Loaded k = kernel("int4* a", "a[t] = int4{t, t, t, t};");
  EXPECT_EQ(k.run(blocks_of(1, 2), Buffer<int>(8)), Success);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 2), Buffer<int>(7)), IllegalAddress,
                      {"16-byte write at offset 16"}));
}

TEST_F(SimulatedMemory, ReachesOffsetsPastFourGigabytes) {
  const std::int64_t far = (std::int64_t{1} << 32) + 5;
  const Buffer<char> huge(far + 1);
  check(kernel("char* a, long long i", "a[i] = 9;").run(blocks_of(1, 1), huge, far));
  char value = 0;
  check(cuMemcpyDtoH_v2(&value, huge.address + far, 1));
  EXPECT_EQ(value, 9);
}

TEST_F(SimulatedMemory, CatchesMisalignment) {
  const Loaded k = kernel("float4* a", "a[0] = a[1];");
  const Buffer<float> a(16, 0);
  EXPECT_EQ(k.run(blocks_of(1, 1), a.address + 16), Success);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 1), a.address + 8), MisalignedAddress,
                      {"misaligned 16-byte read"}));
}

TEST_F(SimulatedMemory, AlignsSharedMemoryOnlyAsDeclared) {
  const std::string use = "s[2]; asm volatile(\"st.v2.b32 [%0], {1, 2};\" :: \"l\"(s));";
  const Shape shape = blocks_of(1, 1);
  EXPECT_EQ(kernel("", "__shared__ __align__(8) int " + use).run(shape), Success);
  EXPECT_TRUE(reports(kernel("", "__shared__ int " + use).run(shape), MisalignedAddress,
                      {"shared variable"}));
}

TEST_F(SimulatedMemory, CatchesPointersThatTheDeviceCannotUse) {
  const Loaded k = kernel("int* a", "*a = 1;");
  const Shape one = blocks_of(1, 1);
  int on_host = 0;
  EXPECT_TRUE(reports(k.run(one, &on_host), IllegalAddress, {"not device memory"}));
  EXPECT_TRUE(reports(k.run(one, nullptr), IllegalAddress, {"at 0x0"}));

  const Buffer<int> freed(1);
  check(cuMemFreeAsync(freed.address, nullptr));
  EXPECT_TRUE(reports(k.run(one, freed), IllegalAddress, {"has been freed"}));

  Context* second = nullptr;
  check(cuCtxCreate_v2(&second, 0, 1));
  const Buffer<int> elsewhere(1);
  EXPECT_TRUE(reports(k.run(one, elsewhere), InvalidHandle, {"not current"}));
  check(cuCtxPopCurrent_v2(nullptr));
  EXPECT_TRUE(reports(k.run(one, elsewhere), IllegalAddress, {"on device 1"}));
  check(cuCtxDestroy_v2(second));
}

TEST_F(SimulatedMemory, CatchesAnOverrunFromOneSharedArrayToTheNext) {
  const Loaded k = kernel("int i, int j", R"(
    __shared__ volatile int first[8], second[8];
    extern __shared__ volatile int dynamic[];
    second[0] = first[i] = 1;
    dynamic[j] = 1;)");
  const Shape shape{{1, 1, 1}, {1, 1, 1}, 16};
  EXPECT_EQ(k.run(shape, 7, 3), Success);
  EXPECT_TRUE(reports(k.run(shape, 8, 3), IllegalAddress, {"offset 32", "first", "of 32 bytes"}));
  EXPECT_TRUE(reports(k.run(shape, -1, 3), IllegalAddress, {"offset -4"}));
  EXPECT_TRUE(reports(k.run(shape, 7, 4), IllegalAddress, {"dynamic of 16 bytes"}));
}

TEST_F(SimulatedMemory, CatchesLocalAndConstantAccessOutOfRange) {
  const Loaded k(compile(R"(
    __constant__ int table[4] = {1, 2, 3, 4};
    KERNEL k(int* out, int i, int j) { int local[4] = {5, 6, 7, 8}; local[j % 4] = 0; *out = local[i] + table[j]; })"));
  const Buffer<int> out(1);
  check(k.run(blocks_of(1, 1), out, 3, 2));
  EXPECT_EQ(out.read()[0], 11);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 1), out, 4, 0), IllegalAddress, {"local memory"}));
  EXPECT_TRUE(reports(k.run(blocks_of(1, 1), out, 0, 4), IllegalAddress, {"offset 16"}));
}

TEST_F(SimulatedMemory, CatchesUninitialisedSharedMemoryInEachBlock) {
  const Loaded k = kernel("int* out, int writers", R"(
    __shared__ int s[64];
    if (blockIdx.x == 0 || t < writers) s[t] = t;
    __syncthreads();
    out[blockIdx.x * 64 + t] = s[63 - t];)");
  const Buffer<int> out(128);
  EXPECT_EQ(k.run(blocks_of(2, 64), out, 64), Success);
  EXPECT_TRUE(
      reports(k.run(blocks_of(2, 64), out, 63), LaunchFailed,
              {"block (1, 0, 0), thread (0, 0, 0): uninitialised 4-byte read at offset 252"}));
}

TEST_F(SimulatedMemory, LetsOnlyTheLastOfFourSharedElementsBeUninitialised) {
  const Loaded k = kernel("int* out, int writers", R"(
    __shared__ int4 s;
    if (t < writers) (&s.x)[t] = t;
    __syncthreads();
    const int4 all = s;
    out[t] = all.x + all.y + all.z + (writers > 3 ? all.w : 0);)");
  const Buffer<int> out(4);
  check(k.run(blocks_of(1, 4), out, 3));
  EXPECT_EQ(out.read()[0], 3);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 4), out, 2), LaunchFailed, {"uninitialised"}));
}

TEST_F(SimulatedMemory, CanGiveGarbageForUnwrittenSharedMemory) {
  const Loaded k = kernel("int* out", "__shared__ int s[2]; s[out[0]] = 1; out[0] = s[out[1]];");
  const Buffer<int> out(std::vector{0, 1});
  set("TEXC_SIM_UNWRITTEN", "garbage");
  check(k.run(blocks_of(1, 1), out));
  EXPECT_EQ(out.read()[0], 0x7b7b7b7b);
}

TEST_F(SimulatedMemory, CatchesUninitialisedGlobalMemoryToTheByteAndThroughCopies) {
  const Loaded k = kernel("int* a", "a[t] += 1;");
  const Buffer<int> a(2);
  const Buffer<int> copy(2, 0);
  check(cuMemsetD8_v2(a.address, 0, 7));
  check(cuMemcpyDtoD_v2(copy.address, a.address, 8));
  EXPECT_EQ(k.run(blocks_of(1, 1), copy), Success);
  EXPECT_TRUE(
      reports(k.run(blocks_of(1, 2), copy), LaunchFailed, {"thread (1, 0, 0): uninitialised"}));
  EXPECT_TRUE(reports(kernel("int* a", "atomicAdd(a + 1, 1);").run(blocks_of(1, 1), a),
                      LaunchFailed, {"uninitialised 4-byte atomic"}));
}

TEST_F(SimulatedMemory, LetsAnAtomicOverhangIfItChangesNothingThere) {
  const Loaded k = kernel("unsigned* word, unsigned add", "atomicAdd(word, add);");
  const Buffer<char> bytes(3, 1);
  check(k.run(blocks_of(1, 1), bytes, 0x020000U));
  EXPECT_EQ(bytes.read(), (std::vector<char>{1, 1, 3}));
  EXPECT_TRUE(reports(k.run(blocks_of(1, 1), bytes, 0x01000000U), IllegalAddress,
                      {"out-of-range 4-byte atomic"}));
}

TEST_F(SimulatedMemory, CatchesACachedReadOfWhatTheLaunchWrote) {
  const Loaded k = kernel("int* a, int* b", "a[0] = 1; __syncthreads(); a[1] = __ldg(b);");
  const Buffer<int> a(2);
  EXPECT_EQ(k.run(blocks_of(1, 1), a, Buffer<int>(1, 0)), Success);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 1), a, a), LaunchFailed, {"non-coherent"}));
}

}  // namespace
}  // namespace texc::sim
