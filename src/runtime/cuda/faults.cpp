#include "runtime/cuda/faults.h"

#include <algorithm>
#include <list>

#include "base/fill_in.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/program.h"

namespace texc::runtime::cuda {
namespace {

/// A `Fault` that calls in flight may yet write.
struct PendingFault {
  std::weak_ptr<const void> thread;
  const Gpu* gpu;
  StreamHandle stream;
  Messages messages;
  Array record;
};

struct PendingFaults {
  std::mutex mutex;
  std::list<PendingFault> oldest_first;
};

PendingFaults& pending_faults() {
  static auto* const all = new PendingFaults;
  return *all;
}

/// Unlike a thread's id, this expires with the thread and is never reused.
const std::shared_ptr<const void>& this_thread() {
  thread_local const std::shared_ptr<const void> token = std::make_shared<char>();
  return token;
}

bool is_ours(const PendingFault& pending) { return pending.thread.lock() == this_thread(); }

std::list<PendingFault> take_pending_faults(const Gpu& gpu) {
  PendingFaults& all = pending_faults();
  const std::lock_guard lock(all.mutex);
  std::list<PendingFault> taken;
  for (auto next = all.oldest_first.begin(); next != all.oldest_first.end();) {
    const auto pending = next++;
    if (pending->gpu == &gpu && (is_ours(*pending) || pending->thread.expired())) {
      taken.splice(taken.end(), all.oldest_first, pending);
    }
  }
  return taken;
}

[[noreturn]] void report(const Fault& fault, const std::vector<std::string>& messages) {
  ensure(fault.message >= 0 && fault.message < std::ssize(messages), "a fault has a message");
  std::vector<std::string> values;
  for (const std::int64_t value : fault.values) values.push_back(std::to_string(value));
  throw Error(fill_in(messages[fault.message], values));
}

}  // namespace

Address fault_record(const Queue& queue, const Messages& messages, std::optional<Array>* kept) {
  const Array* own = kept != nullptr && kept->has_value() ? &kept->value() : nullptr;
  const auto use = [&](const Array& record) {
    if (kept != nullptr && own == nullptr) kept->emplace(record);
    return address_of(record.data());
  };
  PendingFaults& all = pending_faults();
  {
    const std::lock_guard lock(all.mutex);
    const auto found = std::ranges::find_if(all.oldest_first, [&](const PendingFault& pending) {
      if (own != nullptr) return pending.record.data() == own->data();
      return pending.messages == messages && pending.gpu == &queue.gpu() &&
             pending.stream == queue.stream() && is_ours(pending);
    });
    if (found != all.oldest_first.end()) return use(found->record);
  }
  const Array record = own != nullptr ? *own : new_array_in_order(queue, UInt8, {sizeof(Fault)});
  driver().fill(address_of(record.data()), 0, sizeof(Fault), queue.stream());
  const std::lock_guard lock(all.mutex);
  all.oldest_first.push_back({this_thread(), &queue.gpu(), queue.stream(), messages, record});
  return use(record);
}

void synchronize(const Queue& queue) {
  queue.refuse_capture("a wait for the device");
  const std::list<PendingFault> taken = take_pending_faults(queue.gpu());
  // Another stream may have been destroyed since, so only the device can be asked to wait for it.
  // And one handle, that of the per-thread stream, means another stream on each thread.
  const auto elsewhere = [&](const PendingFault& pending) {
    return pending.stream != queue.stream() || !is_ours(pending);
  };
  if (std::ranges::any_of(taken, elsewhere)) queue.gpu().wait();
  queue.wait();

  for (const PendingFault& pending : taken) {
    Fault fault{};
    driver().download(&fault, address_of(pending.record.data()), sizeof fault, queue.stream());
    queue.wait();
    if (fault.claimed != 0) report(fault, *pending.messages);
  }
}

}  // namespace texc::runtime::cuda
