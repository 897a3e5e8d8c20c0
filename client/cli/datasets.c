#include "client/cli/files.h"

static const struct download dataset = {
    "/tasks/$1/dataset",
    (const char *const[]){"jsonl", "csv", "safetensors", NULL},
    {{"version", "Dirk-Dataset"}, {"rows", "Dirk-Rows"}},
};

static const struct table_column log_columns[] = {
    {"VERSION", "version"}, {"TIME", "time", cell_time}, {"KIND", "kind"},     {"ROLLOUT", "rollout"},
    {"STEP", "step"},       {"EXPERT", "expert"},        {"ACTION", "action"}, {0},
};

static const struct flag get_flags[] = {
    OUTPUT_FLAG,
    {{"format"}, "FORMAT", "jsonl, csv or safetensors (default: by the file's name, or jsonl)"},
    INTEGER_FLAG("version", "The dataset version (default: the newest)"),
    {{0}},
};
static const struct flag log_flags[] = {
    INTEGER_FLAG("after", "Start after this version"),
    INTEGER_FLAG("until", "End with this version"),
    {{0}},
};

const struct command dataset_commands[] = {
    {"datasets get", "TASK", "Download a version of the dataset", files_download, get_flags, .data = &dataset},
    {"datasets log", "TASK", "List what each version changed", .flags = log_flags,
     .details = "Oldest first, up to 5,000 at a time.",
     ROUTE("GET", "/tasks/$1/log", .list = "entries", .columns = log_columns)},
    {0},
};
