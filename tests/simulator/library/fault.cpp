#include "fault.h"

namespace texc::sim {

void throw_fault(Result result, int thread, fmt::string_view format, fmt::format_args arguments) {
  throw Fault{result, fmt::vformat(format, arguments), thread};
}

}  // namespace texc::sim
