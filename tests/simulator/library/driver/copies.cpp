// Copies and fills. Each blocks the host no more than NVIDIA's manual promises.

#include <bit>
#include <cstring>

#include "driver/queue.h"

namespace texc::sim {
namespace {

/// One end of a copy.
struct End {
  DevicePointer address;
  std::shared_ptr<Allocation> allocation;  ///< Null for pageable host memory.

  bool on_host() const { return allocation == nullptr || allocation->on_host(); }
  std::uint64_t offset() const { return address - allocation->base; }

  void check_live() const {
    if (allocation == nullptr || allocation->state == Allocation::State::Live) return;
    fail(Result::IllegalAddress, "a copy or fill uses {}, which {}", allocation->name(),
         allocation->state == Allocation::State::Freed ? "has been freed"
                                                       : "its stream has not allocated yet");
  }
};

enum class Side : std::uint8_t { Host, Device, Either };

End end_at(DevicePointer address, std::size_t bytes, Side side) {
  const DeviceMemory& memory = driver().memory;
  const bool on_device = DeviceMemory::is_device_address(address);
  if (side == Side::Host && on_device)
    fail(Result::InvalidValue, "{:#x} is not host memory", address);
  End end{address, memory.find(address)};
  const bool pageable =
      end.allocation == nullptr && side != Side::Device && !on_device && address != 0;
  if (!pageable && (end.allocation == nullptr || !end.allocation->holds(address, bytes)))
    fail(Result::InvalidValue, "out-of-range copy or fill of {} bytes {}", bytes,
         memory.locate(address));
  return end;
}

void transfer(const End& to, const End& from, std::size_t bytes) {
  to.check_live();
  from.check_live();
  if (to.allocation != nullptr && from.allocation != nullptr) {
    to.allocation->copy_from(to.offset(), *from.allocation, from.offset(), bytes);
  } else if (from.allocation != nullptr) {
    from.allocation->copy_out(std::bit_cast<std::byte*>(to.address), from.offset(), bytes);
  } else if (to.allocation != nullptr) {
    std::memcpy(to.allocation->bytes + to.offset(), std::bit_cast<std::byte*>(from.address), bytes);
    to.allocation->set_range_written(to.offset(), bytes);
  } else {
    std::memcpy(std::bit_cast<std::byte*>(to.address), std::bit_cast<std::byte*>(from.address),
                bytes);
  }
}

/// `handle` is empty for the calls that are not asynchronous.
void copy(DevicePointer to_address, Side to_side, DevicePointer from_address, Side from_side,
          std::size_t bytes, std::optional<Stream*> handle) {
  Stream& stream = find_stream(handle.value_or(nullptr));
  if (bytes == 0) return;
  const End to = end_at(to_address, bytes, to_side);
  const End from = end_at(from_address, bytes, from_side);
  if (to.address < from.address + bytes && from.address < to.address + bytes)
    fail(Result::InvalidValue, "the two ends of a copy overlap");

  if (from.allocation == nullptr && !to.on_host()) {
    // Pageable memory is staged before the call returns, but need not have reached the device.
    if (!handle) {
      enqueue(stream, {});
      synchronise(stream.end());
    }
    const auto* source = std::bit_cast<const std::byte*>(from.address);
    return enqueue(stream, {[to, staged = std::vector(source, source + bytes)] {
                     transfer(to, {reinterpret_cast<DevicePointer>(staged.data()), nullptr},
                              staged.size());
                   }});
  }
  enqueue(stream, {[=] { transfer(to, from, bytes); }});
  const bool blocks = handle ? to.on_host() && from.on_host() : to.on_host() || from.on_host();
  if (blocks) synchronise(stream.end());
}

Result copy_in(const char* call, DevicePointer to, const void* from, std::size_t bytes,
               std::optional<Stream*> stream) {
  return enter(call, [&] {
    copy(to, Side::Device, reinterpret_cast<DevicePointer>(from), Side::Host, bytes, stream);
  });
}

Result copy_out(const char* call, void* to, DevicePointer from, std::size_t bytes,
                std::optional<Stream*> stream) {
  return enter(call, [&] {
    copy(reinterpret_cast<DevicePointer>(to), Side::Host, from, Side::Device, bytes, stream);
  });
}

template <class T>
Result fill(const char* call, DevicePointer address, T value, std::size_t count,
            std::optional<Stream*> handle) {
  return enter(call, [&] {
    Stream& stream = find_stream(handle.value_or(nullptr));
    if (count == 0) return;
    enqueue(stream, fill_operation(address, value, sizeof(T), count));
    if (!handle && end_at(address, count * sizeof(T), Side::Device).on_host())
      synchronise(stream.end());
  });
}

}  // namespace

Result cuMemcpy(DevicePointer to, DevicePointer from, std::size_t bytes) {
  return enter(__func__, [&] { copy(to, Side::Either, from, Side::Either, bytes, std::nullopt); });
}

Result cuMemcpyHtoD_v2(DevicePointer to, const void* from, std::size_t bytes) {
  return copy_in(__func__, to, from, bytes, std::nullopt);
}

Result cuMemcpyDtoH_v2(void* to, DevicePointer from, std::size_t bytes) {
  return copy_out(__func__, to, from, bytes, std::nullopt);
}

Result cuMemcpyDtoD_v2(DevicePointer to, DevicePointer from, std::size_t bytes) {
  return enter(__func__, [&] { copy(to, Side::Device, from, Side::Device, bytes, std::nullopt); });
}

Result cuMemcpyAsync(DevicePointer to, DevicePointer from, std::size_t bytes, Stream* stream) {
  return enter(__func__, [&] { copy(to, Side::Either, from, Side::Either, bytes, stream); });
}

Result cuMemcpyHtoDAsync_v2(DevicePointer to, const void* from, std::size_t bytes, Stream* stream) {
  return copy_in(__func__, to, from, bytes, stream);
}

Result cuMemcpyDtoHAsync_v2(void* to, DevicePointer from, std::size_t bytes, Stream* stream) {
  return copy_out(__func__, to, from, bytes, stream);
}

Result cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, std::size_t bytes,
                            Stream* stream) {
  return enter(__func__, [&] { copy(to, Side::Device, from, Side::Device, bytes, stream); });
}

