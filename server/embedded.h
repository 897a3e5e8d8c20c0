/* Files that the build puts into dirkd, with scripts/embed.sh. Each list ends with a NULL name. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *name;
    const char *data; /* a NUL follows it */
    size_t size;
    const char *etag;
};

extern const struct embedded_file web_files[];       /* named by their URL path */
extern const struct embedded_file migration_files[]; /* in order */
