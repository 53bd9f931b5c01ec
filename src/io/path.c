#include "io/path.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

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
    char *destination = vp_destination(path), *folder = destination ? vp_beside(destination, ".") : NULL;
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
