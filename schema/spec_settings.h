/* The parts of spec_parse that read a section of settings. Each fills in its defaults, and adds to spec->settings. */
#pragma once

#include "schema/spec.h"

dirk_status spec_parse_loop(json_t *json, struct spec *spec, dirk_error *error);
dirk_status spec_parse_learner(json_t *json, struct spec *spec, dirk_error *error);
dirk_status spec_parse_quality(json_t *json, struct spec *spec, dirk_error *error);
dirk_status spec_parse_labeling(json_t *json, struct spec *spec, dirk_error *error);

/* Checks that `texts` is NULL or holds `count` short strings. */
dirk_status spec_check_texts(json_t *texts, int64_t count, bool distinct, const char *path, dirk_error *error);
