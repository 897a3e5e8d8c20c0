/* The live state machine's promises, held against seeded experts behind a network that delays, reorders, repeats and
 * loses their commands. The judge sees only what a robot's owner would: commands going in, and steps coming out. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "client/lib/live/control.h"
#include "client/policy/random.h"

#define MAX_AGE_S 0.5
#define STALL_S 0.4 /* of the control loop, while commands go on arriving */

enum { SEEDS = 150, STEPS = 1500, FIRST_FRAME = 1000, MAX_UNDER_WAY = 64 };

static const struct spec_action space = {.size = 2, .low = {-1, 0}, .high = {1, 2}};

struct world {
    struct random random;
    struct live_control control;
    double now_s;
    struct {
        double captured_s;
        int episode;
    } frames[STEPS];
    int64_t frame_count, turn, number, since;
    int episode;
    struct {
        struct live_command command;
        double arrives_s;
    } under_way[MAX_UNDER_WAY];

    /* The judge's notes. */
    int64_t heard_turn, heard_number, stop_shown, paused_on;
    struct live_command taken;
    double taken_s;
    bool consent_to_policy, consent_to_drive, must_stop;
};

static struct {
    long takeovers, releases, resumes, silences, demonstrations;
} seen;

static bool chance(struct world *world, double probability)
{
    return random_unit(&world->random) < probability;
}

static struct live_command invent(struct world *world, int verb)
{
    int64_t lag = (int64_t)random_below(&world->random, chance(world, 0.05) ? 80 : 3);
    int64_t frame = FIRST_FRAME + world->frame_count - 1 - lag + (chance(world, 0.01) ? 5 : 0);
    if (world->since > frame || chance(world, 0.1))
        world->since = frame;
    if (chance(world, 0.01))
        world->turn++;
    struct live_command command = {verb, world->turn, ++world->number, frame, world->since, .success = -1};
    for (int i = 0; i < space.size; i++)
        command.action[i] = chance(world, 0.01) ? NAN : random_between(&world->random, -3, 3);
    return command;
}

static void send_command(struct world *world)
{
    static const int rare[] = {LIVE_RELEASE, LIVE_RELEASE, LIVE_RELEASE, LIVE_RESUME, LIVE_RESUME,
                               LIVE_STOP,    LIVE_START,   LIVE_KEEP,    LIVE_DISCARD};
    int verb = chance(world, 0.85) ? LIVE_DRIVE : rare[random_below(&world->random, COUNT_OF(rare))];
    struct live_command command = invent(world, verb);
    for (uint64_t copies = chance(world, 0.1) ? random_below(&world->random, 3) : 1; copies > 0; copies--) {
        size_t place = random_below(&world->random, MAX_UNDER_WAY);
        world->under_way[place].command = command;
        world->under_way[place].arrives_s =
            world->now_s + random_unit(&world->random) * (chance(world, 0.1) ? 1 : 0.05);
    }
}

static void deliver(struct world *world, const struct live_command *command)
{
    const int64_t index = command->frame - FIRST_FRAME;
    bool shown = index >= 0 && index < world->frame_count && world->frames[index].episode == world->episode;
    bool ordered = command->turn > world->heard_turn ||
                   (command->turn == world->heard_turn && command->number > world->heard_number);
    bool timely = ordered && shown && world->now_s - world->frames[index].captured_s <= MAX_AGE_S;
    if (ordered) {
        world->heard_turn = command->turn;
        world->heard_number = command->number;
    }
    bool stopped = world->stop_shown > 0;
    if (timely && command->verb == LIVE_RESUME && stopped && command->frame >= world->stop_shown)
        world->consent_to_policy = true;
    if (timely && command->verb == LIVE_RELEASE && command->turn == world->taken.turn &&
        world->now_s - world->taken_s < CONTROL_STOP_WITHIN_S && (!stopped || world->consent_to_drive)) {
        world->consent_to_policy = true;
        world->paused_on = world->paused_on ? world->paused_on : command->frame;
    }
    world->must_stop |= command->verb == LIVE_STOP;
    if (command->verb == LIVE_STOP)
        world->paused_on = 0;
    if (!control_command(&world->control, command, world->now_s))
        return;
    assert_true(timely && command->verb == LIVE_DRIVE && isfinite(command->action[0] + command->action[1]));
    assert_true(!stopped || command->since >= world->stop_shown || world->consent_to_drive ||
                world->consent_to_policy || (world->paused_on && command->since >= world->paused_on));
    world->paused_on = 0;
    world->consent_to_drive = true;
    world->consent_to_policy = false;
    world->taken = *command;
    world->taken_s = world->now_s;
}

