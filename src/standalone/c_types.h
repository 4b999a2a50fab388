/* The same in every header that texc writes, so that any of them can be included together. */
#ifndef TEXC_TYPES_V1
#define TEXC_TYPES_V1

#include <stdint.h>

#define TEXC_BOOL 0
#define TEXC_INT8 1
#define TEXC_INT16 2
#define TEXC_INT32 3
#define TEXC_INT64 4
#define TEXC_UINT8 5
#define TEXC_UINT16 6
#define TEXC_UINT32 7
#define TEXC_UINT64 8
#define TEXC_FLOAT16 9
#define TEXC_BFLOAT16 10
#define TEXC_FLOAT32 11
#define TEXC_FLOAT64 12
#define TEXC_COMPLEX64 13
#define TEXC_COMPLEX128 14

/* For a size that the shapes of the arguments decide. */
#define TEXC_SOLVE (-1)

typedef struct texc_tensor {
  void* data;
  int32_t dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. NULL means dense and row-major. */
} texc_tensor;

typedef struct texc_error {
  char message[1024];
} texc_error;

#endif
