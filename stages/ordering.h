/* When all of a chunk's bunches are done: puts its tracks in the order of their seed hits, in the user's
 * units. The buckets' sums must have been turned into prefix sums. */
#ifndef STAGES_ORDERING_H
#define STAGES_ORDERING_H

#include "stages/portable.h"

#define PI 3.14159265358979323846

/* atan2, which no two maths libraries round alike. Good to 10^-8; in (-pi, pi]. */
INLINE float azimuth_rad(double y, double x)
{
    double low = fabs(y) < fabs(x) ? fabs(y) : fabs(x), high = fabs(y) < fabs(x) ? fabs(x) : fabs(y);
    bool is_steep = low > 0.41421356 * high;
    double tangent = is_steep ? (low - high) / (low + high) : low / high, sum = 0;
    UNROLL
    for (int32_t power = 17; power > 0; power -= 2)
        sum = 1.0 / power - tangent * tangent * sum;
    double angle = tangent * sum + (is_steep ? PI / 4 : 0);
    angle = fabs(y) < fabs(x) ? angle : PI / 2 - angle;
    float size = (float)(x < 0 ? PI - angle : angle);
    return y < 0 && size < (float)PI ? -size : size;
}

INLINE void set_t0(TfTrack *track, int64_t origin_ns, const FoundTrack *found)
{
    /* The whole ns stay out of the float, so that t0 keeps its fraction wherever the chunk starts. */
    float offset_ns = (float)(found->seed_ticks % TICKS_PER_NS) / TICKS_PER_NS + found->helix.t0_ns;
    int32_t ahead_ns = 1024, ps = (int32_t)(((double)offset_ns + ahead_ns) * 1000 + 0.5);
    int64_t whole_ns = found->seed_ticks / TICKS_PER_NS + ps / 1000 - ahead_ns;
    track->t0_ns = (int64_t)((uint64_t)origin_ns + (uint64_t)whole_ns);
    track->t0_frac_as = (uint32_t)(ps % 1000) * (TF_AS_PER_NS / 1000);
}

INLINE TfTrack describe_track(const Physics *physics, int64_t origin_ns, const FoundTrack *found,
                              int64_t first_hit)
{
    const Helix *helix = &found->helix;
    TfTrack track = {0,
                     0,
                     0,
                     0,
                     false,
                     true,
                     TF_TRACK_PROMPT,
                     NAN,
                     azimuth_rad(helix->sin_phi, helix->cos_phi),
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     -1,
                     found->hit_count,
                     first_hit};
    set_t0(&track, origin_ns, found);
    float inverse_pt = fabsf(helix->curvature_per_cm) * physics->inverse_pt_per_curvature;
    if (inverse_pt > 1e-6f) {
        track.pt_gev = 1 / inverse_pt;
        track.charge = (int8_t)(helix->curvature_per_cm < 0 ? physics->field_sign : -physics->field_sign);
    }
    if (found->skewed_hits)
        track.tan_lambda = helix->tan_lambda;
    if (physics->classic)
        return track;
    track.d0_cm = helix->d0_cm;
    if (found->skewed_hits)
        track.z0_cm = helix->z0_cm;
    track.chi2 = found->chi2;
    /* The target's priors stand in for d0 and z0, so those cost no degree of freedom. */
    track.ndf =
        found->hit_count - 1 - (physics->field_sign != 0) - !physics->t0_known - (found->skewed_hits > 0);
    return track;
}

INLINE bool output_is_whole(const Bunch *bunch)
{
    const int32_t *needed = bunch->output.tally->needed;
    return (uint32_t)needed[LIST_TRACKS] <= (uint32_t)bunch->capacity[LIST_TRACKS] &&
           (uint32_t)needed[LIST_TRACK_HITS] <= (uint32_t)bunch->capacity[LIST_TRACK_HITS];
}

INLINE void place_track(const Bunch *bunch, int32_t index)
{
    const ChunkOutput *output = &bunch->output;
    const ChunkHeader *header = bunch->chunk.header;
    FoundTrack found = output->found[index];
    int32_t bucket = (int32_t)(found.order / MAX_PASSES >> HIT_INDEX_BITS) / BUCKET_HITS;
    uint64_t before = output->bucket_sums[bucket];
    for (int32_t other = output->bucket_heads[bucket] - 1; other >= 0; other = output->found[other].next - 1)
        if (output->found[other].order < found.order)
            before += (uint64_t)1 << 32 | (uint64_t)output->found[other].hit_count;
    output->tracks[before >> 32] =
        describe_track(&bunch->physics, header->origin_ns, &found, (uint32_t)before);

    const int32_t *hits = output->found_hits + found.first_hit;
    int64_t *ids = output->hit_ids + (uint32_t)before, first_id = header->first_id;
    for (int32_t first = 0; first < found.hit_count; first += LOADS_AT_ONCE) {
        int32_t rows[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            rows[i] = bunch->chunk.raw_index[hits[earlier(first + i, found.hit_count - 1)]];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            ids[earlier(first + i, found.hit_count - 1)] = first_id + rows[i];
    }
}

#endif
