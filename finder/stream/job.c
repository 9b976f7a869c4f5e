#include "finder/stream/job.h"

#include "finder/base/clock.h"
#include "finder/base/error.h"
#include "finder/stages/hits/bunching.h"
#include "finder/stream/pack.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GUESS_OF(NAME, name, item, member, guess, scope) guess,
static const float items_per_hit[LIST_COUNT] = {EACH_LIST(GUESS_OF)};

/* Grows by an eighth more than asked, so that the next chunk is likely to fit too. */
static void make_room(int32_t *capacity, double wanted)
{
    if (wanted > *capacity)
        *capacity = (int32_t)fmin(wanted * 1.125 + 1, MAX_CAPACITY);
}

static Hit *packed_hits(const Job *job, const Engine *engine)
{
    return job->homeless ? job->homeless : engine->strategy->input(job->workplace);
}

/* NULL without particles. */
static float *packed_energies(const Job *job, const Engine *engine)
{
    return !engine->settings.particles ? NULL
           : job->homeless             ? (float *)(job->homeless + job->homeless_count)
                                       : engine->strategy->energies(job->workplace);
}

static bool make_homeless(Job *job, const Engine *engine, TfError *error)
{
    job->homeless_count = (size_t)job->header.range.end;
    return (job->homeless = reallocate(NULL, job->homeless_count,
                                       sizeof(Hit) + engine->settings.particles * sizeof(float), error));
}

bool job_move_out(Job *job, const Engine *engine, bool keep_hits, TfError *error)
{
    size_t count = (size_t)job->header.range.end;
    if (keep_hits && !job->homeless) {
        if (!make_homeless(job, engine, error))
            return false;
        memcpy(job->homeless, engine->strategy->input(job->workplace), count * sizeof(Hit));
        if (engine->settings.particles)
            memcpy(packed_energies(job, engine), engine->strategy->energies(job->workplace),
                   count * sizeof(float));
    }
    engine->strategy->close_workplace(job->workplace);
    job->workplace = NULL;
    job->room = (Room){0};
    return true;
}

static bool move_in(Job *job, const Engine *engine, const Room *room, bool keep_hits, TfError *error)
{
    size_t count = (size_t)job->header.range.end;
    if (!job_move_out(job, engine, keep_hits, error))
        return false;
    if (!engine->strategy->open_workplace(engine->context, room, &job->workplace, error))
        return is_out_of_memory(error) && job_move_out(job, engine, false, error) &&
               (keep_hits || make_homeless(job, engine, error));
    job->room = *room;
    if (keep_hits)
        memcpy(engine->strategy->input(job->workplace), job->homeless, count * sizeof(Hit));
    if (keep_hits && engine->settings.particles)
        memcpy(engine->strategy->energies(job->workplace), packed_energies(job, engine),
               count * sizeof(float));
    free(job->homeless);
    job->homeless = NULL;
    return true;
}

void spans_between(const HitSpan whole[2], size_t begin, size_t end, HitSpan part[2])
{
    size_t start = 0;
    for (int32_t i = 0; i < 2; start += whole[i++].count) {
        const HitSpan *span = &whole[i];
        size_t from = clamped(begin, start, start + span->count) - start;
        size_t count = clamped(end, start, start + span->count) - start - from;
        part[i] = !count ? (HitSpan){0}
                         : (HitSpan){span->hits + from, span->ids ? span->ids + from : NULL,
                                     span->first_id + (int64_t)from, count,
                                     span->edep_kev ? span->edep_kev + from : NULL};
    }
}

static const TfHit *hit_of(const Cut *cut, int32_t index)
{
    size_t kept = cut->spans[0].count;
    return (size_t)index < kept ? &cut->spans[0].hits[index] : &cut->spans[1].hits[(size_t)index - kept];
}

