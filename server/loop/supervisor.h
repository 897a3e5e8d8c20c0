/* What happens without a request: job leases lapse, label deadlines pass, and workers are started and collected.
 * It sleeps until the next of those is due or the schedule changes. */
#pragma once

#include "server/loop/launcher.h"

/* At start-up: the last run's launched workers are gone, and others could not send heartbeats while it was down. */
dirk_status supervisor_recover(struct store *store, double lease_s, dirk_error *error);

/* Runs until SIGTERM or SIGINT arrives on `signals`, a signalfd that also has SIGCHLD. A failure on the way, such as a
 * full disk, goes to `report` and is tried again. */
dirk_status supervisor_run(struct launcher *launcher, int signals, void (*report)(const dirk_error *),
                           dirk_error *error);
