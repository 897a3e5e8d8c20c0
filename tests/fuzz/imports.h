/* For the targets that import. They are linked with mmap, munmap and madvise wrapped. */
#pragma once

#include "client/formats/import.h"
#include "tests/fuzz/fuzz.h"

/* An import's `visit`: reads each rollout as the upload would. */
dirk_status visit_parcel(struct import *import, struct parcel *parcel, dirk_error *error);
