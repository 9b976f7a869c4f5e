/* Whether two tracks are arcs of one curler, by their circles alone. Its circle shrinks from turn to turn,
 * but the centre hardly moves. */
#ifndef SELECT_ARCS_H
#define SELECT_ARCS_H

#include "finder/stages/fit/helix.h"

typedef struct {
    float x_cm, y_cm, radius_cm;
    int32_t t0_ticks;
    bool is_sound; /* it has hits enough to speak for the others */
    bool may_curl; /* it does, or is too flat to have left along the beam */
    bool is_prompt, has_z;
    bool moves_on; /* far along the beam, in one turn */
} Turn;

INLINE bool is_tight(const FollowCuts *cuts, float curvature_per_cm)
{
    return magnitude(curvature_per_cm) * cuts->arc_radius_cm > 1.0f;
}

INLINE bool may_be_arc(const FollowCuts *cuts, const FoundTrack *found)
{
    return found->ndf >= 0 && is_tight(cuts, found->helix.curvature_per_cm);
}

INLINE Turn turn_of(const FollowCuts *cuts, const FoundTrack *found)
{
    const Helix *helix = &found->helix;
    float radius_cm = 1.0f / helix->curvature_per_cm, centre_cm = helix->d0_cm + radius_cm;
    Turn own = {-centre_cm * helix->sin_phi,
                centre_cm * helix->cos_phi,
                magnitude(radius_cm),
                found->seed_ticks + whole(clamp(helix->t0_ns, -1e3f, 1e3f) * TICKS_PER_NS),
                found->hit_count >= cuts->sound_arc_hits,
                found->kind == TF_TRACK_CURLER || magnitude(helix->tan_lambda) < cuts->arc_tan_lambda,
                found->kind == TF_TRACK_PROMPT,
                found->has_z != 0,
                found->has_z && magnitude(radius_cm * helix->tan_lambda) > cuts->arc_cm_per_rad};
    return own;
}

/* Whether `first` can be an earlier arc of the same curler. Without times, the wider one is the earlier. */
INLINE bool leads_to(const Physics *physics, Turn first, Turn next)
{
    const FollowCuts *cuts = &physics->follow;
    float later_ns = physics->t0_known ? 0.0f : (float)(next.t0_ticks - first.t0_ticks) / TICKS_PER_NS;
    bool is_earlier = physics->t0_known ? first.radius_cm > next.radius_cm : later_ns > 0.0f;
    /* A short arc is more often a stray piece than the opening, even where it points at the target. */
    bool comes_first = first.is_sound && (is_earlier || !next.is_sound);
    /* Two particles that leave the target back to back share a circle too. And one that has moved on cannot
     * point at the target again. */
    bool are_two = first.is_prompt && next.is_prompt &&
                   (magnitude(later_ns) < cuts->twins_ns || (first.moves_on && next.has_z));
    return comes_first && !are_two && (first.may_curl || (next.is_sound && next.may_curl)) &&
           magnitude(later_ns) < cuts->arc_ns &&
           lesser(first.radius_cm, next.radius_cm) >
               cuts->arc_shrinking * greater(first.radius_cm, next.radius_cm);
}

/* The square of the distance between the centres, where `first` can lead to `next`; else a long way. */
INLINE float arc_shift_cm2(const Physics *physics, const FoundTrack *first, const FoundTrack *next)
{
    const FollowCuts *cuts = &physics->follow;
    if (!may_be_arc(cuts, first) || !may_be_arc(cuts, next))
        return 1e6f;
    Turn one = turn_of(cuts, first), other = turn_of(cuts, next);
    return leads_to(physics, one, other) ? square(one.x_cm - other.x_cm) + square(one.y_cm - other.y_cm)
                                         : 1e6f;
}

/* Whether a piece that is joined to `first` is another arc of it, whose own fit can be trusted. */
INLINE bool is_other_arc(const FollowCuts *cuts, const FoundTrack *first, const FoundTrack *piece)
{
    return may_be_arc(cuts, first) && may_be_arc(cuts, piece) && piece->hit_count >= cuts->first_arc_hits;
}

/* And whether the search has taken it to fly the same way, so that it can follow in the list of hits. */
INLINE bool is_later_arc(const FollowCuts *cuts, const FoundTrack *first, const FoundTrack *piece)
{
    return is_other_arc(cuts, first, piece) &&
           first->helix.curvature_per_cm * piece->helix.curvature_per_cm > 0.0f;
}

#endif
