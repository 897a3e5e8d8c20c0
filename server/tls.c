#include "server/tls.h"

#include <gnutls/abstract.h>
#include <gnutls/x509.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/atomic_file.h"

enum { DAY_S = 86400, VALID_S = 800 * DAY_S /* Safari refuses more than 825 days */, RENEW_BEFORE_S = 200 * DAY_S };

#define TRY_TLS(call)                                                                                                  \
    do {                                                                                                               \
        int code = (call);                                                                                             \
        if (code < 0)                                                                                                  \
            return FAIL(error, DIRK_INVALID, "%s", gnutls_strerror(code));                                             \
    } while (0)

static gnutls_datum_t datum_of(const struct buffer *buffer)
{
    return (gnutls_datum_t){buffer->data, (unsigned)buffer->size};
}

/* Importing both together also checks that they belong to each other. */
static dirk_status find_pin(gnutls_certificate_credentials_t pair, gnutls_pubkey_t public_key, struct tls *tls,
                            dirk_error *error)
{
    gnutls_datum_t certificate = datum_of(&tls->certificate), key = datum_of(&tls->key), encoded;
    TRY_TLS(gnutls_certificate_set_x509_key_mem(pair, &certificate, &key, GNUTLS_X509_FMT_PEM));
    TRY_TLS(gnutls_certificate_get_crt_raw(pair, 0, 0, &certificate));
    TRY_TLS(gnutls_pubkey_import_x509_raw(public_key, &certificate, GNUTLS_X509_FMT_DER, 0));
    TRY_TLS(gnutls_pubkey_export2(public_key, GNUTLS_X509_FMT_DER, &encoded));
    uint8_t hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, encoded.data, encoded.size);
    gnutls_free(encoded.data);
    sodium_bin2base64(tls->pin, sizeof tls->pin, hash, sizeof hash, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    return DIRK_OK;
}

dirk_status tls_load(const char *certificate_path, const char *key_path, struct tls *tls, dirk_error *error)
{
    TRY(buffer_read_file(&tls->certificate, certificate_path, error));
    TRY(buffer_read_file(&tls->key, key_path, error));
    gnutls_certificate_credentials_t pair = NULL;
    gnutls_pubkey_t public_key = NULL;
    dirk_status status = gnutls_certificate_allocate_credentials(&pair) < 0 || gnutls_pubkey_init(&public_key) < 0
                             ? FAIL_NO_MEMORY(error)
                             : find_pin(pair, public_key, tls, error);
    gnutls_pubkey_deinit(public_key);
    if (pair)
        gnutls_certificate_free_credentials(pair);
    if (status != DIRK_OK)
        return error_prefix(error, "%s and %s must be a certificate and its unencrypted key, as PEM", certificate_path,
                            key_path);
    return DIRK_OK;
}

static dirk_status save(const char *path, gnutls_datum_t pem, dirk_error *error)
{
    struct atomic_file file;
    dirk_status status = atomic_file_open(&file, path, error);
    if (status == DIRK_OK) {
        if (fchmod(fileno(file.stream), 0600) != 0 || fwrite(pem.data, pem.size, 1, file.stream) != 1)
            status = FAIL(error, DIRK_IO, "%m");
        status = atomic_file_close(&file, status, error);
    }
    gnutls_free(pem.data);
    return status;
}

static dirk_status keep_key(const char *path, gnutls_x509_privkey_t key, struct buffer *text, dirk_error *error)
{
    gnutls_datum_t pem;
    if (access(path, F_OK) == 0) {
        TRY(buffer_read_file(text, path, error));
        pem = datum_of(text);
        TRY_TLS(gnutls_x509_privkey_import(key, &pem, GNUTLS_X509_FMT_PEM));
        return DIRK_OK;
    }
    TRY_TLS(gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0));
    TRY_TLS(gnutls_x509_privkey_export2_pkcs8(key, GNUTLS_X509_FMT_PEM, NULL, GNUTLS_PKCS_PLAIN, &pem));
    return save(path, pem, error);
}

static void add_name(gnutls_x509_crt_t certificate, gnutls_x509_subject_alt_name_t kind, const void *name, size_t size)
{
    gnutls_x509_crt_set_subject_alt_name(certificate, kind, name, (unsigned)size, GNUTLS_FSAN_APPEND);
}

