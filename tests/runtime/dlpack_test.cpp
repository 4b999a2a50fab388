#include "texc/dlpack.h"

#include <dlpack/dlpack.h>

#include "support/errors.h"

#ifndef DLPACK_MAJOR_VERSION
/// What DLPack 1.0 adds to an older header.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace texc::test {
namespace {

using Extents = std::vector<std::int64_t>;

Extents listed(std::span<const std::int64_t> values) { return {values.begin(), values.end()}; }

struct DLPack : ::testing::Test {
  std::array<float, 8> data{};
  Extents shape{2, 3};
  DLTensor tensor{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 8};
};

TEST_F(DLPack, IsViewedInPlace) {
  const View dense = from_dlpack(tensor);
  EXPECT_EQ(dense.data(), &data[2]);
  EXPECT_EQ(dense.dtype(), Float32);
  EXPECT_EQ(listed(dense.strides()), (Extents{3, 1}));
  EXPECT_FALSE(dense.read_only());

  Extents strides{1, 2};
  tensor.strides = strides.data();
  tensor.device.device_type = kDLCUDA;
  const View strided = from_dlpack(DLManagedTensor{tensor, nullptr, nullptr});
  EXPECT_EQ(listed(strided.shape()), shape);
  EXPECT_EQ(listed(strided.strides()), strides);
  EXPECT_EQ(strided.device(), Device::Cuda);
}

TEST_F(DLPack, RefusesWhatTexcLacks) {
  const auto refused_with = [&](auto change, const std::string& words) {
    DLManagedTensorVersioned changed{{1, 3}, nullptr, nullptr, 0, tensor};
    change(changed);
    return refuses([&] { from_dlpack(changed); }, {words});
  };
  EXPECT_TRUE(refused_with([](auto& m) { m.version.major = 2; }, "version 2"));
  EXPECT_TRUE(refused_with([](auto& m) { m.dl_tensor.dtype.lanes = 4; }, "4 lanes"));
  EXPECT_TRUE(refused_with([](auto& m) { m.dl_tensor.dtype.bits = 8; }, "8 bits"));
  EXPECT_TRUE(refused_with([](auto& m) { m.dl_tensor.ndim = 13; }, "13 dimensions"));
  EXPECT_TRUE(refused_with([](auto& m) { m.dl_tensor.device.device_type = kDLMetal; }, "type 8"));
}

TEST_F(DLPack, KeepsAnArrayAliveUntilItsDeleterIsCalled) {
  struct Owner : View {
    std::shared_ptr<int> memory;
  };
  const auto memory = std::make_shared<int>();
  auto* managed = to_dlpack<DLManagedTensor>(Owner{view(memory.get(), {}), memory});
  EXPECT_EQ(managed->dl_tensor.data, memory.get());
  EXPECT_EQ(memory.use_count(), 2);
  managed->deleter(managed);
  EXPECT_EQ(memory.use_count(), 1);
}

TEST_F(DLPack, CarriesEveryType) {
  const std::map<DType, std::pair<int, int>> known{{Bool, {6, 8}},
                                                   {Int16, {kDLInt, 16}},
                                                   {UInt64, {kDLUInt, 64}},
                                                   {Float16, {kDLFloat, 16}},
                                                   {BFloat16, {kDLBfloat, 16}},
                                                   {Complex128, {kDLComplex, 128}}};
  for (int i = 0; i <= static_cast<int>(Complex128); ++i) {
    const Array array(static_cast<DType>(i), shape);
    auto* managed = to_dlpack<DLManagedTensorVersioned>(array);
    const View back = from_dlpack(*managed);
    EXPECT_EQ(back.dtype(), array.dtype());
    EXPECT_EQ(back.data(), array.data());
    EXPECT_EQ(listed(back.shape()), shape);
    if (const auto found = known.find(array.dtype()); found != known.end()) {
      EXPECT_EQ(managed->dl_tensor.dtype.code, found->second.first);
      EXPECT_EQ(managed->dl_tensor.dtype.bits, found->second.second);
    }
    managed->deleter(managed);
  }
}

TEST_F(DLPack, NeverMakesReadOnlyMemoryWritable) {
  const View constant = view(std::as_const(data).data(), {8});
  auto* managed = to_dlpack<DLManagedTensorVersioned>(constant);
  EXPECT_TRUE(from_dlpack(*managed).read_only());
  managed->deleter(managed);
  EXPECT_TRUE(refuses([&] { to_dlpack<DLManagedTensor>(constant); }, {"read-only", "Versioned"}));
}

}  // namespace
}  // namespace texc::test
