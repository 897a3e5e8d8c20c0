#include "client/lib/lines.h"

#include <ctype.h>
#include <jansson.h>

static void give(struct lines *lines)
{
    lines->line[lines->size] = 0;
    json_auto_t *valid = json_string(lines->line);
    for (char *c = lines->line; !valid && *c; c++)
        *c = isascii(*c) ? *c : '?';
    lines->take(lines->context, lines->line);
    lines->size = 0;
    lines->returned = lines->escaping = false;
}

static void add(struct lines *lines, unsigned char byte)
{
    bool starts_character = (byte & 0xC0) != 0x80;
    if (lines->returned)
        lines->size = 0;
    lines->returned = false;
    if (lines->size >= (starts_character ? LINE_MAX_BYTES : sizeof lines->line - 1))
        give(lines);
    lines->line[lines->size++] = (char)byte;
}

void lines_feed(struct lines *lines, const char *output, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)output[i];
        if (byte == '\n')
            give(lines);
        else if (byte == '\r')
            lines->returned = true;
        else if (byte == '\033' || lines->escaping)
            lines->escaping = byte < '@' || byte == '[';
        else if (byte == '\t' || (byte >= ' ' && byte != 0x7F))
            add(lines, byte);
    }
}

void lines_end(struct lines *lines)
{
    if (lines->size)
        give(lines);
}
