/* The parts of dirk.h that need no robot. */
#include "dirk.h"

#include <sodium.h>
#include <stdlib.h>
#include <time.h>

#include "schema/image.h"
#include "schema/spec.h"
#include "schema/version.h"

const char *dirk_version(void)
{
    return DIRK_VERSION;
}

void dirk_new_id(char id[DIRK_ID_SIZE])
{
    uint8_t random[8];
    randombytes_buf(random, sizeof random);
    struct tm now;
    size_t length =
        strftime(id, DIRK_ID_SIZE - 2 * sizeof random, "%Y%m%d-%H%M%S-", gmtime_r(&(time_t){time(NULL)}, &now));
    sodium_bin2hex(id + length, DIRK_ID_SIZE - length, random, sizeof random);
}

dirk_status dirk_encode_jpeg(const void *rgb, size_t width, size_t height, void **jpeg, size_t *size, dirk_error *error)
{
    if (!rgb || !width || !height || width > SPEC_MAX_IMAGE_SIDE_PX || height > SPEC_MAX_IMAGE_SIDE_PX)
        return FAIL(error, DIRK_INVALID, "an image needs 1 to %d pixels on each side", SPEC_MAX_IMAGE_SIDE_PX);
    struct buffer out = {0};
    TRY(image_encode(rgb, (int64_t)width, (int64_t)height, &out, error));
    *jpeg = out.data;
    *size = out.size;
    return DIRK_OK;
}

void dirk_free(void *memory)
{
    free(memory);
}
