#include "driver/code_store.h"

#include "driver/stored/build_id.h"
#include "driver/stored/program_format.h"

namespace texc::stored {

CodeStore::CodeStore(const ir::Graph& graph, const BuildOptions& options)
    : cache_(options.cache ? Cache::of_this_user() : std::nullopt),
      is_savable_(options.savable),
      origin_{obstacle_to_storing(graph)},
      is_wanted_((cache_ || is_savable_) && origin_.obstacle.empty()) {
  if (is_wanted_) origin_.program = encode_program(graph, options);
}

CodeStore::CodeStore(SavedKernel saved)
    : cache_(Cache::of_this_user()),
      origin_{.program = std::move(saved.program)},
      program_digest_(saved.program_digest),
      saved_(std::move(saved.code)) {}

Digest CodeStore::key() {
  if (!program_digest_) program_digest_ = origin_.program.digest();
  return origin_.key(*program_digest_);
}

bool CodeStore::find(std::string_view target) {
  origin_.platform = plain_bytes(build_id(), std::string(target));
  // This lets go of the program's constants, so that each can be freed once it is packed.
  if (!is_savable_) program_digest_ = std::exchange(origin_.program, {}).digest();
  std::optional<Record> found;
  if (const auto saved = std::exchange(saved_, {}); saved && saved->is_for(key())) {
    found = saved->record;
  } else if (cache_) {
    found = cache_->find(key());
  }
  if (found) origin_.code = std::move(*found);
  return found.has_value();
}

void CodeStore::keep(Record code) {
  origin_.code = std::move(code);
  if (cache_) cache_->keep(key(), origin_.code);
}

std::shared_ptr<const Origin> CodeStore::origin() && {
  return is_savable_ ? std::make_shared<const Origin>(std::move(origin_)) : nullptr;
}

}  // namespace texc::stored
