#include "client/lib/endpoint.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *setting(const char *option, const char *variable)
{
    const char *value = option ? option : getenv(variable);
    return value && (option || *value) ? value : NULL;
}

/* Copies one word without the white space around it. The message never shows it, since it may be a secret. */
static dirk_status copy_word(const char *text, const char *what, char word[ENDPOINT_MAX_TEXT_BYTES], dirk_error *error)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    if (size == 0 || size >= ENDPOINT_MAX_TEXT_BYTES)
        return FAIL(error, DIRK_INVALID, "%s is %s", what, size ? "too long" : "empty");
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)text[i] <= ' ' || (unsigned char)text[i] > '~')
            return FAIL(error, DIRK_INVALID, "%s must be one word of printable ASCII", what);
    snprintf(word, ENDPOINT_MAX_TEXT_BYTES, "%.*s", (int)size, text);
    return DIRK_OK;
}

static bool is_this_machine(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET || address.s_addr == INADDR_ANY;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 || strcmp(host, "[::]") == 0;
}

/* Moves the pin, if the URL ends in one, out of it. */
static dirk_status take_pin(struct endpoint *endpoint, dirk_error *error)
{
    char *mark = strstr(endpoint->url, DISCOVERY_PIN_MARK);
    *endpoint->pin = 0;
    if (!mark)
        return DIRK_OK;
    const char *pin = mark + strlen(DISCOVERY_PIN_MARK);
    uint8_t hash[crypto_hash_sha256_BYTES];
    size_t size = 0;
    if (sodium_base642bin(hash, sizeof hash, pin, strlen(pin), NULL, &size, NULL,
                          sodium_base64_VARIANT_URLSAFE_NO_PADDING) != 0 ||
        size != sizeof hash)
        return FAIL(error, DIRK_INVALID, "the pin in the server's URL must be the 43 characters that dirkd prints");
    if (strncmp(endpoint->url, "https://", 8) != 0)
        return FAIL(error, DIRK_INVALID, "a server's URL with a pin must start with https://");
    int start = snprintf(endpoint->pin, sizeof endpoint->pin, "sha256//");
    sodium_bin2base64(endpoint->pin + start, sizeof endpoint->pin - (size_t)start, hash, size,
                      sodium_base64_VARIANT_ORIGINAL);
    *mark = 0;
    return DIRK_OK;
}

static dirk_status set_url(struct endpoint *endpoint, const char *text, dirk_error *error)
{
    char *url = endpoint->url, *host = NULL;
    TRY(copy_word(text, "the server's URL", url, error));
    char mark[ENDPOINT_MAX_TEXT_BYTES];
    snprintf(mark, sizeof mark, "%s", url + strcspn(url, "#"));
    TRY(take_pin(endpoint, error));
    for (size_t size = strlen(url); size && url[size - 1] == '/';)
        url[--size] = 0;
    stpcpy(stpcpy(endpoint->pinned_url, url), mark);
    CURLU *parsed = curl_url();
    bool valid = (strncmp(url, "http://", 7) == 0 || strncmp(url, "https://", 8) == 0) && !strpbrk(url, "?#@") &&
                 curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
                 curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK;
    endpoint->direct = valid && (endpoint->local_url || is_this_machine(host));
    curl_free(host);
    curl_url_cleanup(parsed);
    return valid ? DIRK_OK
                 : FAIL(error, DIRK_INVALID, "the server's URL must look like http://HOST:PORT or https://HOST/PATH");
}

/* A local server's operator token goes to that server's own address, and nowhere else. */
static dirk_status adopt(struct endpoint *endpoint, const struct local_server *server, dirk_error *error)
{
    if (!endpoint->local_url && !discovery_is_at(server, endpoint->url))
        return FAIL(error, DIRK_UNAUTHENTICATED, "no token for %s: set DIRK_TOKEN (the server on %s is at %s)",
                    endpoint->url, server->data_dir, server->url);
    TRY(set_url(endpoint, server->url, error));
    if (!endpoint->local_token)
        return DIRK_OK;
    if (!*server->token)
        return FAIL(error, DIRK_UNAUTHENTICATED, "cannot read %s/" DISCOVERY_TOKEN_FILE ": set DIRK_TOKEN",
                    server->data_dir);
    return copy_word(server->token, DISCOVERY_TOKEN_FILE, endpoint->token, error);
}

dirk_status endpoint_resolve(const dirk_client_options *options, struct endpoint *endpoint, dirk_error *error)
{
    const char *url = setting(options->url, "DIRK_URL"), *token = setting(options->token, "DIRK_TOKEN");
    if (options->data_dir && url && !options->url) { /* the environment speaks of some other server */
        url = NULL;
        token = options->token;
    }
    *endpoint = (struct endpoint){.local_url = !url, .local_token = !token};
    if (url)
        TRY(set_url(endpoint, url, error));
    if (token)
        TRY(copy_word(token, "the token", endpoint->token, error));
    if (url && token)
        return DIRK_OK;

    struct local_server server;
    if (discovery_find(setting(options->data_dir, "DIRK_DATA"), url ? endpoint->url : NULL, &server, error) != DIRK_OK)
        return url ? FAIL(error, DIRK_UNAUTHENTICATED, "no token for %s: set DIRK_TOKEN", endpoint->url)
                   : error->status;
    memcpy(endpoint->data_dir, server.data_dir, sizeof server.data_dir);
    return adopt(endpoint, &server, error);
}

dirk_status endpoint_refresh(struct endpoint *endpoint, dirk_error *error)
{
    struct local_server server;
    if (!*endpoint->data_dir)
        return DIRK_OK;
    if (discovery_find(endpoint->data_dir, NULL, &server, error) != DIRK_OK)
        return FAIL(error, DIRK_UNAVAILABLE, "the server on %s has stopped", endpoint->data_dir);
    return adopt(endpoint, &server, error);
}
