#include "finder/events/event_summaries.h"

#include <math.h>
#include <stdlib.h>

/* Ghosts and late secondaries have times of their own, so the best measured group of tracks decides. */
static bool find_time(Grouping *grouping, const TfTrack *tracks, TfEvent *event, TfError *error)
{
    if (!tracks->has_t0)
        return true;
    int64_t origin_ns = tracks->t0_ns;
    if (!grouping_start(grouping, (size_t)event->n_tracks, error))
        return false;
    for (const TfTrack *track = tracks; track < tracks + event->n_tracks; track++)
        grouping_add(grouping, track, t0_ps_after(track, origin_ns));
    grouping_finish(grouping);
    const Interaction *groups = grouping->interactions.items, *best = groups;
    for (const Interaction *group = groups; group < groups + grouping->interactions.count; group++)
        best = group->variance_ns2 < best->variance_ns2 ? group : best;
    time_event(event, best, origin_ns);
    return true;
}

bool event_summaries_add(EventSummaries *summaries, const TfSettings *settings, const int64_t *complete,
                         size_t complete_count, TfTracks *batch, TfError *error)
{
    backlog_drop(&summaries->waiting, summaries->given);
    summaries->given = (Border){0};
    if (!backlog_add(&summaries->waiting, batch, error))
        return false;
    const TfTracks *waiting = &summaries->waiting.batch;
    int32_t *members = array_reset(&summaries->members, waiting->count, sizeof *members, error);
    if (!members)
        return false;
    Vertices *vertices = &summaries->vertices;
    vertices_start(vertices, summaries->grouping.cuts,
                   (EventList){*waiting, members, summaries->tracks_so_far});
    size_t done = 0;
    for (size_t i = 0; i < complete_count; i++) {
        TfEvent event = {.event_id = complete[i], .sigma_t0_ns = NAN};
        const size_t first = done;
        for (; done < waiting->count && waiting->tracks[done].event_id == event.event_id;
             done++, event.n_tracks++)
            members[done] = (int32_t)done;
        if ((event.n_tracks && !find_time(&summaries->grouping, waiting->tracks + first, &event, error)) ||
            !vertices_add(vertices, settings, event, 0, error) ||
            (vertices->waiting.count == EVENTS_AT_ONCE && !vertices_finish(vertices, settings, error)))
            return false;
    }
    summaries->tracks_so_far += (int64_t)done;
    summaries->given = border_after(waiting, done);
    vertices->list.batch = batch_between(waiting, (Border){0}, summaries->given);
    bool finished = vertices_finish(vertices, settings, error);
    *batch = vertices->list.batch;
    return finished;
}

void event_summaries_free(EventSummaries *summaries)
{
    backlog_free(&summaries->waiting);
    free(summaries->members.items);
    grouping_free(&summaries->grouping);
    vertices_free(&summaries->vertices);
}
