/* A robot that waits for the next policy, and acts with it once. It prints a span when it is ready, and another then.
 */
#include <stdio.h>

#include "bench/speed/load/load.h"
#include "dirk.h"
#include "schema/clock.h"

enum { MAX_VALUES = 64, WAIT_S = 300 };

static dirk_status act_with_next(dirk_robot *robot, size_t state_size, dirk_error *error)
{
    double begin_s = clock_steady_s();
    TRY(dirk_robot_begin(robot, error));
    dirk_robot_discard(robot);
    int64_t old_policy = dirk_robot_inspect(robot)->policy;
    load_print_span("ready", begin_s);
    fflush(stdout);

    bool arrived;
    float state[MAX_VALUES] = {0}, action[MAX_VALUES];
    const dirk_value observation = {.field = "state", .type = DIRK_F32, .data = state, .count = state_size};
    TRY(dirk_robot_wait(robot, WAIT_S, &arrived, error));
    TRY(dirk_robot_begin(robot, error));
    TRY(dirk_robot_act(robot, &observation, 1, action, dirk_robot_inspect(robot)->action_size, error));
    load_print_span("acted", begin_s);
    return dirk_robot_inspect(robot)->policy > old_policy ? DIRK_OK : FAIL(error, DIRK_CONFLICT, "no new policy came");
}

dirk_status load_act(char **words, dirk_error *error)
{
    dirk_robot *robot = NULL;
    dirk_robot_options options = DIRK_ROBOT_OPTIONS_INIT;
    options.patience_s = WAIT_S;
    TRY(dirk_robot_open(words[0], &options, &robot, error));
    dirk_status status = act_with_next(robot, (size_t)load_number(words[1]), error);
    dirk_robot_close(robot, &(dirk_error){0});
    return status;
}
