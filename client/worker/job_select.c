/* A `select` job: which steps of the new rollouts to ask an expert about.
 *
 * Candidates and labeled states are both sampled down to a budget, so neither time nor memory grows with the task. */
#include <stdlib.h>
#include <string.h>

#include "client/policy/inputs.h"
#include "client/worker/job.h"
#include "client/worker/seeding.h"
#include "client/worker/streams.h"
#include "client/worker/worth.h"

enum { MOST_CANDIDATES = 1 << 18, MOST_VALUES = 1 << 25, FEWEST_LABELED = 64 };

#define MOST_COMPARED_VALUES 2e9 /* candidates × labeled states × width */

struct selecting {
    struct job *job;
    struct mirrored_rollout *rollouts;
    size_t rollout_count, width, wanted;
    const struct embedder *embedder; /* with one, `width` is 0 and the states are gathered in `names` */
    struct buffer names;
    struct random random;
    struct buffer skipped; /* places, sorted */

    /* A uniform sample of the steps offered so far, of at most `capacity`. The labeled states follow in `states`. */
    struct buffer places, states, worth;
    size_t capacity, offered, labeled;
    size_t rollout; /* the one that is being offered */
};

static int64_t place_of(size_t rollout, size_t step)
{
    return (int64_t)rollout << STEP_BITS | (int64_t)step;
}

