#pragma once

#include "driver/stored/record.h"

namespace texc::stored {

/// Compiled code, with proof that it is whole and of the key that it was made for. Without that
/// proof, none of it is decoded or linked.
struct SealedCode {
  Record record;
  Digest digest;  ///< Of `record`.
  Digest seal;

  static SealedCode of(const Record& record, const Digest& key) {
    const Digest digest = record.digest();
    return {record, digest, Digest::of({key, digest})};
  }
  bool is_for(const Digest& key) const { return seal == Digest::of({key, digest}); }

  void write(const Sink& sink) const {
    record.write(sink);
    sink(seal);
  }
  static SealedCode read(Source& source) {
    Record record = Record::read(source);
    const Digest digest = record.digest();
    return {std::move(record), digest, source.digest()};
  }
};

}  // namespace texc::stored
