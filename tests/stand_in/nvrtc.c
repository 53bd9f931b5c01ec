/* The stand-in for NVRTC: the host's C++ compiler makes a shared object of a kernel's real source. */
#include "machine.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 1, COMPILATION_FAILED = 6, MAX_LOG = 4096, ARCHITECTURE = 90 };

typedef struct {
    char folder[32], log[MAX_LOG];
    char *binary;
    size_t bytes;
} program;

static const char module[] =
    "#include \"builtins.h\"\n"
    "#include \"main.cu\"\n"
    "extern \"C\" __attribute__((visibility(\"hidden\"))) char __bss_start[], _end[];\n"
    "static unsigned allowed = 1;\n"
    "extern \"C\" __attribute__((visibility(\"default\"))) const stand_in_kernel stand_in_module = {\n"
    "    [](const stand_in_machine *given, const void *arguments) {\n"
    "        machine = given;\n"
    "        vastpix_kernel(*(const Arguments *)arguments);\n"
    "    },\n"
    "    sizeof(Arguments), block_threads, __bss_start, _end, &allowed};\n";

static const char command[] = "cd \"$0\" && " CXX_COMPILER " -std=c++17 -Og -w -shared -fPIC -nostartfiles "
                              "-fvisibility=hidden -fno-exceptions -fno-strict-aliasing -ffp-contract=off "
                              "-fwrapv -I'" STAND_IN_FOLDER "' module.cc -o module.so 2>log";

static FILE *open_in(const program *p, const char *name, const char *mode) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", p->folder, name);
    return fopen(path, mode);
}

static bool write_text(const program *p, const char *name, const char *text) {
    FILE *file = open_in(p, name, "we");
    return file && (fputs(text, file) >= 0) + !fclose(file) == 2;
}

static bool shell(const program *p, const char *script) {
    char *const arguments[] = {"sh", "-c", (char *)script, (char *)p->folder, NULL};
    pid_t child;
    int status;
    return !posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ) &&
           waitpid(child, &status, 0) == child && status == 0;
}

static bool read_module(program *p) {
    FILE *file = open_in(p, "module.so", "re");
    if (!file)
        return false;
    fseek(file, 0, SEEK_END);
    stand_in_header header = {STAND_IN_MAGIC, ftell(file)};
    rewind(file);
    p->bytes = sizeof header + header.bytes;
    p->binary = malloc(p->bytes);
    bool whole = p->binary && fread(p->binary + sizeof header, header.bytes, 1, file);
    if (whole)
        memcpy(p->binary, &header, sizeof header);
    fclose(file);
    return whole;
}

#pragma GCC visibility push(default)

/* No real NVRTC has this version, so cached kernels are never mixed up. */
unsigned nvrtcVersion(int *major, int *minor) {
    *major = 12;
    *minor = 99;
    return SUCCESS;
}

unsigned nvrtcGetNumSupportedArchs(int *count) {
    *count = 1;
    return SUCCESS;
}

unsigned nvrtcGetSupportedArchs(int *architectures) {
    *architectures = ARCHITECTURE;
    return SUCCESS;
}

unsigned nvrtcCreateProgram(program **made, const char *text, const char *name, int count,
                            const char *const *texts, const char *const *names) {
    program *p = *made = calloc(1, sizeof *p);
    if (!p)
        return OUT_OF_MEMORY;
    snprintf(p->folder, sizeof p->folder, "/tmp/vastpix-kernel-XXXXXX");
    bool written = mkdtemp(p->folder) && write_text(p, name, text) && write_text(p, "module.cc", module);
    for (int i = 0; written && i < count; i++)
        written = write_text(p, names[i], texts[i]);
    return written ? SUCCESS : OUT_OF_MEMORY;
}

unsigned nvrtcDestroyProgram(program **p) {
    shell(*p, "rm -rf \"$0\"");
    free((*p)->binary);
    free(*p);
    return SUCCESS;
}

unsigned nvrtcCompileProgram(program *p, int count, const char *const *options) {
    (void)count, (void)options;
    /* As NVRTC does, it opens its built-ins by name. */
    if (!dlopen("libnvrtc-builtins.so.12.99", RTLD_NOW)) {
        snprintf(p->log, sizeof p->log, "failed to open libnvrtc-builtins.so.12.99");
        return COMPILATION_FAILED;
    }
    if (shell(p, command) && read_module(p))
        return SUCCESS;
    FILE *log = open_in(p, "log", "re");
    if (log) {
        p->log[fread(p->log, 1, MAX_LOG - 1, log)] = '\0';
        fclose(log);
    }
    return COMPILATION_FAILED;
}

unsigned nvrtcGetProgramLogSize(const program *p, size_t *bytes) {
    *bytes = strlen(p->log) + 1;
    return SUCCESS;
}

unsigned nvrtcGetProgramLog(const program *p, char *log) {
    memcpy(log, p->log, strlen(p->log) + 1);
    return SUCCESS;
}

unsigned nvrtcGetCUBINSize(const program *p, size_t *bytes) {
    *bytes = p->bytes;
    return SUCCESS;
}

unsigned nvrtcGetCUBIN(const program *p, char *binary) {
    memcpy(binary, p->binary, p->bytes);
    return SUCCESS;
}

unsigned nvrtcGetPTXSize(const program *p, size_t *bytes) __attribute__((alias("nvrtcGetCUBINSize")));
unsigned nvrtcGetPTX(const program *p, char *binary) __attribute__((alias("nvrtcGetCUBIN")));
