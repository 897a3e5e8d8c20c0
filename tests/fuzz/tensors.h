/* For the targets that read safetensors. */
#pragma once

#include "schema/tensor.h"
#include "tests/fuzz/fuzz.h"

/* libFuzzer calls this in place of its own mutation. It keeps most inputs' header length right. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

void require_same_tensors(const struct tensors *first, const struct tensors *second);
