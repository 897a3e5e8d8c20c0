/* A policy that is a folder, as a tar archive. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "schema/error.h"

#define POLICY_FOLDER_SUFFIX ".tar"

bool policy_is_folder(const char *format);

/* Writes the folder's content to an open file. Links are followed, since a model cache is made of them. */
dirk_status policy_archive_pack(const char *folder, int file, dirk_error *error);
/* `folder` must be empty, and its path have no link in it. */
dirk_status policy_archive_unpack(const void *data, size_t size, const char *folder, dirk_error *error);
