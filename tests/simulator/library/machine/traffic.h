#pragma once

#include "machine/launch.h"
#include "machine/request.h"

namespace texc::sim {

/// Adds the sectors and bank conflicts that a request would cost on a GPU.
void count_traffic(const Request& request, Counters& counters);

}  // namespace texc::sim
