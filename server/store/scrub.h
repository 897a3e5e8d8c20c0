/* secure_delete overwrites a row where it is deleted. But SQLite also moves rows between pages, and leaves the old copy
 * in a page's unused middle, where it outlives the row. So pages get that middle cleared on their way into the file. */
#pragma once

/* Call once, before the first connection is opened. */
void scrub_install(void);
