#include "server/store/stamps.h"

#include "server/store/db.h"

int64_t stamp_of_token(struct txn *txn, int64_t id)
{
    return QUERY_INT(txn, "SELECT created * 1e6 FROM tokens WHERE id = ?", INT(id));
}

int64_t stamp_of_rollout(struct txn *txn, int64_t id)
{
    return QUERY_INT(txn, "SELECT created * 1e6 FROM rollouts WHERE id = ?", INT(id));
}

json_t *stamp_name_rollout(struct txn *txn, int64_t id)
{
    return QUERY_OBJECT(
        txn,
        "SELECT tasks.name AS task, rollouts.name AS rollout FROM rollouts JOIN tasks ON tasks.id = task "
        "WHERE rollouts.id = ? AND NOT deleted",
        INT(id));
}
