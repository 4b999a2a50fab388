#include "machine/history.h"

#include <bit>

namespace texc::sim {

bool History::refine(Page& page, int bytes, std::int64_t& budget) {
  if (page.cells.empty() && budget <= 0) return false;
  const int shift = std::countr_zero(static_cast<unsigned>(bytes));
  std::vector<Cell> cells(kPageBytes >> shift);
  if (!page.cells.empty())
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = page.cells[i >> (page.shift - shift)];
  budget -= static_cast<std::int64_t>(cells.size() - page.cells.size());
  page = {shift, std::move(cells)};
  return true;
}

}  // namespace texc::sim
