/* The `drive` robot: a car at constant speed that gusts push about. Its policy sees range sensors, and steers. */
#include <stdlib.h>

#include "client/sim/drive/view.h"
#include "client/sim/sim.h"

enum { STEPS_PER_SECOND = 20, RANGE_COUNT = 9 };
#define STEP_S (1.0 / STEPS_PER_SECOND)
#define SPEED_M_S 10.0
#define TURN_RADIUS_M                                                                                                  \
    8.0 /* at full lock. Over the road's width, so the car cannot turn back and every episode ends.                    \
         */

#define MAX_RANGE_M 30.0
#define RANGE_NOISE 0.01 /* of the reading */

/* A gust slides the car and turns it. Its strength has a standard deviation of 1. */
#define GUST_LASTS_S 0.8
#define GUST_SLIDE_M_S 0.3
#define GUST_TURN_PER_S (5 * RADIANS_PER_DEGREE)

#define AIM_AHEAD_M 6.0

static const struct {
    const char *name;
    double bearing_degrees;
} range_sensors[RANGE_COUNT] = {{"left_90", -90}, {"left_50", -50}, {"left_25", -25}, {"left_10", -10}, {"ahead", 0},
                                {"right_10", 10}, {"right_25", 25}, {"right_50", 50}, {"right_90", 90}};

/* The field that only experts see. The aim is the point of the centre line that lies AIM_AHEAD_M further along. */
enum { LANE_OFFSET, LANE_AIM_AHEAD, LANE_AIM_RIGHT, LANE_COUNT };

struct readings {
    float ranges[RANGE_COUNT], lane[LANE_COUNT];
};

struct car {
    struct sim sim;
    struct track track;
    struct random noise;
    struct pose pose;
    struct track_place place;
    double gust;
    struct readings now, observed;
    struct view *view; /* owned, or NULL without a camera */
};

static json_t *car_spec(void)
{
    static const char instructions[] =
        "Steer as you would if you were driving. Bend the path until it meets the dashed centre line about 6 metres "
        "ahead, or as far as it goes. Where the car is about to leave the road, still steer it back: those states "
        "teach the most.";
    json_t *names = json_array(), *units = json_array();
    for (int i = 0; i < RANGE_COUNT; i++) {
        json_array_append_new(names, json_string(range_sensors[i].name));
        json_array_append_new(units, json_string("m"));
    }
    json_t *range = json_pack("{ss si so so}", "type", "vector", "size", RANGE_COUNT, "names", names, "units", units);
    json_t *lane = json_pack("{ss si s[sss] s[sss] sb}", "type", "vector", "size", LANE_COUNT, "names", "offset",
                             "aim_ahead", "aim_right", "units", "m", "m", "m", "policy", false);
    json_t *camera = json_pack("{ss si si sb sb}", "type", "image", "width", view_lens.width, "height",
                               view_lens.height, "policy", false, "optional", true);
    json_t *action =
        json_pack("{ss si s[s] s[i] s[i]}", "type", "continuous", "size", 1, "names", "steering", "low", -1, "high", 1);
    json_t *steering = json_pack("{ss sf sf sf sf sf}", "positive", "right", "turn_radius", TURN_RADIUS_M,
                                 "camera_height", view_lens.height_m, "camera_pitch", view_lens.pitch_degrees,
                                 "camera_fov", view_lens.fov_degrees, "camera_setback", VIEW_SETBACK_M);
    return json_pack("{s{so so so} so si s{ss so}}", "observation", "camera", camera, "range", range, "lane", lane,
                     "action", action, "fps", STEPS_PER_SECOND, "labeling", "instructions", instructions, "steering",
                     steering);
}

static void car_close(struct sim *sim)
{
    struct car *car = (struct car *)sim;
    if (car)
        view_free(car->view);
    free(car);
}

static struct sim *car_open(bool camera)
{
    struct car *car = calloc(1, sizeof *car);
    if (!car)
        return NULL;
    car->sim.kind = &sim_drive;
    if (camera && !(car->view = view_new())) {
        car_close(&car->sim);
        return NULL;
    }
    return &car->sim;
}

