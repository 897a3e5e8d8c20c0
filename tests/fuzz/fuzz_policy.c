/* A policy file that loads either acts within its task's bounds, or says why not. */
#include <math.h>
#include <sodium.h>

#include "client/policy/dirk_policy.h"
#include "schema/spec.h"
#include "tests/fuzz/tensors.h"

/* The linker puts this in the hash's place. A fuzzer cannot forge a checksum, so all of them are zeros. */
int __wrap_crypto_generichash_final(crypto_generichash_state *state, unsigned char *hash, size_t size);
int __wrap_crypto_generichash_final(crypto_generichash_state *state, unsigned char *hash, size_t size)
{
    (void)state;
    memset(hash, 0, size);
    return 0;
}

static void act(dirk_policy *policy, const struct spec *spec, const float *values)
{
    dirk_value observation[SPEC_MAX_FIELDS];
    size_t count = 0;
    for (const struct spec_field *field = spec->fields; field < spec->fields + spec->field_count; field++) {
        size_t pixel_bytes = 3 * (size_t)(field->width * field->height);
        if (field->type == FIELD_VECTOR && !(field->optional && values[0] == 0))
            observation[count++] = (dirk_value){field->name, DIRK_F32, values, (size_t)field->size};
        else if (field->type == FIELD_IMAGE && pixel_bytes <= SPEC_MAX_VECTOR_SIZE * sizeof *values)
            observation[count++] = (dirk_value){field->name, DIRK_RGB, values, pixel_bytes};
    }
    dirk_error error = {0};
    float action[SPEC_MAX_ACTION_SIZE];
    if (!accepted(dirk_policy_act(policy, observation, count, action, &error), &error))
        return;
    const struct spec_action *space = &spec->action;
    REQUIRE(dirk_policy_action_size(policy) == (size_t)space->size);
    for (int64_t i = 0; i < space->size; i++) {
        REQUIRE(isfinite(action[i]));
        REQUIRE(space->discrete ? action[i] >= 0 && action[i] < (float)space->choices
                                : action[i] >= (float)space->low[i] && action[i] <= (float)space->high[i]);
    }
    dirk_assessment assessment;
    accepted(dirk_policy_assess(policy, &assessment, &error), &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const float observations[][SPEC_MAX_VECTOR_SIZE] = {{0}, {0.5f, -1, 2}, {3e38f, -3e38f, 1e-40f}};
    dirk_error error = {0};
    dirk_policy *policy;
    if (!accepted(dirk_policy_load(data, size, &policy, &error), &error))
        return 0;
    json_auto_t *info = json_loads(dirk_policy_info(policy), 0, NULL);
    struct spec spec = {0};
    /* The loader reads the learner's settings from elsewhere in the file. */
    json_object_del(json_object_get(info, "spec"), "learner");
    if (spec_parse(json_object_get(info, "spec"), &spec, &error) == DIRK_OK)
        for (size_t i = 0; i < COUNT_OF(observations); i++)
            act(policy, &spec, observations[i]);
    spec_free(&spec);
    dirk_policy_free(policy);
    return 0;
}
