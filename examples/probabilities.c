// Turns scores into probabilities, with a kernel that the build compiles from softmax.te.

#include <math.h>
#include <stdio.h>

#include "softmax.h"

int main(void) {
  float scores[2][3] = {{1, 2, 3}, {1000, 1000, -INFINITY}};
  float chances[2][3];
  const int64_t shape[] = {2, 3};
  const texc_tensor input = {scores, TEXC_FLOAT32, 2, shape, NULL};
  const texc_tensor output = {chances, TEXC_FLOAT32, 2, shape, NULL};

  texc_error error;
  if (softmax(&input, &output, &error) != 0) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  for (int i = 0; i < 2; ++i)
    printf("%.3f %.3f %.3f\n", chances[i][0], chances[i][1], chances[i][2]);
  return fabs(chances[0][2] - 0.665) < 0.001 && chances[1][0] == 0.5 ? 0 : 1;
}