static void sense(struct car *car)
{
    car->place = track_locate(&car->track, car->pose.x, car->pose.y, car->place.along_m);
    for (int i = 0; i < RANGE_COUNT; i++) {
        struct pose ray = car->pose;
        ray.heading += range_sensors[i].bearing_degrees * RADIANS_PER_DEGREE;
        double range_m = track_range_m(&car->track, ray, car->place.along_m, MAX_RANGE_M);
        car->now.ranges[i] = (float)(range_m * (1 + RANGE_NOISE * random_normal(&car->noise)));
    }
    struct pose target = track_centre(&car->track, car->place.along_m + AIM_AHEAD_M);
    struct relative aim = pose_relative(car->pose, target.x, target.y);
    car->now.lane[LANE_OFFSET] = (float)car->place.offset_m;
    car->now.lane[LANE_AIM_AHEAD] = (float)aim.ahead;
    car->now.lane[LANE_AIM_RIGHT] = (float)aim.right;
}

static void car_reset(struct sim *sim, uint64_t seed)
{
    enum { TRACK_STREAM, NOISE_STREAM, SCENERY_STREAM };
    struct car *car = (struct car *)sim;
    struct random layout = random_seeded(seed, TRACK_STREAM), scenery = random_seeded(seed, SCENERY_STREAM);
    track_generate(&car->track, &layout);
    if (car->view)
        view_set_track(car->view, &car->track, &scenery);
    car->noise = random_seeded(seed, NOISE_STREAM);
    car->gust = 0;
    car->place.along_m = TRACK_START_M;
    car->pose = track_centre(&car->track, TRACK_START_M);
    sense(car);
}

static void car_observe(struct sim *sim, struct sim_observation *observation)
{
    struct car *car = (struct car *)sim;
    car->observed = car->now;
    observation->count = 0;
    observation->values[observation->count++] = (dirk_value){"range", DIRK_F32, car->observed.ranges, RANGE_COUNT};
    observation->values[observation->count++] = (dirk_value){"lane", DIRK_F32, car->observed.lane, LANE_COUNT};
    if (car->view)
        observation->values[observation->count++] = (dirk_value){"camera", DIRK_RGB, view_render(car->view, car->pose),
                                                                 (size_t)view_lens.width * view_lens.height * 3};
}

static struct sim_step car_step(struct sim *sim, const float *action)
{
    struct car *car = (struct car *)sim;
    double kept = exp(-STEP_S / GUST_LASTS_S);
    car->gust = kept * car->gust + sqrt(1 - kept * kept) * random_normal(&car->noise);

    double curvature = fmax(-1, fmin(action[0], 1)) / TURN_RADIUS_M;
    double turn = (SPEED_M_S * curvature + GUST_TURN_PER_S * car->gust) * STEP_S;
    car->pose.heading += turn / 2; /* the chord of the arc */
    car->pose = pose_moved(car->pose, SPEED_M_S * STEP_S, GUST_SLIDE_M_S * car->gust * STEP_S);
    car->pose.heading += turn / 2;

    double before_m = car->place.along_m;
    sense(car);
    double stray = fabs(car->place.offset_m) / track_half_width_m(&car->track, car->place.along_m);
    if (stray >= 1)
        return (struct sim_step){0, SIM_FAILURE};
    return (struct sim_step){(car->place.along_m - before_m) * (1 - stray * stray),
                             car->place.along_m >= TRACK_FINISH_M ? SIM_SUCCESS : SIM_RUNNING};
}

/* Pure pursuit: take the arc that passes through the aim, as the instructions ask of a person. */
static dirk_status car_expert(const struct sim_observation *observation, float *action, dirk_error *error)
{
    const float *lane;
    TRY(sim_find_vector(observation, "lane", LANE_COUNT, &lane, error));
    double ahead = lane[LANE_AIM_AHEAD], right = lane[LANE_AIM_RIGHT];
    double curvature = right == 0 ? 0 : 2 * right / (ahead * ahead + right * right);
    action[0] = (float)fmax(-1, fmin(curvature * TURN_RADIUS_M, 1));
    return DIRK_OK;
}

const struct sim_kind sim_drive = {
    .name = "drive",
    .default_task = "car",
    .episode_noun = "tracks",
    .spec = car_spec,
    .open = car_open,
    .close = car_close,
    .reset = car_reset,
    .observe = car_observe,
    .step = car_step,
    .expert = car_expert,
};