/* Sets the header and returns the chunk's length. */
static uint64_t plan_chunk(Job *job, const Engine *engine, const Cut *cut)
{
    HitRange range = cut->range;
    const Plan *plan = &engine->plan;
    /* A whole number of periods, so that the stages can tell a known event time from the ticks. */
    int64_t origin_ns = hit_of(cut, 0)->time_ns & -(int64_t)EVENT_PERIOD_NS;
    uint64_t span_ns = (uint64_t)hit_of(cut, range.end - 1)->time_ns - (uint64_t)hit_of(cut, 0)->time_ns + 1;
    double ns_per_hit = (double)span_ns / range.end, margin = margin_ns(&plan->physics);
    double length_ns = (double)engine->settings.bunch_ns;
    if (length_ns == 0)
        length_ns = fmax(plan->sizes.bunch_hits * ns_per_hit, margin);
    int32_t bunch_ns = (int32_t)fmin(length_ns, MAX_CHUNK_NS);
    int32_t phase_ns = (int32_t)((origin_ns % bunch_ns + bunch_ns) % bunch_ns);
    job->header = (ChunkHeader){origin_ns,
                                0, /* see pack_ids() */
                                range,
                                (int32_t)margin * TICKS_PER_NS,
                                bunch_ns * TICKS_PER_NS,
                                phase_ns * TICKS_PER_NS,
                                false};
    return span_ns;
}

/* Gets the room that the chunk is likely to need. */
static bool prepare_room(Job *job, const Engine *engine, uint64_t span_ns, TfError *error)
{
    HitRange range = job->header.range;
    const Plan *plan = &engine->plan;
    double ns_per_hit = (double)span_ns / range.end, margin = margin_ns(&plan->physics);
    int32_t bunch_ns = job->header.bunch_ticks / TICKS_PER_NS;
    Room room = job->room;
    room.track_details = engine->settings.track_details;
    room.particles = plan->physics.particles;
    room.hit_details = plan->physics.hit_details;
    room.hit_lists = plan->physics.hit_lists;
    make_room(&room.chunk_hits, range.end);
    double bunch_hits = range.end;
    if (plan->strategy != TF_GRAPH) {
        bunch_hits = fmin(1.1 * (bunch_ns + 2 * margin) / ns_per_hit + 2048, range.end);
        make_room(&room.bunches, fmin(64 * ceil(((double)span_ns / bunch_ns + 2) / 64), range.end));
    }
    for (int32_t list = 0; list < LIST_COUNT; list++) {
        double hits = (list < BUNCH_LIST_COUNT ? bunch_hits : range.end) + FRAME_HITS;
        if (!engine->settings.first_capacity[list]) {
            double per_hit = items_per_hit[list];
            if (room.capacity[list] < 0.9 * per_hit * hits || list == LIST_HITS)
                make_room(&room.capacity[list], per_hit * hits);
        } else if (!room.capacity[list]) {
            room.capacity[list] = engine->settings.first_capacity[list];
        }
    }
    free(job->homeless);
    job->homeless = NULL;
    return memcmp(&room, &job->room, sizeof room) == 0 || move_in(job, engine, &room, false, error);
}

static int64_t id_at(const HitSpan *span, size_t index)
{
    return span->ids ? span->ids[index] : span->first_id + (int64_t)index;
}

static bool explain_bad_hit(const Engine *engine, const HitSpan *span, size_t index, TfError *error)
{
    const TfHit *hit = &span->hits[index];
    int64_t id = id_at(span, index);
    if (tube_place(&engine->tube_places, hit->tube_id) < 0)
        return fail(error, "hit %" PRId64 " is on tube %d, which the geometry lacks", id, hit->tube_id);
    if (hit->time_frac_as >= TF_AS_PER_NS)
        return fail(error, "hit %" PRId64 " has a time fraction of 1 ns or more", id);
    return fail(error, "the hits are not in time order at hit %" PRId64, id);
}

enum { LEAST_SHARE_HITS = 1 << 17 }; /* fewer are not worth waking a thread */

typedef struct {
    Job *job;
    const Engine *engine;
    const Cut *cut;
} Packing;

static bool pack_share(void *context, LoopShare share, TfError *error)
{
    const Packing *work = context;
    const Engine *engine = work->engine;
    Hit *packed = packed_hits(work->job, engine), before;
    float *energies = packed_energies(work->job, engine);
    Packer packer = {engine->tube_places, work->job->header.origin_ns, engine->plan.vector != TF_VECTOR_NONE,
                     0};
    if (share.begin) /* only for the order: any other fault of it is an earlier share's */
        pack_hits(&packer, hit_of(work->cut, (int32_t)share.begin - 1), 1, &before);
    HitSpan spans[2];
    spans_between(work->cut->spans, share.begin, share.end, spans);
    for (const HitSpan *span = spans; span < spans + 2; share.begin += span++->count) {
        if (energies && span->edep_kev)
            pack_energies(span->edep_kev, span->count, energies + share.begin);
        size_t good = span->count ? pack_hits(&packer, span->hits, span->count, packed + share.begin) : 0;
        if (good < span->count)
            return explain_bad_hit(engine, span, good, error);
    }
    return true;
}

