#include "bench/speed/load/link.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bench/speed/load/load.h"

enum { READ_BYTES = 65536 };

dirk_status link_open(struct link *link, const char *via, dirk_error *error)
{
    *link = (struct link){.socket = -1};
    if (strcmp(via, "library") == 0)
        return dirk_client_open(NULL, &link->client, error);
    static const char loopback[] = "http://127.0.0.1:";
    const char *url = getenv("DIRK_URL");
    if (!url || strncmp(url, loopback, strlen(loopback)) != 0 || !getenv("DIRK_TOKEN"))
        return FAIL(error, DIRK_INVALID, "set DIRK_TOKEN, and DIRK_URL to %sPORT", loopback);
    const struct sockaddr_in address = {
        AF_INET, htons((uint16_t)load_number(url + strlen(loopback))), {htonl(INADDR_LOOPBACK)}};
    link->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (link->socket < 0 || connect(link->socket, (const struct sockaddr *)&address, sizeof address) != 0 ||
        setsockopt(link->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        return FAIL(error, DIRK_UNAVAILABLE, "%s: %s", url, strerror(errno));
    return DIRK_OK;
}

static dirk_status send_request(struct link *link, const dirk_request *request, dirk_error *error)
{
    link->head.size = 0;
    buffer_printf(&link->head,
                  "%s /api/v1%s HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %s\r\n"
                  "Content-Type: %s\r\nContent-Length: %zu\r\n\r\n",
                  request->method, request->path, getenv("DIRK_TOKEN"),
                  request->content_type ? request->content_type : "application/json", request->body_size);
    TRY(buffer_check(&link->head, error));
    const struct iovec parts[] = {{link->head.data, link->head.size}, {(void *)request->body, request->body_size}};
    if (writev(link->socket, parts, 2) != (ssize_t)(link->head.size + request->body_size))
        return FAIL(error, DIRK_UNAVAILABLE, "%s: the server did not take the whole request", request->path);
    return DIRK_OK;
}

static dirk_status receive_more(struct link *link, dirk_error *error)
{
    char piece[READ_BYTES];
    ssize_t size = read(link->socket, piece, sizeof piece);
    if (size <= 0)
        return FAIL(error, DIRK_UNAVAILABLE, "the server hung up");
    buffer_append(&link->received, piece, (size_t)size);
    return buffer_check(&link->received, error);
}

static dirk_status receive_reply(struct link *link, dirk_reply *reply, dirk_error *error)
{
    static const char length_header[] = "\r\nContent-Length:", head_end[] = "\r\n\r\n";
    link->received.size = 0;
    do
        TRY(receive_more(link, error));
    while (!strstr((char *)link->received.data, head_end));
    const char *head = (char *)link->received.data, *length = strcasestr(head, length_header);
    if (!length)
        return FAIL(error, DIRK_INVALID, "the reply has no Content-Length");
    size_t head_size = (size_t)(strstr(head, head_end) - head) + strlen(head_end);
    reply->code = (int)load_number(head + strlen("HTTP/1.1"));
    reply->size = (size_t)load_number(length + strlen(length_header));
    while (link->received.size < head_size + reply->size)
        TRY(receive_more(link, error));
    reply->body = (char *)link->received.data + head_size;
    return reply->code / 100 == 2 ? DIRK_OK : FAIL(error, error_from_http(reply->code), "%s", reply->body);
}

dirk_status link_request(struct link *link, const dirk_request *request, dirk_reply *reply, dirk_error *error)
{
    if (link->client)
        return dirk_client_request(link->client, request, reply, error);
    TRY(send_request(link, request, error));
    return receive_reply(link, reply, error);
}

void link_close(struct link *link)
{
    dirk_client_free(link->client);
    if (link->socket >= 0)
        close(link->socket);
    buffer_free(&link->head);
    buffer_free(&link->received);
}
