#include "schema/fields.h"
#include "schema/spec_settings.h"

const char *const head_names[] = {"gaussian", "mixture", "latent", "diffusion", "autoregressive", NULL};

dirk_status spec_parse_head(json_t *json, struct spec *spec, json_t **settled, dirk_error *error)
{
    const struct spec_learner *learner = &spec->learner;
    *settled = NULL;
    if (learner->head != HEAD_GAUSSIAN)
        return FAIL(error, DIRK_INVALID, "learner.head: this version has only \"gaussian\", not \"%s\"",
                    head_names[learner->head]);
    if (learner->chunk_steps > 1)
        return FAIL(error, DIRK_INVALID, "learner.chunk: this version predicts one step at a time");
    return json ? FAIL(error, DIRK_INVALID, "learner.sampling: the head \"gaussian\" does not sample") : DIRK_OK;
}
