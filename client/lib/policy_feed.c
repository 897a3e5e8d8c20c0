#include "client/lib/policy_feed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/fields.h"

#define NATIVE_FORMAT "dirk"

static void release(struct served_policy *policy)
{
    free(policy->format);
    free(policy->epoch);
    free(policy->etag);
    buffer_free(&policy->file);
    dirk_policy_free(policy->native);
    *policy = (struct served_policy){0};
}

static dirk_status copy_header(dirk_client *client, const char *name, char **out, dirk_error *error)
{
    const char *value = dirk_client_header(client, name);
    if (!value)
        return FAIL(error, DIRK_INVALID, "the server sent a policy without the header %s", name);
    return (*out = strdup(value)) ? DIRK_OK : FAIL_NO_MEMORY(error);
}

static dirk_status read_reply(dirk_client *client, dirk_reply reply, struct served_policy *policy, dirk_error *error)
{
    const char *version = dirk_client_header(client, "Dirk-Policy");
    if (!version || (policy->version = strtoll(version, NULL, 10)) < 1)
        return FAIL(error, DIRK_INVALID, "the server sent a policy without a version in the header Dirk-Policy");
    TRY(copy_header(client, "Dirk-Policy-Format", &policy->format, error));
    TRY(copy_header(client, "Dirk-Epoch", &policy->epoch, error));
    TRY(copy_header(client, "ETag", &policy->etag, error));
    if (strcmp(policy->format, NATIVE_FORMAT) == 0 &&
        dirk_policy_load(reply.body, reply.size, &policy->native, error) != DIRK_OK)
        return error_prefix(error, "policy %lld", (long long)policy->version);
    buffer_append(&policy->file, reply.body, reply.size);
    return buffer_check(&policy->file, error);
}

dirk_status policy_feed_fetch(struct policy_feed *feed, dirk_client *client, const char *task, double wait_s,
                              double patience_s, dirk_error *error)
{
    char path[IDENTIFIER_MAX_BYTES + 64];
    /* Whole milliseconds, since the program's locale may write a decimal comma. */
    long wait_ms = (long)(1000 * wait_s);
    snprintf(path, sizeof path, "/tasks/%s/policies/current?wait=%ld.%03ld", task, wait_ms / 1000, wait_ms % 1000);
    const char *newest = feed->next.version ? feed->next.etag : feed->current.etag;
    const dirk_request request = {"GET", path, .if_none_match = newest, .wait_s = wait_s};
    dirk_reply reply;
    TRY(api_request(client, &request, (struct api_pace){patience_s}, &reply, error));
    if (reply.code == 304)
        return DIRK_OK;
    struct served_policy fetched = {0};
    dirk_status status = read_reply(client, reply, &fetched, error);
    release(status == DIRK_OK ? &feed->next : &fetched);
    if (status == DIRK_OK)
        feed->next = fetched;
    return status;
}

void policy_feed_begin(struct policy_feed *feed)
{
    if (feed->next.version) {
        release(&feed->current);
        feed->current = feed->next;
        feed->next = (struct served_policy){0};
    }
    if (feed->current.native)
        dirk_policy_reset(feed->current.native);
}

void policy_feed_free(struct policy_feed *feed)
{
    release(&feed->current);
    release(&feed->next);
}
