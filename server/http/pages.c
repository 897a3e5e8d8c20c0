/* What needs no token: the pages' files, and the health check. */
#include <string.h>

#include "server/embedded.h"
#include "server/http/handlers.h"

static const char *media_type(const char *name)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "text/plain; charset=utf-8";
}

dirk_status get_page(struct request *request)
{
    const char *path = request_parameter(request, "page"), *name = strcmp(path, "/") == 0 ? "/index.html" : path;
    const struct embedded_file *file = web_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return FAIL(&request->error, DIRK_NOT_FOUND, "there is no page %s (the API is under /api/v1)", path);
    const char *cached = request_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH);
    TRY(reply_with(request, cached && strcmp(cached, file->etag) == 0 ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
                   media_type(name),
                   MHD_create_response_from_buffer(file->size, (void *)file->data, MHD_RESPMEM_PERSISTENT)));
    reply_header(request, MHD_HTTP_HEADER_ETAG, "%s", file->etag);
    reply_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    reply_header(request, "Referrer-Policy", "no-referrer");
    reply_header(request, "Content-Security-Policy",
                 "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
                 "form-action 'self'; frame-ancestors 'none'");
    return DIRK_OK;
}

dirk_status get_health(struct request *request)
{
    return reply_json(request, MHD_HTTP_OK, json_pack("{ss}", "status", "ok"));
}
