/* The lists of commands, in the order of the help. command.c includes this twice, so it has no guard. */

/* Operating, as in: COMMANDS(task_commands) */

/* Learning */

/* The built-in robot */