static bool reserve_ids(Job *job, TfError *error)
{
    size_t count = (size_t)job->header.range.end;
    if (job->id_capacity >= count)
        return true;
    int64_t *ids = reallocate(job->ids, count + count / 8, sizeof *ids, error);
    if (!ids)
        return false;
    job->ids = ids;
    job->id_capacity = count + count / 8;
    return true;
}

static bool ids_count_up(const HitSpan *span, int64_t first_id)
{
    if (!span->count)
        return true;
    if (id_at(span, span->count - 1) != first_id + (int64_t)span->count - 1)
        return false;
    uint64_t differences = 0;
    size_t count = span->ids ? span->count : 0;
#pragma omp simd reduction(| : differences)
    for (size_t i = 0; i < count; i++)
        differences |= (uint64_t)span->ids[i] ^ ((uint64_t)first_id + i);
    return !differences;
}

/* Where the ids are not just a count, the strategy reports indices into them. Reading them to find out is
 * cheaper than copying them and then looking up those of every track. */
static bool pack_ids(Job *job, const Engine *engine, const Cut *cut, TfError *error)
{
    const HitSpan *kept = &cut->spans[0], *pushed = &cut->spans[1];
    int64_t first_id = job->header.first_id =
        engine->settings.hit_lists ? id_at(kept->count ? kept : pushed, 0) : 0;
    job->has_ids = engine->settings.hit_lists &&
                   (first_id > INT64_MAX - cut->range.end || !ids_count_up(kept, first_id) ||
                    !ids_count_up(pushed, first_id + (int64_t)kept->count));
    if (!job->has_ids)
        return true;
    job->header.first_id = 0;
    if (!reserve_ids(job, error))
        return false;
    copy_ids(job->ids, &cut->spans[0]);
    copy_ids(job->ids + cut->spans[0].count, &cut->spans[1]);
    return true;
}

/* Which of them are kept shows only when they are long gone. */
static bool copy_core(Job *job, const Engine *engine, const Cut *cut, TfError *error)
{
    if (!engine->settings.kept_hits)
        return true;
    kept_hits_start(&job->kept);
    HitSpan core[2];
    spans_between(cut->spans, (size_t)cut->range.core_begin, (size_t)cut->range.core_end, core);
    for (const HitSpan *span = core; span < core + 2; span++)
        if (!kept_hits_add(&job->kept,
                           &(TfHits){span->count, span->hits, span->ids, .edep_kev = span->edep_kev},
                           span->first_id, error))
            return false;
    return true;
}

/* Takes out the hits of sparks and hot tubes, once. */
static bool remove_crowds_once(Job *job, const Engine *engine, TfError *error)
{
    ChunkHeader *header = &job->header;
    if (header->is_screened)
        return true;
    if (!job->has_ids && engine->settings.hit_lists) {
        if (!reserve_ids(job, error))
            return false;
        copy_ids(job->ids, &(HitSpan){.first_id = header->first_id, .count = (size_t)header->range.end});
    }
    job->has_ids = engine->settings.hit_lists;
    header->is_screened = true;
    header->first_id = 0;
    header->range = job->own_range;
    Hit *hits = packed_hits(job, engine);
    if (!remove_crowds(header, hits, job->ids, packed_energies(job, engine),
                       engine->plan.physics.windows.history_ticks, &engine->tube_places, &job->crowds, error))
        return false;
    for (size_t i = 0; i < job->crowds.count; i++) {
        TfSkip *skip = &job->crowds.skips[i];
        skip->first_ns = gaps_restore_ns(job->gaps, skip->first_ns);
        skip->last_ns = gaps_restore_ns(job->gaps, skip->last_ns);
    }
    event_builder_widen(&job->events, &engine->settings, &engine->plan.physics, hits, &header->range);
    return true;
}

