#include "io/path.h"

#include "base/sizes.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

size_t vp_path_length(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length;
}

/* Follows links as far as the path exists. */
static bool resolve(const char *path, char resolved[PATH_MAX]) {
    char head[PATH_MAX];
    size_t length = vp_min((int64_t)vp_path_length(path), PATH_MAX - 1);
    const size_t end = length;
    for (snprintf(head, sizeof head, "%.*s", (int)length, path); !realpath(length ? head : ".", resolved);) {
        if (!length)
            return false;
        while (length && head[--length] != '/')
            continue;
        head[length + (!length && *head == '/')] = '\0';
        length = strlen(head);
    }
    const size_t used = strlen(resolved), skipped = length + (path[length] == '/' && length < end);
    return skipped >= end || snprintf(resolved + used, PATH_MAX - used, "/%.*s", (int)(end - skipped),
                                      path + skipped) < (int)(PATH_MAX - used);
}

bool vp_lies_below(const char *path, const char *folder) {
    char inner[PATH_MAX], outer[PATH_MAX];
    return resolve(path, inner) && resolve(folder, outer) && !strncmp(inner, outer, strlen(outer)) &&
           inner[strlen(outer)] == '/';
}

char *vp_path_in(const char *folder, const char *name) {
    vp_string path = {0};
    vp_append(&path, "%s%s%s", folder, *folder && folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    return path.text;
}

char *vp_beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    vp_string joined = {0};
    vp_append(&joined, "%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path, name);
    return joined.text;
}

int vp_named_descriptor(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < VP_COUNT(folders); i++) {
        const char *number = strncmp(path, folders[i], strlen(folders[i])) ? "" : path + strlen(folders[i]);
        if (*number && !number[strspn(number, "0123456789")])
            return (int)strtol(number, NULL, 10);
    }
    return -1;
}

char *vp_destination(const char *path) {
    char *current = strdup(vp_is_standard_stream(path) ? "/dev/fd/1" : path), target[PATH_MAX];
    for (int i = 0; current && i < MAX_LINKS && vp_named_descriptor(current) < 0; i++) {
        ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *next = vp_beside(current, target);
        free(current);
        current = next;
    }
    return current;
}

char *vp_destination_key(const char *path) {
    char *bare = strndup(path, vp_path_length(path)), *destination = bare ? vp_destination(bare) : NULL,
         *folder = destination ? vp_beside(destination, ".") : NULL;
    free(bare);
    vp_string key = {0};
    struct stat info;
    if (folder && !stat(folder, &info))
        vp_append(&key, "%ju %ju %s", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino, basename(destination));
    else if (folder)
        vp_append(&key, "no folder %s", destination);
    free(destination);
    free(folder);
    return key.text;
}
