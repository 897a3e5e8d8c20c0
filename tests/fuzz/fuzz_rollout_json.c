/* A rollout as JSON. */
#include "tests/fuzz/rollouts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < FUZZ_SPECS; i++) {
        dirk_error error = {0};
        json_auto_t *json = NULL;
        struct rollout rollout = {0};
        if (accepted(fields_decode(data, size, "the body", &json, &error), &error) &&
            accepted(rollout_from_json(fuzz_spec(i), json, &rollout, &error), &error))
            require_usable_rollout(fuzz_spec(i), &rollout);
        rollout_free(&rollout);
    }
    return 0;
}
