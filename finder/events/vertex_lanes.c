/* Deals the waiting events, and then their pairs of tracks, to the lanes of a vector. The Makefile compiles
 * this once for each instruction set. */
#include "finder/events/primary_vertex.h"
#include "finder/events/v0_search.h"
#include "finder/events/vertices.h"

#if LANES == 16
#define FIT_WAITING fit_waiting_avx512
#elif LANES == 8
#define FIT_WAITING fit_waiting_avx2
#else
#define FIT_WAITING fit_waiting_plain
#endif

enum { SIZE_CLASSES = 32, CACHE_LINE_BYTES = 64 };

/* An event that is short of tracks repeats its last, which does not count. */
static size_t member_index(const WaitingEvent *event, size_t leg)
{
    return event->first + (leg < event->count ? leg : event->count - 1);
}

/* Of each event's member with this number. */
static void note_rings(Vertices *vertices, const TfSettings *settings,
                       const WaitingEvent *const events[WIDTH], size_t number, const Leg *leg)
{
    const TfTarget *target = &settings->target;
    const Trajectory *trajectory = &leg->trajectory;
    Weights weights = weigh(leg, target->diameter_cm * target->diameter_cm / 16, 0);
    Doubles left_cm = trajectory->values[D0] + trajectory->radius_cm,
            chi2 = chi2_at(&weights, all_of(target->z_cm));
    Doubles x_cm = -left_cm * trajectory->direction.y, y_cm = left_cm * trajectory->direction.x;
    Doubles half_slope = weights.per_cm2[ALONG_Z] * (target->z_cm - weights.z_cm);
    Doubles off_x_cm = x_cm - target->x_cm, off_y_cm = y_cm - target->y_cm;
    Doubles power_cm2 =
        off_x_cm * off_x_cm + off_y_cm * off_y_cm - trajectory->radius_cm * trajectory->radius_cm;
    Doubles pt_gev = size_of(TF_GEV_PER_TESLA_CM * settings->field_tesla * trajectory->radius_cm);
    Doubles pz_gev = pt_gev * trajectory->values[TAN_LAMBDA], p_gev2 = pt_gev * pt_gev + pz_gev * pz_gev,
            pz_variance_gev2 = pt_gev * pt_gev * trajectory->covariance[TAN_LAMBDA][TAN_LAMBDA];
    Doubles pion_gev = root_of(p_gev2 + PION_MASS_GEV * PION_MASS_GEV),
            proton_gev = root_of(p_gev2 + PROTON_MASS_GEV * PROTON_MASS_GEV);
    EACH_DOUBLE (lane) {
        const size_t index = member_index(events[lane], number);
        ((Ring *)vertices->rings.items)[index] =
            (Ring){x_cm[lane],
                   y_cm[lane],
                   trajectory->radius_cm[lane],
                   chi2[lane],
                   half_slope[lane],
                   weights.per_cm2[ALONG_Z][lane],
                   power_cm2[lane],
                   (float)pz_gev[lane],
                   (float)pz_variance_gev2[lane],
                   {(float)pion_gev[lane], (float)proton_gev[lane]},
                   member_of(&vertices->list, index).track->charge & (int32_t)trajectory->has_z[lane],
                   (int32_t)(events[lane] - (const WaitingEvent *)vertices->waiting.items)};
    }
}

/* A GPU's results are in no cache. Unless this is inlined, gcc takes it for one without effect. */
INLINE void fetch_bytes(const void *first, size_t count)
{
    UNROLL
    for (size_t offset = 0; offset < count + CACHE_LINE_BYTES / 2; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)first + (offset < count ? offset : count - 1), 0, 2);
}

/* With what its V0s and the trigger will read. */
INLINE void fetch_member(Member member)
{
    fetch_bytes(&member.track->t0_ns, offsetof(TfTrack, sigma_t0_ns));
    fetch_bytes(member.fit, sizeof *member.fit);
    if (member.start)
        __builtin_prefetch(member.start, 0, 2);
    if (member.particle)
        fetch_bytes(member.particle, offsetof(TfParticle, direction_probability));
}

