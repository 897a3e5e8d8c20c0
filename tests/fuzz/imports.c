#include "tests/fuzz/imports.h"

#include <sys/mman.h>
#include <unistd.h>

/* Files are read into the heap, where ASan sees a read past their end. In a mapping it would not. */
void *__wrap_mmap(void *place, size_t size, int protection, int flags, int file, off_t offset);
void *__wrap_mmap(void *place, size_t size, int protection, int flags, int file, off_t offset)
{
    (void)place, (void)protection, (void)flags;
    void *copy = malloc(size);
    if (copy && pread(file, copy, size, offset) == (ssize_t)size)
        return copy;
    free(copy);
    return MAP_FAILED;
}

int __wrap_munmap(void *copy, size_t size);
int __wrap_munmap(void *copy, size_t size)
{
    (void)size;
    free(copy);
    return 0;
}

int __wrap_madvise(void *copy, size_t size, int advice);
int __wrap_madvise(void *copy, size_t size, int advice)
{
    (void)copy, (void)size, (void)advice;
    return 0;
}

dirk_status visit_parcel(struct import *import, struct parcel *parcel, dirk_error *error)
{
    const struct rollout *rollout = &parcel->rollout;
    REQUIRE(fields_check_identifier(parcel->id, "id", error) == DIRK_OK);
    REQUIRE(rollout->steps > 0 && tensor_count(rollout->action) == rollout->steps * (size_t)import->spec.action.size);
    REQUIRE(tensor_find_unusable(rollout->action) == SIZE_MAX);
    return rollout_check_frames(&import->spec, rollout, error);
}
