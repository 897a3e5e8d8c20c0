/* A rollout as JSON, by the quick way and by Jansson alone, which must agree. */
#include <string.h>

#include "tests/fuzz/rollouts.h"

static void require_same_values(const struct tensors *quick, const struct tensors *plain)
{
    REQUIRE(quick->count == plain->count && json_object_size(quick->metadata) == json_object_size(plain->metadata));
    const char *key;
    json_t *value;
    json_object_foreach (quick->metadata, key, value) { /* after one huge integer, Jansson reads all as reals */
        json_t *other = json_object_get(plain->metadata, key);
        REQUIRE(json_equal(value, other) ||
                (json_is_integer(value) && json_is_real(other) && json_number_value(value) == json_real_value(other)));
    }
    for (size_t i = 0; i < quick->count; i++) {
        const struct tensor *first = &quick->items[i], *second = &plain->items[i];
        REQUIRE(strcmp(first->name, second->name) == 0 && first->size == second->size && first->rank == second->rank);
        for (size_t at = 0; at < tensor_count(first); at++)
            REQUIRE(tensor_get(first, at) == tensor_get(second, at));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer text = {0};
    buffer_append(&text, data, size);
    for (size_t i = 0; i < FUZZ_SPECS; i++) {
        dirk_error error = {0};
        struct rollout quick = {0}, plain = {0};
        dirk_status status = rollout_from_json(fuzz_spec(i), (char *)text.data, size, &quick, &error);
        if (accepted(status, &error)) {
            REQUIRE(rollout_from_plain_json(fuzz_spec(i), (char *)text.data, size, &plain, &error) == DIRK_OK);
            require_same_values(&quick.tensors, &plain.tensors);
            require_usable_rollout(fuzz_spec(i), &quick);
        }
        rollout_free(&quick);
        rollout_free(&plain);
    }
    buffer_free(&text);
    return 0;
}
