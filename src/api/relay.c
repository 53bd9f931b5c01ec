#include "api/relay.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { READING, COMPUTING, WRITING, STAGES };
enum { PATIENCE_NANOSECONDS = 50000000, NANOSECONDS = 1000000000 };

typedef struct {
    const vp_relay *relay;
    pthread_mutex_t lock;
    pthread_cond_t changed[STAGES];
    int64_t done[STAGES]; /* slots */
    bool is_over[STAGES];
    atomic_bool stops; /* nothing more is wanted */
    bool has_lost_reader;
    vastpix_error outcomes[STAGES];
    /* A warning of the reading stage waits here for the caller's thread. */
    char warning[sizeof(vastpix_error)];
} running;

static bool is_stopped(void *context, double fraction, int64_t samples) {
    (void)fraction, (void)samples;
    return ((running *)context)->stops;
}

static void keep_warning(void *context, const char *message) {
    running *r = context;
    pthread_mutex_lock(&r->lock);
    while (*r->warning && !r->stops)
        pthread_cond_wait(&r->changed[READING], &r->lock);
    snprintf(r->warning, sizeof r->warning, "%s", message);
    pthread_mutex_unlock(&r->lock);
}

static bool has_slot(const running *r, int stage) {
    return stage == READING ? r->done[READING] - r->done[WRITING] < r->relay->slots
                            : r->done[stage] < r->done[stage - 1];
}

static bool must_end(const running *r, int stage) {
    return (stage < WRITING && r->stops) || (stage > READING && r->is_over[stage - 1] && !has_slot(r, stage));
}

/* Waits a while for the stage's next slot. Returns it, or one of these. */
enum { NOT_YET = -1, NEVER = -2 };
static int await_slot(running *r, int stage) {
    pthread_mutex_lock(&r->lock);
    if (!must_end(r, stage) && !has_slot(r, stage)) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + PATIENCE_NANOSECONDS) / NANOSECONDS;
        deadline.tv_nsec = (deadline.tv_nsec + PATIENCE_NANOSECONDS) % NANOSECONDS;
        pthread_cond_timedwait(&r->changed[stage], &r->lock, &deadline);
    }
    const int slot = must_end(r, stage)   ? NEVER
                     : has_slot(r, stage) ? (int)(r->done[stage] % r->relay->slots)
                                          : NOT_YET;
    pthread_mutex_unlock(&r->lock);
    return slot;
}

static void pass_on(running *r, int stage) {
    pthread_mutex_lock(&r->lock);
    r->done[stage]++;
    pthread_mutex_unlock(&r->lock);
    pthread_cond_signal(&r->changed[(stage + 1) % STAGES]);
}

static void end_stage(running *r, int stage) {
    pthread_mutex_lock(&r->lock);
    r->is_over[stage] = true;
    r->stops = r->stops || stage > READING;
    pthread_mutex_unlock(&r->lock);
    for (int other = 0; other < STAGES; other++)
        pthread_cond_signal(&r->changed[other]);
}

static void *read_slots(void *context) {
    running *r = context;
    bool is_last = false;
    fesetenv(FE_DFL_ENV);
    for (int slot; !is_last && (slot = await_slot(r, READING)) != NEVER;) {
        if (slot == NOT_YET)
            continue;
        if (r->relay->read(r->relay->context, slot, &is_last, &r->outcomes[READING]))
            is_last = true;
        pass_on(r, READING);
    }
    end_stage(r, READING);
    return NULL;
}

static void *write_slots(void *context) {
    running *r = context;
    const vp_relay *relay = r->relay;
    bool has_failed = false;
    fesetenv(FE_DFL_ENV);
    for (int slot; !has_failed && !r->has_lost_reader && (slot = await_slot(r, WRITING)) != NEVER;) {
        has_failed = slot != NOT_YET && relay->write(relay->context, slot, &r->outcomes[WRITING]);
        if (slot == NOT_YET || has_failed)
            r->has_lost_reader = vp_has_lost_reader(relay->outlet);
        else
            pass_on(r, WRITING);
    }
    /* Closing writes too, so it belongs on the thread that has SIGPIPE blocked. */
    vp_close_sink(relay->outlet->text);
    relay->outlet->text = NULL;
    end_stage(r, WRITING);
    return NULL;
}

static void pass_on_warning(running *r, const vastpix_options *options) {
    char warning[sizeof r->warning];
    pthread_mutex_lock(&r->lock);
    snprintf(warning, sizeof warning, "%s", r->warning);
    *r->warning = '\0';
    pthread_mutex_unlock(&r->lock);
    if (!*warning)
        return;
    pthread_cond_signal(&r->changed[READING]);
    if (options->warn)
        options->warn(options->context, warning);
}

static void compute_slots(running *r, vp_listener *listener) {
    vastpix_error *error = &r->outcomes[COMPUTING];
    for (int slot = NOT_YET; slot != NEVER && !vp_heed_cancel(listener, error);) {
        slot = await_slot(r, COMPUTING);
        pass_on_warning(r, listener->options);
        if (slot >= 0 && r->relay->compute(r->relay->context, slot, error))
            break;
        if (slot >= 0)
            pass_on(r, COMPUTING);
    }
    end_stage(r, COMPUTING);
}

vastpix_status vp_run_relay(const vp_relay *relay, vp_listener *listener, vastpix_error *error) {
    running r = {.relay = relay,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER}};
    const vastpix_options *own = relay->reading->options, of_reading = {.size = sizeof of_reading,
                                                                        .progress = is_stopped,
                                                                        .warn = keep_warning,
                                                                        .context = &r};
    relay->reading->options = &of_reading;
    /* With SIGPIPE blocked, a pipe without a reader only fails the write. */
    sigset_t all, saved;
    pthread_t reader, writer;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    const bool has_writer = !pthread_create(&writer, NULL, write_slots, &r),
               has_reader = has_writer && !pthread_create(&reader, NULL, read_slots, &r);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (has_reader) {
        compute_slots(&r, listener);
        pthread_join(reader, NULL);
    } else {
        (void)vp_no_memory(&r.outcomes[COMPUTING]);
        end_stage(&r, COMPUTING);
    }
    if (has_writer)
        pthread_join(writer, NULL);
    relay->reading->options = own;
    for (int stage = WRITING; stage >= READING && !r.has_lost_reader; stage--)
        if (r.outcomes[stage].status)
            return (*error = r.outcomes[stage]).status;
    return VASTPIX_OK;
}
