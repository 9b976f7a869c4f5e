/* Stubs: touching hits, close in time, that no helix explains. Most are electrons of a few MeV/c that
 * spiral along the tubes. */
#ifndef FOLLOW_CLUSTERS_H
#define FOLLOW_CLUSTERS_H

#include "finder/stages/hits/neighbours.h"
#include "finder/stages/select/free_fits.h"

enum { MAX_CLUSTER_HITS = 96 };

INLINE bool find_stub_seed_wants(const Bunch *bunch, Step step, int32_t hit)
{
    (void)step;
    return !bunch->taken[hit];
}

INLINE Window stub_window(const Bunch *bunch, int32_t seed_hit)
{
    Window window = neighbour_window(bunch, seed_hit);
    window.from_ticks = window.seed_ticks - ticks_of(bunch->physics.follow.stub_before_ns);
    window.to_ticks = window.seed_ticks + ticks_of(bunch->physics.drift.wall_ns + 3.0f);
    return window;
}

/* A cluster grows from its earliest hit. */
INLINE void find_stub_seed(const Bunch *bunch, Step step, int32_t seed_hit)
{
    Window window = stub_window(bunch, seed_hit);
    int32_t tube = TUBE_OF(bunch->hits[seed_hit].place), neighbours = 0, first = 0;
    Touching touching = touching_entries(bunch, &window, tube);
    NO_UNROLL
    for (int32_t i = 0; i < touching.ends[2]; i++) {
        Entry entry = touching_entry(bunch, &touching, i);
        bool counts = is_free_in_window(&window, entry.key) & (entry.label >> 16 != tube);
        neighbours += counts;
        first = earlier(first, counts ? window.oldest_from_seed + (entry.label & 0xffff) : 0);
    }
    bool is_seed = neighbours >= 2 && !first;
    int32_t index = append(bunch, step.pass, LIST_STUB_SEEDS, is_seed);
    if (is_seed && index >= 0)
        bunch->stub_seeds[index] = seed_hit;
}

INLINE void find_cluster(const Bunch *bunch, Step step, int32_t item)
{
    const Physics *physics = &bunch->physics;
    const FollowCuts *cuts = &physics->follow;
    int32_t seed_hit = bunch->stub_seeds[item];
    Window window = stub_window(bunch, seed_hit);
    uint64_t listed = 1; /* a bit for each hit, of which those 64 apart share one */
    int32_t hits[MAX_CLUSTER_HITS], count = 1, contacts = 0, foreign = 0;
    hits[0] = seed_hit;
    NO_UNROLL
    for (int32_t next = 0; next < count; next++) {
        int32_t tube = TUBE_OF(bunch->hits[hits[next]].place);
        Touching touching = touching_entries(bunch, &window, tube);
        bool touches_track = false;
        NO_UNROLL
        for (int32_t i = touching.ends[2] - 1, last_tube = tube; i >= 0; i--) {
            Entry entry = touching_entry(bunch, &touching, i);
            /* One hit for each tube: its last in the window. */
            if (!is_in_window(&window, entry.key) || entry.label >> 16 == tube ||
                entry.label >> 16 == last_tube)
                continue;
            last_tube = entry.label >> 16;
            int32_t hit = seed_hit + window.oldest_from_seed + (entry.label & 0xffff);
            if (entry.key & 1) {
                touches_track = true;
                continue;
            }
            contacts++;
            uint64_t bit = (uint64_t)1 << ((hit - seed_hit) & 63);
            int32_t at = listed & bit && hit > seed_hit ? count - 1 : -1;
            while (at >= 0 && hits[at] != hit)
                at--;
            if (at < 0 && hit > seed_hit && count < MAX_CLUSTER_HITS) {
                hits[count++] = hit;
                listed |= bit;
            }
        }
        foreign += touches_track;
    }
    float score = mad(cuts->stub_contact_gain, (float)(contacts - 2 * count),
                      mad(-cuts->stub_foreign_cost, (float)foreign, (float)count));
    score *= ROW_OF(bunch->hits[seed_hit].place) ? cuts->skewed_stub_share : 1.0f;
    if (count < MIN_TRACK_HITS || score < physics->passes[step.pass].min_score)
        return;
    /* The earliest of n hits comes about this long after the particle. */
    float t0_ns = -physics->drift.wall_ns * 0.3f / (float)count;
    Course course = {{0, 0, 0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 0, 0}, 0.0f, 0.0f};
    Fit fit = add_free_fit(bunch, step, seed_hit, 0, course, t0_ns, score, count, 1);
    for (int32_t i = 0; i < fit.hit_count; i++)
        enter_hit(bunch, step, &fit, i, hits[i]);
}

#endif
