#include "schema/fields.h"
#include "schema/spec_settings.h"

dirk_status spec_parse_quality(json_t *json, struct spec *spec, dirk_error *error)
{
    struct spec_quality *quality = &spec->quality;
    *quality = (struct spec_quality){.on = json != NULL, .tolerance = 0.1};
    const struct field fields[] = {
        {"overlap", .number = &quality->overlap, .max = 1},
        {"known", .number = &quality->known, .max = 1},
        {"repeats", .number = &quality->repeats, .max = 1},
        {"tolerance", .number = &quality->tolerance, .max = 1e9},
        {0},
    };
    TRY(fields_parse(json, "quality", fields, error));
    if (quality->overlap + quality->known + quality->repeats > 1 + 1e-9)
        return FAIL(error, DIRK_INVALID, "quality: overlap, known and repeats are shares, and add up to over 1");
    json_t *settings = quality->on ? fields_dump(fields) : json_null();
    return json_object_set_new(spec->settings, "quality", settings) ? FAIL_NO_MEMORY(error) : DIRK_OK;
}
