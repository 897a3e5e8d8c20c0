/* SQLite writes each page to its journal in two system calls. This gathers them into few, up to the sync. It also lets
 * a statement's journal move to a file at a size that SQLite could not write at once. */
#pragma once

/* Call once, before the first connection is opened. */
void journal_install(void);
