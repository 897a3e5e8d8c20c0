/* A complete robot: a point that must reach the origin. Until the task has a policy, a script demonstrates.
 *
 *     echo '{"observation": {"position": {"type": "vector", "size": 2}},
 *            "action": {"type": "continuous", "size": 2, "low": [-1, -1], "high": [1, 1]}}' | dirk tasks create reach -
 *     cc robot.c -o robot $(pkg-config --cflags --libs dirk) -lm
 *     ./robot reach && dirk advance reach      # demonstrate, and train on it
 *     ./robot reach                            # the policy drives
 */
#include "dirk.h"

#include <math.h>
#include <stdio.h>

enum { EPISODES = 8, STEPS = 60 };

static dirk_status run_episode(dirk_robot *robot, float angle, dirk_error *error)
{
    if (dirk_robot_begin(robot, error) != DIRK_OK)
        return error->status;
    long long policy = dirk_robot_inspect(robot)->policy;
    float position[2] = {cosf(angle), sinf(angle)};
    for (int i = 0; i < STEPS; i++) {
        const dirk_value observation[] = {{"position", DIRK_F32, position, 2}};
        float action[2] = {-position[0], -position[1]};
        if (policy && dirk_robot_act(robot, observation, 1, action, 2, error) != DIRK_OK)
            return error->status;
        const dirk_step step = {observation, 1, action, 2, DIRK_F32, .expert = !policy};
        if (dirk_robot_record(robot, &step, error) != DIRK_OK)
            return error->status;
        position[0] += 0.1f * action[0];
        position[1] += 0.1f * action[1];
    }
    float distance = hypotf(position[0], position[1]);
    printf("policy %lld ended %.3f from the goal\n", policy, distance);
    const dirk_outcome outcome = {.result = distance < 0.1f ? DIRK_SUCCESS : DIRK_FAILURE, .expert_name = "script"};
    return dirk_robot_finish(robot, &outcome, error);
}

int main(int argc, char **argv)
{
    dirk_robot *robot;
    dirk_error error;
    dirk_status status = dirk_robot_open(argc > 1 ? argv[1] : "reach", NULL, &robot, &error);
    for (int i = 0; status == DIRK_OK && i < EPISODES; i++)
        status = run_episode(robot, 6.283f * (float)i / EPISODES, &error);
    if (status != DIRK_OK)
        fprintf(stderr, "%s\n", error.message);
    if (dirk_robot_close(robot, &error) != DIRK_OK)
        fprintf(stderr, "%s\n", error.message);
    return status != DIRK_OK;
}
