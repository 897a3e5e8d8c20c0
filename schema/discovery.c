#include "schema/discovery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/buffer.h"

#define URL_FILE "server.url"

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

bool discovery_user_folder(const char *variable, const char *fallback, const char *name, char path[PATH_MAX])
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base)
        return join(path, base, name);
    return home && snprintf(path, PATH_MAX, "%s/%s/%s", home, fallback, name) < PATH_MAX;
}

static bool links_folder(char path[PATH_MAX])
{
    return discovery_user_folder("XDG_STATE_HOME", ".local/state", "dirk/servers", path);
}

static bool own_link(char path[PATH_MAX])
{
    char folder[PATH_MAX];
    return links_folder(folder) && snprintf(path, PATH_MAX, "%s/%ld", folder, (long)getpid()) < PATH_MAX;
}

dirk_status discovery_default_data_dir(char path[PATH_MAX], dirk_error *error)
{
    if (discovery_user_folder("XDG_DATA_HOME", ".local/share", "dirk", path))
        return DIRK_OK;
    return FAIL(error, DIRK_INVALID, "HOME is not set, so name the data folder with --data");
}

/* Creates each folder on the way to a file. What fails here shows when the file is opened. */
static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* A server that was killed while it started a worker leaves its lock with that child, until the child is gone too. */
static bool take_lock(int file)
{
    enum { TRIES = 100, PAUSE_US = 10000 };
    for (int tries = 1; fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0; tries++) {
        if (tries == TRIES || (errno != EAGAIN && errno != EACCES))
            return false;
        usleep(PAUSE_US);
    }
    return true;
}

dirk_status discovery_lock(const char *data_dir, int *lock, dirk_error *error)
{
    char path[PATH_MAX];
    if (!*data_dir || !join(path, data_dir, URL_FILE))
        return FAIL(error, DIRK_INVALID, "the data folder's path is empty or too long");
    make_parents(path);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return FAIL(error, DIRK_IO, "cannot use the data folder %s: %m", data_dir);
    if (take_lock(file) && ftruncate(file, 0) == 0) {
        *lock = file;
        return DIRK_OK;
    }
    dirk_status status = errno == EAGAIN || errno == EACCES
                             ? FAIL(error, DIRK_CONFLICT, "another dirkd is using the data folder %s", data_dir)
                             : FAIL(error, DIRK_IO, "cannot lock %s: %m", path);
    close(file);
    return status;
}

/* Reads a file's first line. With `locked`, only while a server holds the file. */
static bool read_line(const char *folder, const char *name, bool locked, char *line, int size)
{
    char path[PATH_MAX];
    FILE *file = join(path, folder, name) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    struct flock probe = {.l_type = F_RDLCK};
    bool found = (!locked || (fcntl(fileno(file), F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK)) &&
                 fgets(line, size, file);
    fclose(file);
    if (found)
        line[strcspn(line, "\r\n")] = 0;
    return found;
}

static bool read_server(const char *data_dir, struct local_server *server)
{
    if (!realpath(data_dir, server->data_dir) || !read_line(data_dir, URL_FILE, true, server->url, sizeof server->url))
        return false;
    if (!read_line(data_dir, DISCOVERY_TOKEN_FILE, false, server->token, sizeof server->token))
        *server->token = 0;
    return true;
}

/* Appends a struct local_server for each running server, and removes the links that killed ones left. */
static void list_servers(struct buffer *servers)
{
    char folder[PATH_MAX], link[PATH_MAX];
    DIR *links = links_folder(folder) ? opendir(folder) : NULL;
    for (struct dirent *entry; links && (entry = readdir(links));) {
        struct local_server server;
        if (*entry->d_name == '.' || !join(link, folder, entry->d_name))
            continue;
        bool running = read_server(link, &server);
        for (size_t at = 0; running && at < servers->size; at += sizeof server)
            running = strcmp(((struct local_server *)(servers->data + at))->data_dir, server.data_dir) != 0;
        if (running)
            buffer_append(servers, &server, sizeof server);
        else
            unlink(link);
    }
    if (links)
        closedir(links);
}

dirk_status discovery_announce(int lock, const char *data_dir, const char *url, dirk_error *error)
{
    struct buffer servers = {0};
    list_servers(&servers); /* for its clean-up, while this server's earlier links still look dead */
    buffer_free(&servers);
    if (dprintf(lock, "%s\n", url) < 0)
        return FAIL(error, DIRK_IO, "cannot write %s/" URL_FILE ": %m", data_dir);
    char link[PATH_MAX], target[PATH_MAX];
    if (!own_link(link) || !realpath(data_dir, target))
        return FAIL(error, DIRK_IO, "HOME is not set");
    make_parents(link);
    unlink(link);
    return symlink(target, link) == 0 ? DIRK_OK : FAIL(error, DIRK_IO, "cannot create %s: %m", link);
}

void discovery_withdraw(int lock)
{
    char link[PATH_MAX];
    if (own_link(link))
        unlink(link);
    close(lock);
}

bool discovery_is_at(const struct local_server *server, const char *url)
{
    size_t size = strcspn(server->url, "#");
    return strlen(url) == size && strncmp(server->url, url, size) == 0;
}

dirk_status discovery_find(const char *data_dir, const char *url, struct local_server *server, dirk_error *error)
{
    if (data_dir)
        return read_server(data_dir, server)
                   ? DIRK_OK
                   : FAIL(error, DIRK_NOT_FOUND, "no dirkd that you may use is running on the data folder %s",
                          data_dir);
    char default_dir[PATH_MAX];
    if (discovery_default_data_dir(default_dir, error) == DIRK_OK && read_server(default_dir, server) &&
        (!url || discovery_is_at(server, url)))
        return DIRK_OK;

    struct buffer servers = {0}, folders = {0};
    list_servers(&servers);
    size_t matches = 0;
    for (size_t at = 0; at < servers.size; at += sizeof *server) {
        const struct local_server *running = (struct local_server *)(servers.data + at);
        if (url && !discovery_is_at(running, url))
            continue;
        *server = *running;
        buffer_printf(&folders, "%s%s", matches++ ? ", " : "", running->data_dir);
    }
    dirk_status status = DIRK_OK;
    if (matches == 0)
        status = FAIL(error, DIRK_NOT_FOUND, "no dirkd is running here: start one, or set DIRK_URL and DIRK_TOKEN");
    else if (matches > 1)
        status =
            FAIL(error, DIRK_CONFLICT, "several servers are running here, so choose one with DIRK_DATA or --data: %s",
                 folders.data ? (char *)folders.data : "");
    buffer_free(&servers);
    buffer_free(&folders);
    return status;
}
