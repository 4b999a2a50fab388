#include "schedule/import/step_buffers.h"

#include <algorithm>

#include "base/unique_names.h"
#include "ir/rebuild.h"
#include "texc/maths.h"
#include "texc/recurrence.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Makes an axis itself the index of a scatter's dimension, where the index adds a number to it.
Stage with_plain_index(Stage scatter, std::size_t d) {
  const auto [place, offset] = moving_axis(scatter, d).value();
  const Axis old = scatter.axes[place];
  scatter = map_expressions(std::move(scatter), Substituter(Substitution{{old, old - offset}}));
  scatter.axes[place] = Axis(old, simplify(old.lo() + offset), simplify(old.hi() + offset));
  scatter.index[d] = old;
  return scatter;
}

std::string axis_name(const Stage& stage, std::size_t d) {
  if (stage.kind == StageKind::Order) return name_of(axes_of(stage.shape)[d]);
  return name_of(stage.axes[moving_axis(stage, d).value().position]);
}

}  // namespace

StepBuffers::StepBuffers(const Graph& graph, const std::vector<Work>& order, Plan& plan,
                         BufferTable& buffers)
    : graph_(graph), plan_(plan), buffers_(buffers) {
  note_loops(order, {});
  if (loops_.empty()) return;
  for (const Tensor& output : graph.outputs) note_read(output, 0);
  for (const StagePtr& stage : graph.stages) {
    if (stage->is_alias()) continue;
    for (const Tensor& input : stage->inputs()) note_read(input, common_depth(*stage, input));
    // A scatter cannot be computed just where it is read.
    if (const std::size_t depth = loops_around(stage.get()).size();
        depth > 0 && stage->kind == StageKind::Scatter)
      note_read({stage, 0}, depth - 1);
  }
}

void StepBuffers::note_loops(const std::vector<Work>& works, Loops around) {
  for (const Work& work : works) {
    if (const auto* stage = std::get_if<StagePtr>(&work)) {
      if (!around.empty()) loops_[stage->get()] = around;
      continue;
    }
    const StepLoop& loop = *std::get<std::shared_ptr<const StepLoop>>(work);
    around.push_back(&loop);
    note_loops(loop.step, around);
    around.pop_back();
    for (const auto& [reader, reads] : loop.reads_back) {
      for (const auto& [read, reach] : reads) note_read(tensor_of(read), around.size());
    }
  }
}

/// It is read beyond the present step of all but the outermost `depth` loops.
void StepBuffers::note_read(const Tensor& tensor, std::size_t depth) {
  if (depth >= depth_of(tensor)) return;
  const Stage* stage = graph_.definitions(tensor).stage().get();
  std::size_t& from = kept_from_.try_emplace(stage, depth + 1).first->second;
  from = std::min(from, depth + 1);
}

const StepBuffers::Loops& StepBuffers::loops_around(const Stage* stage) const {
  static const Loops none;
  const auto found = loops_.find(stage);
  return found == loops_.end() ? none : found->second;
}

std::size_t StepBuffers::depth_of(const Tensor& tensor) const {
  return loops_around(graph_.definitions(tensor).stage().get()).size();
}

std::size_t StepBuffers::common_depth(const Stage& reader, const Tensor& tensor) const {
  const Loops& own = loops_around(&reader);
  return std::ranges::mismatch(own, loops_around(graph_.definitions(tensor).stage().get())).in1 -
         own.begin();
}

bool StepBuffers::is_kept(const Stage* stage, std::size_t depth) const {
  const auto found = kept_from_.find(stage);
  return found != kept_from_.end() && found->second <= depth;
}

BufferPtr StepBuffers::buffer_like(const Tensor& tensor, const char* suffix) {
  const Buffer& whole = *buffers_.at(key_of(tensor));
  return plan_.add_buffer(whole.name + suffix, whole.dtype, whole.shape, Buffer::Kind::Scratch);
}

BufferPtr StepBuffers::present(const Tensor& tensor, std::size_t depth) {
  const Tensor source = graph_.definitions(tensor);
  if (!is_kept(source.stage().get(), depth)) return buffers_.at(key_of(source));
  BufferPtr& buffer = present_[{key_of(source), depth}];
  if (!buffer) buffer = buffer_like(source, "_now");
  return buffer;
}

