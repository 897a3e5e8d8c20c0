/* Files to and from the server, with progress on a terminal. The name "-" is standard input or output. */
#pragma once

#include "client/cli/route.h"

const char *files_input_path(const char *name);
dirk_status files_read(const char *name, struct buffer *content, dirk_error *error);

struct upload {
    const char *name;
    size_t size;
};

/* Shows how far it is, until terminal_end_progress. */
struct api_pace files_upload_pace(struct upload *upload);

/* Sends the request, whose body came from the file `name`. The caller owns `*reply`. */
dirk_status files_upload(struct invocation *invocation, const char *name, const dirk_request *request, json_t **reply,
                         dirk_error *error);

/* A command's `data`, for files_download. */
struct download {
    const char *path;           /* a template, as in struct route */
    const char *const *formats; /* what --format may be, the default first; NULL where the bytes are as they are */
    struct {
        const char *key, *header;
    } facts[3]; /* to report from the reply's headers */
};

#define OUTPUT_FLAG {{"output"}, "FILE", "Write this file, whole or not at all (default: standard output)"}

/* Runs the command's download. Its flags but --output go into the query. */
dirk_status files_download(struct invocation *invocation, dirk_error *error);
dirk_status files_download_from(struct invocation *invocation, const char *template, dirk_error *error);
