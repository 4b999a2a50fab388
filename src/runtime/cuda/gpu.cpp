#include "runtime/cuda/gpu.h"

#include <map>

namespace texc::runtime::cuda {
namespace {

/// Writing this much takes any GPU many times as long as the pause of a wait.
constexpr std::size_t most_retired_bytes = std::size_t{256} << 20U;
constexpr std::size_t most_retired_blocks = 1024;

int device_count() {
  int count = 0;
  driver().device_count(&count);
  return count;
}

int handle_of(int ordinal) {
  int handle = 0;
  driver().device(&handle, ordinal);
  return handle;
}

struct OpenGpus {
  std::mutex mutex;
  std::map<int, Gpu*> by_ordinal;
};

OpenGpus& open_gpus() {
  static auto* const gpus = new OpenGpus;
  return *gpus;
}

}  // namespace

int attribute_of(int ordinal, DeviceAttribute attribute) {
  int value = 0;
  driver().device_attribute(&value, attribute, handle_of(ordinal));
  return value;
}

std::string name_of(int ordinal) {
  std::array<char, 256> name{};
  driver().device_name(name.data(), static_cast<int>(name.size()) - 1, handle_of(ordinal));
  return name.data();
}

int architecture_of(int ordinal) {
  return 10 * attribute_of(ordinal, DeviceAttribute::CapabilityMajor) +
         attribute_of(ordinal, DeviceAttribute::CapabilityMinor);
}

void check_ordinal(int ordinal) {
  const int count = device_count();
  if (ordinal >= 0 && ordinal < count) return;
  fail("there is no CUDA device {}: this process sees {}", ordinal,
       counted(count, "device", "devices"));
}

int ordinal_of_current_context() {
  ContextHandle context = nullptr;
  driver().current_context(&context);
  if (context == nullptr) return 0;
  int handle = 0;
  driver().current_device(&handle);
  for (int ordinal = device_count(); ordinal-- > 0;) {
    if (handle_of(ordinal) == handle) return ordinal;
  }
  bug("the current context has no device");
}

ContextScope::ContextScope(ContextHandle context) { driver().push_context(context); }

ContextScope::~ContextScope() {
  ContextHandle popped = nullptr;
  driver().pop_context.clean_up(&popped);
}

Gpu& Gpu::at(int ordinal) {
  OpenGpus& gpus = open_gpus();
  const std::lock_guard lock(gpus.mutex);
  const auto found = gpus.by_ordinal.find(ordinal);
  if (found != gpus.by_ordinal.end()) return *found->second;
  check_ordinal(ordinal);
  return *gpus.by_ordinal.emplace(ordinal, new Gpu(ordinal)).first->second;
}

std::vector<Gpu*> Gpu::all_open() {
  OpenGpus& gpus = open_gpus();
  const std::lock_guard lock(gpus.mutex);
  std::vector<Gpu*> all;
  for (const auto& [ordinal, gpu] : gpus.by_ordinal) all.push_back(gpu);
  return all;
}

Gpu::Gpu(int ordinal)
    : ordinal_(ordinal),
      max_grid_{attribute_of(ordinal, DeviceAttribute::MaxGridX),
                attribute_of(ordinal, DeviceAttribute::MaxGridY),
                attribute_of(ordinal, DeviceAttribute::MaxGridZ)} {
  driver().retain_primary_context(&context_, handle_of(ordinal));
  if (attribute_of(ordinal, DeviceAttribute::HasMemoryPools) == 0) return;

  // By default a pool empties at each synchronisation. This one keeps what ordinary calls need, and
  // is texc's own so that the host's pool keeps its settings.
  const ContextScope scope(context_);
  const PoolProperties properties{.ordinal = ordinal};
  std::uint64_t kept_bytes = std::uint64_t{2} << 30U;
  driver().create_pool(&pool_, &properties);
  driver().set_pool_attribute(pool_, PoolAttribute::ReleaseThreshold, &kept_bytes);
}

void Gpu::retire(Address address, std::size_t bytes) noexcept {
  std::unique_lock lock(mutex_);
  retired_.push_back(address);
  retired_bytes_ += bytes;
  if (retired_bytes_ < most_retired_bytes && retired_.size() < most_retired_blocks) return;
  const std::vector<Address> blocks = std::exchange(retired_, {});
  retired_bytes_ = 0;
  lock.unlock();
  clean_up_in(*this, [&](const Driver& api) {
    if (api.wait_for_context.attempt() != Status::Success) return;
    for (const Address block : blocks) api.free.clean_up(block);
  });
}

void Gpu::wait() {
  std::unique_lock lock(mutex_);
  const std::vector<Address> blocks = std::exchange(retired_, {});
  retired_bytes_ = 0;
  lock.unlock();
  const ContextScope scope(context_);
  driver().wait_for_context();
  for (const Address block : blocks) driver().free(block);
}

}  // namespace texc::runtime::cuda