void copy_ids(int64_t *ids, const HitSpan *span)
{
    if (span->ids && span->count)
        memcpy(ids, span->ids, span->count * sizeof *ids);
    else
        for (size_t i = 0; i < span->count; i++)
            ids[i] = span->first_id + (int64_t)i;
}

static int64_t settled_ns(const Cut *cut)
{
    if (cut->range.core_end < cut->range.end)
        return hit_of(cut, cut->range.core_end)->time_ns;
    int64_t last_ns = hit_of(cut, cut->range.end - 1)->time_ns;
    return last_ns + (last_ns < INT64_MAX);
}

/* Points the cut at a copy of its hits, if their gaps are to be shortened. */
static bool shorten_gaps(Job *job, Cut *cut, TfError *error)
{
    Gaps *gaps = &job->own_gaps;
    job->gaps = gaps;
    gaps_forget(gaps);
    if (!cut->gap_margin_ns)
        return true;
    for (const HitSpan *span = cut->spans; span < cut->spans + 2; span++)
        if (!gaps_shorten(gaps, span->hits, span->count, cut->gap_margin_ns, error))
            return false;
    cut->spans[0].hits = gaps->hits.items;
    cut->spans[1].hits = cut->spans[0].hits + cut->spans[0].count;
    return true;
}

bool job_pack(Job *job, const Engine *engine, const Cut *given, TfError *error)
{
    Cut own = *given, *cut = &own;
    if (!shorten_gaps(job, cut, error) || !prepare_room(job, engine, plan_chunk(job, engine, cut), error))
        return false;
    trace_begin("pack");
    uint64_t start_ns = clock_ns();
    const Hit *hits = packed_hits(job, engine);
    job->crowds.count = 0;
    job->own_range = cut->range;
    job->settled_ns = settled_ns(given);
    bool packed = crew_share(engine->crew, (size_t)cut->range.end,
                             slice_count((size_t)cut->range.end, LEAST_SHARE_HITS, MOST_SHARES), pack_share,
                             &(Packing){job, engine, cut}, error) &&
                  pack_ids(job, engine, cut, error) && copy_core(job, engine, given, error);
    if (packed) {
        event_builder_claim(&job->events, &engine->settings, hits, cut->range);
        event_builder_widen(&job->events, &engine->settings, &engine->plan.physics, hits, &job->header.range);
        if (may_have_spark(hits, cut->range.end, engine->plan.physics.windows.history_ticks))
            packed = remove_crowds_once(job, engine, error);
    }
    job->pack_s = 1e-9 * (double)(clock_ns() - start_ns);
    trace_end();
    return packed;
}

bool job_pack_piece(Job *piece, const Engine *engine, const Job *whole, int32_t core_begin, int32_t core_end,
                    TfError *error)
{
    const Hit *hits = whole->homeless;
    int64_t margin_ticks =
        whole->header.margin_ticks + halo_ns(&engine->settings, &engine->plan.physics) * TICKS_PER_NS;
    int32_t begin = first_at_or_after(hits, 0, core_begin, hits[core_begin].time_ticks - margin_ticks);
    int32_t end = first_at_or_after(hits, core_end, whole->header.range.end,
                                    hits[core_end - 1].time_ticks + margin_ticks);
    piece->header = whole->header;
    piece->gaps = whole->gaps;
    piece->header.is_screened = true; /* job_run() has seen to that */
    piece->header.range = (HitRange){0, core_begin - begin, core_end - begin, end - begin};
    event_builder_claim_piece(&piece->events, &whole->events, hits, whole->header.range, core_begin,
                              core_end);
    event_builder_widen(&piece->events, &engine->settings, &engine->plan.physics, hits + begin,
                        &piece->header.range);
    piece->has_ids = whole->has_ids;
    piece->settled_ns =
        core_end == whole->header.range.core_end ? whole->settled_ns : whole->header.origin_ns;
    int32_t span_ns = (hits[end - 1].time_ticks - hits[begin].time_ticks) / TICKS_PER_NS + 2;
    if (!prepare_room(piece, engine, (uint64_t)span_ns, error) ||
        (piece->has_ids && !reserve_ids(piece, error)))
        return false;
    memcpy(packed_hits(piece, engine), hits + begin, (size_t)(end - begin) * sizeof *hits);
    if (piece->has_ids)
        memcpy(piece->ids, whole->ids + begin, (size_t)(end - begin) * sizeof *piece->ids);
    else
        piece->header.first_id += begin;
    if (engine->settings.particles)
        pack_energies(packed_energies(whole, engine) + begin, (size_t)(end - begin),
                      packed_energies(piece, engine));
    return true;
}

