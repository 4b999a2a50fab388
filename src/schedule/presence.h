#pragma once

// Regrouping a reduction starts each part from the identity, which must then change nothing.

#include <memory>

#include "ir/reduction.h"

namespace texc::schedule {

/// Whether some result ignores the earlier operands, as "the last one wins" does. No identity can
/// be neutral for such a reducer.
bool lacks_identity(const ir::Combiner& combiner);

/// The combiner with a further, last operand that says whether the others count. Give it `true`
/// with each element. The identity then stands only for no elements at all.
std::shared_ptr<const ir::Combiner> with_presence(const ir::Combiner& combiner);

}  // namespace texc::schedule