static int compare_places(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static size_t count_places(const struct buffer *places)
{
    return places->size / sizeof(int64_t);
}

static dirk_status read_skipped(struct selecting *selecting, dirk_error *error)
{
    size_t index;
    json_t *list = json_object_get(selecting->job->assignment, "skipped"), *state;
    json_array_foreach (list, index, state) {
        json_t *number = json_object_get(selecting->job->mirror->rollout_numbers, api_text(state, "rollout"));
        int64_t place = place_of((size_t)json_integer_value(number), (size_t)api_integer(state, "step"));
        if (number)
            buffer_append(&selecting->skipped, &place, sizeof place);
    }
    if (selecting->skipped.size)
        qsort(selecting->skipped.data, count_places(&selecting->skipped), sizeof(int64_t), compare_places);
    return buffer_check(&selecting->skipped, error);
}

static void offer(void *context, size_t step, bool driven, const float *values)
{
    struct selecting *selecting = context;
    const struct buffer *skipped = &selecting->skipped;
    int64_t place = place_of(selecting->rollout, step);
    if (driven ||
        (skipped->size && bsearch(&place, skipped->data, count_places(skipped), sizeof place, compare_places)))
        return;
    size_t size = selecting->width * sizeof *values;
    if (selecting->offered++ < selecting->capacity) {
        buffer_append(&selecting->places, &place, sizeof place);
        buffer_append(&selecting->states, values, size);
        return;
    }
    size_t slot = random_below(&selecting->random, selecting->offered);
    if (slot >= selecting->capacity || selecting->places.failed || selecting->states.failed)
        return;
    memcpy(selecting->places.data + slot * sizeof place, &place, sizeof place);
    if (values && size)
        memcpy(selecting->states.data + slot * size, values, size);
}

static dirk_status gather_candidates(struct selecting *selecting, dirk_error *error)
{
    int64_t after = api_integer(selecting->job->assignment, "after");
    for (selecting->rollout = 0; selecting->rollout < selecting->rollout_count; selecting->rollout++) {
        struct mirrored_rollout *rollout = &selecting->rollouts[selecting->rollout];
        if (rollout->version <= after || rollout->excluded || rollout->driven_steps == rollout->steps)
            continue;
        if (selecting->width || rollout->driven_steps) {
            TRY(mirror_scan(rollout, &selecting->job->puller, offer, selecting, error));
            continue;
        }
        for (size_t step = 0; step < rollout->steps; step++) /* the log says all that a uniform draw needs */
            if (!records_find(&rollout->labels, step))
                offer(selecting, step, false, NULL);
    }
    return buffer_check(&selecting->places, error);
}

/* Of too many, it takes the newest half, since the next policy goes where the last ones went, and draws the rest. */
static void gather_labeled(struct selecting *selecting)
{
    size_t width = selecting->width, left = 0;
    for (const struct mirrored_rollout *rollout = selecting->rollouts;
         rollout < selecting->rollouts + selecting->rollout_count; rollout++)
        for (size_t i = 0; i < records_count(&rollout->states); i++)
            left += mirror_is_row(rollout, records_at(&rollout->states, i));
    double affordable = fmin(MOST_COMPARED_VALUES / (double)count_places(&selecting->places), MOST_VALUES);
    size_t most = (size_t)fmax(affordable / fmax((double)width, 1), FEWEST_LABELED);
    if (selecting->embedder)
        most = selecting->embedder->most_candidates / 2;

    for (size_t r = selecting->rollout_count; r-- > 0;) {
        const struct mirrored_rollout *rollout = &selecting->rollouts[r];
        for (size_t i = 0; i < records_count(&rollout->states); i++) {
            const struct record *state = records_at(&rollout->states, i);
            if (!mirror_is_row(rollout, state))
                continue;
            if (selecting->labeled < most / 2 || random_below(&selecting->random, left) < most - selecting->labeled) {
                buffer_append(&selecting->states, state->values, width * sizeof(float));
                buffer_append(&selecting->names, &(struct named_state){rollout->id, state->step},
                              selecting->embedder ? sizeof(struct named_state) : 0);
                selecting->labeled++;
            }
            left--;
        }
    }
}

static void name_candidates(struct selecting *selecting)
{
    const int64_t *places = (const int64_t *)selecting->places.data;
    for (size_t i = 0; i < count_places(&selecting->places); i++) {
        const struct named_state state = {selecting->rollouts[places[i] >> STEP_BITS].id, (uint32_t)places[i]};
        buffer_append(&selecting->names, &state, sizeof state);
    }
}

static dirk_status embed(struct selecting *selecting, struct seeding *seeding, dirk_error *error)
{
    size_t count = seeding->candidates + seeding->labeled;
    TRY(buffer_check(&selecting->names, error));
    TRY(selecting->embedder->embed(selecting->embedder->context, (const struct named_state *)selecting->names.data,
                                   count, &selecting->states, error));
    seeding->states = (const float *)selecting->states.data;
    seeding->width = selecting->states.size / sizeof(float) / count;
    return DIRK_OK;
}

/* The mirror keeps the drawn states, so that the training after their labels has nothing to pull. */
static dirk_status answer(struct selecting *selecting, const size_t *drawn, size_t count, dirk_error *error)
{
    struct job *job = selecting->job;
    job->route = "selection";
    buffer_append_text(&job->result, "{\"states\":[");
    for (size_t i = 0; i < count; i++) {
        int64_t place = ((const int64_t *)selecting->places.data)[drawn[i]];
        struct mirrored_rollout *rollout = &selecting->rollouts[place >> STEP_BITS];
        size_t step = (uint32_t)place, size = selecting->width * sizeof(float);
        /* The mirror has checked that an id needs no escapes. */
        buffer_printf(&job->result, "%s{\"rollout\":\"%s\",\"step\":%zu}", i ? "," : "", rollout->id, step);
        struct record *state = size ? records_add(&rollout->states, step, RECORD_NOBODY) : NULL;
        if (state)
            memcpy(state->values, selecting->states.data + drawn[i] * size, size);
        TRY(buffer_check(&rollout->states.bytes, error));
    }
    buffer_append_text(&job->result, "]}");
    return buffer_check(&job->result, error);
}

static dirk_status select_states(struct selecting *selecting, size_t *drawn, dirk_error *error)
{
    struct job *job = selecting->job;
    TRY(read_skipped(selecting, error));
    TRY(gather_candidates(selecting, error));
    if (selecting->embedder)
        name_candidates(selecting);
    if ((selecting->width || selecting->embedder) && selecting->offered) {
        TRY(mirror_complete(job->mirror, &job->puller, error));
        gather_labeled(selecting);
    }
    mirror_trim(job->mirror);
    job_log_pulled(job);
    buffer_extend(&selecting->states, 0); /* so that even no states have an address */
    TRY(buffer_check(&selecting->states, error));

    struct seeding seeding = {
        .width = selecting->width,
        .states = (const float *)selecting->states.data,
        .candidates = count_places(&selecting->places),
        .labeled = selecting->labeled,
        .places = (const int64_t *)selecting->places.data,
        .gap = job->spec.loop.stretch_steps,
    };
    if (selecting->embedder && seeding.candidates)
        TRY(embed(selecting, &seeding, error));
    if (seeding.width && seeding.candidates)
        TRY(worth_assess(job, &seeding, &selecting->worth, error));
    seeding.worth = (const float *)selecting->worth.data;
    size_t count = selecting->wanted;
    TRY(seeding_draw(&seeding, &selecting->random, job->monitor, drawn, &count, error));
    if (seeding.width)
        heartbeat_log(job->heartbeat, "drew %zu of %zu states by k-means++, away from %zu labeled ones", count,
                      selecting->offered, seeding.labeled);
    else
        heartbeat_log(job->heartbeat, "drew %zu of %zu states at random", count, selecting->offered);
    return answer(selecting, drawn, count, error);
}

dirk_status job_select(struct job *job, dirk_error *error)
{
    struct selecting selecting = {
        .job = job,
        .embedder = job->spec.loop.select == SELECT_AUTO ? job->embedder : NULL,
        .width = job->spec.loop.select == SELECT_AUTO && !job->embedder ? inputs_count(&job->spec) : 0,
        .wanted = (size_t)fmin(fmax((double)api_integer(job->assignment, "count"), 0), MOST_CANDIDATES),
        .random = stream_open(&job->spec, STREAM_SELECTION, (uint64_t)job->mirror->version),
    };
    selecting.rollouts = mirror_rollouts(job->mirror, &selecting.rollout_count);
    double affordable = fmin(MOST_CANDIDATES, MOST_VALUES / fmax((double)selecting.width, 1));
    if (selecting.embedder)
        affordable = fmin(affordable, (double)selecting.embedder->most_candidates);
    selecting.capacity = (size_t)fmax(affordable, (double)selecting.wanted);

    size_t *drawn = calloc(selecting.wanted + 1, sizeof *drawn);
    dirk_status status = drawn ? select_states(&selecting, drawn, error) : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < selecting.rollout_count; i++)
        records_settle(&selecting.rollouts[i].states);
    free(drawn);
    buffer_free(&selecting.names);
    buffer_free(&selecting.skipped);
    buffer_free(&selecting.places);
    buffer_free(&selecting.states);
    buffer_free(&selecting.worth);
    return status;
}
