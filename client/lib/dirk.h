/* Puts a robot on the loop. A handle is for one thread at a time. docs/robots.md is the manual.
 *
 *     dirk_robot_open
 *     for each episode:  dirk_robot_begin;  for each step: dirk_robot_act, dirk_robot_record;  dirk_robot_finish
 *     dirk_robot_close
 *
 * dirk_robot_act and dirk_robot_record never touch the network. */
#ifndef DIRK_H
#define DIRK_H

#include "dirk_client.h"
#include "dirk_policy.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dirk_robot dirk_robot;

typedef struct dirk_robot_options {
    dirk_client_options client;
    double patience_s; /* how long dirk_robot_begin bears a silent server; 0 for the default, 2 */
} dirk_robot_options;

#define DIRK_ROBOT_OPTIONS_INIT {DIRK_CLIENT_OPTIONS_INIT, 0}

/* Reads the task's spec from the server. `options` may be NULL. The caller owns `*out`. */
DIRK_API dirk_status dirk_robot_open(const char *task, const dirk_robot_options *options, dirk_robot **out,
                                     dirk_error *error);
/* Always frees the robot, which may be NULL. DIRK_CONFLICT says that unsent rollouts or recorded steps went with it. */
DIRK_API dirk_status dirk_robot_close(dirk_robot *robot, dirk_error *error);

typedef struct dirk_robot_state {
    const char *spec;          /* JSON text */
    const char *epoch;         /* the task's */
    size_t action_size;        /* 1 for a discrete action, whose value is an index */
    int64_t policy;            /* the version in force, or 0 for none */
    const char *policy_format; /* "dirk" is what dirk_robot_act runs; NULL without a policy */
    const void *policy_file;   /* for a robot that runs another format itself */
    size_t policy_size;
    size_t steps;        /* recorded, and not yet finished */
    size_t unsent;       /* finished rollouts that the server has not acknowledged */
    const char *rollout; /* the id of the one that was finished last, or "" */
    bool offline;        /* the last dirk_robot_begin could not reach the server */
    double beta;         /* the expert's share in dirk_robot_mix, as of the last dirk_robot_begin */
} dirk_robot_state;

/* Borrowed. Ask again after any other call on the robot; the spec and the policy last until dirk_robot_begin. */
DIRK_API const dirk_robot_state *dirk_robot_inspect(dirk_robot *robot);
/* Borrowed: the robot's connection, for any other request. */
DIRK_API dirk_client *dirk_robot_client(dirk_robot *robot);

/* Begins an episode, which is the only moment at which the policy and the spec change. It is no failure that the task
 * has no policy yet, or that the server is down: the robot keeps what it has. DIRK_CONFLICT if the last episode was
 * neither finished nor discarded. After any other failure the episode has begun too, with the old policy. */
DIRK_API dirk_status dirk_robot_begin(dirk_robot *robot, dirk_error *error);

/* Waits until the server offers a policy other than the one in force, and fetches it for the next dirk_robot_begin.
 * `*arrived` is false if the time, which may be INFINITY, ran out. */
DIRK_API dirk_status dirk_robot_wait(dirk_robot *robot, double timeout_s, bool *arrived, dirk_error *error);

/* Runs the policy in force, as dirk_policy_act does. DIRK_NOT_FOUND if there is none. */
DIRK_API dirk_status dirk_robot_act(dirk_robot *robot, const dirk_value *observation, size_t count, float *action,
                                    size_t action_size, dirk_error *error);

/* The calls from here to dirk_robot_take_over are for a robot with an expert aboard; see docs/corrections.md. Where
 * one sets `*expert`, execute the expert's action, and record the step with `expert`. None touches the network. */

/* Makes the draws of dirk_robot_mix and dirk_robot_perturb repeatable. By default they are not. */
DIRK_API void dirk_robot_seed(dirk_robot *robot, uint64_t seed);

/* DAgger's β: draws who acts at this step. Without a policy it is the expert. The rollout's source becomes "mixed". */
DIRK_API dirk_status dirk_robot_mix(dirk_robot *robot, bool *expert, dirk_error *error);

/* DART: adds errors like the policy's own, scaled by loop.noise, to what the expert meant, and clips that to the
 * bounds. Record `meant` as the step's `expert_action`. Without a policy in the format "dirk" there is no noise. */
