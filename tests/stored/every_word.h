#pragma once

#include "texc/program.h"

namespace texc::test {

/// A program with each word of version 1 of the stored form, as data/version1.texc holds it. It
/// must never change.
Program every_word();

}  // namespace texc::test
