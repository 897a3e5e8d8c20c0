/* The policy file, and acting from it. */
#include "tests/unit/toy_learning.h"

#include <string.h>

#include "schema/safetensors.h"

#define TINY                                                                                                           \
    "{" TOY_OBSERVATION ", " TOY_CONTINUOUS ", 'learner': {'hidden': [3], 'members': 2, 'updates': 5, 'seed': 7}}"

static int make_file(void **state)
{
    static struct buffer file;
    struct model model = toy_trained(TINY, 20, toy_continuous_row, 1);
    file = toy_file(&model);
    model_free(&model);
    *state = &file;
    return 0;
}

static int free_file(void **state)
{
    buffer_free(*state);
    return 0;
}

static void expect_refusal(const void *data, size_t size, const char *cause)
{
    dirk_policy *policy;
    dirk_error error;
    assert_int_equal(dirk_policy_load(data, size, &policy, &error), DIRK_INVALID);
    assert_null(policy);
    if (!strstr(error.message, cause))
        fail_msg("\"%s\" does not say \"%s\"", error.message, cause);
}

static void a_file_keeps_its_numbers_and_its_origin(void **state)
{
    (void)state;
    struct model model = toy_trained(TINY, 20, toy_continuous_row, 1), loaded;
    struct buffer file = toy_file(&model);
    json_auto_t *info = NULL;
    dirk_error error;
    assert_int_equal(model_decode(file.data, file.size, &loaded, &info, &error), DIRK_OK);
    assert_memory_equal(loaded.parameters, model.parameters, 2 * model.network.layout.parameter_count * sizeof(float));
    assert_memory_equal(loaded.inputs.spread, model.inputs.spread, 3 * sizeof(float));
    assert_memory_equal(loaded.actions.mean, model.actions.mean, 2 * sizeof(float));
    json_auto_t *expected =
        json_pack("{sssssisisO}", "task", "toy", "epoch", "epoch-1", "dataset", 42, "seed", 7, "spec", model.spec.json);
    assert_true(json_equal(info, expected));
    buffer_free(&file);
    model_free(&loaded);
    model_free(&model);
}

static void every_cut_is_refused(void **state)
{
    const struct buffer *file = *state;
    for (size_t size = 0; size < file->size; size++)
        expect_refusal(file->data, size, "not a usable policy file");
}

/* Damage to the task's name, say, goes unnoticed, but must not change what the robot does. */
static void no_flipped_bit_changes_an_action(void **state)
{
    struct buffer *file = *state;
    const float observation[] = {0.3F, -0.2F, 0.1F};
    float expected[2], action[2];
    dirk_policy *policy;
    dirk_error error;
    assert_int_equal(dirk_policy_load(file->data, file->size, &policy, &error), DIRK_OK);
    toy_act(policy, observation, expected);
    dirk_policy_free(policy);
    for (size_t bit = 0; bit < 8 * file->size; bit += 3) {
        file->data[bit / 8] ^= 1U << bit % 8;
        if (dirk_policy_load(file->data, file->size, &policy, &error) == DIRK_OK) {
            toy_act(policy, observation, action);
            assert_memory_equal(action, expected, sizeof action);
            dirk_policy_free(policy);
        }
        file->data[bit / 8] ^= 1U << bit % 8;
    }
}

