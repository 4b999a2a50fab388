#include "runtime/cuda/capture.h"

#include <atomic>
#include <tuple>
#include <utility>

namespace texc::runtime::cuda {
namespace {

constexpr unsigned no_destructor_sync = 1;  // CU_USER_OBJECT_NO_DESTRUCTOR_SYNC
constexpr unsigned move_reference = 1;      // CU_GRAPH_USER_OBJECT_MOVE

struct Kept {
  std::shared_ptr<const void> owner;
  Kept* next = nullptr;
};

/// A stack of those whose graphs have ended.
std::atomic<Kept*> unneeded = nullptr;

/// The driver calls this on a thread of its own, which must not call the driver, as dropping the
/// owner would.
void on_end_of_graph(void* pointer) {
  auto* kept = static_cast<Kept*>(pointer);
  while (!unneeded.compare_exchange_weak(kept->next, kept)) {
  }
}

}  // namespace

void keep_for_graph(GraphHandle graph, std::shared_ptr<const void> owner) {
  auto kept = std::make_unique<Kept>(Kept{std::move(owner)});
  UserObjectHandle object = nullptr;
  driver().create_user_object(&object, kept.get(), on_end_of_graph, 1, no_destructor_sync);
  std::ignore = kept.release();
  driver().retain_user_object(graph, object, 1, move_reference);
}

void release_captured() {
  for (Kept* kept = unneeded.exchange(nullptr); kept != nullptr;)
    delete std::exchange(kept, kept->next);
}

}  // namespace texc::runtime::cuda
