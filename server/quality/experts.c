#include "server/quality/experts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "schema/values.h"
#include "server/loop/results.h"
#include "server/quality/delay.h"
#include "server/quality/opinions.h"
#include "server/store/effort.h"

/* A suspect is not only measurably further off than the rest, but by enough to matter. */
#define SUSPECT_RATIO 1.5
#define SUSPECT_SHARE_OF_TOLERANCE 0.1

struct distances {
    int64_t count, agreed;
    double sum, squares;
};

struct record {
    const char *name;
    struct distances peers, known;
    int64_t bias_count;
    double bias_sum[SPEC_MAX_ACTION_SIZE];
};

struct survey {
    struct txn *txn;
    const struct task *task;
    struct record *records; /* in the order of their names */
    size_t count;
    struct distances peers, known; /* of everyone, with each pair once */
    struct opinions opinions;
};

static void add(const struct spec *spec, struct distances *distances, double distance)
{
    distances->count++;
    distances->agreed += opinions_agree(spec, distance);
    distances->sum += distance;
    distances->squares += distance * distance;
}

static int compare_name(const void *name, const void *record)
{
    return strcmp(name, ((const struct record *)record)->name);
}

static void add_bias(struct record *record, const struct spec_action *space, const double *label,
                     const double *reference)
{
    record->bias_count++;
    for (int64_t i = 0; i < space->size; i++)
        record->bias_sum[i] += label[i] - reference[i];
}

static void survey_state(void *context, const struct compared_state *state)
{
    struct survey *survey = context;
    const struct spec *spec = &survey->task->spec;
    opinions_read(survey->txn, survey->task, state, &survey->opinions);
    const struct opinions opinions = survey->opinions;
    for (const struct opinion *own = opinions.items; own < opinions.items + opinions.count; own++) {
        struct record *record = bsearch(own->expert, survey->records, survey->count, sizeof *record, compare_name);
        if (record && state->known) {
            double distance = action_distance(&spec->action, own->action, state->known);
            add(spec, &record->known, distance);
            add(spec, &survey->known, distance);
            add_bias(record, &spec->action, own->action, state->known);
        }
        for (const struct opinion *other = opinions.items; record && other < opinions.items + opinions.count; other++) {
            if (other == own)
                continue;
            double distance = action_distance(&spec->action, own->action, other->action);
            add(spec, &record->peers, distance);
            if (other < own)
                add(spec, &survey->peers, distance);
            if (!state->known)
                add_bias(record, &spec->action, own->action, other->action);
        }
    }
}

/* Whether an expert's distances stand out from those that the expert had no part in. */
static bool stands_out(const struct spec *spec, const struct distances *own, const struct distances *all)
{
    struct results theirs = {.returns = own->count, .return_sum = own->sum, .return_squares = own->squares};
    struct results rest = {.returns = all->count - own->count,
                           .return_sum = all->sum - own->sum,
                           .return_squares = all->squares - own->squares};
    struct comparison distance = results_compare(&rest, &theirs);
    return distance.direction > 0 && distance.after > SUSPECT_RATIO * distance.before &&
           distance.after - distance.before > SUSPECT_SHARE_OF_TOLERANCE * spec->quality.tolerance;
}

static json_t *describe_distances(const struct distances *distances)
{
    double count = (double)distances->count;
    return count > 0 ? json_pack("{sfsfsI}", "share", (double)distances->agreed / count, "distance",
                                 distances->sum / count, "count", (json_int_t)distances->count)
                     : json_null();
}

static json_t *describe(const struct survey *survey, struct record *record)
{
    const struct spec *spec = &survey->task->spec;
    struct distances repeats = {0};
    json_auto_t *repeated = checks_list_repeats(survey->txn, survey->task, record->name);
    for (size_t i = 0; i < json_array_size(repeated); i++)
        add(spec, &repeats, json_number_value(json_object_get(json_array_get(repeated, i), "distance")));
    bool has_bias = record->bias_count > 0 && !spec->action.discrete;
    for (int64_t i = 0; has_bias && i < spec->action.size; i++)
        record->bias_sum[i] /= (double)record->bias_count;
    return json_pack("{sosososo?so?sb}",                                                                    //
                     "agreement", describe_distances(&record->peers),                                       //
                     "known", describe_distances(&record->known),                                           //
                     "consistency", describe_distances(&repeats),                                           //
                     "bias", has_bias ? values_to_json(record->bias_sum, (size_t)spec->action.size) : NULL, //
                     "delay", json_real(delay_estimate(survey->txn, survey->task, record->name)),           //
                     "suspect",
                     stands_out(spec, &record->peers, &survey->peers) ||
                         stands_out(spec, &record->known, &survey->known));
}

json_t *experts_report(struct txn *txn, const struct task *task)
{
    json_auto_t *experts = effort_list(txn, task);
    size_t count = json_array_size(experts);
    struct survey survey = {txn, task, calloc(count + 1, sizeof *survey.records), count};
    if (!survey.records)
        return NULL;
    for (size_t i = 0; i < count; i++)
        survey.records[i].name = json_string_value(json_object_get(json_array_get(experts, i), "name"));
    bool on = task->spec.quality.on;
    if (on)
        checks_visit_compared(txn, task, survey_state, &survey);
    int failed = survey.opinions.storage.failed;
    buffer_free(&survey.opinions.storage);
    for (size_t i = 0; i < count; i++)
        failed |= json_object_set_new(json_array_get(experts, i), "quality",
                                      on ? describe(&survey, &survey.records[i]) : json_null());
    free(survey.records);
    return failed ? NULL : json_incref(experts);
}