Operation fill_operation(DevicePointer address, std::uint32_t value, std::size_t value_bytes,
                         std::size_t count) {
  if (address % value_bytes != 0) fail(Result::InvalidValue, "misaligned fill at {:#x}", address);
  const End to = end_at(address, count * value_bytes, Side::Device);
  return {[=] {
    to.check_live();
    std::byte* bytes = to.allocation->bytes + to.offset();
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(bytes + i * value_bytes, &value, value_bytes);
    to.allocation->set_range_written(to.offset(), count * value_bytes);
  }};
}

Result cuMemsetD8_v2(DevicePointer to, unsigned char value, std::size_t count) {
  return fill(__func__, to, value, count, std::nullopt);
}

Result cuMemsetD16_v2(DevicePointer to, unsigned short value, std::size_t count) {
  return fill(__func__, to, value, count, std::nullopt);
}

Result cuMemsetD32_v2(DevicePointer to, unsigned value, std::size_t count) {
  return fill(__func__, to, value, count, std::nullopt);
}

Result cuMemsetD8Async(DevicePointer to, unsigned char value, std::size_t count, Stream* stream) {
  return fill(__func__, to, value, count, stream);
}

Result cuMemsetD16Async(DevicePointer to, unsigned short value, std::size_t count, Stream* stream) {
  return fill(__func__, to, value, count, stream);
}

Result cuMemsetD32Async(DevicePointer to, unsigned value, std::size_t count, Stream* stream) {
  return fill(__func__, to, value, count, stream);
}

}  // namespace texc::sim
