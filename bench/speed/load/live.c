/* A live robot and a wall, at the least cost to the machine. Each runs until its standard input closes. */
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "bench/speed/load/link.h"
#include "bench/speed/load/load.h"
#include "schema/clock.h"

static struct {
    char path[256];
    atomic_bool open, over;
    dirk_error error;
} commands;

/* False once it is time to end. */
static bool await_tick(double *due_s, long fps)
{
    *due_s = fmax(*due_s + 1.0 / (double)fps, clock_steady_s());
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, (int)(1000 * fmax(*due_s - clock_steady_s(), 0))) == 0;
}

static bool note_open(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    commands.open = true;
    return true;
}

static bool is_over(void *unused)
{
    (void)unused;
    return commands.over;
}

static void *hold_stream(void *unused)
{
    dirk_client *client;
    if (dirk_client_open(&(dirk_client_options){.cancelled = is_over}, &client, &commands.error) == DIRK_OK)
        dirk_client_request(client, &(dirk_request){"GET", commands.path, .sink = note_open}, NULL, &commands.error);
    dirk_client_free(client);
    commands.over = true;
    return unused;
}

static dirk_status send_frames(struct link *link, char **words, const struct buffer *observation, dirk_error *error)
{
    char path[256];
    snprintf(path, sizeof path, "/tasks/%s/live/frame?run=%d", words[0], getpid());
    struct buffer frame = {0};
    dirk_status status = DIRK_OK;
    double due_s = clock_steady_s();
    for (long number = 0; status == DIRK_OK && !commands.over && await_tick(&due_s, load_number(words[2])); number++) {
        if (!commands.open)
            continue;
        frame.size = 0;
        buffer_printf(&frame, "{\"frame\":%ld,\"mode\":\"policy\",\"episode\":\"policy\"}\n", number);
        buffer_append(&frame, observation->data, observation->size);
        const double begin_s = clock_steady_s();
        dirk_reply reply;
        status = link_request(link, &(dirk_request){"PUT", path, frame.data, frame.size}, &reply, error);
        load_print_span("frames", begin_s);
    }
    buffer_free(&frame);
    return status == DIRK_OK && commands.over ? FAIL(error, DIRK_UNAVAILABLE, "%s", commands.error.message) : status;
}

dirk_status load_live(char **words, dirk_error *error)
{
    pthread_t thread;
    snprintf(commands.path, sizeof commands.path, "/tasks/%s/live/commands?run=%d", words[0], getpid());
    if (pthread_create(&thread, NULL, hold_stream, NULL) != 0)
        return FAIL_NO_MEMORY(error);
    struct buffer observation = {0};
    struct link link;
    dirk_status status = link_open(&link, "http", error);
    if (status == DIRK_OK)
        status = buffer_read_file(&observation, words[1], error);
    if (status == DIRK_OK)
        status = send_frames(&link, words, &observation, error);
    commands.over = true;
    pthread_join(thread, NULL);
    link_close(&link);
    buffer_free(&observation);
    return status;
}

dirk_status load_wall(char **words, dirk_error *error)
{
    char path[256];
    snprintf(path, sizeof path, "/tasks/%s/live", words[0]);
    struct link link;
    dirk_status status = link_open(&link, "http", error);
    for (double due_s = clock_steady_s(); status == DIRK_OK && await_tick(&due_s, load_number(words[1]));) {
        dirk_reply reply;
        status = link_request(&link, &(dirk_request){"GET", path}, &reply, error);
    }
    link_close(&link);
    return status;
}