/* For browsers that are told to trust the certificate. A robot checks the pin instead. */
static void add_this_machines_names(gnutls_x509_crt_t certificate)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    add_name(certificate, GNUTLS_SAN_DNSNAME, host, strlen(host));
    add_name(certificate, GNUTLS_SAN_DNSNAME, "localhost", strlen("localhost"));
    struct ifaddrs *interfaces = NULL;
    getifaddrs(&interfaces);
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        const void *address = each->ifa_addr;
        if (address && each->ifa_addr->sa_family == AF_INET)
            add_name(certificate, GNUTLS_SAN_IPADDRESS, &((const struct sockaddr_in *)address)->sin_addr, 4);
        else if (address && each->ifa_addr->sa_family == AF_INET6)
            add_name(certificate, GNUTLS_SAN_IPADDRESS, &((const struct sockaddr_in6 *)address)->sin6_addr, 16);
    }
    freeifaddrs(interfaces);
}

static dirk_status make_certificate(const char *path, gnutls_x509_privkey_t key, gnutls_x509_crt_t certificate,
                                    dirk_error *error)
{
    uint8_t serial[16];
    randombytes_buf(serial, sizeof serial);
    serial[0] = 1; /* positive, with no leading zero */
    time_t now = time(NULL);
    TRY_TLS(gnutls_x509_crt_set_version(certificate, 3));
    TRY_TLS(gnutls_x509_crt_set_serial(certificate, serial, sizeof serial));
    TRY_TLS(gnutls_x509_crt_set_dn(certificate, "CN=dirk", NULL));
    TRY_TLS(gnutls_x509_crt_set_key(certificate, key));
    TRY_TLS(gnutls_x509_crt_set_activation_time(certificate, now - DAY_S));
    TRY_TLS(gnutls_x509_crt_set_expiration_time(certificate, now + VALID_S));
    TRY_TLS(gnutls_x509_crt_set_basic_constraints(certificate, 0, -1));
    TRY_TLS(gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, 0));
    add_this_machines_names(certificate);
    TRY_TLS(gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0));
    gnutls_datum_t pem;
    TRY_TLS(gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &pem));
    return save(path, pem, error);
}

static bool serves_long_enough(const char *certificate_path, const char *key_path)
{
    struct tls kept = {0};
    gnutls_x509_crt_t certificate = NULL;
    bool whole = tls_load(certificate_path, key_path, &kept, &(dirk_error){0}) == DIRK_OK;
    gnutls_datum_t pem = datum_of(&kept.certificate);
    bool serves = whole && gnutls_x509_crt_init(&certificate) >= 0 &&
                  gnutls_x509_crt_import(certificate, &pem, GNUTLS_X509_FMT_PEM) >= 0 &&
                  gnutls_x509_crt_get_expiration_time(certificate) > time(NULL) + RENEW_BEFORE_S;
    gnutls_x509_crt_deinit(certificate);
    tls_free(&kept);
    return serves;
}

dirk_status tls_keep_own(const char *data_dir, struct tls *tls, dirk_error *error)
{
    char certificate_path[PATH_MAX + 16], key_path[PATH_MAX + 16];
    snprintf(certificate_path, sizeof certificate_path, "%s/tls.crt", data_dir);
    snprintf(key_path, sizeof key_path, "%s/tls.key", data_dir);
    if (serves_long_enough(certificate_path, key_path))
        return tls_load(certificate_path, key_path, tls, error);

    gnutls_x509_privkey_t key = NULL;
    gnutls_x509_crt_t certificate = NULL;
    struct buffer key_text = {0};
    dirk_status status = DIRK_OK;
    if (gnutls_x509_privkey_init(&key) < 0 || gnutls_x509_crt_init(&certificate) < 0)
        status = FAIL_NO_MEMORY(error);
    else if (keep_key(key_path, key, &key_text, error) != DIRK_OK)
        status = error_prefix(error, "%s", key_path);
    else if (make_certificate(certificate_path, key, certificate, error) != DIRK_OK)
        status = error_prefix(error, "%s", certificate_path);
    buffer_free(&key_text);
    gnutls_x509_crt_deinit(certificate);
    gnutls_x509_privkey_deinit(key);
    return status == DIRK_OK ? tls_load(certificate_path, key_path, tls, error) : status;
}

void tls_free(struct tls *tls)
{
    buffer_free(&tls->certificate);
    buffer_free(&tls->key);
}
