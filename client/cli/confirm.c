#include "client/cli/confirm.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "client/cli/terminal.h"

bool confirm_given;

dirk_status confirm(dirk_error *error, const char *format, ...)
{
    if (confirm_given)
        return DIRK_OK;
    char consequence[sizeof error->message], answer[16];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(consequence, sizeof consequence, format, arguments);
    va_end(arguments);
    if (!isatty(STDIN_FILENO))
        return FAIL(error, DIRK_INVALID, "add --yes to agree. %s", consequence);
    terminal_write(stderr, consequence);
    fputs("\nType yes to go on: ", stderr);
    bool agreed = fgets(answer, sizeof answer, stdin) && strcasecmp(answer, "yes\n") == 0;
    return agreed ? DIRK_OK : FAIL(error, DIRK_CANCELLED, "nothing was changed");
}
