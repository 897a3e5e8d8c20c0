/* Running a module of dirk's Python package, with $DIRK_PYTHON or else python3. Its standard error is ours. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "schema/error.h"

struct python {
    pid_t process; /* 0 once it has ended */
    FILE *output;  /* its standard output */
    const char *module;
};

/* `arguments` ends with NULL. A missing Python or package is an error that says what to install. */
dirk_status python_start(struct python *python, const char *module, const char *const *arguments, dirk_error *error);
/* Waits for its end, and fails unless it exited with 0. */
dirk_status python_finish(struct python *python, dirk_error *error);
/* Ends it, if it still runs. Takes a zeroed struct too. */
void python_stop(struct python *python);

/* Only finds out whether Python and the package are there. */
dirk_status python_check(dirk_error *error);
/* Starts it, copies its standard output to `out`, and finishes. */
dirk_status python_run(const char *module, const char *const *arguments, FILE *out, dirk_error *error);
