/* The `trail` robot: it walks a forest trail by its camera, and turns left, goes straight or turns right. */
#include "client/sim/drive/ground.h"
#include "client/sim/outfit.h"
#include "client/sim/steering.h"

enum { STEPS_PER_SECOND = 5, FINISH_M = TRACK_START_M + 100, MAX_STEPS = 400, PLANT_TRIES = 420 };
#define STEP_S (1.0 / STEPS_PER_SECOND)
#define STRIDE_M 0.5
#define TURN (8 * RADIANS_PER_DEGREE) /* in one step */
#define GUST_TURN (1.5 * RADIANS_PER_DEGREE)
#define WIDTH_SHARE 0.45 /* of a road's */
#define AIM_AHEAD_M 3.0

/* The expert turns where the aim is nearer to a side camera's axis than to the front one's. */
#define SIDE_CAMERA_DEGREES 30.0

static const struct lens lens = {.width = 320, .height = 180, .height_m = 1.5, .pitch_degrees = 16, .fov_degrees = 90};

enum { PATH_OFFSET, PATH_BEARING, PATH_COUNT };

struct walker {
    struct sim sim;
    struct track track;
    struct random noise;
    struct pose pose;
    struct track_place place;
    double gust;
    int steps;
    float path[PATH_COUNT];
    struct ground *ground; /* owned, or NULL without a camera */
};

static json_t *walker_spec(void)
{
    static const char instructions[] =
        "Look at the middle of the trail about 3 metres ahead. If it lies in the middle quarter of the picture, go "
        "straight. Otherwise turn toward it.";
    static const struct quantity path[] = {{"offset", "m"}, {"bearing", "deg"}};
    return json_pack("{s{so} so si s{ss}}", "observation", "path", outfit_vector(path, PATH_COUNT, false), "action",
                     steering_turns(), "fps", STEPS_PER_SECOND, "labeling", "instructions", instructions);
}

static json_t *walker_correction(enum sim_side side)
{
    return json_string(side == SIM_LEFT ? "right" : "left");
}

static bool walker_open(struct sim *sim)
{
    return (((struct walker *)sim)->ground = ground_new(&sim->scene->noise, GROUND_TRAIL));
}

static void walker_close(struct sim *sim)
{
    ground_free(((struct walker *)sim)->ground);
}

static void plant_forest(struct walker *walker, struct random *random)
{
    static const enum prop_shape shapes[] = {PROP_FIR, PROP_OAK, PROP_BUSH, PROP_FIR, PROP_BUSH};
    scene_clear(walker->sim.scene, random);
    ground_set_track(walker->ground, &walker->track);
    for (size_t i = 0; i < PLANT_TRIES; i++) {
        struct pose trail = track_centre(&walker->track, random_between(random, 0, FINISH_M + 50));
        double spread = random_between(random, -1, 1);
        struct pose foot = pose_moved(trail, 0, copysign(2.5 + 30 * spread * spread, spread));
        struct prop plant = scene_plant(shapes[i % COUNT_OF(shapes)], foot, random);
        if (ground_clearance_m(walker->ground, foot.x, foot.y) > (plant.shape == PROP_BUSH ? 1 : 2.5))
            ground_add_plant(walker->ground, walker->sim.scene, plant);
    }
}

static void walker_reset(struct sim *sim, uint64_t seed)
{
    struct walker *walker = (struct walker *)sim;
    struct random layout = random_seeded(seed, SIM_LAYOUT_STREAM), scenery = random_seeded(seed, SIM_SCENERY_STREAM);
    track_generate(&walker->track, WIDTH_SHARE, &layout);
    if (sim->scene)
        plant_forest(walker, &scenery);
    walker->noise = random_seeded(seed, SIM_NOISE_STREAM);
    walker->gust = 0;
    walker->steps = 0;
    walker->place = (struct track_place){TRACK_START_M, 0};
    walker->pose = track_centre(&walker->track, TRACK_START_M);
}

static void walker_observe(struct sim *sim, struct sim_observation *observation)
{
    struct walker *walker = (struct walker *)sim;
    struct pose target = track_centre(&walker->track, walker->place.along_m + AIM_AHEAD_M);
    struct relative aim = pose_relative(walker->pose, target.x, target.y);
    walker->path[PATH_OFFSET] = (float)walker->place.offset_m;
    walker->path[PATH_BEARING] = (float)(atan2(aim.right, aim.ahead) / RADIANS_PER_DEGREE);
    sim_add_vector(observation, "path", walker->path, PATH_COUNT);
}

static void walker_draw(struct sim *sim, enum sim_side side)
{
    struct walker *walker = (struct walker *)sim;
    struct pose eye = walker->pose;
    eye.heading += side * SIDE_CAMERA_DEGREES * RADIANS_PER_DEGREE;
    ground_draw(walker->ground, &sim->scene->canvas, &sim->scene->lens, eye);
    scene_draw(sim->scene, eye);
}

static struct sim_step walker_step(struct sim *sim, const float *action)
{
    struct walker *walker = (struct walker *)sim;
    walker->gust = steering_gust(walker->gust, STEP_S, &walker->noise);
    double turn = TURN * steering_clip(action[0] - TURN_STRAIGHT) + GUST_TURN * walker->gust;
    walker->pose = steering_move(walker->pose, turn, STRIDE_M, 0);
    double before_m = walker->place.along_m;
    walker->place = track_locate(&walker->track, walker->pose.x, walker->pose.y, before_m);
    if (fabs(walker->place.offset_m) >= track_half_width_m(&walker->track, walker->place.along_m) ||
        ++walker->steps == MAX_STEPS)
        return (struct sim_step){0, SIM_FAILURE};
    return (struct sim_step){walker->place.along_m - before_m,
                             walker->place.along_m >= FINISH_M ? SIM_SUCCESS : SIM_RUNNING};
}

static dirk_status walker_expert(const struct sim_observation *observation, float *action, dirk_error *error)
{
    const float *path;
    TRY(sim_find_vector(observation, "path", PATH_COUNT, &path, error));
    float bearing = path[PATH_BEARING];
    action[0] = fabsf(bearing) < SIDE_CAMERA_DEGREES / 2 ? TURN_STRAIGHT : bearing < 0 ? TURN_LEFT : TURN_RIGHT;
    return DIRK_OK;
}

const struct sim_kind sim_trail = {
    .name = "trail",
    .default_task = "trail",
    .episode_noun = "trails",
    .size = sizeof(struct walker),
    .lens = &lens,
    .spec = walker_spec,
    .correction = walker_correction,
    .open = walker_open,
    .close = walker_close,
    .reset = walker_reset,
    .observe = walker_observe,
    .draw = walker_draw,
    .step = walker_step,
    .expert = walker_expert,
};
