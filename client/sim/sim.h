/* Built-in robots: simulators with a scripted expert. They know no network. A new one is a `sim_kind`, and a line
 * in the commands of client/cli/robot.c. */
#pragma once

#include "dirk_policy.h"
#include "schema/spec.h"

/* Borrowed from the simulator. A step leaves it as it is: it lasts until the next observation or reset. */
struct sim_observation {
    dirk_value values[SPEC_MAX_FIELDS];
    size_t count;
};

enum sim_outcome { SIM_RUNNING, SIM_SUCCESS, SIM_FAILURE };

struct sim_step {
    double reward;
    enum sim_outcome outcome; /* every episode ends, whatever the actions */
};

/* A simulator's state starts with this. It is for one thread at a time. */
struct sim {
    const struct sim_kind *kind;
};

struct sim_kind {
    const char *name;
    const char *default_task;
    const char *episode_noun; /* what a seed makes, in the plural: "tracks" */
    /* The task's spec as a new object, or NULL without memory. */
    json_t *(*spec)(void);
    /* NULL without memory. Without `camera`, observations hold vectors only; nothing else differs. */
    struct sim *(*open)(bool camera);
    void (*close)(struct sim *sim); /* takes NULL */
    /* The same seed and actions give the same episode. */
    void (*reset)(struct sim *sim, uint64_t seed);
    void (*observe)(struct sim *sim, struct sim_observation *observation);
    struct sim_step (*step)(struct sim *sim, const float *action);
    /* The scripted expert. It sees an observation's vectors and nothing else, so it can label a claimed state. */
    dirk_status (*expert)(const struct sim_observation *observation, float *action, dirk_error *error);
};

extern const struct sim_kind sim_drive;

/* Finds a field of `size` floats. */
dirk_status sim_find_vector(const struct sim_observation *observation, const char *field, size_t size,
                            const float **out, dirk_error *error);

/* The scripted expert's action for an observation in JSON, as a claim holds it. */
dirk_status sim_label(const struct sim_kind *kind, json_t *observation, float *action, dirk_error *error);

/* Seeds from here up are kept for sim_evaluate, so that no policy was trained on their episodes. */
#define SIM_FIRST_UNSEEN_SEED (UINT64_C(1) << 62)

struct sim_score {
    int episodes, successes;
    double mean_return;
};

/* Runs a policy, or with NULL the scripted expert, on the first `episodes` unseen seeds. */
dirk_status sim_evaluate(const struct sim_kind *kind, dirk_policy *policy, int episodes, struct sim_score *score,
                         dirk_error *error);
