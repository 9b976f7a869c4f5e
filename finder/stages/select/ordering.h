/* When all of a chunk's bunches are done: puts its tracks in the order of their seed hits, in the user's
 * units. */
#ifndef SELECT_ORDERING_H
#define SELECT_ORDERING_H

#include "finder/stages/select/pieces.h"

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

INLINE void set_t0(TfTrack *track, const Physics *physics, int64_t origin_ns, const FoundTrack *found)
{
    /* The whole ns stay out of the float, so that t0 keeps its fraction wherever the chunk starts. */
    float offset_ns = (float)(found->seed_ticks % TICKS_PER_NS) / TICKS_PER_NS + found->helix.t0_ns;
    if (found->has_z) /* the fit's t0 holds the signal's way from z0 too */
        offset_ns -= found->helix.z0_cm * physics->drift.wire_ns_per_cm;
    int32_t ahead_ns = 2048, ps = (int32_t)(((double)offset_ns + ahead_ns) * 1000 + 0.5);
    int64_t whole_ns = found->seed_ticks / TICKS_PER_NS + ps / 1000 - ahead_ns;
    track->t0_ns = (int64_t)((uint64_t)origin_ns + (uint64_t)whole_ns);
    track->t0_frac_as = (uint32_t)(ps % 1000) * (TF_AS_PER_NS / 1000);
}

INLINE bool is_measured(const Physics *physics, const FoundTrack *found, int32_t parameter)
{
    bool is_along_beam = parameter == TF_TAN_LAMBDA || parameter == TF_Z0;
    return found->ndf >= 0 && (found->has_z || !is_along_beam) &&
           (physics->field.sign || parameter != TF_CURVATURE) && (!physics->t0_known || parameter != TF_T0);
}

/* The sign of a NaN that comes out of arithmetic differs between devices, so none may. */
INLINE float sigma_of(const Physics *physics, const FoundTrack *found, int32_t parameter, float scale)
{
    float variance = found->variances[parameter];
    return is_measured(physics, found, parameter) && variance >= 0 ? scale * sqrtf(variance) : NAN;
}

INLINE TfTrack describe_track(const Physics *physics, int64_t origin_ns, const FoundTrack *found,
                              int64_t first_hit)
{
    /* clang-format off */
    TfTrack track = {0, 0, 0, 0, false, true, (uint8_t)found->kind,
                     NAN, NAN, NAN, NAN, NAN, NAN,
                     NAN, NAN, NAN, NAN, NAN, NAN,
                     found->ndf, found->hit_count, first_hit};
    /* clang-format on */
    set_t0(&track, physics, origin_ns, found);
    if (found->kind == TF_TRACK_STUB)
        return track;
    const Helix *helix = &found->helix;
    track.phi_rad = azimuth_rad(helix->sin_phi, helix->cos_phi);
    float inverse_pt = fabsf(helix->curvature_per_cm) * physics->field.inverse_pt_per_curvature;
    if (inverse_pt > 1e-6f) {
        track.pt_gev = 1 / inverse_pt;
        track.sigma_pt_gev = sigma_of(physics, found, TF_CURVATURE,
                                      track.pt_gev * track.pt_gev * physics->field.inverse_pt_per_curvature);
        track.charge = (int8_t)(helix->curvature_per_cm < 0 ? physics->field.sign : -physics->field.sign);
    }
    if (found->has_z)
        track.tan_lambda = helix->tan_lambda;
    if (found->ndf < 0)
        return track;
    track.d0_cm = helix->d0_cm;
    if (found->has_z)
        track.z0_cm = helix->z0_cm;
    track.chi2 = found->chi2;
    track.sigma_t0_ns = sigma_of(physics, found, TF_T0, 1);
    track.sigma_phi_rad = sigma_of(physics, found, TF_PHI, 1);
    track.sigma_tan_lambda = sigma_of(physics, found, TF_TAN_LAMBDA, 1);
    track.sigma_d0_cm = sigma_of(physics, found, TF_D0, 1);
    track.sigma_z0_cm = sigma_of(physics, found, TF_Z0, 1);
    return track;
}

INLINE void describe_fit(const Physics *physics, const FoundTrack *found, const FoundFit *own, TfFit *fit)
{
    const Helix *helix = &own->helix;
    if (found->ndf >= 0) { /* or `own` was never written */
        fit->values[TF_PHI] = azimuth_rad(helix->sin_phi, helix->cos_phi);
        fit->values[TF_CURVATURE] = helix->curvature_per_cm;
        fit->values[TF_D0] = helix->d0_cm;
        fit->values[TF_T0] = helix->t0_ns - found->helix.t0_ns;
        fit->values[TF_TAN_LAMBDA] = helix->tan_lambda;
        fit->values[TF_Z0] = helix->z0_cm;
    }
    UNROLL
    for (int32_t row = 0; row < TF_PARAMETERS; row++) {
        bool measured = is_measured(physics, found, row);
        if (!measured)
            fit->values[row] = found->ndf >= 0 && row == TF_CURVATURE ? 0 : NAN;
        UNROLL
        for (int32_t column = 0; column <= row; column++) {
            float value =
                measured && is_measured(physics, found, column) ? own->covariance[row][column] : NAN;
            fit->covariance[row][column] = fit->covariance[column][row] = value == value ? value : NAN;
        }
    }
}

