#include "server/store/spec_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "server/memory.h"

enum { SLOTS = 32, MAX_TEXT_BYTES = 8 << 10 };

struct slot {
    char *key; /* the spec's text; NULL if the slot is free */
    struct spec spec;
};

static struct {
    pthread_mutex_t lock;
    struct slot slots[SLOTS];
    size_t next_victim;
} pool = {PTHREAD_MUTEX_INITIALIZER};

dirk_status spec_pool_take(const char *text, struct spec *spec, char **key, dirk_error *error)
{
    *key = NULL;
    pthread_mutex_lock(&pool.lock);
    for (struct slot *slot = pool.slots; !*key && slot < pool.slots + SLOTS; slot++) {
        if (slot->key && strcmp(slot->key, text) == 0) {
            *spec = slot->spec;
            *key = slot->key;
            slot->key = NULL;
        }
    }
    pthread_mutex_unlock(&pool.lock);
    if (*key)
        return DIRK_OK;
    json_auto_t *json = json_loads(text, 0, NULL);
    TRY(spec_parse(json, spec, error));
    if (strlen(text) <= MAX_TEXT_BYTES && !memory_shortage())
        *key = strdup(text);
    return DIRK_OK;
}

void spec_pool_give(struct spec *spec, char **key)
{
    if (!*key) {
        spec_free(spec);
        return;
    }
    pthread_mutex_lock(&pool.lock);
    struct slot *slot = pool.slots;
    while (slot < pool.slots + SLOTS && slot->key)
        slot++;
    if (slot == pool.slots + SLOTS) {
        slot = &pool.slots[pool.next_victim++ % SLOTS];
        free(slot->key);
        spec_free(&slot->spec);
    }
    slot->key = *key;
    slot->spec = *spec;
    pthread_mutex_unlock(&pool.lock);
    *key = NULL;
    spec->json = spec->settings = NULL;
}
