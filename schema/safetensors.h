/* The safetensors format: an 8-byte length, a JSON header of that length, then the tensors' bytes end to end. */
#pragma once

#include "schema/tensor.h"

#define SAFETENSORS_MEDIA_TYPE "application/vnd.safetensors"

enum { SAFETENSORS_MAX_HEADER_BYTES = 4 << 20, SAFETENSORS_MAX_TENSORS = 4096 };

/* The tensors borrow from `data`. Call tensors_free whether or not it succeeds. */
dirk_status safetensors_decode(const void *data, size_t size, struct tensors *set, dirk_error *error);

dirk_status safetensors_encode(const struct tensors *set, struct buffer *out, dirk_error *error);

/* Appends all but the tensors' bytes, for a caller who streams those, in the set's order. */
dirk_status safetensors_encode_header(const struct tensors *set, struct buffer *out, dirk_error *error);
