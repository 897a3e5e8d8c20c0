/* The `shuttle` robot: it drives down a straight street, and must brake for people who cross. A light on its dashboard
 * shows whether it braked on the step before, which predicts an expert's next action well and causes none of them. */
#include "client/sim/outfit.h"
#include "client/sim/render/meadow.h"

enum { STEPS_PER_SECOND = 10, MAX_STEPS = 40 * STEPS_PER_SECOND, PEOPLE = 3 };
#define STEP_S (1.0 / STEPS_PER_SECOND)
#define TOP_SPEED_M_S 5.0
#define SPEEDING_UP_M_S2 4.0
#define BRAKING_M_S2 5.0
#define HALF_WIDTH_M 1.3 /* with a person's */
#define LENGTH_M 3.0

#define ROAD_HALF_WIDTH_M 2.5
#define WAITING_PLACE_M 3.5
#define SPACING_M 20.0
#define FINISH_M (SPACING_M * PEOPLE + 4)
#define CROSSING_SHARE 0.7 /* the others only stand there */

static const struct lens lens = {.width = 320, .height = 180, .height_m = 1.9, .pitch_degrees = 8, .fov_degrees = 76};

enum choice { CHOICE_GO, CHOICE_BRAKE };
enum { STREET_SPEED, STREET_PERSON_AHEAD, STREET_PERSON_RIGHT, STREET_COUNT };

struct person {
    double x, y;
    double speed_m_s;   /* to the right */
    double starts_at_m; /* when the shuttle's front is past this */
    float look;
};

struct shuttle {
    struct sim sim;
    struct person people[PEOPLE];
    double x, speed_m_s;
    bool braked;
    int steps;
    float street[STREET_COUNT], light;
};

static json_t *shuttle_spec(void)
{
    static const char instructions[] =
        "Brake while anyone is on the asphalt ahead, and go otherwise. The red light on the dashboard only shows what "
        "the shuttle did a moment ago, so pay it no heed.";
    static const struct quantity street[] = {{"speed", "m/s"}, {"person_ahead", "m"}, {"person_right", "m"}},
                                 light = {"on", ""};
    return json_pack("{s{so so} s{ss s[ss] ss} si s{ss s[ss]}}", "observation", "street",
                     outfit_vector(street, STREET_COUNT, true), "brake_light", outfit_vector(&light, 1, true), "action",
                     "type", "discrete", "names", "go", "brake", "stop", "brake", "fps", STEPS_PER_SECOND, "labeling",
                     "instructions", instructions, "keys", "ArrowUp", "ArrowDown");
}

static void shuttle_reset(struct sim *sim, uint64_t seed)
{
    struct shuttle *shuttle = (struct shuttle *)sim;
    struct random layout = random_seeded(seed, SIM_LAYOUT_STREAM), scenery = random_seeded(seed, SIM_SCENERY_STREAM);
    for (int i = 0; i < PEOPLE; i++) {
        struct person *person = &shuttle->people[i];
        double side = random_below(&layout, 2) ? SIM_RIGHT : SIM_LEFT;
        person->x = SPACING_M * (i + 1) + random_between(&layout, -1, 1);
        person->y = side * WAITING_PLACE_M;
        person->speed_m_s = -side * random_between(&layout, 1.3, 1.7);
        person->starts_at_m = person->x - random_between(&layout, 10, 14);
        if (i > 0 && random_unit(&layout) > CROSSING_SHARE)
            person->starts_at_m = INFINITY;
        person->look = (float)random_unit(&layout);
    }
    shuttle->x = 0;
    shuttle->speed_m_s = TOP_SPEED_M_S;
    shuttle->braked = false;
    shuttle->steps = 0;
    if (sim->scene)
        meadow_plant(sim->scene, 0, FINISH_M + 60, 8, &scenery);
}

static void shuttle_observe(struct sim *sim, struct sim_observation *observation)
{
    struct shuttle *shuttle = (struct shuttle *)sim;
    const struct person *next = shuttle->people;
    while (next < shuttle->people + PEOPLE - 1 && next->x < shuttle->x)
        next++;
    shuttle->street[STREET_SPEED] = (float)shuttle->speed_m_s;
    shuttle->street[STREET_PERSON_AHEAD] = (float)(next->x - shuttle->x);
    shuttle->street[STREET_PERSON_RIGHT] = (float)next->y;
    shuttle->light = shuttle->braked;
    sim_add_vector(observation, "street", shuttle->street, STREET_COUNT);
    sim_add_vector(observation, "brake_light", &shuttle->light, 1);
}

