/* A file that is mapped for one reading or a few, and of which little stays in memory however large it is. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

enum { MAPPING_RESIDENT_BYTES = 4 << 20 };

struct mapping {
    void *data;
    size_t size;
    atomic_size_t read_bytes;
};

/* Readers say how much they have read. `mapping` is NULL for data that is not mapped. */
static inline void mapping_note_read(struct mapping *mapping, size_t bytes)
{
    if (mapping && atomic_fetch_add(&mapping->read_bytes, bytes) + bytes >= MAPPING_RESIDENT_BYTES) {
        mapping->read_bytes = 0;
        madvise(mapping->data, mapping->size, MADV_DONTNEED);
    }
}
