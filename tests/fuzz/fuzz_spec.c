/* A spec that parses keeps within the limits that its users' arrays rely on, and may be replaced by itself. */
#include "schema/fields.h"
#include "schema/spec.h"
#include "tests/fuzz/fuzz.h"

static void check(const struct spec *spec)
{
    REQUIRE(spec->field_count >= 1 && spec->field_count <= SPEC_MAX_FIELDS);
    for (const struct spec_field *field = spec->fields; field < spec->fields + spec->field_count; field++) {
        REQUIRE(spec_find_field(spec, field->name) == field - spec->fields);
        REQUIRE(field->type == FIELD_VECTOR ? field->size >= 1 && field->size <= SPEC_MAX_VECTOR_SIZE
                                            : field->width >= 1 && field->height >= 1);
    }
    REQUIRE(spec->action.size >= 1 && spec->action.size <= SPEC_MAX_ACTION_SIZE);
    for (int64_t i = 0; !spec->action.discrete && i < spec->action.size; i++)
        REQUIRE(spec->action.low[i] <= spec->action.high[i]);
    REQUIRE(spec->fps > 0 && spec->learner.hidden_count <= SPEC_MAX_HIDDEN_LAYERS);
    REQUIRE(spec_beta(spec, 3) >= 0 && spec_beta(spec, 3) <= 1);
    dirk_error error;
    REQUIRE(spec_check_change(spec, spec, &error) == DIRK_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dirk_error error = {0};
    json_auto_t *json = NULL;
    if (!accepted(fields_decode(data, size, "the spec", &json, &error), &error))
        return 0;
    struct spec spec = {0};
    if (accepted(spec_parse(json, &spec, &error), &error))
        check(&spec);
    spec_free(&spec);
    return 0;
}
