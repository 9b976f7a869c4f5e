/* From a job's tracks to its events, V0s and decisions, with the crew's help. */
#include "finder/stream/job.h"

#include "finder/base/clock.h"

enum { LEAST_SHARE_EVENTS = 2 * EVENTS_AT_ONCE }; /* fewer are not worth waking a thread */

typedef struct {
    Job *job;
    const Engine *engine;
} Work;

/* A decision without tracks gives its event's own vertex. */
static bool place_decisions(const EventBuilder *builder, TfSettings settings, Array *decisions,
                            Vertices *vertices, TfError *error)
{
    settings.primary_vertices = true;
    settings.v0s = false;
    for (size_t i = 0; i < decisions->count; i++) {
        TfDecision *decision = (TfDecision *)decisions->items + i;
        if (decision->has_track_id[0])
            continue;
        size_t place = builder->event_stretch.begin + (size_t)decision->event_id;
        if (!event_builder_describe(builder, &settings, (Stretch){place, place + 1}, vertices, error))
            return false;
        place_decision(decision, vertices->list.batch.events->vertex);
    }
    return true;
}

/* The lines are tried on a few events at a time, while their tracks are still in the cache. */
static bool describe_share(void *context, LoopShare share, TfError *error)
{
    const Work *work = context;
    const TfSettings *settings = &work->engine->settings;
    const EventBuilder *builder = &work->job->events;
    Description *own = &work->job->shares[share.index];
    Desk *desk = share.helper ? &work->engine->desks[share.helper] : &work->job->desk;
    EventList *list = &desk->vertices.list;
    const size_t count = share.end - share.begin, first = builder->described.begin + share.begin;
    for (int32_t step = 0, steps = (int32_t)((count + EVENTS_AT_ONCE - 1) / EVENTS_AT_ONCE); step < steps;
         step++) {
        Stretch some = {first + slice_start(count, step, steps), first + slice_start(count, step + 1, steps)};
        uint64_t start_ns = clock_ns();
        if (!event_builder_describe(builder, settings, some, &desk->vertices, error))
            return false;
        TfTracks rows = with_events((TfTracks){0}, &list->batch);
        gaps_restore_tracks(work->job->gaps, &rows);
        uint64_t described_ns = clock_ns();
        if (settings->trigger && !decide(&desk->decider, settings->trigger, TF_STREAM, list, error))
            return false;
        rows = with_events((TfTracks){0}, &list->batch);
        if (!backlog_add(&own->rows, &rows, error))
            return false;
        own->events_ns += described_ns - start_ns;
        own->trigger_ns += clock_ns() - described_ns;
    }
    return settings->primary_vertices ||
           place_decisions(builder, *settings, &own->rows.decisions, &desk->vertices, error);
}

bool job_build_events(Job *job, const Engine *engine, TfTrack *tracks, TfError *error)
{
    EventBuilder *builder = &job->events;
    Description *all = job->shares, *end = all + MOST_SHARES;
    for (Description *share = all; share < end; share++) {
        backlog_drop(&share->rows, end_of_batch(&share->rows.batch));
        share->events_ns = share->trigger_ns = 0;
    }
    uint64_t start_ns = clock_ns();
    if (!event_builder_group(builder, &engine->settings, &engine->plan.physics, job->header.origin_ns, tracks,
                             &job->tracks, error))
        return false;
    all->events_ns = clock_ns() - start_ns;
    const size_t count = builder->described.end - builder->described.begin;
    if (!crew_share(engine->crew, count, slice_count(count, LEAST_SHARE_EVENTS, MOST_SHARES), describe_share,
                    &(Work){job, engine}, error))
        return false;
    for (const Description *share = all + 1; share < end; share++) {
        if (!backlog_add(&all->rows, &share->rows.batch, error))
            return false;
        all->events_ns += share->events_ns;
        all->trigger_ns += share->trigger_ns;
    }
    gaps_restore_tracks(job->gaps, &job->tracks);
    event_builder_finish(builder, &engine->settings, &all->rows.batch, &job->tracks);
    return true;
}

void desk_free(Desk *desk)
{
    vertices_free(&desk->vertices);
    decider_free(&desk->decider);
}
