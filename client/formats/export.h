/* Writing a dataset version in one of the export formats. docs/export.md describes them. */
#pragma once

#include <stdio.h>

#include "dirk_dataset.h"
#include "schema/buffer.h"

enum export_format { EXPORT_SAFETENSORS, EXPORT_CSV, EXPORT_JSONL, EXPORT_LEROBOT, EXPORT_ROBOMIMIC, EXPORT_MINARI };
extern const char *const export_formats[]; /* ends with NULL */

struct export
{
    dirk_client *client;
    const char *task, *output;
    enum export_format format;
    bool replace; /* what is at `output` may go */
    dirk_dataset_options options;
    FILE *notes;      /* gets what Python says of its export */
    json_t *manifest; /* owned: of the version, once it is written */
};

dirk_status export_write(struct export *export, dirk_error *error);

/* Turns a dataset folder into an export as CSV or JSON Lines. */
dirk_status export_table(struct export *export, const char *folder, dirk_error *error);
