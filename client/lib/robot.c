/* An episode's life on a robot. Only dirk_robot_begin changes the spec or the policy in force, and a recorded step
 * stays in the recording or the outbox until the server has it, or the caller was told. */
#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/noise.h"
#include "client/lib/outbox.h"
#include "client/lib/policy_feed.h"
#include "client/lib/recording.h"
#include "client/policy/runner.h"
#include "schema/clock.h"

#define DEFAULT_PATIENCE_S 2.0
#define LONG_POLL_S 30.0

enum { CORRECTIONS_STREAM = 0x6d6978 }; /* apart from the streams of a simulator that has the same seed */

struct episode {
    bool open;
    char id[DIRK_ID_SIZE];
    size_t earlier_steps, earlier_expert_steps; /* in the segments that are finished */
    bool mixed, supervised;                     /* by dirk_robot_mix, and by dirk_robot_take_over */
    size_t held_steps;                          /* that a takeover still has to go */
};

struct dirk_robot {
    dirk_client *client;
    double patience_s;
    char task[IDENTIFIER_MAX_BYTES + 1];
    char epoch[EPOCH_MAX_BYTES + 1];
    struct spec spec;
    char *spec_text;
    struct policy_feed policies;
    struct episode episode;
    struct recording recording;
    struct outbox outbox;
    char last_id[IDENTIFIER_MAX_BYTES + 1];
    bool offline;
    double beta;
    struct random random;
    dirk_robot_state state;
};

static dirk_status get_status(dirk_robot *robot, double patience_s, dirk_reply *reply, dirk_error *error)
{
    char path[IDENTIFIER_MAX_BYTES + 16];
    snprintf(path, sizeof path, "/tasks/%s", robot->task);
    return api_request(robot->client, &(dirk_request){"GET", path}, (struct api_pace){patience_s}, reply, error);
}

static dirk_status fetch_spec(dirk_robot *robot, double patience_s, dirk_error *error)
{
    dirk_reply reply;
    TRY(get_status(robot, patience_s, &reply, error));
    json_auto_t *task = NULL;
    TRY(fields_decode(reply.body, reply.size, "the task's status", &task, error));
    json_t *json = json_object_get(task, "spec");
    if (!json || !api_text(task, "epoch"))
        return FAIL(error, DIRK_INVALID, "%s does not answer as dirkd does", dirk_client_url(robot->client));
    snprintf(robot->epoch, sizeof robot->epoch, "%s", api_text(task, "epoch"));
    robot->beta = json_number_value(json_object_get(task, "beta"));
    if (json_equal(json, robot->spec.json))
        return DIRK_OK;
    struct spec spec = {0};
    dirk_status status = spec_parse(json, &spec, error);
    char *text = status == DIRK_OK ? json_dumps(json, JSON_COMPACT) : NULL;
    if (!text) {
        spec_free(&spec);
        return status == DIRK_OK ? FAIL_NO_MEMORY(error) : error_prefix(error, "the task's spec");
    }
    spec_free(&robot->spec);
    free(robot->spec_text);
    robot->spec = spec;
    robot->spec_text = text;
    return DIRK_OK;
}

dirk_status dirk_robot_open(const char *task, const dirk_robot_options *options, dirk_robot **out, dirk_error *error)
{
    *out = NULL;
    TRY(fields_check_identifier(task ? task : "", "task", error));
    dirk_robot *robot = calloc(1, sizeof *robot);
    if (!robot)
        return FAIL_NO_MEMORY(error);
    snprintf(robot->task, sizeof robot->task, "%s", task);
    robot->patience_s = options && options->patience_s > 0 ? options->patience_s : DEFAULT_PATIENCE_S;
    dirk_status status = dirk_client_open(options ? &options->client : NULL, &robot->client, error);
    if (status == DIRK_OK)
        status = fetch_spec(robot, 0, error);
    randombytes_buf(&robot->random, sizeof robot->random);
    if (status == DIRK_OK)
        *out = robot;
    else
        dirk_robot_close(robot, error);
    return status;
}