/* It takes the lowest sixth of the picture. */
static void draw_dashboard(struct canvas *canvas, bool lit)
{
    float middle = (float)canvas->width / 2, bottom = (float)canvas->height, height = bottom / 6;
    canvas_trapezoid(canvas, (struct span){middle, bottom - height, 0.9F * middle},
                     (struct span){middle, bottom, 1.1F * middle}, (color){58, 60, 68}, (color){38, 40, 46});
    color lamp = lit ? (color){255, 70, 50} : (color){74, 44, 46};
    canvas_ball(canvas, middle, bottom - height / 2, 0.4F * height, lamp, lamp * 0.8F);
}

static void shuttle_draw(struct sim *sim, enum sim_side side)
{
    (void)side;
    struct shuttle *shuttle = (struct shuttle *)sim;
    struct scene *scene = sim->scene;
    const float edge = ROAD_HALF_WIDTH_M;
    const struct paving pavings[] = {{-10, 400, -edge - 2, edge + 2, {190, 188, 182}},
                                     {-10, 400, -edge, edge, meadow_asphalt}};
    const struct pose eye = {shuttle->x - 1};
    meadow_draw(scene, pavings, COUNT_OF(pavings), eye);
    scene_remove(scene, PROP_PERSON);
    for (const struct person *person = shuttle->people; person < shuttle->people + PEOPLE; person++)
        scene_add(scene, (struct prop){PROP_PERSON, person->x, person->y, 1.75F, person->look});
    scene_draw(scene, eye);
    draw_dashboard(&scene->canvas, shuttle->braked);
}

static struct sim_step shuttle_step(struct sim *sim, const float *action)
{
    struct shuttle *shuttle = (struct shuttle *)sim;
    shuttle->braked = action[0] == CHOICE_BRAKE;
    double change_m_s = (shuttle->braked ? -BRAKING_M_S2 : SPEEDING_UP_M_S2) * STEP_S;
    shuttle->speed_m_s = fmax(0, fmin(shuttle->speed_m_s + change_m_s, TOP_SPEED_M_S));
    shuttle->x += shuttle->speed_m_s * STEP_S;
    bool hit = false;
    for (struct person *person = shuttle->people; person < shuttle->people + PEOPLE; person++) {
        if (shuttle->x > person->starts_at_m)
            person->y = fmax(-WAITING_PLACE_M, fmin(person->y + person->speed_m_s * STEP_S, WAITING_PLACE_M));
        hit |= fabs(person->y) < HALF_WIDTH_M && shuttle->x > person->x && shuttle->x - LENGTH_M < person->x;
    }
    if (hit || ++shuttle->steps == MAX_STEPS)
        return (struct sim_step){0, SIM_FAILURE};
    return (struct sim_step){shuttle->speed_m_s * STEP_S, shuttle->x >= FINISH_M ? SIM_SUCCESS : SIM_RUNNING};
}

static dirk_status shuttle_expert(const struct sim_observation *observation, float *action, dirk_error *error)
{
    const float *street;
    TRY(sim_find_vector(observation, "street", STREET_COUNT, &street, error));
    bool in_the_way = street[STREET_PERSON_AHEAD] > 0 && fabsf(street[STREET_PERSON_RIGHT]) < ROAD_HALF_WIDTH_M;
    action[0] = in_the_way ? CHOICE_BRAKE : CHOICE_GO;
    return DIRK_OK;
}

const struct sim_kind sim_shuttle = {
    .name = "shuttle",
    .default_task = "shuttle",
    .episode_noun = "streets",
    .size = sizeof(struct shuttle),
    .lens = &lens,
    .spec = shuttle_spec,
    .reset = shuttle_reset,
    .observe = shuttle_observe,
    .draw = shuttle_draw,
    .step = shuttle_step,
    .expert = shuttle_expert,
};
