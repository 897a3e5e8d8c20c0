/* Telling a recording's format from its content. */
#pragma once

#include <jansson.h>

#include "client/formats/import.h"

/* Where a folder holds several kinds, the first of these wins. */
enum kind {
    KIND_OWN_EXPORT,
    KIND_LEROBOT,
    KIND_DONKEYCAR,
    KIND_UDACITY,
    KIND_MCAP,
    KIND_HDF5,
    KIND_IMITATION,
    KIND_LOG,
    KIND_NONE,
};

/* Appends the files or folders to read to `paths`, in order. A file stands for the recording that it is part of. */
dirk_status recognise(struct import *import, const char *path, enum kind *kind, json_t *paths, dirk_error *error);