static void deliver_until(struct world *world, double end_s)
{
    for (;;) {
        size_t first = 0;
        for (size_t i = 0; i < MAX_UNDER_WAY; i++)
            first = world->under_way[i].arrives_s < world->under_way[first].arrives_s ? i : first;
        if (world->under_way[first].arrives_s > end_s)
            break;
        world->now_s = world->under_way[first].arrives_s;
        world->under_way[first].arrives_s = INFINITY;
        deliver(world, &world->under_way[first].command);
    }
    world->now_s = end_s;
}

static void judge_step(struct world *world, enum live_mode before, int64_t frame)
{
    const struct live_control *control = &world->control;
    if (world->must_stop)
        assert_int_equal(control->mode, LIVE_STOPPED);
    if (control->mode == LIVE_EXPERT) {
        assert_true(world->now_s + control->period_s <= world->taken_s + CONTROL_STOP_WITHIN_S);
        assert_int_equal(world->frames[world->taken.frame - FIRST_FRAME].episode, world->episode);
        for (int i = 0; i < space.size; i++)
            assert_true(control->driving.action[i] ==
                        (float)fmin(fmax(world->taken.action[i], space.low[i]), space.high[i]));
    }
    if (control->mode == LIVE_POLICY) {
        assert_true(control->has_policy && control->episode == LIVE_RUN);
        assert_true(world->consent_to_policy || (before == LIVE_POLICY && !world->consent_to_drive));
    }
    seen.takeovers += before == LIVE_POLICY && control->mode == LIVE_EXPERT;
    seen.releases += before == LIVE_EXPERT && control->mode == LIVE_POLICY;
    seen.resumes += before == LIVE_STOPPED && control->mode == LIVE_POLICY;
    seen.silences += before == LIVE_EXPERT && control->mode == LIVE_STOPPED && control->cause == LIVE_SILENCE;
    seen.demonstrations += control->mode == LIVE_EXPERT && control->episode == LIVE_DEMONSTRATION;
    if (control->mode != LIVE_STOPPED)
        world->stop_shown = world->paused_on = 0;
    else if (before != LIVE_STOPPED || world->must_stop)
        world->stop_shown = frame;
    world->consent_to_policy = world->consent_to_drive = world->must_stop = false;
}

static void run_world(uint64_t seed, struct world *world)
{
    *world = (struct world){random_seeded(seed, 0), .turn = 1};
    struct live_control *control = &world->control;
    control_init(control, FIRST_FRAME, &(dirk_live_options){.max_age_s = MAX_AGE_S, .simulated = seed % 2});
    control->space = &space;
    control->period_s = random_between(&world->random, 0.01, 0.1);
    control->has_policy = seed % 10 != 0;
    for (size_t i = 0; i < MAX_UNDER_WAY; i++)
        world->under_way[i].arrives_s = INFINITY;
    enum live_mode mode = LIVE_POLICY;
    for (bool active = true; world->frame_count < STEPS; active ^= chance(world, 0.05)) {
        if (active)
            send_command(world);
        deliver_until(world, world->now_s + control->period_s + (chance(world, 0.03) ? STALL_S : 0));
        if (chance(world, 0.003)) {
            world->must_stop |= control->mode == LIVE_EXPERT;
            world->heard_turn = world->heard_number = 0;
            control_lose_link(control);
        }
        if (control_is_over(control, chance(world, 0.01))) {
            bool consented = control->mode == LIVE_POLICY || control->ending == ENDING_START;
            assert_int_equal(control_next_episode(control), consented || control->simulated);
            world->episode++;
        }
        int64_t frame = control_step(control, world->now_s, world->now_s);
        assert_int_equal(frame, FIRST_FRAME + world->frame_count);
        judge_step(world, mode, frame);
        world->frames[world->frame_count].captured_s = world->now_s;
        mode = control->mode;
        world->frames[world->frame_count++].episode = world->episode;
    }
}

static void no_network_moves_the_robot_without_consent(void **unused)
{
    (void)unused;
    static struct world world;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        run_world(seed, &world);
    /* A machine that always stopped would keep every promise. */
    assert_true(seen.takeovers > 100 && seen.releases > 100 && seen.resumes > 100);
    assert_true(seen.silences > 100 && seen.demonstrations > 100);
}

