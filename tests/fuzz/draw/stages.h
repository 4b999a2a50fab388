#pragma once

// Each of these tries to add a random statement to a draft, and tells whether it has.

#include "fuzz/draw/draft.h"

namespace texc::fuzz {

/// A stage of any kind that the language has.
bool add_stage(Draft& draft);

/// One or two states, with the stages of their step.
bool add_recurrence(Draft& draft);

/// A reduction of as many rows as a mask chooses.
bool add_selection(Draft& draft);

/// A call of a library operator, or a gradient.
bool add_operator(Draft& draft);

/// A layer over an image with 16 or more channels, where a convolution's weights are constant.
bool add_layer(Draft& draft, Words& constants);

/// A sum of products of narrow integers, which may have zero points and scales.
bool add_narrow_product(Draft& draft, Words& constants);

/// Attention in one of its spellings, or a product of halves or bytes, as tensor cores take them.
bool add_tiled_stages(Draft& draft);

}  // namespace texc::fuzz
