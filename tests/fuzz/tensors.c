#include "tests/fuzz/tensors.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    uint64_t length = 0;
    if (size > sizeof length)
        memcpy(&length, data, sizeof length);
    if (seed % 4 == 0 || length == 0 || length > size - sizeof length || size > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    uint8_t *header = data + sizeof length;
    size_t body_size = size - sizeof length - length;
    if (seed % 4 == 1 && body_size > 0) {
        LLVMFuzzerMutate(header + length, body_size, body_size);
        return size;
    }
    memmove(data + max_size - body_size, header + length, body_size);
    length = LLVMFuzzerMutate(header, length, max_size - sizeof length - body_size);
    memmove(header + length, data + max_size - body_size, body_size);
    memcpy(data, &length, sizeof length);
    return sizeof length + length + body_size;
}

void require_same_tensors(const struct tensors *first, const struct tensors *second)
{
    REQUIRE(first->count == second->count);
    for (size_t i = 0; i < first->count; i++) {
        const struct tensor *one = &first->items[i], *other = tensors_find(second, one->name);
        REQUIRE(other && other->dtype == one->dtype && other->rank == one->rank && other->size == one->size);
        REQUIRE(memcmp(one->shape, other->shape, one->rank * sizeof *one->shape) == 0);
        REQUIRE(one->size == 0 || memcmp(one->data, other->data, one->size) == 0);
    }
}