BufferPtr StepBuffers::earlier(const Tensor& tensor, std::size_t depth) {
  const Tensor source = graph_.definitions(tensor);
  BufferPtr& buffer = earlier_[{key_of(source), depth}];
  if (!buffer) buffer = buffer_like(source, "_earlier");
  return buffer;
}

BufferPtr StepBuffers::seen_by(const Stage& reader, const Tensor& tensor) {
  return present(tensor, common_depth(reader, tensor));
}

Tensor StepBuffers::stand_in(const Tensor& tensor, const BufferPtr& buffer) {
  if (const auto known = stand_ins_.find(buffer); known != stand_ins_.end()) return known->second;
  Tensor own = state(tensor.shape(), tensor.dtype(), buffers_.at(key_of(tensor))->name);
  buffers_[key_of(own)] = buffer;
  stand_ins_.emplace(buffer, own);
  return own;
}

Stage StepBuffers::redirected(const Stage& stage, const std::function<Expr(const Expr&)>& meaning) {
  Stage result = map_expressions(stage, meaning);
  const Loops& loops = loops_around(&stage);
  if (graph_.definitions.empty()) return result;

  ExprMap<std::size_t> depths;  // Of the loop in whose earlier steps a read lies.
  for (std::size_t i = 0; i < loops.size(); ++i) {
    const auto own = loops[i]->reads_back.find(&stage);
    if (own == loops[i]->reads_back.end()) continue;
    for (const auto& [read, reach] : own->second) {
      if (reach == StepLoop::Reach::Earlier) depths[meaning(read)] = i + 1;
    }
  }
  Substitution done;
  const std::function<Expr(const Expr&)> redirect = [&](const Expr& e) {
    if (!e->reads_memory) return e;
    if (const auto known = done.find(e); known != done.end()) return known->second;
    Expr now = map_operands(e, redirect);
    if (e->op == Op::Read) {
      const Tensor tensor = graph_.definitions(tensor_of(e));
      const BufferPtr buffer =
          depths.contains(e) ? earlier(tensor, depths.at(e)) : seen_by(stage, tensor);
      now = (common_depth(stage, tensor) > 0 ? stand_in(tensor, buffer) : tensor)(now->operands);
    }
    return done[e] = now;
  };
  result = map_expressions(std::move(result), redirect);
  if (loops.empty() || stage.kind != StageKind::Scatter) return result;
  for (const SharedAxis& axis : loops.back()->axes)
    result = with_plain_index(std::move(result), axis.at(&stage));
  return result;
}

Nest StepBuffers::nest_for(const StepLoop& loop) {
  const Loops& around = loops_around(loop.stages.front().get());
  const auto depth =
      static_cast<std::size_t>(std::ranges::find(around, &loop) - around.begin()) + 1;

  Nest nest;
  Recurrence recurrence{.is_backward = loop.is_backward};
  std::vector<Expr> extents(loop.axes.size());
  const Stage* last = nullptr;
  for (const StagePtr& stage : loop.stages) {
    for (int i = 0; i < std::ssize(stage->outputs) && is_kept(stage.get(), depth); ++i) {
      const Tensor tensor(stage, i);
      const auto read_back = earlier_.find({key_of(tensor), depth});
      Recurrence::Member& member = recurrence.members.emplace_back(Recurrence::Member{
          read_back != earlier_.end() ? read_back->second : nullptr, present(tensor, depth), {}});
      nest.results.push_back(present(tensor, depth - 1));
      for (std::size_t a = 0; a < extents.size(); ++a) {
        const std::size_t d = loop.axes[a].at(stage.get());
        member.dimensions.emplace_back(d);
        const Expr& own = member.present->shape[d];
        extents[a] = extents[a].defined() ? simplify(maximum(extents[a], own)) : own;
      }
      last = stage.get();
    }
  }

  UniqueNames names;
  for (std::size_t a = 0; a < extents.size(); ++a)
    nest.axes.push_back(axis(extents[a], names.claim(axis_name(*last, loop.axes[a].at(last)))));
  nest.name =
      plan_.claim_name(buffers_.at({last, 0})->name + (depth > 1 ? "_inner_steps" : "_steps"));
  nest.location = last->location;
  nest.kind = std::move(recurrence);
  nest.is_pinned = true;
  nest.reset_loops();
  return nest;
}

}  // namespace texc::schedule
