/* Asking before something that cannot be taken back. */
#pragma once

#include "client/cli/command.h"

extern bool confirm_given;
#define YES_FLAG {{"yes", .boolean = &confirm_given}, NULL, "Do not ask first"}

/* Passes if --yes was given, or if the person at the terminal types yes after reading what will happen. */
__attribute__((format(printf, 2, 3))) dirk_status confirm(dirk_error *error, const char *format, ...);
