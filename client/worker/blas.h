/* The matrix products of training, on OpenBLAS. */
#pragma once

#include "client/policy/layout.h"

/* Sets OpenBLAS to one thread, for the whole process: the products then give the same bits from any thread of ours. */
matrix_product *blas_prepare(void);
