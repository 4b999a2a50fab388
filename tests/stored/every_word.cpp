#include "stored/every_word.h"

#include "support/expected.h"
#include "texc/texc.h"

namespace texc::test {

Program every_word() {
  const Expr n = var("n");
  const Tensor x = placeholder({n}, Float64, "x");
  const Tensor ids = placeholder({var("m")}, Int32, "ids");
  const Tensor table = constant(make_array(Float16, {2, 2}, "1 -2 0.5 4"), "table");
  const Axis i = axis(n, "i");
  const Axis k = reduce_axis(0, n, "k");

  Expr functions = 0;
  const Expr v = x(i);
  using Function = Expr (*)(const Expr&);
  for (const Function f : std::initializer_list<Function>{
           floor, ceil, round, trunc, sqrt, rsqrt, exp,  exp2, expm1, log,  log2, log10,
           log1p, sin,  cos,   tan,   asin, acos,  atan, sinh, cosh,  tanh, erf,  sigmoid}) {
    functions = functions * 0.75 + f(v);
  }
  const Expr z = complex(v, -v) * complex(v, 2);
  const Tensor floats = compute({i},
                                functions + pow(v, 3 - v) + atan2(v, 2) * fmod(7, v) +
                                    real(z) / imag(z) + minimum(v, 0.3) - maximum(abs(v), 0.6),
                                "floats");

  const Expr a = cast(ids(i), Int16);
  Expr types = cast(a, Complex64) == cast(a, Complex128);
  for (const DType dtype : {Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16,
                            BFloat16, Float32, Float64}) {
    types = types + cast(cast(a * -131, dtype), Int64) % 1000;
  }
  const Expr bits = ((a << a) | (a >> 1)) ^ (floordiv(a, 2) & (a % 3));
  const Expr test = (a < 2 && a != 0) || !(a <= 2);
  const Tensor integers = compute({i}, select(test, bits, -7) + types, "integers");

  const Reducer last =
      comm_reducer([](const Expr& p, const Expr& q) { return select(q != 0, q, p); },
                   [](DType) { return Expr(0); }, {"last"});
  const Tensor reductions =
      compute(std::vector<Axis>{},
              sum(x(k), k, k > 0) + prod(x(k), k) + min(x(k), k) * max(x(k), k) +
                  cast(any(x(k) > 0.5, k), Int8) + 2 * cast(all(x(k) > 0.5, k), Int8) +
                  argmin(x(k), k) + 10 * argmax(x(k), k) + last(x(k), k) + table(1, 0),
              "reductions");
  const Tensor scattered = scatter(x, {ids(k)}, x(k), k, sum, "scattered", k != 1);
  const Tensor running = scan({i}, v, i, prod, "running");

  Schedule schedule;
  schedule.split("running.i", 2).specialize(n < 8, Schedule().split("floats.i", 4));
  return {
      {x, ids},
      {floats, integers, reductions, scattered, running, apply_operator("add", {x, ids}).front()},
      schedule};
}

}  // namespace texc::test