static void a_steady_expert_is_never_stopped_and_a_silent_one_in_time(void **unused)
{
    (void)unused;
    static struct live_control control;
    for (int fps = 10; fps <= 500; fps += 7) {
        control_init(&control, 0, &(dirk_live_options){0});
        control.space = &space;
        control.period_s = 1.0 / fps;
        control.has_policy = true;
        double sent_s = -1;
        for (int step = 0; step < 4 * fps; step++) {
            double now_s = (double)step / fps;
            int64_t frame = control_step(&control, now_s, now_s);
            if (sent_s >= 0 && now_s < 2)
                assert_int_equal(control.mode, LIVE_EXPERT);
            if (sent_s >= 0 && now_s + control.period_s > sent_s + CONTROL_STOP_WITHIN_S)
                assert_int_equal(control.mode, LIVE_STOPPED);
            if (now_s < 2 && frame >= fps / 5 && now_s - sent_s >= 0.05) { /* on a frame of 200 ms ago */
                assert_true(
                    control_command(&control, &(struct live_command){LIVE_DRIVE, 1, step, frame - fps / 5}, now_s));
                sent_s = now_s;
            }
        }
    }
}

static void a_release_after_the_limit_is_no_consent_even_between_two_steps(void **unused)
{
    (void)unused;
    static struct live_control control;
    control_init(&control, 0, &(dirk_live_options){0});
    control.space = &space;
    control.has_policy = true;
    control_step(&control, 0, 0);
    assert_true(control_command(&control, &(struct live_command){LIVE_DRIVE, 1, 1}, 0));
    control_command(&control, &(struct live_command){LIVE_RELEASE, 1, 2}, 0.3);
    control_step(&control, 0.31, 0.31);
    assert_int_equal(control.mode, LIVE_STOPPED);
}

/* A machine that the policy drives, with frame 0 shown. No time passes. */
static struct live_control *machine(void)
{
    static struct live_control control;
    control_init(&control, 0, &(dirk_live_options){0});
    control.space = &space;
    control.has_policy = true;
    control_step(&control, 0, 0);
    return &control;
}

static bool say(struct live_control *control, int verb, int64_t frame)
{
    return control_command(control, &(struct live_command){verb, 1, control->number + 1, frame, frame}, 0);
}

/* Returns whether the machine goes home. */
static bool tick(struct live_control *control)
{
    bool reset = control_is_over(control, false) && control_next_episode(control);
    control_step(control, 0, 0);
    return reset;
}

static void a_stop_outranks_a_start_that_has_not_seen_it(void **unused)
{
    (void)unused;
    for (int stop_first = 0; stop_first < 2; stop_first++) {
        struct live_control *control = machine();
        say(control, stop_first ? LIVE_STOP : LIVE_START, 0);
        say(control, stop_first ? LIVE_START : LIVE_STOP, 0);
        assert_false(tick(control));
        say(control, LIVE_START, 1);
        assert_true(tick(control));
    }
}

static void a_judged_demonstration_moves_nothing(void **unused)
{
    (void)unused;
    for (int verb = LIVE_KEEP; verb <= LIVE_DISCARD; verb++) {
        struct live_control *control = machine();
        say(control, LIVE_START, 0);
        assert_true(tick(control));
        say(control, verb, 1);
        assert_false(tick(control));
        assert_int_equal(control->episode, LIVE_RUN);
        say(control, verb == LIVE_KEEP ? LIVE_START : LIVE_RESUME, 2);
        assert_true(tick(control));
    }
}

static void a_pause_ends_before_a_frame_has_shown_it_but_a_stop_does_not(void **unused)
{
    (void)unused;
    struct live_control *control = machine();
    say(control, LIVE_START, 0);
    tick(control);
    assert_true(say(control, LIVE_DRIVE, 1));
    tick(control);
    say(control, LIVE_RELEASE, 2);
    tick(control);
    assert_false(say(control, LIVE_DRIVE, 1));
    assert_true(say(control, LIVE_DRIVE, 2));
    say(control, LIVE_STOP, 2);
    say(control, LIVE_RELEASE, 2);
    assert_false(say(control, LIVE_DRIVE, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_network_moves_the_robot_without_consent),
                                       cmocka_unit_test(a_release_after_the_limit_is_no_consent_even_between_two_steps),
                                       cmocka_unit_test(a_stop_outranks_a_start_that_has_not_seen_it),
                                       cmocka_unit_test(a_judged_demonstration_moves_nothing),
                                       cmocka_unit_test(a_pause_ends_before_a_frame_has_shown_it_but_a_stop_does_not),
                                       cmocka_unit_test(a_steady_expert_is_never_stopped_and_a_silent_one_in_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