dirk_status dirk_robot_close(dirk_robot *robot, dirk_error *error)
{
    if (!robot)
        return DIRK_OK;
    size_t rollouts = robot->outbox.count, steps = robot->recording.steps;
    outbox_free(&robot->outbox);
    recording_free(&robot->recording);
    policy_feed_free(&robot->policies);
    spec_free(&robot->spec);
    free(robot->spec_text);
    dirk_client_free(robot->client);
    free(robot);
    if (rollouts || steps)
        return FAIL(error, DIRK_CONFLICT, "closing the robot dropped %zu unsent rollouts and %zu unfinished steps",
                    rollouts, steps);
    return DIRK_OK;
}

const dirk_robot_state *dirk_robot_inspect(dirk_robot *robot)
{
    const struct served_policy *policy = &robot->policies.current;
    robot->state = (dirk_robot_state){
        .spec = robot->spec_text,
        .epoch = robot->epoch,
        .action_size = (size_t)robot->spec.action.size,
        .policy = policy->version,
        .policy_format = policy->format,
        .policy_file = policy->file.data,
        .policy_size = policy->file.size,
        .steps = robot->recording.steps,
        .unsent = robot->outbox.count,
        .rollout = robot->last_id,
        .offline = robot->offline,
        .beta = robot->policies.current.version ? robot->beta : 1,
    };
    return &robot->state;
}

dirk_client *dirk_robot_client(dirk_robot *robot)
{
    return robot->client;
}

static dirk_status catch_up(dirk_robot *robot, dirk_error *error)
{
    TRY(fetch_spec(robot, robot->patience_s, error));
    dirk_status status = policy_feed_fetch(&robot->policies, robot->client, robot->task, 0, robot->patience_s, error);
    if (status != DIRK_NOT_FOUND)
        return status;
    policy_feed_free(&robot->policies); /* whatever it held was for an earlier task of this name */
    return DIRK_OK;
}

dirk_status dirk_robot_begin(dirk_robot *robot, dirk_error *error)
{
    if (robot->recording.steps)
        return FAIL(error, DIRK_CONFLICT, "the last episode has %zu recorded steps: finish or discard it first",
                    robot->recording.steps);
    dirk_error failure;
    dirk_status status = catch_up(robot, &failure);
    policy_feed_begin(&robot->policies);
    robot->episode = (struct episode){.open = true};
    dirk_new_id(robot->episode.id);
    robot->offline = status == DIRK_UNAVAILABLE;
    if (status == DIRK_OK || robot->offline)
        return DIRK_OK;
    *error = failure;
    return status;
}

dirk_status dirk_robot_wait(dirk_robot *robot, double timeout_s, bool *arrived, dirk_error *error)
{
    const double end_s = clock_steady_s() + fmax(timeout_s, 0);
    dirk_error failure;
    dirk_status status = DIRK_OK;
    for (int failures = 0; !robot->policies.next.version;) {
        double wait_s = fmin(fmax(end_s - clock_steady_s(), 0), LONG_POLL_S);
        status = policy_feed_fetch(&robot->policies, robot->client, robot->task, wait_s, robot->patience_s, &failure);
        if (status == DIRK_NOT_FOUND) /* no policy yet, or no such task any more? */
            status = get_status(robot, robot->patience_s, NULL, &failure);
        double left_s = end_s - clock_steady_s();
        if (left_s > 0 && status == DIRK_UNAVAILABLE)
            status = api_back_off(robot->client, failures++, left_s, &failure);
        if (left_s <= 0 || status != DIRK_OK)
            break;
    }
    *arrived = robot->policies.next.version != 0;
    if (status != DIRK_OK)
        *error = failure;
    return status;
}

static dirk_status check_open(const dirk_robot *robot, dirk_error *error)
{
    return robot->episode.open ? DIRK_OK : FAIL(error, DIRK_CONFLICT, "no episode is under way: begin one first");
}

static dirk_status check_runnable(const dirk_robot *robot, dirk_error *error)
{
    const struct served_policy *policy = &robot->policies.current;
    TRY(check_open(robot, error));
    if (!policy->version)
        return FAIL(error, DIRK_NOT_FOUND, "the task %s had no policy when this episode began", robot->task);
    if (!policy->native)
        return FAIL(error, DIRK_INVALID, "policy %lld has the format \"%s\", which the robot must run itself",
                    (long long)policy->version, policy->format);
    return DIRK_OK;
}

