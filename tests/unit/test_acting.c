/* What a robot's control loop relies on: acting allocates nothing, and a refused step changes nothing. */
#include "tests/unit/toy_learning.h"

#include <stdio.h>
#include <stdlib.h>

static volatile size_t allocations;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);

__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
    (void)memory, (void)size;
    allocations++;
}
#else
/* Exported, so that the libraries' calls come here too. */
#define COUNTED(name, glibc, parameters, ...)                                                                          \
    void *glibc parameters;                                                                                            \
    __attribute__((visibility("default"))) void *name parameters                                                       \
    {                                                                                                                  \
        allocations++;                                                                                                 \
        return glibc(__VA_ARGS__);                                                                                     \
    }
COUNTED(malloc, __libc_malloc, (size_t size), size)
COUNTED(calloc, __libc_calloc, (size_t count, size_t size), count, size)
COUNTED(realloc, __libc_realloc, (void *memory, size_t size), memory, size)
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), alignment, size)
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)

#define CAMERA                                                                                                         \
    "'observation': {'front': {'type': 'image', 'width': 90, 'height': 50}, 'state': {'type': 'vector', 'size': 3}}"

static uint8_t rgb[90 * 50 * 3];

static dirk_policy *make_policy(const char *observation, const char *action, const char *learner)
{
    char spec[512];
    snprintf(spec, sizeof spec, "{%s, %s, 'learner': {%s}}", observation, action, learner);
    struct model model = toy_model(spec);
    for (size_t i = 0; i < model.inputs.size; i++)
        model.inputs.spread[i] = 1;
    for (size_t i = 0; i < model.actions.size; i++)
        model.actions.spread[i] = 1;
    dirk_policy *policy = toy_policy(&model);
    model_free(&model);
    return policy;
}

static dirk_status act(dirk_policy *policy, float value, size_t rgb_size, float *action)
{
    const dirk_value observation[] = {{"state", DIRK_F32, (float[]){value, 0, 1}, 3},
                                      {"front", DIRK_RGB, rgb, rgb_size}};
    dirk_error error;
    return dirk_policy_act(policy, observation, COUNT_OF(observation), action, &error);
}

static void acting_and_assessing_allocate_nothing(void **state)
{
    (void)state;
    const char *const cases[][3] = {
        {TOY_OBSERVATION, TOY_CONTINUOUS, ""},
        {TOY_OBSERVATION, TOY_DISCRETE, "'history': {'steps': 3, 'model': 'stack'}"},
        {TOY_OBSERVATION, TOY_CONTINUOUS, "'history': {'steps': 3, 'model': 'lstm'}"},
        {TOY_OBSERVATION, TOY_CONTINUOUS, "'head': 'mixture'"},
        {TOY_OBSERVATION, TOY_CONTINUOUS, "'head': 'latent'"},
        {TOY_OBSERVATION, TOY_CONTINUOUS, "'head': 'diffusion', 'chunk': {'steps': 4}"},
        {TOY_OBSERVATION, TOY_CONTINUOUS, "'head': 'autoregressive'"},
        {CAMERA, TOY_CONTINUOUS, "'history': {'steps': 3, 'model': 'transformer'}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        allocations = 0;
        dirk_policy *policy = make_policy(cases[i][0], cases[i][1], cases[i][2]);
        assert_true(allocations > 0);
        allocations = 0;
        for (int step = 0; step < 5; step++) {
            float action[2];
            dirk_error error;
            assert_int_equal(act(policy, (float)step, sizeof rgb, action), DIRK_OK);
            assert_int_equal(dirk_policy_assess(policy, &(dirk_assessment){0}, &error), DIRK_OK);
            if (step == 2)
                dirk_policy_reset(policy);
        }
        assert_int_equal(allocations, 0);
        dirk_policy_free(policy);
    }
}

static void a_refused_step_stays_out_of_the_history(void **state)
{
    (void)state;
    dirk_policy *policy = make_policy(CAMERA, TOY_CONTINUOUS, "'history': {'steps': 3}");
    float actions[3][2];
    for (int run = 0; run < 3; run++) {
        dirk_policy_reset(policy);
        assert_int_equal(act(policy, 1, 0, actions[run]), DIRK_INVALID);
        assert_int_equal(act(policy, 1, sizeof rgb, actions[run]), DIRK_OK);
        if (run == 1) {
            assert_int_equal(act(policy, NAN, sizeof rgb, actions[run]), DIRK_INVALID);
            assert_int_equal(act(policy, 5, sizeof rgb - 3, actions[run]), DIRK_INVALID);
        } else if (run == 2) {
            assert_int_equal(act(policy, 5, sizeof rgb, actions[run]), DIRK_OK);
        }
        assert_int_equal(act(policy, -1, 0, actions[run]), DIRK_OK);
    }
    assert_true(actions[1][0] == actions[0][0] && actions[2][0] != actions[0][0]);
    dirk_policy_free(policy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(acting_and_assessing_allocate_nothing),
        cmocka_unit_test(a_refused_step_stays_out_of_the_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
