#include "client/worker/blas.h"

#include <cblas.h>

static void multiply(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, const float *a, const float *b,
                     float *c)
{
    cblas_sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans, transpose_b ? CblasTrans : CblasNoTrans, (int)m,
                (int)n, (int)k, 1, a, (int)(transpose_a ? m : k), b, (int)(transpose_b ? k : n), 1, c, (int)n);
}

matrix_product *blas_prepare(void)
{
    openblas_set_num_threads(1);
    return multiply;
}