dirk_status dirk_robot_act(dirk_robot *robot, const dirk_value *observation, size_t count, float *action,
                           size_t action_size, dirk_error *error)
{
    const struct served_policy *policy = &robot->policies.current;
    TRY(check_runnable(robot, error));
    if (action_size != dirk_policy_action_size(policy->native))
        return FAIL(error, DIRK_INVALID, "action: has room for %zu values, but the policy gives %zu", action_size,
                    dirk_policy_action_size(policy->native));
    return dirk_policy_act(policy->native, observation, count, action, error);
}

dirk_status dirk_robot_assess(dirk_robot *robot, dirk_assessment *assessment, dirk_error *error)
{
    TRY(check_runnable(robot, error));
    return dirk_policy_assess(robot->policies.current.native, assessment, error);
}

void dirk_robot_seed(dirk_robot *robot, uint64_t seed)
{
    robot->random = random_seeded(seed, CORRECTIONS_STREAM);
}

dirk_status dirk_robot_mix(dirk_robot *robot, bool *expert, dirk_error *error)
{
    TRY(check_open(robot, error));
    robot->episode.mixed = true;
    *expert = random_unit(&robot->random) < dirk_robot_inspect(robot)->beta;
    return DIRK_OK;
}

dirk_status dirk_robot_perturb(dirk_robot *robot, const float *meant, float *executed, size_t action_size,
                               dirk_error *error)
{
    TRY(check_open(robot, error));
    if (action_size != (size_t)robot->spec.action.size)
        return FAIL(error, DIRK_INVALID, "action: has %zu values, but the spec says %ld", action_size,
                    (long)robot->spec.action.size);
    const dirk_policy *policy = robot->policies.current.native;
    return noise_add(&robot->spec, policy ? policy_model(policy) : NULL, &robot->random, meant, executed, error);
}

dirk_status dirk_robot_take_over(dirk_robot *robot, const dirk_takeover *takeover, bool *expert, dirk_error *error)
{
    struct episode *episode = &robot->episode;
    dirk_assessment assessment = {0};
    TRY(takeover->when_asked ? dirk_robot_assess(robot, &assessment, error) : check_open(robot, error));
    size_t hold_steps = takeover->hold_steps ? takeover->hold_steps : 1;
    if ((takeover->wanted || assessment.asks) && hold_steps > episode->held_steps)
        episode->held_steps = hold_steps;
    episode->supervised = true;
    *expert = episode->held_steps > 0;
    episode->held_steps -= *expert;
    return DIRK_OK;
}

dirk_status dirk_robot_record(dirk_robot *robot, const dirk_step *step, dirk_error *error)
{
    TRY(check_open(robot, error));
    size_t index = robot->episode.earlier_steps + robot->recording.steps;
    if (recording_add(&robot->recording, &robot->spec, step, index == 0, error) != DIRK_OK)
        return error_prefix(error, "step %zu", index);
    return DIRK_OK;
}

static dirk_status put_text(json_t *object, const char *key, const char *text, dirk_error *error)
{
    if (!text || json_object_set_new(object, key, json_string(text)) == 0)
        return DIRK_OK;
    return FAIL(error, DIRK_INVALID, "%s: must be UTF-8", key);
}

static dirk_status put_meta(json_t *metadata, const char *const *pairs, dirk_error *error)
{
    if (!pairs || !*pairs)
        return DIRK_OK;
    json_t *meta = json_object();
    if (json_object_set_new(metadata, "meta", meta) != 0)
        return FAIL_NO_MEMORY(error);
    for (; *pairs; pairs += 2) {
        if (!pairs[1])
            return FAIL(error, DIRK_INVALID, "meta.%s: has no value", pairs[0]);
        if (put_text(meta, pairs[0], pairs[1], error) != DIRK_OK)
            return error_prefix(error, "meta");
    }
    return DIRK_OK;
}