/* Meanwhile it fetches the tracks of the next WIDTH `events`. */
static bool fit_events(Vertices *vertices, const TfSettings *settings,
                       const WaitingEvent *const events[2 * WIDTH], TfError *error)
{
    const EventList *list = &vertices->list;
    const TfTarget *target = &settings->target;
    const Doubles centre_cm[AXES] = {all_of(target->x_cm), all_of(target->y_cm), all_of(target->z_cm)};
    size_t count = 0;
    EACH_DOUBLE (lane)
        count = events[lane]->count > count ? events[lane]->count : count;
    char *bytes = array_reset(&vertices->legs, count * sizeof(Leg) + sizeof(Doubles), 1, error);
    if (!bytes)
        return false;
    Leg *legs = (Leg *)(bytes + -(uintptr_t)bytes % sizeof(Doubles)); /* malloc aligns too little */
    for (size_t i = 0; i < count; i++) {
        const TfFit *fits[WIDTH];
        Mask is_there = {0};
        EACH_DOUBLE (lane) {
            is_there[lane] = -(i < events[lane]->count);
            fits[lane] = member_of(list, member_index(events[lane], i)).fit;
        }
        trajectory_from(fits, &legs[i].trajectory);
        legs[i].is_there = is_there & legs[i].trajectory.has_circle;
        for (int32_t lane = 0; lane < WIDTH; lane++)
            fetch_member(member_of(list, member_index(events[WIDTH + lane], i)));
    }
    aim_legs(legs, count, centre_cm);
    pass_legs(legs, count);
    for (size_t i = 0; settings->v0s && i < count; i++)
        note_rings(vertices, settings, events, i, &legs[i]);
    if (!settings->events || !settings->primary_vertices || count < 2)
        return true;
    VertexFit fit;
    Mask found = fit_primary_vertex(target, vertices->cuts, legs, count, &fit);
    for (int32_t lane = 0; lane < WIDTH; lane++)
        if (found[lane] && events[lane]->row != NO_ROW) {
            TfEvent *event = (TfEvent *)vertices->events.items + events[lane]->row;
            event->n_vertex_tracks = (int32_t)fit.tracks[lane];
            event->vertex = vertex_of(&fit, lane);
        }
    return true;
}

static size_t size_class(const WaitingEvent *event)
{
    return event->count < SIZE_CLASSES ? SIZE_CLASSES - 1 - event->count : 0;
}

/* Events of one size share a vector, so that few lanes idle. The large ones go first, so that each vector has
 * a step for every track that it fetches. */
static bool fit_all_events(Vertices *vertices, const TfSettings *settings, TfError *error)
{
    const WaitingEvent *waiting = vertices->waiting.items;
    size_t count = vertices->waiting.count, starts[SIZE_CLASSES + 1] = {0};
    const WaitingEvent **by_size =
        (const WaitingEvent **)array_reset(&vertices->by_size, count + 2L * WIDTH, sizeof(void *), error);
    if (!by_size)
        return false;
    for (size_t i = 0; i < count; i++)
        starts[size_class(&waiting[i]) + 1]++;
    for (size_t size = 1; size < SIZE_CLASSES; size++)
        starts[size] += starts[size - 1];
    for (size_t i = 0; i < count; i++)
        by_size[starts[size_class(&waiting[i])]++] = &waiting[i];
    for (size_t i = count; i < count + 2L * WIDTH; i++)
        by_size[i] = by_size[i - 1];
    for (size_t i = 0; i < count; i += WIDTH)
        if (!fit_events(vertices, settings, by_size + i, error))
            return false;
    return true;
}

bool FIT_WAITING(Vertices *vertices, const TfSettings *settings, TfError *error)
{
    return array_reset(&vertices->rings, vertices->next_member, sizeof(Ring), error) &&
           fit_all_events(vertices, settings, error) &&
           (!settings->v0s || find_v0s(vertices, settings, error));
}
