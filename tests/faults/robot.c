/* A robot for the tests to kill: robot TASK LIFE STEPS WIDTH
 *
 * It drives an episode for each byte of input, and prints "LIFE EPISODE STEPS ID" once libdirk has promised to keep it.
 * Every third episode is long enough to be cut into segments. Each value says where it belongs; see ledger.py. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dirk.h"

enum { MAX_WIDTH = 4096 };

static dirk_error error;

static void check(dirk_status status)
{
    if (status == DIRK_OK)
        return;
    fprintf(stderr, "robot: %s\n", error.message);
    exit(1);
}

static void drive(dirk_robot *robot, long life, long episode, long steps, size_t width)
{
    check(dirk_robot_begin(robot, &error));
    for (long step = 0; step < steps; step++) {
        float state[MAX_WIDTH] = {(float)life, (float)episode, (float)step}, action;
        for (size_t i = 3; i < width; i++)
            state[i] = (float)((life + episode + step + (long)i) % 251);
        const dirk_value observation = {"state", DIRK_F32, state, width};
        if (dirk_robot_inspect(robot)->policy)
            check(dirk_robot_act(robot, &observation, 1, &action, 1, &error));
        action = (float)(step % 4) / 4;
        check(dirk_robot_record(robot, &(dirk_step){&observation, 1, &action, 1, DIRK_F32}, &error));
    }
    check(dirk_robot_finish(robot, &(dirk_outcome){DIRK_SUCCESS}, &error));
    printf("%ld %ld %ld %s\n", life, episode, steps, dirk_robot_inspect(robot)->rollout);
    fflush(stdout);
}

int main(int count, char **words)
{
    if (count != 5)
        return 2;
    long life = strtol(words[2], NULL, 10), steps = strtol(words[3], NULL, 10);
    size_t width = strtoul(words[4], NULL, 10);
    dirk_robot_options options = DIRK_ROBOT_OPTIONS_INIT;
    options.segment_bytes = (size_t)steps * width * sizeof(float) * 3 / 2;
    dirk_robot *robot;
    check(dirk_robot_open(words[1], &options, &robot, &error));
    for (long episode = 0; getchar() != EOF; episode++)
        drive(robot, life, episode, (life + episode) % 3 ? steps : 2 * steps, width);
    check(dirk_robot_sync(robot, INFINITY, &error));
    check(dirk_robot_close(robot, &error));
    return 0;
}
