/* The `junction` robot: a rover passes a sign, and must turn the way that it pointed when the path ends. By then
 * nothing that it sees tells left from right. The path is the x axis, and ends at the origin. */
#include "client/sim/outfit.h"
#include "client/sim/render/meadow.h"
#include "client/sim/steering.h"

/* A step is a metre. */
enum { STEPS_PER_SECOND = 4, SIGN_STEPS = 3, FEWEST_BLIND_STEPS = 5, MOST_BLIND_STEPS = 12 };
#define SENSOR_NOISE 0.1
#define CAMERA_SETBACK_M 3.0 /* so that the crossing is in view from the step that turns into it */

static const struct lens lens = {.width = 320, .height = 180, .height_m = 1.5, .pitch_degrees = 8, .fov_degrees = 76};

enum { SENSED_ARROW, SENSED_JUNCTION, SENSED_COUNT };
/* The field that only experts see. */
enum { ROUTE_SIDE, ROUTE_STEPS_LEFT, ROUTE_COUNT };

struct rover {
    struct sim sim;
    struct random noise;
    int side, blind_steps, steps_left;
    float sensed[SENSED_COUNT], observed[SENSED_COUNT], route[ROUTE_COUNT];
};

static json_t *rover_spec(void)
{
    static const char instructions[] =
        "Go straight until the white bar is at the bottom of the picture. There, turn the way that the blue sign "
        "pointed. The clip that leads up to the state shows the sign.";
    static const struct quantity sensed[] = {{"arrow", ""}, {"junction", "m"}},
                                 route[] = {{"side", ""}, {"steps_left", ""}};
    return json_pack("{s{so so} so si s{ss si}}", "observation", "sensed", outfit_vector(sensed, SENSED_COUNT, true),
                     "route", outfit_vector(route, ROUTE_COUNT, false), "action", steering_turns(), "fps",
                     STEPS_PER_SECOND, "labeling", "instructions", instructions, "clip_seconds",
                     (SIGN_STEPS + MOST_BLIND_STEPS) / STEPS_PER_SECOND + 1);
}

static void sense(struct rover *rover)
{
    int arrow = rover->steps_left >= rover->blind_steps ? rover->side : 0;
    rover->sensed[SENSED_ARROW] = (float)(arrow + SENSOR_NOISE * random_normal(&rover->noise));
    rover->sensed[SENSED_JUNCTION] = (float)(rover->steps_left + SENSOR_NOISE * random_normal(&rover->noise));
}

static void rover_reset(struct sim *sim, uint64_t seed)
{
    struct rover *rover = (struct rover *)sim;
    struct random layout = random_seeded(seed, SIM_LAYOUT_STREAM), scenery = random_seeded(seed, SIM_SCENERY_STREAM);
    rover->side = random_below(&layout, 2) ? SIM_RIGHT : SIM_LEFT;
    rover->blind_steps = FEWEST_BLIND_STEPS + (int)random_below(&layout, MOST_BLIND_STEPS - FEWEST_BLIND_STEPS + 1);
    rover->steps_left = rover->blind_steps + SIGN_STEPS - 1;
    rover->noise = random_seeded(seed, SIM_NOISE_STREAM);
    sense(rover);
    if (!sim->scene)
        return;
    meadow_plant(sim->scene, 6, 60, 0, &scenery);
    scene_add(sim->scene, (struct prop){PROP_SIGN, -0.3 - rover->blind_steps, 1.75, 2.2F, rover->side == SIM_RIGHT});
}

static void rover_observe(struct sim *sim, struct sim_observation *observation)
{
    struct rover *rover = (struct rover *)sim;
    for (size_t i = 0; i < SENSED_COUNT; i++)
        rover->observed[i] = rover->sensed[i];
    rover->route[ROUTE_SIDE] = (float)rover->side;
    rover->route[ROUTE_STEPS_LEFT] = (float)rover->steps_left;
    sim_add_vector(observation, "sensed", rover->observed, SENSED_COUNT);
    sim_add_vector(observation, "route", rover->route, ROUTE_COUNT);
}

static void rover_draw(struct sim *sim, enum sim_side side)
{
    (void)side;
    const struct paving pavings[] = {{-40, 1, -1.2F, 1.2F, meadow_gravel},
                                     {0, 2.4F, -80, 80, meadow_gravel},
                                     {-0.4F, -0.15F, -1.1F, 1.1F, meadow_white}};
    const struct pose eye = {-((struct rover *)sim)->steps_left - CAMERA_SETBACK_M};
    meadow_draw(sim->scene, pavings, COUNT_OF(pavings), eye);
    scene_draw(sim->scene, eye);
}

static float right_turn(float side, float steps_left)
{
    return steps_left > 0 ? TURN_STRAIGHT : side < 0 ? TURN_LEFT : TURN_RIGHT;
}

static struct sim_step rover_step(struct sim *sim, const float *action)
{
    struct rover *rover = (struct rover *)sim;
    if (action[0] != right_turn((float)rover->side, (float)rover->steps_left))
        return (struct sim_step){0, SIM_FAILURE};
    if (rover->steps_left == 0)
        return (struct sim_step){1, SIM_SUCCESS};
    rover->steps_left--;
    sense(rover);
    return (struct sim_step){0, SIM_RUNNING};
}

static dirk_status rover_expert(const struct sim_observation *observation, float *action, dirk_error *error)
{
    const float *route;
    TRY(sim_find_vector(observation, "route", ROUTE_COUNT, &route, error));
    action[0] = right_turn(route[ROUTE_SIDE], route[ROUTE_STEPS_LEFT]);
    return DIRK_OK;
}

const struct sim_kind sim_junction = {
    .name = "junction",
    .default_task = "junction",
    .episode_noun = "junctions",
    .size = sizeof(struct rover),
    .lens = &lens,
    .spec = rover_spec,
    .reset = rover_reset,
    .observe = rover_observe,
    .draw = rover_draw,
    .step = rover_step,
    .expert = rover_expert,
};