bool job_note_kept_events(Job *whole, const Job *piece, const Engine *engine, TfError *error)
{
    const TfTracks *watched = &piece->shares->rows.batch;
    return !engine->settings.kept_hits ||
           kept_hits_note(&whole->kept, watched->decisions, watched->decision_count, error);
}

bool job_pick_kept_hits(Job *job, const Engine *engine, TfError *error)
{
    return !engine->settings.kept_hits ||
           kept_hits_pick(&job->kept, &engine->settings, engine->channels, error);
}

bool job_run(Job *job, const Engine *engine, TfError *error)
{
    memset(job->reruns, 0, sizeof job->reruns);
    ChunkOutput output;
    for (;;) {
        if (job->homeless && !remove_crowds_once(job, engine, error))
            return false;
        if (job->header.range.core_begin == job->header.range.core_end) {
            job->tally = (Tally){0};
            job->tracks = (TfTracks){0};
            return job_build_events(job, engine, NULL, error);
        }
        if (job->homeless)
            return true;
        trace_begin("reconstruct");
        bool ran = engine->strategy->run(job->workplace, &job->header, &output, error);
        trace_end();
        if (!ran) {
            if (!is_out_of_memory(error) || !job_move_out(job, engine, true, error))
                return false;
            continue;
        }
        job->tally = *output.tally;
        if (job->tally.has_hot_tube) {
            if (!remove_crowds_once(job, engine, error))
                return false;
            continue;
        }
        Room room = job->room;
        for (int32_t list = 0; list < LIST_COUNT; list++) {
            int32_t needed = job->tally.needed[list];
            if (needed < 0 || needed > MAX_CAPACITY)
                return fail(error, "the hits near %" PRId64 " ns are too dense: they make more than %d %s",
                            job->header.origin_ns, MAX_CAPACITY, tf_list_names[list]);
            if (needed > room.capacity[list]) { /* a count that was cut short says too little */
                job->reruns[list]++;
                make_room(&room.capacity[list], fmax(needed, 1.25 * room.capacity[list]));
            }
        }
        if (memcmp(&room, &job->room, sizeof room) == 0)
            break;
        if (!move_in(job, engine, &room, true, error))
            return false;
    }
    job->tracks =
        (TfTracks){.count = (size_t)(job->tally.needed[LIST_TRACKS] - job->tally.unreported_tracks),
                   .hit_id_count = (size_t)(job->tally.needed[LIST_TRACK_HITS] - job->tally.dropped_hits),
                   .tracks = output.tracks,
                   .starts = engine->settings.v0s ? output.starts : NULL,
                   .hit_ids = engine->settings.hit_lists ? output.hit_ids : NULL,
                   .details = engine->settings.track_details ? output.details : NULL,
                   .hit_details = engine->settings.hit_details ? output.hit_details : NULL,
                   .particles = engine->settings.particles ? output.particles : NULL};
    for (size_t i = 0; job->tracks.hit_details && i < job->tracks.hit_id_count; i++)
        output.hit_details[i].tube_id = engine->tube_places.ids[output.hit_details[i].tube_id];
    for (size_t i = 0; job->has_ids && i < job->tracks.hit_id_count; i++)
        output.hit_ids[i] = job->ids[output.hit_ids[i]];
    return job_build_events(job, engine, output.tracks, error);
}

void job_free(Job *job, const Engine *engine)
{
    if (job->workplace)
        engine->strategy->close_workplace(job->workplace);
    event_builder_free(&job->events);
    for (int32_t share = 0; share < MOST_SHARES; share++)
        backlog_free(&job->shares[share].rows);
    desk_free(&job->desk);
    kept_hits_free(&job->kept);
    gaps_free(&job->own_gaps);
    free(job->ids);
    free(job->crowds.skips);
    free(job->homeless);
    *job = (Job){0};
}
