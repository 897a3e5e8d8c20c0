"""How much the tests do: DIRK_FAULTS is short (the default), ci or full. DIRK_FAULTS_SEED is the first seed."""

import os

FORM = os.environ.get("DIRK_FAULTS", "short")
FIRST_SEED = int(os.environ.get("DIRK_FAULTS_SEED", "0"))


def sized(*, short, ci, full):
    return {"short": short, "ci": ci, "full": full}[FORM]


def seeds(**counts):
    return range(FIRST_SEED, FIRST_SEED + sized(**counts))
