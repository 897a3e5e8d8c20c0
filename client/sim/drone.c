/* The `drone` robot: it flies along a line on which a tree stands. Its expert goes round on either side, so the mean
 * of its answers is to fly straight on. The line is the x axis, and the tree is at the origin. */
#include "client/sim/outfit.h"
#include "client/sim/render/meadow.h"
#include "client/sim/steering.h"

enum { STEPS_PER_SECOND = 2 }; /* unless the task's fps says otherwise */
#define LONGEST_TICK_S 0.05    /* of the flight within a step */
#define LONGEST_FLIGHT_S 8.0
#define SPEED_M_S 4.0
#define TURN_RADIUS_M 3.0
#define GUST_SLIDE_M_S 0.1
#define GUST_TURN_PER_S (5 * RADIANS_PER_DEGREE)

#define REACH_M 1.2 /* of the branches and the rotors together */
#define FINISH_M 5.0
#define LANE_HALF_WIDTH_M 5.0

#define AIM_AHEAD_M 3.0
#define BERTH_M 2.2     /* that the expert gives the tree */
#define COMMITTED_M 0.6 /* a drone that heads this far to one side stays on it */
#define SWERVE_AT_M 6.5

static const struct lens lens = {.width = 320, .height = 180, .height_m = 2, .pitch_degrees = 10, .fov_degrees = 90};

enum { FLIGHT_TREE_AHEAD, FLIGHT_OFFSET, FLIGHT_HEADING, FLIGHT_COUNT };

struct drone {
    struct sim sim;
    struct random noise;
    struct pose pose;
    double gust, flown_s;
    float flight[FLIGHT_COUNT];
    float whim; /* for experts only: the side that the scripted one feels like in this episode */
};

static json_t *drone_spec(void)
{
    static const char instructions[] =
        "Follow the white line. When the tree is within 6 metres, steer round it on whichever side you like, and "
        "then back to the line. Where the drone has already turned to one side, keep to that side.";
    static const struct quantity flight[] = {{"tree_ahead", "m"}, {"offset", "m"}, {"heading", "deg"}},
                                 whim = {"side", ""};
    return json_pack("{s{so so} so si so}", "observation", "flight", outfit_vector(flight, FLIGHT_COUNT, true), "whim",
                     outfit_vector(&whim, 1, false), "action", steering_action(), "fps", STEPS_PER_SECOND, "labeling",
                     steering_labeling(instructions, &lens, TURN_RADIUS_M, 0));
}

static void drone_reset(struct sim *sim, uint64_t seed)
{
    struct drone *drone = (struct drone *)sim;
    struct random layout = random_seeded(seed, SIM_LAYOUT_STREAM), scenery = random_seeded(seed, SIM_SCENERY_STREAM);
    drone->pose = (struct pose){-random_between(&layout, 10, 14)};
    drone->pose.y = random_between(&layout, -0.5, 0.5);
    drone->whim = random_below(&layout, 2) ? SIM_RIGHT : SIM_LEFT;
    drone->noise = random_seeded(seed, SIM_NOISE_STREAM);
    drone->gust = drone->flown_s = 0;
    if (!sim->scene)
        return;
    meadow_plant(sim->scene, -10, 80, 2 * LANE_HALF_WIDTH_M, &scenery);
    scene_add(sim->scene, (struct prop){PROP_FIR, 0, 0, 5, (float)random_unit(&scenery)});
}

static void drone_observe(struct sim *sim, struct sim_observation *observation)
{
    struct drone *drone = (struct drone *)sim;
    drone->flight[FLIGHT_TREE_AHEAD] = (float)-drone->pose.x;
    drone->flight[FLIGHT_OFFSET] = (float)drone->pose.y;
    drone->flight[FLIGHT_HEADING] = (float)(drone->pose.heading / RADIANS_PER_DEGREE);
    sim_add_vector(observation, "flight", drone->flight, FLIGHT_COUNT);
    sim_add_vector(observation, "whim", &drone->whim, 1);
}

static void drone_draw(struct sim *sim, enum sim_side side)
{
    (void)side;
    const struct paving pavings[] = {{-20, 60, -0.08F, 0.08F, meadow_white}, {-0.9F, 0.9F, -0.9F, 0.9F, {96, 84, 60}}};
    struct pose eye = ((struct drone *)sim)->pose;
    meadow_draw(sim->scene, pavings, COUNT_OF(pavings), eye);
    scene_draw(sim->scene, eye);
}

static enum sim_outcome fly(struct drone *drone, double steering, double tick_s)
{
    drone->gust = steering_gust(drone->gust, tick_s, &drone->noise);
    double turn = (SPEED_M_S * steering / TURN_RADIUS_M + GUST_TURN_PER_S * drone->gust) * tick_s;
    drone->pose = steering_move(drone->pose, turn, SPEED_M_S * tick_s, GUST_SLIDE_M_S * drone->gust * tick_s);
    drone->flown_s += tick_s;
    if (hypot(drone->pose.x, drone->pose.y) < REACH_M || fabs(drone->pose.y) > LANE_HALF_WIDTH_M ||
        drone->flown_s > LONGEST_FLIGHT_S)
        return SIM_FAILURE;
    return drone->pose.x >= FINISH_M ? SIM_SUCCESS : SIM_RUNNING;
}

static struct sim_step drone_step(struct sim *sim, const float *action)
{
    struct drone *drone = (struct drone *)sim;
    double step_s = 1 / (sim->setup.fps > 0 ? sim->setup.fps : STEPS_PER_SECOND), before_m = drone->pose.x;
    int ticks = (int)ceil(step_s / LONGEST_TICK_S);
    enum sim_outcome outcome = SIM_RUNNING;
    for (int tick = 0; tick < ticks && outcome == SIM_RUNNING; tick++)
        outcome = fly(drone, steering_clip(action[0]), step_s / ticks);
    return (struct sim_step){outcome == SIM_FAILURE ? 0 : drone->pose.x - before_m, outcome};
}

static dirk_status drone_expert(const struct sim_observation *observation, float *action, dirk_error *error)
{
    const float *flight, *whim;
    TRY(sim_find_vector(observation, "flight", FLIGHT_COUNT, &flight, error));
    TRY(sim_find_vector(observation, "whim", 1, &whim, error));
    const struct pose pose = {-flight[FLIGHT_TREE_AHEAD], flight[FLIGHT_OFFSET],
                              flight[FLIGHT_HEADING] * RADIANS_PER_DEGREE};
    double bound_for_m = pose_moved(pose, AIM_AHEAD_M, 0).y;
    double side = fabs(bound_for_m) > COMMITTED_M ? bound_for_m : *whim;
    double aim_y = pose.x < 0 && pose.x > -SWERVE_AT_M ? copysign(BERTH_M, side) : 0;
    action[0] = steering_toward(pose_relative(pose, pose.x + AIM_AHEAD_M, aim_y), TURN_RADIUS_M);
    return DIRK_OK;
}

const struct sim_kind sim_drone = {
    .name = "drone",
    .default_task = "drone",
    .episode_noun = "flights",
    .size = sizeof(struct drone),
    .lens = &lens,
    .spec = drone_spec,
    .reset = drone_reset,
    .observe = drone_observe,
    .draw = drone_draw,
    .step = drone_step,
    .expert = drone_expert,
};
