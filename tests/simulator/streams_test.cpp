// Work runs late, so that each missing synchronisation shows.

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;

class SimulatedStreams : public DriverTest {
 protected:
  static Stream* make_stream(unsigned flags = kStreamNonBlocking) {
    Stream* stream = nullptr;
    check(cuStreamCreate(&stream, flags));
    return stream;
  }

  static Event* record(Stream* stream) {
    Event* event = nullptr;
    check(cuEventCreate(&event, 0));
    check(cuEventRecord(event, stream));
    return event;
  }

  static int read_in(Stream* stream, DevicePointer address) {
    int value = -1;
    check(cuMemcpyDtoHAsync_v2(&value, address, sizeof value, stream));
    check(cuStreamSynchronize(stream));
    return value;
  }

  /// A zero that has reached the device.
  static DevicePointer zero() {
    const Buffer<int> buffer(1, 0);
    check(cuCtxSynchronize());
    return buffer.address;
  }
};

TEST_F(SimulatedStreams, CaptureWorkInAGraphThatOwnsItsUserObjects) {
  const DevicePointer address = zero();
  Stream* stream = make_stream();
  Graph* graph = nullptr;
  check(cuStreamBeginCapture_v2(stream, 0));
  check(cuMemsetD32Async(address, 7, 1, stream));
  check(cuStreamEndCapture(stream, &graph));
  EXPECT_EQ(read_in(stream, address), 0);

  int ends = 0;
  const auto count = [](void* counter) { ++*static_cast<int*>(counter); };
  UserObject* object = nullptr;
  Graph* executable = nullptr;
  check(cuUserObjectCreate(&object, &ends, count, 1, kUserObjectNoDestructorSync));
  check(cuGraphRetainUserObject(graph, object, 1, kGraphUserObjectMove));
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  check(cuGraphDestroy(graph));
  check(cuGraphLaunch(executable, stream));
  check(cuGraphExecDestroy(executable));
  EXPECT_EQ(ends, 0);
  EXPECT_EQ(read_in(stream, address), 7);
  EXPECT_EQ(ends, 1);
}

TEST_F(SimulatedStreams, SpoilACaptureIfTheHostWaits) {
  Stream* stream = make_stream();
  Graph* graph = nullptr;
  check(cuStreamBeginCapture_v2(stream, 0));
  EXPECT_TRUE(reports(cuStreamSynchronize(stream), StreamCaptureUnsupported, {"capturing"}));
  EXPECT_TRUE(reports(cuStreamEndCapture(stream, &graph), StreamCaptureInvalidated, {"spoiled"}));
  EXPECT_EQ(cuStreamSynchronize(stream), Success);
}

TEST_F(SimulatedStreams, DoNothingUntilTheHostWaits) {
  const Buffer<int> buffer(1, 5);
  int value = 0;
  check(cuMemcpyDtoHAsync_v2(&value, buffer.address, 4, nullptr));
  EXPECT_EQ(value, 0);
  EXPECT_EQ(texc_sim_pending_operations(), 2U);
  EXPECT_EQ(cuStreamQuery(nullptr), NotReady);
  EXPECT_EQ(value, 0);
  EXPECT_EQ(cuStreamQuery(nullptr), Success);
  EXPECT_EQ(value, 5);
}

TEST_F(SimulatedStreams, AreOrderedOnlyByEvents) {
  const DevicePointer address = zero();
  Stream* writer = make_stream();
  Stream* reader = make_stream();
  check(cuMemsetD32Async(address, 1, 1, writer));
  Event* written = record(writer);
  check(cuMemsetD32Async(address, 2, 1, writer));
  EXPECT_EQ(read_in(reader, address), 0);
  EXPECT_EQ(read_in(nullptr, address), 0);
  check(cuStreamWaitEvent(reader, written, 0));
  EXPECT_EQ(read_in(reader, address), 1);
}

TEST_F(SimulatedStreams, TakeTurnsWithTheDefaultStreamIfTheyBlock) {
  const DevicePointer address = zero();
  Stream* stream = make_stream(0);
  check(cuMemsetD32Async(address, 1, 1, stream));
  EXPECT_EQ(read_in(nullptr, address), 1);
  check(cuMemsetD32_v2(address, 2, 1));
  EXPECT_EQ(read_in(stream, address), 2);
}

TEST_F(SimulatedStreams, FinishTheirWorkWhenDestroyed) {
  const DevicePointer address = zero();
  Stream* stream = make_stream();
  check(cuMemsetD32Async(address, 1, 1, stream));
  check(cuStreamDestroy_v2(stream));
  check(cuCtxSynchronize());
  EXPECT_EQ(read_in(nullptr, address), 1);
}

TEST_F(SimulatedStreams, StagePageableMemoryAtOnceButReadPinnedMemoryLate) {
  const DevicePointer address = zero();
  int value = 1;
  check(cuMemcpyHtoDAsync_v2(address, &value, 4, nullptr));
  value = 2;
  EXPECT_EQ(read_in(nullptr, address), 1);

  check(cuMemHostRegister_v2(&value, 4, 0));
  check(cuMemcpyHtoDAsync_v2(address, &value, 4, nullptr));
  value = 3;
  EXPECT_EQ(read_in(nullptr, address), 3);
  check(cuMemHostUnregister(&value));
}

TEST_F(SimulatedStreams, AllocateAndFreeInOrder) {
  Stream* owner = make_stream();
  Stream* other = make_stream();
  DevicePointer address = 0;
  check(cuMemAllocAsync(&address, 4, owner));
  check(cuMemsetD32Async(address, 1, 1, other));
  EXPECT_TRUE(reports(cuStreamSynchronize(other), IllegalAddress, {"not allocated yet"}));

  check(cuMemsetD32Async(address, 2, 1, owner));
  int value = 0;
  check(cuMemcpyDtoHAsync_v2(&value, address, 4, owner));
  check(cuMemsetD32Async(address, 3, 1, other));
  check(cuMemFreeAsync(address, owner));
  EXPECT_TRUE(reports(cuMemFreeAsync(address, owner), InvalidValue, {"freed twice"}));
  check(cuStreamSynchronize(owner));
  EXPECT_EQ(value, 2);
  EXPECT_TRUE(reports(cuStreamSynchronize(other), IllegalAddress, {"has been freed"}));
}

TEST_F(SimulatedStreams, TimeEventsOnceTheyHaveHappened) {
  Event* start = record(nullptr);
  int calls = 0;
  check(cuLaunchHostFunc(nullptr, [](void* count) { ++*static_cast<int*>(count); }, &calls));
  Event* end = record(nullptr);
  float milliseconds = -1;
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, start, end), NotReady);
  check(cuEventSynchronize(start));
  EXPECT_EQ(calls, 0);
  check(cuEventSynchronize(end));
  EXPECT_EQ(calls, 1);
  check(cuEventElapsedTime(&milliseconds, start, end));
  EXPECT_GE(milliseconds, 0);
}

}  // namespace
}  // namespace texc::sim