static void altered_metadata_is_named(void **state)
{
    const struct buffer *file = *state;
    const char *cases[][3] = {
        {"format", "onnx", "not in the format"},
        {"format_version", "2", "format version is 2"},
        {"dataset", "many", "dataset: must be a whole number"},
        {"spec", "[]", "spec: must be a JSON object"},
        {"architecture", "{}", "architecture"},
        {"checksum", "00", "damaged"},
        {"learner", "{\"hidden\": [4], \"members\": 2}", "member.0.encoder.0.weight: its type or shape"},
        {"learner", "{\"hidden\": [3], \"members\": 3}", "member.2.encoder.0.weight: is missing"},
        {"learner", "{\"hidden\": [3], \"members\": 1}", "it has 14 tensors"},
        {"learner", "{\"hidden\": [4096, 4096], \"members\": 32}", "the limit is"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tensors tensors;
        struct buffer altered = {0};
        dirk_error error;
        assert_int_equal(safetensors_decode(file->data, file->size, &tensors, &error), DIRK_OK);
        json_object_set_new(tensors.metadata, cases[i][0], json_string(cases[i][1]));
        assert_int_equal(safetensors_encode(&tensors, &altered, &error), DIRK_OK);
        expect_refusal(altered.data, altered.size, cases[i][2]);
        buffer_free(&altered);
        tensors_free(&tensors);
    }
}

static void a_number_that_is_not_finite_is_never_written(void **state)
{
    (void)state;
    struct model model = toy_model(TINY);
    model_member(&model, 1)[0] = INFINITY;
    struct buffer file = {0};
    dirk_error error;
    assert_int_equal(model_encode(&model, &(struct provenance){"toy", "e"}, &file, &error), DIRK_INVALID);
    assert_int_equal(file.size, 0);
    model_free(&model);
}

static void actions_stay_within_bounds_that_no_float_equals(void **state)
{
    (void)state;
    struct model model = toy_model("{" TOY_OBSERVATION ", 'action': {'type': 'continuous', 'size': 3, "
                                   "'low': [null, -0.1, null], 'high': [0.1, null, null]}}");
    memcpy(model.actions.mean, (float[]){5, -5, 5}, 3 * sizeof(float));
    dirk_policy *policy = toy_policy(&model);
    float action[3];
    toy_act(policy, (float[]){0, 0, 0}, action);
    assert_true(action[0] <= 0.1 && action[0] > 0.0999 && action[1] >= -0.1 && action[1] < -0.0999 && action[2] == 5);
    dirk_policy_free(policy);
    model_free(&model);
}

static void observations_are_checked_and_an_absent_field_is_its_mean(void **state)
{
    (void)state;
    struct model model = toy_model("{'observation': {'a': {'type': 'vector', 'size': 2}, "
                                   "'hidden': {'type': 'vector', 'size': 5, 'policy': false}, "
                                   "'b': {'type': 'vector', 'size': 1, 'optional': true}}, " TOY_CONTINUOUS "}");
    struct dataset dataset = toy_dataset(&model, 20, toy_continuous_row);
    dirk_policy *policy = toy_policy(&model);
    const dirk_value a = {"a", DIRK_F64, (double[]){0.5, -0.5}, 2}, unknown = {"camera", DIRK_IMAGE, "x", 1};
    float absent[2], mean[2], other[2];
    dirk_error error;
    const dirk_value with_mean[] = {{"b", DIRK_F32, &model.inputs.mean[2], 1}, a};
    const dirk_value with_other[] = {a, {"b", DIRK_F32, &(float){0.9F}, 1}};
    assert_int_equal(dirk_policy_act(policy, (dirk_value[]){unknown, a}, 2, absent, &error), DIRK_OK);
    assert_int_equal(dirk_policy_act(policy, with_mean, 2, mean, &error), DIRK_OK);
    assert_int_equal(dirk_policy_act(policy, with_other, 2, other, &error), DIRK_OK);
    assert_memory_equal(absent, mean, sizeof mean);
    assert_memory_not_equal(absent, other, sizeof other);

    const dirk_value bad[] = {
        unknown,
        {"a", DIRK_F32, (float[]){1}, 1},
        {"a", DIRK_F32, (float[]){1, NAN}, 2},
        {"a", DIRK_F64, (double[]){1e39, 0}, 2},
        {"a", DIRK_RGB, "xy", 2},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(dirk_policy_act(policy, &bad[i], 1, other, &error), DIRK_INVALID);
        assert_non_null(strstr(error.message, "observation.a: "));
    }
    dirk_policy_free(policy);
    dataset_free(&dataset);
    model_free(&model);
}

static void members_who_say_left_and_right_do_not_make_straight(void **state)
{
    (void)state;
    struct model model = toy_model("{" TOY_OBSERVATION ", " TOY_DISCRETE ", 'learner': {'members': 2}}");
    size_t biases = model.network.layout.parameter_count - 3;
    memcpy(model_member(&model, 0) + biases, (float[]){20, 17, -50}, 3 * sizeof(float));
    memcpy(model_member(&model, 1) + biases, (float[]){-50, 10, 20}, 3 * sizeof(float));
    dirk_policy *policy = toy_policy(&model);
    float action;
    toy_act(policy, (float[]){0, 0, 0}, &action);
    assert_true(action == 2);
    dirk_policy_free(policy);
    model_free(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_keeps_its_numbers_and_its_origin),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(no_flipped_bit_changes_an_action),
        cmocka_unit_test(altered_metadata_is_named),
        cmocka_unit_test(a_number_that_is_not_finite_is_never_written),
        cmocka_unit_test(actions_stay_within_bounds_that_no_float_equals),
        cmocka_unit_test(observations_are_checked_and_an_absent_field_is_its_mean),
        cmocka_unit_test(members_who_say_left_and_right_do_not_make_straight),
    };
    return cmocka_run_group_tests(tests, make_file, free_file);
}
