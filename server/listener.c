#include "server/listener.h"

#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static dirk_status resolve(const char *address, struct addrinfo **found, dirk_error *error)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : "";
    if (!colon || colon == address || !*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > 65535)
        return FAIL(error, DIRK_INVALID, "--listen: must be HOST:PORT, such as 127.0.0.1:8470, not %s", address);
    int bracketed = *address == '[' && colon[-1] == ']';
    char host[256];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracketed, address + bracketed);
    int code = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    return code ? FAIL(error, DIRK_INVALID, "--listen: %s: %s", host, gai_strerror(code)) : DIRK_OK;
}

static void write_url(char url[LISTENER_URL_BYTES], enum protection protection, const char *host, unsigned port)
{
    snprintf(url, LISTENER_URL_BYTES, strchr(host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
             protection == PROTECTION_TLS ? "https" : "http", host, port);
}

static dirk_status bind_address(const struct addrinfo *address, enum protection protection, struct listener *listener,
                                dirk_error *error)
{
    char host[64] = "", port[8] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    if (protection == PROTECTION_NONE && strncmp(host, "127.", 4) != 0 && strcmp(host, "::1") != 0)
        return FAIL(error, DIRK_INVALID,
                    "--listen: %s is beyond loopback, where tokens need TLS; pass --tls, or --behind-proxy if a "
                    "proxy in front provides it",
                    host);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    int file = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (file < 0 || setsockopt(file, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(file, address->ai_addr, address->ai_addrlen) != 0 || listen(file, SOMAXCONN) != 0 ||
        getsockname(file, (struct sockaddr *)&bound, &size) != 0) {
        error_set(error, DIRK_IO, "cannot listen on %s port %s: %m; choose another with --listen", host, port);
        if (file >= 0)
            close(file);
        return DIRK_IO;
    }
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    *listener = (struct listener){file, (unsigned)strtoul(port, NULL, 10)};
    const char *loopback = strcmp(host, "0.0.0.0") == 0 ? "127.0.0.1" : strcmp(host, "::") == 0 ? "::1" : host;
    write_url(listener->url, protection, host, listener->port);
    write_url(listener->local_url, protection, loopback, listener->port);
    if (loopback != host)
        gethostname(host, sizeof host - 1);
    write_url(listener->public_url, protection, host, listener->port);
    return DIRK_OK;
}

dirk_status listener_open(const char *address, enum protection protection, struct listener *listener, dirk_error *error)
{
    struct addrinfo *found;
    TRY(resolve(address, &found, error));
    dirk_status status = bind_address(found, protection, listener, error);
    freeaddrinfo(found);
    return status;
}
