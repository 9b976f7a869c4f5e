/* A crew does each item once, for several callers at a time, and tells the earliest failure. */
#include "finder/base/crew.h"

#include "finder/base/error.h"
#include "test/unit/check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { CALLERS = 4, THREADS = 5, ITEMS = 1000, ROUNDS = 200 };

static Crew *crew;
static atomic_int tasks_of_helper[THREADS];

typedef struct {
    int visits[ITEMS];
    int first_failing; /* share */
    bool is_wrong;
} Caller;

static bool visit(void *context, LoopShare share, TfError *error)
{
    Caller *caller = context;
    bool is_alone = !share.helper || !tasks_of_helper[share.helper]++;
    for (size_t item = share.begin; item < share.end; item++)
        caller->visits[item] += is_alone;
    tasks_of_helper[share.helper]--;
    return share.index < caller->first_failing || fail(error, "%c", 'a' + share.index);
}

static void *call(void *argument)
{
    Caller *caller = argument;
    for (int round = 0; round < ROUNDS; round++) {
        int shares = 1 + round % 17;
        TfError error = {""};
        crew_resize(crew, THREADS - round % THREADS);
        caller->first_failing = round % 23;
        bool ok = crew_share(crew, ITEMS, shares, visit, caller, &error);
        caller->is_wrong |=
            ok != (caller->first_failing >= shares) || (!ok && *error.text != 'a' + caller->first_failing);
    }
    return NULL;
}

/* Two threads pack this chunk, and neither half is out of order by itself. */
static void disorder_between_two_shares_is_named(void)
{
    enum { HALF = 1 << 17 };
    static TfHit hits[2 * HALF];
    for (int i = 0; i < 2 * HALF; i++)
        hits[i] = (TfHit){10 * i - 11 * (i == HALF), 0, 1 + i % 1000};
    TfSettings settings = tf_default_settings();
    settings.strategy = TF_CPU;
    settings.threads = 2;
    TfError error = {""};
    TfFinder *finder = tf_create(&settings, NULL, NULL, &error);
    CHECK(!(tf_push(finder, &(TfHits){.count = 2L * HALF, .hits = hits}, &error) &&
            tf_flush(finder, NULL, &error)));
    CHECK(strstr(error.text, "not in time order at hit 131072"));
    tf_destroy(finder);
}

int main(void)
{
    static Caller callers[CALLERS];
    pthread_t threads[CALLERS];
    crew = crew_open(THREADS, &(TfError){""});
    if (!CHECK(crew != NULL))
        return checks_result();
    for (int i = 0; i < CALLERS; i++)
        if (!CHECK(pthread_create(&threads[i], NULL, call, &callers[i]) == 0))
            return checks_result();
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        CHECK(!callers[i].is_wrong);
        for (int item = 0; item < ITEMS; item++)
            CHECK(callers[i].visits[item] == ROUNDS);
    }
    crew_close(crew);
    disorder_between_two_shares_is_named();
    return checks_result();
}
