#pragma once

// Regrouping a reduction starts each part from the identity, which must then change nothing.

#include <memory>

#include "ir/reduction.h"

namespace texc::ir {

/// Whether there is no proof that combining a number with the identity gives that number. "The last
/// one wins" has no such identity, and a user may give a starting value in place of one.
bool lacks_identity(const Combiner& combiner);

/// The combiner with a further, last operand that says whether the others count. Give it `true`
/// with each element. The identity then stands only for no elements at all.
std::shared_ptr<const Combiner> with_presence(const Combiner& combiner);

}  // namespace texc::ir
