/* The worker: leases jobs from the server, one at a time, and does them. */
#pragma once

#include "dirk_client.h"

struct worker_options {
    /* Once its `cancelled` says true, the worker hands back its job and ends. It is asked from several threads. */
    dirk_client_options connection;
    double idle_exit_s; /* ends after this long without a job; 0 for never */
    size_t threads;
    /* Optional. Hears of each failure that the worker carries on after. */
    void (*complain)(const char *message);
};

/* DIRK_OK once it was told to end, or was idle. Fails if the server refuses it, or is away when idle time runs out. */
dirk_status worker_run(const struct worker_options *options, dirk_error *error);