DIRK_API dirk_status dirk_robot_perturb(dirk_robot *robot, const float *meant, float *executed, size_t action_size,
                                        dirk_error *error);

/* Assesses the step of the last dirk_robot_act, as dirk_policy_assess does. */
DIRK_API dirk_status dirk_robot_assess(dirk_robot *robot, dirk_assessment *assessment, dirk_error *error);

/* Start from {0}. */
typedef struct dirk_takeover {
    bool wanted;       /* the caller's own rule calls for the expert at this step */
    bool when_asked;   /* so does a policy that asks for help, which needs dirk_robot_act first */
    size_t hold_steps; /* how long a call lasts, with its own step; 0 for the default, 1 */
} dirk_takeover;

/* Says who acts at this step; call it once for each. The rollout's source becomes "takeover". */
DIRK_API dirk_status dirk_robot_take_over(dirk_robot *robot, const dirk_takeover *takeover, bool *expert,
                                          dirk_error *error);

/* Start from {0}. Everything is borrowed, for the length of the call. */
typedef struct dirk_step {
    const dirk_value *observation; /* an image that is left out, or has a count of 0, means "no new frame" */
    size_t observation_count;
    const void *action; /* what was executed; a discrete action is its index, as one float or double */
    size_t action_size;
    dirk_value_type action_type; /* DIRK_F32 or DIRK_F64, of `expert_action` too */
    bool expert;                 /* an expert was in control, so the step is a label */
    const void *expert_action;   /* optional: what the expert meant, where something else was executed */
    const double *reward;        /* optional; 0 on the steps that give none */
    const double *time_s;        /* optional; on every step or on none */
} dirk_step;

/* Checks the step against the spec and copies it. A step that is refused leaves the recording as it was. */
DIRK_API dirk_status dirk_robot_record(dirk_robot *robot, const dirk_step *step, dirk_error *error);

typedef enum dirk_result { DIRK_UNJUDGED, DIRK_SUCCESS, DIRK_FAILURE } dirk_result;

/* Start from {0}. Everything is optional, and borrowed for the length of the call. */
typedef struct dirk_outcome {
    dirk_result result;
    const char *id;            /* of the rollout; by default a new one */
    const char *expert_name;   /* by default the token's name */
    const char *expert_source; /* "demonstration", "takeover" or "mixed"; by default as it was driven */
    const char *const *meta;   /* key, value, key, value, ..., NULL */
    bool continues;            /* this is a segment: the episode goes on, with no dirk_robot_begin */
    bool defer;                /* leave the sending to dirk_robot_send, or to the next dirk_robot_finish */
} dirk_outcome;

/* Turns the recorded steps into a rollout, and calls dirk_robot_send. `outcome` may be NULL. A failure loses nothing:
 * after a bad outcome the steps are still recorded, and after a failed upload the rollout is among the unsent. */
DIRK_API dirk_status dirk_robot_finish(dirk_robot *robot, const dirk_outcome *outcome, dirk_error *error);
/* Ends the episode, and drops the steps that were not finished. */
DIRK_API void dirk_robot_discard(dirk_robot *robot);

/* Uploads the unsent rollouts, oldest first. One whose content the server refuses is kept and holds up no other;
 * dirk_robot_finish does not try it again, but this does. */
DIRK_API dirk_status dirk_robot_send(dirk_robot *robot, dirk_error *error);
/* Moves the unsent rollouts to FOLDER/ID.safetensors, for `dirk rollouts upload`. The folder must exist. */
DIRK_API dirk_status dirk_robot_save_unsent(dirk_robot *robot, const char *folder, dirk_error *error);

DIRK_API const char *dirk_version(void);

/* Writes a rollout id that no other robot will choose: the time in UTC, then random digits. */
#define DIRK_ID_SIZE 40
DIRK_API void dirk_new_id(char id[DIRK_ID_SIZE]);

/* Encodes width × height × 3 bytes of RGB. The caller releases `*jpeg` with dirk_free. */
DIRK_API dirk_status dirk_encode_jpeg(const void *rgb, size_t width, size_t height, void **jpeg, size_t *size,
                                      dirk_error *error);
DIRK_API void dirk_free(void *memory);

#ifdef __cplusplus
}
#endif

#endif
