/* How every dirk function reports failure: it returns a status and fills the caller's error. */
#ifndef DIRK_ERROR_H
#define DIRK_ERROR_H

#define DIRK_API __attribute__((visibility("default")))

typedef enum dirk_status {
    DIRK_OK = 0,
    DIRK_INVALID,         /* bad input; sending it again will not help */
    DIRK_UNAUTHENTICATED, /* no token, or a bad one */
    DIRK_FORBIDDEN,       /* the token's role may not do this */
    DIRK_NOT_FOUND,
    DIRK_CONFLICT,    /* contradicts what is stored */
    DIRK_TOO_LARGE,   /* past a documented limit */
    DIRK_UNAVAILABLE, /* the server is unreachable or busy; trying again may help */
    DIRK_NO_MEMORY,
    DIRK_IO,
    DIRK_CANCELLED,
    DIRK_INTERNAL,
} dirk_status;

/* Written only on failure. */
typedef struct dirk_error {
    dirk_status status;
    char message[512];
} dirk_error;

#endif