/* `place` is that of the track's first hit. */
INLINE TfTrackStart start_at(const Detector *detector, const TfTrack *track, int32_t place)
{
    Wire wire = detector->wires[TUBE_OF(place)];
    TfTrackStart start = {wire.x_cm, wire.y_cm};
    if (ROW_OF(place) && track->z0_cm == track->z0_cm) { /* a wire leans little, so a rough z will do */
        float z_cm = track->z0_cm + track->tan_lambda * sqrtf(wire.x_cm * wire.x_cm + wire.y_cm * wire.y_cm);
        Lean lean = detector->leans[detector->shape == RINGS ? TUBE_OF(place) : ROW_OF(place)];
        start.x_cm += lean.dx_dz * z_cm;
        start.y_cm += lean.dy_dz * z_cm;
    }
    return start;
}

INLINE Joint joint_of(const Bunch *bunch, int32_t index)
{
    return bunch->physics.follows ? bunch->output.joints[index] : lone_joint(index);
}

/* The tracks and hits that come before a track that is reported. */
INLINE uint64_t count_before(const Bunch *bunch, const FoundTrack *found)
{
    const ChunkOutput *output = &bunch->output;
    uint64_t before = output->sums_before[bucket_of(found)];
    for (int32_t other = output->bucket_heads[bucket_of(found)] - 1; other >= 0;
         other = output->found[other].next - 1) {
        Joint joint = joint_of(bunch, other);
        if (output->found[other].order < found->order && joint.first == other)
            before += (uint64_t)1 << 32 | (uint64_t)(output->found[other].hit_count + joint.later_hits);
    }
    return before;
}

/* Later arcs follow the first in the order of their radii, and then come the other pieces. */
INLINE float place_of_piece(const FollowCuts *cuts, const FoundTrack *first, const FoundTrack *piece)
{
    return is_later_arc(cuts, first, piece) ? magnitude(piece->helix.curvature_per_cm) : 1e3f;
}

INLINE bool comes_before(const FollowCuts *cuts, const FoundTrack *first, const FoundTrack *one,
                         const FoundTrack *other)
{
    float place = place_of_piece(cuts, first, one), other_place = place_of_piece(cuts, first, other);
    return place < other_place || (place == other_place && one->order < other->order);
}

/* The hits of a track that come before those of one of its later pieces. */
INLINE int32_t hits_before_piece(const Bunch *bunch, int32_t first, const FoundTrack *found)
{
    const ChunkOutput *output = &bunch->output;
    int32_t before = output->found[first].hit_count;
    for (int32_t piece = output->joints[first].later_pieces - 1; piece >= 0;
         piece = output->joints[piece].next - 1)
        if (comes_before(&bunch->physics.follow, &output->found[first], &output->found[piece], found))
            before += output->found[piece].hit_count;
    return before;
}

INLINE void place_track(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const ChunkHeader *header = bunch->chunk.header;
    FoundTrack found = output->found[index];
    Joint joint = joint_of(bunch, index);
    if (joint.first < 0) {
        output->found[index].first_placed_hit = -1;
        return;
    }
    uint64_t before = count_before(bunch, &output->found[joint.first]);
    if (joint.first == index) {
        TfTrack track = describe_track(&bunch->physics, header->origin_ns, &found, (uint32_t)before);
        track.event_id =
            bunch->physics.classic ? 0 : found.seed_ticks; /* for finder/events/event_builder.c */
        track.n_hits += joint.later_hits;
        if (joint.later_hits >= bunch->physics.follow.first_arc_hits &&
            may_be_arc(&bunch->physics.follow, &found))
            track.kind = TF_TRACK_CURLER;
        output->tracks[before >> 32] = track;
        if (bunch->physics.particles)
            output->reported[before >> 32] = index;
        if (bunch->physics.track_details || bunch->physics.particle_details)
            output->starts[before >> 32] = start_at(
                &bunch->detector, &track, bunch->chunk.ordered[output->found_hits[found.first_hit]].place);
        if (bunch->physics.track_details) {
            TfTrackDetail *detail = &output->details[before >> 32];
            describe_fit(&bunch->physics, &found, &output->found_details[index].reported, &detail->reported);
            describe_fit(&bunch->physics, &found, &output->found_details[index].free, &detail->free);
        }
    } else {
        before += (uint64_t)hits_before_piece(bunch, joint.first, &found);
    }
    output->found[index].first_placed_hit = (int32_t)(uint32_t)before;
}

INLINE void place_hits(const Bunch *bunch, Step step, int32_t item, Portion portion)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *found = &output->found[track_in_order(bunch, item)];
    const int32_t from = found->first_hit, to = found->first_placed_hit,
                  count = to < 0 ? 0 : found->hit_count;
    NO_UNROLL
    for (int32_t first = portion.first; bunch->physics.hit_lists && first < count;
         first += LOADS_AT_ONCE * portion.stride) {
        int32_t rows[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            rows[i] =
                bunch->chunk
                    .raw_index[output->found_hits[from + earlier(first + i * portion.stride, count - 1)]];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            if (first + i * portion.stride < count)
                output->hit_ids[to + first + i * portion.stride] = bunch->chunk.header->first_id + rows[i];
    }
    NO_UNROLL
    for (int32_t i = portion.first; bunch->physics.hit_details && i < count; i += portion.stride) {
        TfHitDetail hit = output->found_hit_details[from + i];
        hit.tube_id = TUBE_OF(bunch->chunk.ordered[output->found_hits[from + i]].place);
        output->hit_details[to + i] = hit;
    }
}

#endif
