#pragma once

#include "command_line.h"

namespace texc::cli {

void lower_command(Request request);
void run_command(Request request);
void bench_command(Request request);
void tune_command(Request request);
void build_command(Request request);
void export_command(Request request);
void ops_command();

}  // namespace texc::cli
