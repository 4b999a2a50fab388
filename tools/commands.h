#pragma once

#include "command_line.h"

namespace texc::cli {

void lower_command(const Request& request);
void run_command(const Request& request);
void bench_command(const Request& request);
void build_command(const Request& request);
void ops_command();

}  // namespace texc::cli
