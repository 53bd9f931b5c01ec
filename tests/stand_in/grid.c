/* Runs a grid on the host, a block at a time. Each thread is a fibre, which runs until it must wait. */
#undef _FORTIFY_SOURCE /* it forbids jumps between stacks */
#include "stand_in.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 512 * 1024 };

typedef struct {
    enum { NEW, READY, AT_BARRIER, AT_EXCHANGE, DONE } state;
    bool has_stack;
    jmp_buf resume;
    unsigned lanes;
    unsigned long long value, values[STAND_IN_WARP];
} fibre;

static fibre fibres[STAND_IN_MAX_THREADS];
static jmp_buf scheduler;
static const stand_in_kernel *running;
static const void *running_arguments;
static unsigned fault;
static stand_in_machine machine;

static fibre *pause_at(int state, unsigned lanes, unsigned long long value) {
    fibre *self = &fibres[machine.thread];
    self->state = state;
    self->lanes = lanes;
    self->value = value;
    if (!_setjmp(self->resume))
        _longjmp(scheduler, 1);
    return &fibres[machine.thread];
}

static int barrier(int flag) {
    return (int)pause_at(AT_BARRIER, 0, flag != 0)->value;
}

static const unsigned long long *exchange(unsigned lanes, unsigned long long value) {
    return pause_at(AT_EXCHANGE, lanes, value)->values;
}

static void check(const void *address, unsigned long bytes) {
    const allocation *found = find_allocation(address, bytes);
    if (found && !found->is_pinned && (uintptr_t)address % bytes == 0)
        return;
    fault = ILLEGAL_ADDRESS;
    _longjmp(scheduler, 1);
}

static void fibre_main(void) {
    for (;;) {
        running->run(&machine, running_arguments);
        pause_at(DONE, 0, 0);
    }
}

static void give_turn(unsigned thread) {
    static char *stacks;
    machine.thread = thread;
    if (_setjmp(scheduler))
        return;
    if (fibres[machine.thread].has_stack)
        _longjmp(fibres[machine.thread].resume, 1);
    ucontext_t start;
    if ((!stacks && !(stacks = malloc((size_t)STAND_IN_MAX_THREADS * STACK_BYTES))) || getcontext(&start))
        abort();
    start.uc_stack =
        (stack_t){.ss_sp = stacks + (size_t)machine.thread * STACK_BYTES, .ss_size = STACK_BYTES};
    makecontext(&start, fibre_main, 0);
    fibres[machine.thread].has_stack = true;
    setcontext(&start);
}

/* Lets the lanes go on that meet with this one, if all have come. Those that have ended do not count. */
static bool meet_in_warp(fibre *warp, int size, unsigned lanes) {
    unsigned long long values[STAND_IN_WARP] = {0};
    for (int lane = 0; lane < size; lane++) {
        if (!(lanes >> lane & 1) || warp[lane].state == DONE)
            continue;
        if (warp[lane].state != AT_EXCHANGE || warp[lane].lanes != lanes)
            return false;
        values[lane] = warp[lane].value;
    }
    for (int lane = 0; lane < size; lane++) {
        if (lanes >> lane & 1 && warp[lane].state != DONE) {
            memcpy(warp[lane].values, values, sizeof values);
            warp[lane].state = READY;
        }
    }
    return true;
}

/* A warp goes as far as it can before the next one starts, which shows a missing barrier. */
static void run_warp(unsigned first, bool backward) {
    fibre *warp = &fibres[first];
    const int size =
        running->threads - first < STAND_IN_WARP ? (int)(running->threads - first) : STAND_IN_WARP;
    for (bool moves = true; moves;) {
        moves = false;
        for (int turn = 0; turn < size && !fault; turn++) {
            int lane = backward ? size - 1 - turn : turn;
            if (warp[lane].state <= READY)
                give_turn(first + lane);
        }
        for (int lane = 0; lane < size && !fault; lane++)
            if (warp[lane].state == AT_EXCHANGE && warp[lane].lanes >> lane & 1)
                moves |= meet_in_warp(warp, size, warp[lane].lanes);
    }
}

/* False once every thread has ended, or none can go on. */
static bool pass_barrier(void) {
    unsigned long long any = 0;
    bool waits = false;
    for (const fibre *each = fibres; each < fibres + running->threads; each++) {
        fault = each->state == AT_EXCHANGE && !fault ? LAUNCH_FAILED : fault;
        waits |= each->state == AT_BARRIER;
        any |= each->value;
    }
    for (fibre *each = fibres; each < fibres + running->threads; each++) {
        if (each->state == AT_BARRIER) {
            each->state = READY;
            each->value = any;
        }
    }
    return waits && !fault;
}

unsigned run_grid(const stand_in_kernel *kernel, const unsigned grid[3], const void *arguments,
                  uint64_t seed) {
    const uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    const unsigned warps = (kernel->threads + STAND_IN_WARP - 1) / STAND_IN_WARP;
    const uint64_t first_block = next_random(&seed), block_step = next_random(&seed) % 2 ? 1 : blocks - 1;
    running = kernel;
    running_arguments = arguments;
    machine = (stand_in_machine){0, {0}, {grid[0], grid[1], grid[2]}, barrier, exchange, check};
    for (uint64_t i = 0; i < blocks && !fault; i++) {
        const uint64_t block = (first_block % blocks + i * block_step) % blocks;
        machine.block[0] = block % grid[0];
        machine.block[1] = block / grid[0] % grid[1];
        machine.block[2] = block / grid[0] / grid[1];
        memset(kernel->shared, STAND_IN_POISON, kernel->shared_end - kernel->shared);
        for (unsigned thread = 0; thread < kernel->threads; thread++)
            fibres[thread].state = NEW;
        do {
            const uint64_t first_warp = next_random(&seed);
            for (unsigned turn = 0; turn < warps; turn++)
                run_warp((first_warp + turn) % warps * STAND_IN_WARP, next_random(&seed) % 2);
        } while (pass_barrier());
    }
    return fault;
}
