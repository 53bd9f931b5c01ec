/* The process's worker threads. They start on first use, and again in a forked child. */
#ifndef VP_POOL_H
#define VP_POOL_H

#include "vastpix.h"

enum { VP_MAX_THREADS = 1024 };

/* The cores that affinity and the cgroup's CPU quota allow. */
int vp_usable_cores(void);

/* Calls work(context, 0) on this thread and work(context, worker) for the other workers on the pool's, and
 * waits for them. A worker that has not started when worker 0 returns is dropped, so `work` must take its
 * items from a shared counter. The pool's threads run in the default floating-point mode, with signals
 * blocked. Calls may nest: a caller that waits helps with those that its own workers have made. */
void vp_parallel(int workers, void (*work)(void *context, int worker), void *context);

/* Shares out the items from 0 to count - 1, in order, among at most `workers` workers. The first failure
 * stops it. */
typedef vastpix_status (*vp_item_work)(void *context, int worker, int64_t item, vastpix_error *error);
vastpix_status vp_for_each(int workers, int64_t count, vp_item_work work, void *context,
                           vastpix_error *error);

#endif
