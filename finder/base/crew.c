#include "finder/base/crew.h"

#include "finder/base/error.h"

#include <pthread.h>
#include <stdlib.h>

/* One call of crew_share(). */
typedef struct Request {
    struct Request *next;
    Task task;
    void *context;
    size_t items;
    int shares, taken, done;
    pthread_cond_t finished;
    int first_failed; /* or `shares` */
    TfError *error;
} Request;

struct Crew {
    pthread_mutex_t lock; /* guards all that follows, and the requests' counts */
    pthread_cond_t called;
    Request *oldest; /* of those with a share left to take */
    bool closing;
    int most_helpers, busy_helpers;
    int helper_count, numbered_helpers; /* they start as they are first needed */
    pthread_t helpers[MAX_SLICES];
};

/* The link to the request, or with NULL the end of the queue. */
static Request **link_to(Crew *crew, const Request *request)
{
    Request **link = &crew->oldest;
    while (*link != request)
        link = &(*link)->next;
    return link;
}

/* Under the lock, which it gives up meanwhile. */
static void do_share(Crew *crew, Request *request, int helper)
{
    const int index = request->taken++, shares = request->shares;
    if (request->taken == shares)
        *link_to(crew, request) = request->next;
    pthread_mutex_unlock(&crew->lock);
    LoopShare share = {index, slice_start(request->items, index, shares),
                       slice_start(request->items, index + 1, shares), helper};
    TfError error;
    bool ok = request->task(request->context, share, &error);
    pthread_mutex_lock(&crew->lock);
    if (!ok && index < request->first_failed) {
        request->first_failed = index;
        *request->error = error;
    }
    if (++request->done == shares)
        pthread_cond_signal(&request->finished);
}

static void *help(void *argument)
{
    Crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    const int helper = ++crew->numbered_helpers;
    while (!crew->closing) {
        if (!crew->oldest || crew->busy_helpers >= crew->most_helpers) {
            pthread_cond_wait(&crew->called, &crew->lock);
            continue;
        }
        crew->busy_helpers++;
        do_share(crew, crew->oldest, helper);
        crew->busy_helpers--;
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

Crew *crew_open(int threads, TfError *error)
{
    Crew *crew = allocate_zeroed(1, sizeof *crew, error);
    if (!crew)
        return NULL;
    *crew = (Crew){.lock = PTHREAD_MUTEX_INITIALIZER, .called = PTHREAD_COND_INITIALIZER};
    crew_resize(crew, threads);
    return crew;
}

void crew_resize(Crew *crew, int threads)
{
    pthread_mutex_lock(&crew->lock);
    crew->most_helpers = slice_count(MAX_SLICES, 1, threads) - 1;
    pthread_mutex_unlock(&crew->lock);
}

/* Under the lock. A thread that cannot be started costs only speed. */
static void call_helper(Crew *crew)
{
    if (crew->helper_count < crew->most_helpers &&
        pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew) == 0)
        crew->helper_count++;
    else
        pthread_cond_signal(&crew->called);
}

bool crew_share(Crew *crew, size_t items, int shares, Task task, void *context, TfError *error)
{
    if (!shares)
        return true;
    Request request = {.task = task,
                       .context = context,
                       .items = items,
                       .shares = shares,
                       .first_failed = shares,
                       .error = error,
                       .finished = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&crew->lock);
    *link_to(crew, NULL) = &request;
    for (int called = 0; called < shares - 1 && crew->busy_helpers + called < crew->most_helpers; called++)
        call_helper(crew);
    while (request.done < shares)
        if (request.taken < shares)
            do_share(crew, &request, 0);
        else
            pthread_cond_wait(&request.finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return request.first_failed == shares;
}

void crew_close(Crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->closing = true;
    pthread_cond_broadcast(&crew->called);
    pthread_mutex_unlock(&crew->lock);
    while (crew->helper_count)
        pthread_join(crew->helpers[--crew->helper_count], NULL);
    free(crew);
}
