#include <stdlib.h>

#include "client/worker/calibration.h"
#include "client/worker/replay.h"

enum { MOST_ROWS = 4096, MOST_COSTLY_ROWS = 512 };

#define NEGLIGIBLE_SHARE 1e-9 /* of a variance, that the values before it leave unexplained */

/* Adds to the lower triangle. The errors are not centred: a bias is an error too. */
static void add_error(const struct model *model, const float *acted, const float *label, double *sums)
{
    size_t size = model->actions.size;
    if (model->spec.action.discrete)
        *sums += *acted != *label;
    double misses[SPEC_MAX_ACTION_SIZE];
    for (size_t i = 0; i < size; i++) {
        double miss = (double)normaliser_encode(&model->actions, i, acted[i]) -
                      normaliser_encode(&model->actions, i, runner_clip(&model->spec.action, i, label[i]));
        misses[i] = fmin(fmax(miss, -NORMALISED_LIMIT), NORMALISED_LIMIT);
        for (size_t j = 0; j <= i; j++)
            sums[i * size + j] += misses[i] * misses[j];
    }
}

/* Cholesky's, in place. Few rows make a singular covariance, which leaves columns of zeros. */
static void factorise(double *matrix, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j <= i; j++) {
            double *value = &matrix[i * size + j], rest = *value, pivot = matrix[j * size + j];
            for (size_t k = 0; k < j; k++)
                rest -= matrix[i * size + k] * matrix[j * size + k];
            if (i == j)
                *value = rest > NEGLIGIBLE_SHARE * *value ? sqrt(rest) : 0;
            else
                *value = pivot > 0 ? rest / pivot : 0;
        }
    }
}

static dirk_status fit(struct model *model, struct replay *replay, const struct dataset *rows, size_t first,
                       double *sums, dirk_error *error)
{
    size_t size = rows->action_size, available = rows->rows - first;
    struct runner *runner = &replay->runners[0];
    size_t most = runner->model->network.embedding_size ? MOST_COSTLY_ROWS : MOST_ROWS;
    size_t count = available < most ? available : most;
    for (size_t i = 0; i < count; i++) {
        size_t row = first + i * available / count;
        TRY(replay_held(replay, (struct moment){rows->origins[row].rollout, rows->origins[row].step}, error));
        TRY(runner_decide(runner, error));
        runner_approach(runner, rows->actions + row * size);
        add_error(model, runner->action, rows->actions + row * size, sums);
    }
    for (size_t i = 0; i < size * size; i++)
        sums[i] /= fmax((double)count, 1);
    factorise(sums, model->actions.size);
    for (size_t i = 0; i < size * size; i++)
        model->guidance.errors[i] = (float)sums[i];
    return DIRK_OK;
}

dirk_status calibrate_noise(struct model *model, const struct model *judged, struct job *job,
                            const struct dataset *rows, size_t first, dirk_error *error)
{
    struct replay replay = {0};
    double *sums = calloc(rows->action_size * rows->action_size, sizeof *sums);
    dirk_status status = sums ? replay_open(&replay, job->mirror, judged, NULL, error) : FAIL_NO_MEMORY(error);
    if (status == DIRK_OK)
        status = fit(model, &replay, rows, first, sums, error);
    replay_close(&replay);
    free(sums);
    return status;
}
