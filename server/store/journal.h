/* SQLite writes each page to its journal in two system calls. This gathers them into few, up to the sync. */
#pragma once

/* Call once, before the first connection is opened. */
void journal_install(void);
