#include "server/upkeep/data_folder.h"

#include <stdio.h>

dirk_status data_folder_path(const char *data_dir, const char *name, char path[PATH_MAX], dirk_error *error)
{
    if (snprintf(path, PATH_MAX, "%s/%s", data_dir, name) >= PATH_MAX)
        return FAIL(error, DIRK_INVALID, "the data folder's path is too long");
    return DIRK_OK;
}
