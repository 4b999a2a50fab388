#pragma once

#include <filesystem>
#include <string>

namespace texc {

/// The regular file that `location` names, from the folder of `owner`. A model or a program may
/// come from anyone, so the file must lie within that folder. An error starts with `subject`, and
/// says what `kind` of file the owner is.
std::filesystem::path file_beside(const std::filesystem::path& owner, const std::string& location,
                                  const std::string& subject, const char* kind);

}  // namespace texc
