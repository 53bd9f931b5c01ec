#include "cli.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    void (*work)(void *context, int index);
    void *context;
    int count;
    atomic_int next;
} queue;

static void *take_work(void *shared) {
    queue *q = shared;
    for (int index; (index = atomic_fetch_add(&q->next, 1)) < q->count;)
        q->work(q->context, index);
    return NULL;
}

void in_parallel(int threads, int count, void (*work)(void *context, int index), void *context) {
    queue q = {work, context, count, 0};
    pthread_t *others = calloc(threads, sizeof *others);
    int started = 0;
    while (others && started + 1 < threads && !pthread_create(&others[started], NULL, take_work, &q))
        started++;
    take_work(&q);
    while (started)
        pthread_join(others[--started], NULL);
    free(others);
}
