/* Named arrays with metadata: the in-memory form of a rollout, a dataset or a policy file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "schema/buffer.h"
#include "schema/mapping.h"

/* The database stores these numbers: add to the end only. */
enum dtype {
    DTYPE_BOOL,
    DTYPE_U8,
    DTYPE_I8,
    DTYPE_U16,
    DTYPE_I16,
    DTYPE_U32,
    DTYPE_I32,
    DTYPE_U64,
    DTYPE_I64,
    DTYPE_F32,
    DTYPE_F64,
};
extern const char *const dtype_names[]; /* ends with NULL */

enum { TENSOR_MAX_RANK = 6, TENSOR_MAX_NAME_BYTES = 191 };

struct tensor {
    char name[TENSOR_MAX_NAME_BYTES + 1];
    enum dtype dtype;
    size_t rank;
    size_t shape[TENSOR_MAX_RANK];
    const uint8_t *data;     /* little-endian, and not necessarily aligned */
    size_t size;             /* in bytes */
    void *storage;           /* owned, if the tensor does not borrow its data */
    struct mapping *mapping; /* that holds the data, or NULL */
};

/* Start from {0}. Adding a tensor moves the others. */
struct tensors {
    struct tensor *items;
    size_t count;
    json_t *metadata; /* owned: an object, or NULL. A value that is no string is encoded as its JSON text. */
};

size_t dtype_size(enum dtype dtype);
bool dtype_is_float(enum dtype dtype);

size_t tensor_count(const struct tensor *tensor);
double tensor_get(const struct tensor *tensor, size_t index);
/* Converts `count` values, from index `first` on. */
void tensor_get_floats(const struct tensor *tensor, size_t first, size_t count, float *out);
void tensor_get_doubles(const struct tensor *tensor, size_t first, size_t count, double *out);
/* The index of the first value that is not finite or is beyond F32's range, or SIZE_MAX. */
size_t tensor_find_unusable(const struct tensor *tensor);

/* Adds a tensor of shape [rows] if `columns` is 0, or else [rows, columns], that borrows `data`. */
dirk_status tensors_add(struct tensors *set, const char *name, enum dtype dtype, size_t rows, size_t columns,
                        const void *data, dirk_error *error);
/* The same, but takes the buffer's bytes, and leaves it empty whether or not it succeeds. */
dirk_status tensors_adopt(struct tensors *set, const char *name, enum dtype dtype, size_t columns, struct buffer *data,
                          dirk_error *error);
const struct tensor *tensors_find(const struct tensors *set, const char *name);
void tensors_free(struct tensors *set);
