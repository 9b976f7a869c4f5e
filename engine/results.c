#include "engine/results.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_HITS = 16 };

typedef struct {
    uint64_t order;
    int32_t track;
} Rank;

static size_t bucket_of(uint64_t order)
{
    return (size_t)(order >> (HIT_INDEX_BITS + ORDER_PASS_BITS)) / BUCKET_HITS;
}

/* Seed hits are spread evenly, so a bucket sort leaves little for the insertion that follows. */
static void rank_tracks(const FoundTrack *found, int32_t count, int32_t *starts, size_t buckets, Rank *ranks)
{
    memset(starts, 0, (buckets + 1) * sizeof *starts);
    for (int32_t track = 0; track < count; track++)
        starts[bucket_of(found[track].order) + 1]++;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 1] += starts[bucket];
    for (int32_t track = 0; track < count; track++)
        ranks[starts[bucket_of(found[track].order)]++] = (Rank){found[track].order, track};
    for (int32_t i = 1; i < count; i++) {
        Rank rank = ranks[i];
        int32_t at = i;
        for (; at > 0 && ranks[at - 1].order > rank.order; at--)
            ranks[at] = ranks[at - 1];
        ranks[at] = rank;
    }
}

static void set_t0(TfTrack *track, int64_t origin_ns, const FoundTrack *found)
{
    /* The whole ns stay out of the float, so that t0 keeps its fraction wherever the chunk starts. */
    float offset_ns = (float)(found->seed_ticks % TICKS_PER_NS) / TICKS_PER_NS + found->helix.t0_ns;
    int32_t ahead_ns = 1024, ps = (int32_t)(((double)offset_ns + ahead_ns) * 1000 + 0.5);
    track->t0_ns = (int64_t)((uint64_t)origin_ns +
                             (uint64_t)(int64_t)(found->seed_ticks / TICKS_PER_NS + ps / 1000 - ahead_ns));
    track->t0_frac_as = (uint32_t)(ps % 1000) * (TF_AS_PER_NS / 1000);
    track->has_t0 = true;
}

static TfTrack describe(const Engine *engine, int64_t origin_ns, const FoundTrack *found)
{
    const Physics *physics = &engine->plan.physics;
    const Helix *helix = &found->helix;
    TfTrack track = {.pt_gev = NAN, .tan_lambda = NAN, .d0_cm = NAN, .z0_cm = NAN, .chi2 = NAN, .ndf = -1};
    set_t0(&track, origin_ns, found);
    track.n_hits = found->hit_count;
    float phi_rad = (float)atan2((double)helix->sin_phi + 0.0, (double)helix->cos_phi); /* + 0.0 clears -0 */
    track.phi_rad = phi_rad <= -(float)M_PI ? (float)M_PI : phi_rad;
    float inverse_pt = fabsf(helix->curvature_per_cm) * physics->inverse_pt_per_curvature;
    if (inverse_pt > 1e-6f) {
        track.pt_gev = 1 / inverse_pt;
        track.charge = (helix->curvature_per_cm < 0) == (engine->settings.field_tesla > 0) ? 1 : -1;
    }
    if (found->skewed_hits)
        track.tan_lambda = helix->tan_lambda;
    if (physics->classic)
        return track;
    track.d0_cm = helix->d0_cm;
    if (found->skewed_hits)
        track.z0_cm = helix->z0_cm;
    track.chi2 = found->chi2;
    /* The target's priors stand in for d0 and z0, so they cost no degree of freedom. */
    track.ndf = found->hit_count - 1 - (physics->inverse_pt_per_curvature > 0) - !physics->t0_known -
                (found->skewed_hits > 0);
    return track;
}

bool unpack_tracks(Job *job, const Engine *engine, const ChunkOutput *output, TfError *error)
{
    size_t count = (size_t)job->tally.needed[LIST_TRACKS],
           id_count = (size_t)job->tally.needed[LIST_TRACK_HITS];
    size_t buckets = (size_t)job->header.range.end / BUCKET_HITS + 1;
    size_t bytes = count * (sizeof(TfTrack) + sizeof(Rank)) + id_count * sizeof(int64_t) +
                   (buckets + 1) * sizeof(int32_t);
    if (bytes > job->result_bytes) {
        free(job->result_block);
        job->result_bytes = bytes + bytes / 8;
        if (!(job->result_block = reallocate(NULL, job->result_bytes, 1, error)))
            return false;
    }
    TfTrack *tracks = (TfTrack *)job->result_block;
    Rank *ranks = (Rank *)(tracks + count);
    int64_t *ids = (int64_t *)(ranks + count), first_hit = 0;
    rank_tracks(output->tracks, (int32_t)count, (int32_t *)(ids + id_count), buckets, ranks);
    for (size_t i = 0; i < count; i++) {
        const FoundTrack *found = &output->tracks[ranks[i].track];
        const int32_t *hits = output->track_hits + found->first_hit;
        tracks[i] = describe(engine, job->origin_ns, found);
        tracks[i].first_hit = first_hit;
        int64_t *own = ids + first_hit, first_id = job->first_id;
        int32_t hit_count = found->hit_count;
        if (job->has_ids)
            for (int32_t hit = 0; hit < hit_count; hit++)
                own[hit] = job->ids[hits[hit]];
        else
#pragma omp simd
            for (int32_t hit = 0; hit < hit_count; hit++)
                own[hit] = first_id + hits[hit];
        first_hit += hit_count;
    }
    job->tracks = (TfTracks){count, id_count, tracks, ids};
    return true;
}
