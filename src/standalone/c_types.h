/* The same in every header that texc writes, so that any of them can be included together. */
#ifndef TEXC_TYPES_V1
#define TEXC_TYPES_V1

#include <stdint.h>

enum {
  TEXC_BOOL,
  TEXC_INT8,
  TEXC_INT16,
  TEXC_INT32,
  TEXC_INT64,
  TEXC_UINT8,
  TEXC_UINT16,
  TEXC_UINT32,
  TEXC_UINT64,
  TEXC_FLOAT16,
  TEXC_BFLOAT16,
  TEXC_FLOAT32,
  TEXC_FLOAT64,
  TEXC_COMPLEX64,
  TEXC_COMPLEX128
};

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
