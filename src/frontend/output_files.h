#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace texc {

struct OutputFile {
  std::string path;
  std::vector<std::string_view> pieces;  ///< Its contents, in order.
};

/// Writes each file in full beside its destination, and only then renames them all into place, so
/// that a failure leaves no partial file and keeps those that exist.
///
/// A symbolic link is followed, and a replaced file keeps its permissions. Devices and pipes cannot
/// be replaced: they are written directly, once all other files are ready.
void write_all_or_none(const std::vector<OutputFile>& files);

}  // namespace texc
