/* The process's worker threads. They start on first use, and again in a forked child. */
#ifndef VP_POOL_H
#define VP_POOL_H

enum { VP_MAX_THREADS = 1024 };

/* The cores that affinity and the cgroup's CPU quota allow. */
int vp_usable_cores(void);

/* Calls work(context, 0) on this thread, and work(context, lane) for lanes 1 to lanes - 1 on workers, and
 * waits for them. A lane that has not started when lane 0 returns is dropped, so `work` must take its items
 * from a shared counter. Workers run in the default floating-point mode, with signals blocked. */
void vp_parallel(int lanes, void (*work)(void *context, int lane), void *context);

#endif
