/* The readers in C: CSV, JSON Lines, Udacity logs, Donkeycar tubs and dirk's exports. The first byte picks the flags.
 */
#include "client/formats/frames.h"
#include "client/formats/python.h"
#include "tests/fuzz/folder.h"
#include "tests/fuzz/imports.h"

/* With these two, an input starts no program, and has no image read from outside its folder. */
dirk_status __wrap_python_start(struct python *python, const char *module, const char *const *arguments,
                                dirk_error *error);
dirk_status __wrap_python_start(struct python *python, const char *module, const char *const *arguments,
                                dirk_error *error)
{
    (void)arguments;
    *python = (struct python){0};
    return FAIL(error, DIRK_NOT_FOUND, "%s is not run", module);
}

bool __real_frames_find(const char *folder, const char *named, char path[PATH_MAX]);
bool __wrap_frames_find(const char *folder, const char *named, char path[PATH_MAX]);
bool __wrap_frames_find(const char *folder, const char *named, char path[PATH_MAX])
{
    return !strstr(named, "..") && __real_frames_find(folder, named + strspn(named, "/\\"), path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct import_options choices[] = {
        {0},
        {.action = "steer,throttle", .observation = "x,y", .images = "image", .time = "t", .episode = "run"},
        {.action = "key", .choices = "left,right", .end = "done", .expert = "human", .reward = "r", .fps = 10},
        {.no_images = true, .max_gap_s = 1},
    };
    if (size == 0)
        return 0;
    dirk_error error = {0};
    struct import import = {.options = choices[*data % COUNT_OF(choices)], .visit = visit_parcel};
    if (accepted(import_read(&import, folder_unpack(data, size), &error), &error))
        REQUIRE(import.rollouts > 0 && import.steps >= import.rollouts);
    import_free(&import);
    return 0;
}
