#include "base/pool.h"

#include "base/sizes.h"
#include "base/system.h"

#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct batch {
    void (*work)(void *context, int worker);
    void *context;
    int workers, started;
    atomic_int running;   /* helpers; changed under the lock */
    struct batch *next;   /* an older one */
    struct batch *parent; /* the one whose work started this one */
} batch;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work_posted, caller_needed;
    batch *batches;
    int threads;
    atomic_uint posts;    /* counts the batches */
    atomic_bool may_spin; /* each thread has a core */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .work_posted = PTHREAD_COND_INITIALIZER,
          .caller_needed = PTHREAD_COND_INITIALIZER};

/* A sleeping thread takes about as long to wake as a frame's pass takes to run. */
static const double spin_seconds = 200e-6;

static _Thread_local batch *current_batch;
static int64_t quota_cores = INT_MAX;

/* The first line of a file, or "" if it cannot be read. */
static void read_line(const char *folder, const char *name, char line[64]) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, 64, file))
        line[0] = '\0';
    if (file)
        fclose(file);
}

static void apply_quota(int64_t quota, int64_t period) {
    if (quota > 0 && period > 0)
        quota_cores = vp_min(quota_cores, vp_ceil_div(quota, period));
}

static void read_quotas(void) {
    char quota[64], period[64], line[PATH_MAX], folder[PATH_MAX + 16] = "/sys/fs/cgroup";
    read_line(folder, "cpu/cpu.cfs_quota_us", quota);
    read_line(folder, "cpu/cpu.cfs_period_us", period);
    apply_quota(strtoll(quota, NULL, 10), strtoll(period, NULL, 10));

    /* Under cgroup v2, every ancestor's quota applies. */
    size_t root = strlen(folder);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups))
        if (!strncmp(line, "0::", 3))
            snprintf(folder + root, sizeof folder - root, "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
    if (groups)
        fclose(groups);
    for (char *slash = folder + strlen(folder); slash >= folder + root; slash = strrchr(folder, '/')) {
        *slash = '\0';
        read_line(folder, "cpu.max", quota);
        char *rest;
        int64_t allowed = strtoll(quota, &rest, 10);
        apply_quota(allowed, strtoll(rest, NULL, 10));
    }
}

int vp_usable_cores(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_quotas);
    cpu_set_t allowed;
    int64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return (int)vp_clamp(vp_min(cores, quota_cores), 1, VP_MAX_THREADS);
}

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* The lock is only ever held briefly. */
static void lock_pool(void) {
    enum { TRIES = 200, PAUSES = 4 };
    for (int tries = pool.may_spin ? TRIES : 0; tries; tries--) {
        if (!pthread_mutex_trylock(&pool.lock))
            return;
        for (int i = 0; i < PAUSES; i++)
            relax();
    }
    pthread_mutex_lock(&pool.lock);
}

static bool descends_from(const batch *child, const batch *ancestor) {
    while (child && child != ancestor)
        child = child->parent;
    return child == ancestor;
}

static void run_worker(batch *of, int worker) {
    batch *outer = current_batch;
    current_batch = of;
    of->work(of->context, worker);
    current_batch = outer;
}

/* Runs a worker of a batch that descends from `ancestor`, or of any if that is NULL. The oldest comes first,
 * because its work is the coarsest. False if there is none. */
static bool help(const batch *ancestor) {
    batch *chosen = NULL;
    for (batch *open = pool.batches; open; open = open->next)
        if (open->started < open->workers && descends_from(open, ancestor))
            chosen = open;
    if (!chosen)
        return false;
    chosen->running++;
    int worker = chosen->started++;
    pthread_mutex_unlock(&pool.lock);
    run_worker(chosen, worker);
    lock_pool();
    if (--chosen->running == 0)
        pthread_cond_broadcast(&pool.caller_needed);
    return true;
}

static void *serve(void *unused) {
    fesetenv(FE_DFL_ENV);
    pthread_mutex_lock(&pool.lock);
    while (true) {
        if (help(NULL))
            continue;
        const unsigned seen = pool.posts;
        pthread_mutex_unlock(&pool.lock);
        for (const double deadline = vp_now() + spin_seconds;
             pool.may_spin && pool.posts == seen && vp_now() < deadline;)
            relax();
        lock_pool();
        if (pool.posts == seen)
            pthread_cond_wait(&pool.work_posted, &pool.lock);
    }
    return unused;
}

/* The child has none of the threads, and they may have held the lock. */
static void reset_after_fork(void) {
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.work_posted, NULL);
    pthread_cond_init(&pool.caller_needed, NULL);
    pool.batches = NULL;
    pool.threads = 0;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_after_fork);
}

/* If the system refuses a thread, the job just runs on fewer. */
static void start_threads(int count) {
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    for (pthread_t thread; pool.threads < count && !pthread_create(&thread, NULL, serve, NULL);
         pool.threads++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pool.may_spin = pool.threads < vp_usable_cores();
}

static void await_briefly(const batch *of) {
    const double deadline = vp_now() + spin_seconds;
    while (of->running && vp_now() < deadline)
        relax();
}

void vp_parallel(int workers, void (*work)(void *context, int worker), void *context) {
    if (workers <= 1) {
        work(context, 0);
        return;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    lock_pool();
    if (pool.threads < workers - 1)
        start_threads(workers - 1);
    batch mine = {work, context, workers, 1, 0, pool.batches, current_batch};
    pool.batches = &mine;
    pool.posts++;
    /* Threads that woke to a held lock would sleep again, and then wake one by one. */
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.work_posted);
    if (mine.parent)
        pthread_cond_broadcast(&pool.caller_needed);
    run_worker(&mine, 0);
    await_briefly(&mine);

    lock_pool();
    batch **link = &pool.batches;
    while (*link != &mine)
        link = &(*link)->next;
    *link = mine.next;
    while (mine.running)
        if (!help(&mine))
            pthread_cond_wait(&pool.caller_needed, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

typedef struct {
    vp_item_work work;
    void *context;
    int64_t count;
    atomic_llong next;
    atomic_bool failed;
    vastpix_error *error;
} item_loop;

static void take_items(void *context, int worker) {
    item_loop *loop = context;
    vastpix_error error;
    for (int64_t item; !loop->failed && (item = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        if (loop->work(loop->context, worker, item, &error) && !atomic_exchange(&loop->failed, true))
            *loop->error = error;
}

vastpix_status vp_for_each(int workers, int64_t count, vp_item_work work, void *context,
                           vastpix_error *error) {
    item_loop loop = {.work = work, .context = context, .count = count, .error = error};
    vp_parallel((int)vp_min(workers, count), take_items, &loop);
    return loop.failed ? error->status : VASTPIX_OK;
}
