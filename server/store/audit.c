#include "server/store/audit.h"

#include <stdlib.h>

#include "schema/clock.h"
#include "server/store/db.h"
#include "server/store/reach.h"

#define SELECT_ENTRY                                                                                                   \
    "SELECT audit.id, time, name AS operator, token, task, action, details AS 'details:json' "                         \
    "FROM audit LEFT JOIN tokens ON tokens.id = token WHERE "
#define PAGE "audit.id < ?3 AND (token = ?1 OR " REACHES("?1", "audit.task") ") ORDER BY audit.id DESC LIMIT ?4"

void audit_append(struct txn *txn, int64_t token, const char *task, const char *action, json_t *details)
{
    char *text = db_dump(txn, details);
    EXECUTE(txn, "INSERT INTO audit (time, token, task, action, details) VALUES (?, nullif(?, 0), ?, ?, ?)",
            REAL(clock_unix_s()), INT(token), TEXT(task), TEXT(action), TEXT(text));
    free(text);
    txn_announce(txn, task, CHANGE_AUDIT);
}

json_t *audit_list(struct txn *txn, int64_t viewer, const char *task, int64_t before, int64_t limit)
{
    return QUERY_OBJECTS(txn, task ? SELECT_ENTRY "task = ?2 AND " PAGE : SELECT_ENTRY PAGE, INT(viewer), TEXT(task),
                         INT(before < 0 ? INT64_MAX : before), INT(limit));
}
