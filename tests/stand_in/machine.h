/* What a kernel that was compiled for the host shares with the stand-in driver. Both C and C++ read this. */
#ifndef STAND_IN_MACHINE_H
#define STAND_IN_MACHINE_H

enum { STAND_IN_WARP = 32, STAND_IN_MAX_THREADS = 1024, STAND_IN_POISON = 0xCD };

/* The first bytes of a "cubin", which a shared object follows. */
typedef struct {
    char magic[8];
    unsigned long bytes;
} stand_in_header;
#define STAND_IN_MAGIC "standin"

typedef struct {
    unsigned thread, block[3], blocks[3];
    /* Waits for the block. True if any thread's `flag` is. */
    int (*barrier)(int flag);
    /* Waits for those lanes of the warp. Returns each lane's value, and 0 for the others. */
    const unsigned long long *(*exchange)(unsigned lanes, unsigned long long value);
    /* Does not return if the access is misaligned or leaves its allocation. */
    void (*check)(const void *address, unsigned long bytes);
} stand_in_machine;

/* Each module exports one of these as stand_in_module. */
typedef struct {
    void (*run)(const stand_in_machine *machine, const void *arguments);
    unsigned long argument_bytes;
    unsigned threads;
    char *shared, *shared_end;
    unsigned *allowed_shared_bytes; /* for a launch, if that is more than usual */
} stand_in_kernel;

#endif
