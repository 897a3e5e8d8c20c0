#include "schema/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "schema/fields.h"

#define METADATA_KEY "__metadata__"

static dirk_status decode_shape(json_t *shape, struct tensor *tensor, dirk_error *error)
{
    tensor->rank = json_array_size(shape);
    tensor->size = dtype_size(tensor->dtype);
    for (size_t i = 0; i < tensor->rank; i++) {
        json_t *extent = json_array_get(shape, i);
        if (!json_is_integer(extent) || json_integer_value(extent) < 0)
            return FAIL(error, DIRK_INVALID, "%s.shape: must hold whole numbers, none negative", tensor->name);
        tensor->shape[i] = (size_t)json_integer_value(extent);
        if (__builtin_mul_overflow(tensor->size, json_integer_value(extent), &tensor->size))
            return FAIL(error, DIRK_INVALID, "%s.shape: is too large", tensor->name);
    }
    return DIRK_OK;
}

static dirk_status decode_tensor(const char *name, json_t *json, const uint8_t *data, size_t size, struct tensors *set,
                                 dirk_error *error)
{
    int dtype = 0;
    json_t *shape = NULL, *offsets = NULL;
    const struct field fields[] = {
        {"dtype", .choice = &dtype, .choices = dtype_names, .required = true},
        {"shape", .array = &shape, .max = TENSOR_MAX_RANK, .required = true},
        {"data_offsets", .array = &offsets, .required = true},
        {0},
    };
    TRY(fields_parse(json, name, fields, error));
    TRY(tensors_add(set, name, dtype, 0, 0, NULL, error));
    struct tensor *tensor = &set->items[set->count - 1];
    TRY(decode_shape(shape, tensor, error));

    json_int_t begin, end;
    if (json_unpack(offsets, "[II!]", &begin, &end) != 0 || begin < 0 || end < begin)
        return FAIL(error, DIRK_INVALID, "%s.data_offsets: must be [begin, end]", name);
    if ((uint64_t)end > size)
        return FAIL(error, DIRK_INVALID, "%s: ends at byte %lld of %zu, so the data is cut short", name, end, size);
    if ((size_t)(end - begin) != tensor->size)
        return FAIL(error, DIRK_INVALID, "%s: its shape and dtype take %zu bytes, but its data_offsets span %lld", name,
                    tensor->size, end - begin);
    tensor->data = data + begin;
    return DIRK_OK;
}

static int compare_positions(const void *left, const void *right)
{
    const struct tensor *a = left, *b = right;
    if (a->data != b->data)
        return a->data < b->data ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

static dirk_status check_tiling(struct tensors *set, const uint8_t *data, size_t size, dirk_error *error)
{
    if (set->count)
        qsort(set->items, set->count, sizeof *set->items, compare_positions);
    size_t covered = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i].data != data + covered)
            return FAIL(error, DIRK_INVALID, "%s.data_offsets: leave a gap or overlap another tensor",
                        set->items[i].name);
        covered += set->items[i].size;
    }
    if (covered != size)
        return FAIL(error, DIRK_INVALID, "safetensors: %zu bytes follow the last tensor", size - covered);
    return DIRK_OK;
}

static dirk_status decode_metadata(json_t *json, struct tensors *set, dirk_error *error)
{
    if (json_is_null(json))
        return DIRK_OK;
    if (!json_is_object(json))
        return FAIL(error, DIRK_INVALID, METADATA_KEY ": must be an object");
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value)
        if (!json_is_string(value))
            return FAIL(error, DIRK_INVALID, METADATA_KEY ".%s: must be a string", key);
    set->metadata = json_incref(json);
    return DIRK_OK;
}

dirk_status safetensors_decode(const void *data, size_t size, struct tensors *set, dirk_error *error)
{
    *set = (struct tensors){0};
    uint64_t header_size = UINT64_MAX;
    if (size >= sizeof header_size)
        memcpy(&header_size, data, sizeof header_size);
    if (size < sizeof header_size || header_size > size - sizeof header_size)
        return FAIL(error, DIRK_INVALID, "not safetensors, or cut short: its %zu bytes do not hold a header", size);
    if (header_size > SAFETENSORS_MAX_HEADER_BYTES)
        return FAIL(error, DIRK_TOO_LARGE, "the safetensors header is over %d bytes", SAFETENSORS_MAX_HEADER_BYTES);

    const uint8_t *text = (const uint8_t *)data + sizeof header_size, *payload = text + header_size;
    size_t payload_size = size - sizeof header_size - header_size;
    json_auto_t *header = NULL;
    TRY(fields_decode(text, header_size, "the safetensors header", &header, error));
    if (!json_is_object(header))
        return FAIL(error, DIRK_INVALID, "the safetensors header must be a JSON object");
    if (json_object_size(header) > SAFETENSORS_MAX_TENSORS)
        return FAIL(error, DIRK_TOO_LARGE, "the safetensors header has over %d tensors", SAFETENSORS_MAX_TENSORS);
    const char *name;
    json_t *value;
    json_object_foreach (header, name, value)
        TRY(strcmp(name, METADATA_KEY) == 0 ? decode_metadata(value, set, error)
                                            : decode_tensor(name, value, payload, payload_size, set, error));
    return check_tiling(set, payload, payload_size, error);
}

static json_t *encode_metadata(json_t *metadata)
{
    json_t *strings = json_object(), *value;
    const char *key;
    json_object_foreach (metadata, key, value) {
        if (json_is_null(value))
            continue;
        char *text = json_is_string(value) ? NULL : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        int failed = json_object_set_new(strings, key, json_is_string(value) ? json_incref(value) : json_string(text));
        free(text);
        if (failed) {
            json_decref(strings);
            return NULL;
        }
    }
    return strings;
}

dirk_status safetensors_encode_header(const struct tensors *set, struct buffer *out, dirk_error *error)
{
    json_auto_t *header = json_object();
    int failed = set->metadata && json_object_set_new(header, METADATA_KEY, encode_metadata(set->metadata));
    json_int_t offset = 0;
    for (size_t index = 0; index < set->count; index++) {
        const struct tensor *tensor = &set->items[index];
        json_t *shape = json_array();
        for (size_t i = 0; i < tensor->rank; i++)
            failed |= json_array_append_new(shape, json_integer((json_int_t)tensor->shape[i]));
        json_int_t end = offset + (json_int_t)tensor->size;
        failed |= json_object_set_new(
            header, tensor->name,
            json_pack("{sssos[II]}", "dtype", dtype_names[tensor->dtype], "shape", shape, "data_offsets", offset, end));
        offset = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    if (!text)
        return FAIL_NO_MEMORY(error);
    uint64_t padded_size = (strlen(text) + 7) / 8 * 8; /* so that readers may map the first tensor in place */
    buffer_append(out, &padded_size, sizeof padded_size);
    buffer_printf(out, "%-*s", (int)padded_size, text);
    free(text);
    return buffer_check(out, error);
}

dirk_status safetensors_encode(const struct tensors *set, struct buffer *out, dirk_error *error)
{
    TRY(safetensors_encode_header(set, out, error));
    for (size_t i = 0; i < set->count; i++)
        buffer_append(out, set->items[i].data, set->items[i].size);
    return buffer_check(out, error);
}
