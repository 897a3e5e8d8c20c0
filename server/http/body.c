#include "server/http/body.h"

#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "schema/fields.h"

enum { MEMORY_BYTES = 2 << 20, JSON_BUDGET_BYTES = 192 << 20, ALLOCATION_OVERHEAD_BYTES = 8 };

static dirk_status fail_to_spool(dirk_error *error)
{
    return FAIL(error, DIRK_IO, "cannot spool the request to the data folder: %m");
}

static dirk_status start_spool(struct body *body, const char *spool_dir, dirk_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/spool-XXXXXX", spool_dir);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return fail_to_spool(error);
    unlink(path);
    body->spool = fdopen(file, "w+");
    if (!body->spool) {
        close(file);
        return FAIL_NO_MEMORY(error);
    }
    if (body->size && fwrite(body->memory.data, body->size, 1, body->spool) != 1)
        return fail_to_spool(error);
    buffer_free(&body->memory);
    return DIRK_OK;
}

dirk_status body_append(struct body *body, const char *spool_dir, const void *data, size_t size, dirk_error *error)
{
    if (!body->spool && body->size + size > MEMORY_BYTES)
        TRY(start_spool(body, spool_dir, error));
    body->size += size;
    if (body->spool)
        return fwrite(data, size, 1, body->spool) == 1 ? DIRK_OK : fail_to_spool(error);
    buffer_append(&body->memory, data, size);
    return buffer_check(&body->memory, error);
}

dirk_status body_finish(struct body *body, dirk_error *error)
{
    body->data = body->memory.data;
    if (!body->spool)
        return DIRK_OK;
    void *mapping =
        fflush(body->spool) == 0 ? mmap(NULL, body->size, PROT_READ, MAP_SHARED, fileno(body->spool), 0) : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return fail_to_spool(error);
    body->data = body->mapping = mapping;
    return DIRK_OK;
}

void body_free(struct body *body)
{
    if (body->mapping)
        munmap(body->mapping, body->size);
    if (body->spool)
        fclose(body->spool);
    buffer_free(&body->memory);
    *body = (struct body){0};
}

/* What Jansson may still allocate on this thread, while it decodes a body. */
static _Thread_local struct {
    bool active, exhausted;
    int64_t bytes;
} budget;

static void *budgeted_malloc(size_t size)
{
    if (!budget.active)
        return malloc(size);
    budget.exhausted |= (int64_t)size > budget.bytes;
    void *memory = budget.exhausted ? NULL : malloc(size);
    budget.bytes -= (int64_t)malloc_usable_size(memory) + ALLOCATION_OVERHEAD_BYTES;
    return memory;
}

static void budgeted_free(void *memory)
{
    if (budget.active)
        budget.bytes += (int64_t)malloc_usable_size(memory) + ALLOCATION_OVERHEAD_BYTES;
    free(memory);
}

void body_install_json_budget(void)
{
    json_set_alloc_funcs(budgeted_malloc, budgeted_free);
}

dirk_status body_decode_json(const struct body *body, json_t **out, dirk_error *error)
{
    budget.active = true;
    budget.exhausted = false;
    budget.bytes = JSON_BUDGET_BYTES;
    dirk_status status = fields_decode(body->data, body->size, "the body", out, error);
    budget.active = false;
    if (!budget.exhausted)
        return status;
    return FAIL(error, DIRK_TOO_LARGE,
                "the body holds too many values for JSON: send safetensors, or send it in parts");
}
