/* Camera frames: JPEG and PNG. */
#pragma once

#include "schema/buffer.h"

enum { IMAGE_MAX_BYTES = 16 << 20 };

/* "image/jpeg", "image/png", or NULL for anything else. */
const char *image_media_type(const void *data, size_t size);

/* Decodes the whole frame, so that a damaged one is refused now and not in training. */
dirk_status image_check(const void *data, size_t size, int64_t width, int64_t height, dirk_error *error);
/* The most memory that this takes. */
size_t image_check_bytes(int64_t width, int64_t height);

/* Writes rows of 8-bit RGB. Transparency is ignored. */
dirk_status image_decode(const void *data, size_t size, int64_t width, int64_t height, uint8_t *rgb, dirk_error *error);

/* Appends rows of 8-bit RGB as a JPEG. */
dirk_status image_encode(const uint8_t *rgb, int64_t width, int64_t height, struct buffer *out, dirk_error *error);
