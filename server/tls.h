/* The server's certificate and key: the operator's own, or a self-signed pair that robots pin. */
#pragma once

#include "schema/buffer.h"

struct tls {
    struct buffer certificate, key; /* PEM */
    char pin[48];                   /* the public key's SHA-256, in base64url */
};

/* Call tls_free whether or not these succeed. */
dirk_status tls_load(const char *certificate_path, const char *key_path, struct tls *tls, dirk_error *error);
/* Makes what the data folder lacks. The key, and so the pin, outlives the certificates that are made from it. */
dirk_status tls_keep_own(const char *data_dir, struct tls *tls, dirk_error *error);
void tls_free(struct tls *tls);
