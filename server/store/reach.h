/* SQL for which tasks a token reaches. Each argument is an SQL expression. */
#pragma once

/* `list` is a value of tokens.tasks. */
#define LIST_HOLDS(list, task) "(" list " IS NULL OR " task " IN (SELECT value FROM json_each(" list ")))"

/* The token 0 is the server itself. */
#define TASKS_OF(token) "(SELECT own.tasks FROM tokens AS own WHERE own.id = " token ")"
#define REACHES(token, task) LIST_HOLDS(TASKS_OF(token), task)
