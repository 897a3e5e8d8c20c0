#include "schema/tensor.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are read and written in the machine's byte order");

const char *const dtype_names[] = {"BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F32", "F64", NULL};

size_t dtype_size(enum dtype dtype)
{
    static const uint8_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return sizes[dtype];
}

bool dtype_is_float(enum dtype dtype)
{
    return dtype == DTYPE_F32 || dtype == DTYPE_F64;
}

size_t tensor_count(const struct tensor *tensor)
{
    return tensor->size / dtype_size(tensor->dtype);
}

#define LOAD(type, data, index) (*(type *)memcpy(&(type){0}, (data) + (index) * sizeof(type), sizeof(type)))

double tensor_get(const struct tensor *tensor, size_t index)
{
    const uint8_t *data = tensor->data;
    switch (tensor->dtype) {
    case DTYPE_BOOL:
        return data[index] != 0;
    case DTYPE_U8:
        return data[index];
    case DTYPE_I8:
        return LOAD(int8_t, data, index);
    case DTYPE_U16:
        return LOAD(uint16_t, data, index);
    case DTYPE_I16:
        return LOAD(int16_t, data, index);
    case DTYPE_U32:
        return LOAD(uint32_t, data, index);
    case DTYPE_I32:
        return LOAD(int32_t, data, index);
    case DTYPE_U64:
        return (double)LOAD(uint64_t, data, index);
    case DTYPE_I64:
        return (double)LOAD(int64_t, data, index);
    case DTYPE_F32:
        return LOAD(float, data, index);
    case DTYPE_F64:
        return LOAD(double, data, index);
    }
    return NAN;
}

void tensor_get_floats(const struct tensor *tensor, size_t first, size_t count, float *out)
{
    if (tensor->dtype == DTYPE_F32 && count)
        memcpy(out, tensor->data + first * sizeof *out, count * sizeof *out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (float)tensor_get(tensor, first + i);
}

void tensor_get_doubles(const struct tensor *tensor, size_t first, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = tensor_get(tensor, first + i);
}

/* It has no early exit, so that it vectorises: nearly every tensor is fine. */
static bool has_unusable(const struct tensor *tensor, size_t from, size_t to)
{
    int unusable = 0;
    if (tensor->dtype == DTYPE_F32)
        for (size_t i = from; i < to; i++)
            unusable |= !(fabsf(LOAD(float, tensor->data, i)) <= FLT_MAX);
    else if (tensor->dtype == DTYPE_F64)
        for (size_t i = from; i < to; i++)
            unusable |= !(fabs(LOAD(double, tensor->data, i)) <= FLT_MAX);
    mapping_note_read(tensor->mapping, (to - from) * dtype_size(tensor->dtype));
    return unusable;
}

size_t tensor_find_unusable(const struct tensor *tensor)
{
    enum { VALUES_AT_ONCE = 1 << 16 };
    size_t count = tensor_count(tensor), first = 0;
    while (first < count &&
           !has_unusable(tensor, first, count - first < VALUES_AT_ONCE ? count : first + VALUES_AT_ONCE))
        first += VALUES_AT_ONCE;
    for (size_t i = first; i < count; i++)
        if (!(fabs(tensor_get(tensor, i)) <= FLT_MAX))
            return i;
    return SIZE_MAX;
}

dirk_status tensors_add(struct tensors *set, const char *name, enum dtype dtype, size_t rows, size_t columns,
                        const void *data, dirk_error *error)
{
    if (strlen(name) > TENSOR_MAX_NAME_BYTES)
        return FAIL(error, DIRK_INVALID, "%.64s...: a tensor's name ends at %d bytes", name, TENSOR_MAX_NAME_BYTES);
    struct tensor *items = reallocarray(set->items, set->count + 1, sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY(error);
    set->items = items;
    struct tensor *tensor = &items[set->count++];
    *tensor = (struct tensor){
        .dtype = dtype,
        .rank = columns ? 2 : 1,
        .shape = {rows, columns},
        .data = data,
        .size = rows * (columns ? columns : 1) * dtype_size(dtype),
    };
    snprintf(tensor->name, sizeof tensor->name, "%s", name);
    return DIRK_OK;
}

dirk_status tensors_adopt(struct tensors *set, const char *name, enum dtype dtype, size_t columns, struct buffer *data,
                          dirk_error *error)
{
    size_t rows = data->size / ((columns ? columns : 1) * dtype_size(dtype));
    dirk_status status = buffer_check(data, error);
    if (status == DIRK_OK)
        status = tensors_add(set, name, dtype, rows, columns, data->data, error);
    if (status == DIRK_OK) {
        set->items[set->count - 1].storage = data->data;
        data->data = NULL;
    }
    buffer_free(data);
    return status;
}

const struct tensor *tensors_find(const struct tensors *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->items[i].name, name) == 0)
            return &set->items[i];
    return NULL;
}

void tensors_free(struct tensors *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->items[i].storage);
    free(set->items);
    json_decref(set->metadata);
    *set = (struct tensors){0};
}
