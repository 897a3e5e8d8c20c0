/* For the targets that read files. An input is files end to end, each as FOLDER_MARK, its name, a newline, its bytes.
 */
#pragma once

#include "tests/fuzz/fuzz.h"

#define FOLDER_MARK "\f\f"

/* Writes the files into a folder that holds nothing else, and returns its path. */
const char *folder_unpack(const uint8_t *data, size_t size);
