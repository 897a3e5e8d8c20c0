/* The image files that a recording names. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "schema/buffer.h"

/* Looks for an image from a log's folder, though the log was written on another machine or in another place. */
bool frames_find(const char *folder, const char *named, char path[PATH_MAX]);

/* Checks that the file is a whole JPEG or PNG of that size. If `*width` is 0, it takes the file's size. */
dirk_status frames_check(const char *path, int64_t *width, int64_t *height, size_t *bytes, dirk_error *error);

/* Appends an image file to `out`, and adds its size to `*bytes`. Any other file is an error. */
dirk_status frames_copy(const char *path, FILE *out, int64_t *bytes, dirk_error *error);
