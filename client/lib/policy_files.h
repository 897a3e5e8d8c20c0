/* Policies between the disk and the server. They are mapped and never read whole, since one may fill the memory. */
#pragma once

#include "client/lib/api.h"

/* dirk_policy_push, with `pace` watching the upload. `*size` is set before that starts. The caller owns `*reply`. */
dirk_status policy_files_push(dirk_client *client, const char *task, const char *path, const char *format,
                              struct api_pace pace, size_t *size, json_t **reply, dirk_error *error);
