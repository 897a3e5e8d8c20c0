/* A rollout as safetensors. */
#include "tests/fuzz/rollouts.h"
#include "tests/fuzz/tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < FUZZ_SPECS; i++) {
        dirk_error error = {0};
        struct rollout rollout = {0};
        if (accepted(rollout_from_safetensors(fuzz_spec(i), data, size, &rollout, &error), &error))
            require_usable_rollout(fuzz_spec(i), &rollout);
        rollout_free(&rollout);
    }
    return 0;
}
