#include "ir/verify.h"
#include "lower/loops/passes.h"

namespace texc::lowering {

using namespace ir;

void simplify_loops(Function& function, const PassObserver& finished) {
  simplify_statements(function.body);
  tighten_loops(function.body);
  simplify_statements(function.body);
  verify(function, Level::Loops);
  finished("simplify loops");
}

}  // namespace texc::lowering
