#pragma once

// The longer statements. Each function starts after the keyword, under a `SourceScope` for the
// statement, and stops before the end of the line.

#include "frontend/text/parser.h"
#include "frontend/text/symbols.h"
#include "texc/array_files.h"
#include "texc/schedule.h"

namespace texc::text {

/// In stages.cpp.
Tensor read_placeholder(Parser& parser, Symbols& symbols);
void read_state(Parser& parser, Symbols& symbols);
void read_compute(Parser& parser, Symbols& symbols);
void read_scatter(Parser& parser, Symbols& symbols);
void read_scan(Parser& parser, Symbols& symbols);

/// In constant.cpp.
void read_constant(Parser& parser, Symbols& symbols, ArrayLoader& arrays);

/// In reducer.cpp.
void read_reducer(Parser& parser, Symbols& symbols);

/// In operator_call.cpp.
void read_let(Parser& parser, Symbols& symbols);

/// In schedule_block.cpp.
Schedule read_schedule_block(Parser& parser, const Symbols& symbols);

}  // namespace texc::text