static dirk_status describe(const dirk_robot *robot, const dirk_outcome *outcome, json_t *metadata, dirk_error *error)
{
    const struct episode *episode = &robot->episode;
    const struct served_policy *policy = &robot->policies.current;
    if (outcome->result > DIRK_FAILURE)
        return FAIL(error, DIRK_INVALID, "result: must be DIRK_UNJUDGED, DIRK_SUCCESS or DIRK_FAILURE");
    /* The whole episode decides, so a segment that lies within a takeover is no demonstration. */
    bool only_expert = episode->earlier_expert_steps + robot->recording.expert_steps ==
                       episode->earlier_steps + robot->recording.steps;
    const char *source = outcome->expert_source;
    if (!source && episode->mixed)
        source = source_names[SOURCE_MIXED];
    if (!source)
        source = source_names[only_expert && !episode->supervised ? SOURCE_DEMONSTRATION : SOURCE_TAKEOVER];
    int failed = 0;
    if (policy->version && !(only_expert && strcmp(source, source_names[SOURCE_DEMONSTRATION]) == 0))
        failed |= json_object_update_new(
            metadata, json_pack("{sIss}", "policy", (json_int_t)policy->version, "epoch", policy->epoch));
    if (outcome->continues || episode->earlier_steps)
        failed |= json_object_update_new(
            metadata, json_pack("{sssI}", "episode", episode->id, "first_step", (json_int_t)episode->earlier_steps));
    if (outcome->result != DIRK_UNJUDGED)
        failed |= json_object_set_new(metadata, "success", json_boolean(outcome->result == DIRK_SUCCESS));
    if (failed || !metadata)
        return FAIL_NO_MEMORY(error);
    if (outcome->expert_source || robot->recording.expert_steps)
        TRY(put_text(metadata, "expert_source", source, error));
    TRY(put_text(metadata, "expert_name", outcome->expert_name, error));
    return put_meta(metadata, outcome->meta, error);
}

/* Moves the recording to the outbox. */
static dirk_status seal(dirk_robot *robot, const dirk_outcome *outcome, dirk_error *error)
{
    char new_id[DIRK_ID_SIZE];
    dirk_new_id(new_id);
    const char *id = outcome->id ? outcome->id : new_id;
    TRY(fields_check_identifier(id, "id", error));
    json_auto_t *metadata = json_object();
    TRY(describe(robot, outcome, metadata, error));
    struct buffer bytes = {0};
    dirk_status status = recording_encode(&robot->recording, &robot->spec, metadata, &bytes, error);
    if (status == DIRK_OK)
        status = outbox_add(&robot->outbox, id, &bytes, error);
    buffer_free(&bytes);
    TRY(status);
    memmove(robot->last_id, id, strlen(id) + 1);
    robot->episode.open = outcome->continues;
    robot->episode.earlier_steps += robot->recording.steps;
    robot->episode.earlier_expert_steps += robot->recording.expert_steps;
    recording_free(&robot->recording);
    return DIRK_OK;
}

dirk_status dirk_robot_finish(dirk_robot *robot, const dirk_outcome *outcome, dirk_error *error)
{
    static const dirk_outcome plain;
    outcome = outcome ? outcome : &plain;
    TRY(check_open(robot, error));
    if (robot->recording.steps == 0)
        return FAIL(error, DIRK_INVALID, "a rollout needs a step, and none was recorded since the %s",
                    robot->episode.earlier_steps ? "last segment" : "episode began");
    TRY(seal(robot, outcome, error));
    return outcome->defer ? DIRK_OK : outbox_send(&robot->outbox, robot->client, robot->task, false, error);
}

void dirk_robot_discard(dirk_robot *robot)
{
    recording_free(&robot->recording);
    robot->episode.open = false;
}

dirk_status dirk_robot_send(dirk_robot *robot, dirk_error *error)
{
    return outbox_send(&robot->outbox, robot->client, robot->task, true, error);
}

dirk_status dirk_robot_save_unsent(dirk_robot *robot, const char *folder, dirk_error *error)
{
    return outbox_save(&robot->outbox, folder, error);
}
