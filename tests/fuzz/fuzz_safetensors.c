/* What decodes has the bytes that its shapes call for, and comes back the same from the encoder. */
#include "schema/safetensors.h"
#include "tests/fuzz/tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dirk_error error = {0};
    struct tensors read = {0}, again = {0};
    struct buffer written = {0};
    if (accepted(safetensors_decode(data, size, &read, &error), &error)) {
        for (size_t i = 0; i < read.count; i++) {
            REQUIRE(read.items[i].size == tensor_count(&read.items[i]) * dtype_size(read.items[i].dtype));
            tensor_find_unusable(&read.items[i]);
        }
        REQUIRE(safetensors_encode(&read, &written, &error) == DIRK_OK);
        REQUIRE(safetensors_decode(written.data, written.size, &again, &error) == DIRK_OK);
        require_same_tensors(&read, &again);
    }
    tensors_free(&read);
    tensors_free(&again);
    buffer_free(&written);
    return 0;
}
