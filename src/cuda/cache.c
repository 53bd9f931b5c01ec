#include "cuda/cache.h"

#include "base/sizes.h"
#include "base/system.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t max_binary_bytes = 64 * VP_MIB;

/* FNV-1a in 128 bits. */
static void digest_bytes(vp_digest *digest, const char *bytes, size_t count) {
    __extension__ typedef unsigned __int128 u128;
    const u128 prime = (u128)1 << 88 | 0x13B, basis = (u128)0x6C62272E07BB0142 << 64 | 0x62B821756295C58D;
    u128 hash = ((u128)digest->halves[1] << 64 | digest->halves[0]) ^ basis;
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * prime;
    *digest = (vp_digest){.halves = {(uint64_t)hash, (uint64_t)(hash >> 64)}};
}

void vp_digest_text(vp_digest *digest, const char *text) {
    digest_bytes(digest, text, strlen(text) + 1);
}

/* A file is this, then the binary. It covers the key too, so a file under a wrong name is refused. */
static vp_digest checksum(const vp_digest *key, const vp_binary *binary) {
    vp_digest sum = *key;
    digest_bytes(&sum, binary->code, binary->bytes);
    return sum;
}

/* Cached kernels are code, so nobody else may be able to write them. */
static bool is_private(const struct stat *info) {
    return info->st_uid == geteuid() && !(info->st_mode & (S_IWGRP | S_IWOTH));
}

static bool entry_path(const vp_digest *key, bool create_folder, char path[PATH_MAX]) {
    const char *chosen = vp_environment("VASTPIX_CACHE"), *shared = vp_environment("XDG_CACHE_HOME");
    const char *root = chosen ? chosen : shared ? shared : vp_environment("HOME");
    if (!root || strlen(root) > PATH_MAX - 128)
        return false;
    int length = snprintf(path, PATH_MAX, "%s%s/", root,
                          chosen   ? ""
                          : shared ? "/vastpix"
                                   : "/.cache/vastpix");
    if (create_folder)
        vp_make_folders(path, 0700);
    struct stat info;
    if (stat(path, &info) || !is_private(&info))
        return false;
    snprintf(path + length, PATH_MAX - length, "%016" PRIx64 "%016" PRIx64, key->halves[1], key->halves[0]);
    return true;
}

bool vp_cache_load(const vp_digest *key, vp_binary *binary) {
    char path[PATH_MAX];
    int file = entry_path(key, false, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return false;
    struct stat info;
    vp_digest stated;
    vp_binary found = {0};
    if (!fstat(file, &info) && is_private(&info) && info.st_size > (off_t)sizeof stated &&
        info.st_size < max_binary_bytes)
        found =
            (vp_binary){.code = malloc(info.st_size - sizeof stated), .bytes = info.st_size - sizeof stated};
    bool intact = found.code && vp_read_at(file, &stated, sizeof stated, 0) &&
                  vp_read_at(file, found.code, (int64_t)found.bytes, sizeof stated);
    close(file);
    if (intact) {
        vp_digest actual = checksum(key, &found);
        intact = !memcmp(&actual, &stated, sizeof stated);
    }
    if (intact)
        *binary = found;
    else
        free(found.code);
    return intact;
}

void vp_cache_save(const vp_digest *key, const vp_binary *binary) {
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!entry_path(key, true, path))
        return;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    vp_fill_standard_descriptors();
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    vp_digest sum = checksum(key, binary);
    bool written = vp_write_at(file, &sum, sizeof sum, -1) &&
                   vp_write_at(file, binary->code, (int64_t)binary->bytes, -1);
    if (close(file) || !written || rename(temporary, path))
        unlink(temporary);
}
