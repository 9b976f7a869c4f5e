/* Hits in memory: the arrays that go with them, a buffer that owns them, and their order. */
#ifndef BASE_HITS_H
#define BASE_HITS_H

#include "tripletfinder.h"

#include <string.h>

/* The arrays beside TfHits.hits. Whatever holds, moves, reads or writes hits loops over this list.
 * A row has a tag, the member of TfHits, its type, its column in files, and other names of that column.
 * An int64_t is a label, of any value. A float is a measurement, and is never negative; an energy may be NaN.
 */
#define HIT_SIDE_ARRAYS(ROW)                                                                                 \
    ROW(SIDE_ID, hit_ids, int64_t, "hit_id", NULL)                                                           \
    ROW(SIDE_EVENT, event_ids, int64_t, "event_id", "EvtNum")                                                \
    ROW(SIDE_DRIFT, drift_cm, float, "drift_cm", "fIsochrone isochrone")                                     \
    ROW(SIDE_EDEP, edep_kev, float, "edep_kev", NULL)

#define SIDE_TAG(tag, ...) tag,
typedef enum { HIT_SIDE_ARRAYS(SIDE_TAG) HIT_SIDES } HitSide;

/* A set of side arrays, with a bit for each. */
typedef unsigned Sides;
enum {
    WITH_IDS = 1 << SIDE_ID,
    WITH_EVENTS = 1 << SIDE_EVENT,
    WITH_DRIFTS = 1 << SIDE_DRIFT,
    WITH_EDEPS = 1 << SIDE_EDEP
};

typedef struct {
    const char *column, *aliases;
    size_t batch_offset, item_bytes;
    bool is_float;
} SideFacts;

#define SIDE_FACTS(tag, member, Type, column, aliases)                                                       \
    {column, aliases, offsetof(TfHits, member), sizeof(Type), (Type)0.5 > 0},
static inline const SideFacts *side_facts(int side)
{
    static const SideFacts facts[HIT_SIDES] = {HIT_SIDE_ARRAYS(SIDE_FACTS)};
    return &facts[side];
}

/* Unrolled, so that the facts above become constants in the loops over hits. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `side`
#define EACH_SIDE(side, sides)                                                                               \
    _Pragma("GCC unroll 8") for (int side = 0; (side) < HIT_SIDES; (side)++) if ((sides) >> (side)&1)
// NOLINTEND(bugprone-macro-parentheses)

/* Fewer hits than this are not worth a thread. */
enum { LEAST_SLICE_HITS = 1 << 15 };

/* Without a branch, which sorting would mispredict. */
static inline bool is_earlier(TfHit a, TfHit b)
{
    return (a.time_ns < b.time_ns) | ((a.time_ns == b.time_ns) & (a.time_frac_as < b.time_frac_as));
}

static inline const char *side_array(const TfHits *batch, int side)
{
    const char *array = NULL;
    memcpy((void *)&array, (const char *)batch + side_facts(side)->batch_offset, sizeof array);
    return array;
}

/* Those that hits of this kind cannot be without. */
static inline Sides sides_of_kind(TfHitKind kind)
{
    return (kind != TF_STREAM ? WITH_EVENTS : 0) | (kind == TF_EVENT_DRIFTS ? WITH_DRIFTS : 0);
}

/* Those that the batch has, but for any that belong to another kind. */
Sides sides_of_batch(const TfHits *batch, TfHitKind kind);

/* Takes up to `most` hits off the front of `rest`. */
TfHits take_piece(TfHits *rest, size_t most);

/* The owning counterpart of TfHits. It starts as zeros, but for its kind and sides. */
#define SIDE_MEMBER(tag, member, Type, ...) Type *member; // NOLINT(bugprone-macro-parentheses): a type
typedef struct {
    TfHitKind kind;
    Sides sides; /* without WITH_IDS, the ids count up from first_id, and hit_ids is only room */
    size_t count, capacity;
    int64_t first_id;
    TfHit *hits;
    union {
        struct {
            HIT_SIDE_ARRAYS(SIDE_MEMBER)
        };
        void *arrays[HIT_SIDES];
    };
} HitBuffer;

void hit_buffer_release(HitBuffer *buffer);

/* Makes room for `count` hits in all, in the buffer's own side arrays and in `more_sides`. */
bool hit_buffer_reserve(HitBuffer *buffer, size_t count, Sides more_sides, TfError *error);

/* Writes the ids out, as is needed before hits change places. */
bool hit_buffer_list_ids(HitBuffer *buffer, int threads, TfError *error);

/* Takes in `count` hits that were written past the end. Their ids count up from first_id, unless
 * `listed`: then they stand in hit_ids. */
bool hit_buffer_extend(HitBuffer *buffer, size_t count, bool listed, int64_t first_id, int threads,
                       TfError *error);

/* Copies the batch into the arrays that the buffer has. Ids that it lacks count up from first_id. */
bool hit_buffer_append(HitBuffer *buffer, const TfHits *batch, int64_t first_id, TfError *error);
bool hit_buffer_append_by(int threads, HitBuffer *buffer, const TfHits *batch, int64_t first_id,
                          TfError *error);

/* Copies within one buffer or between two. Leaves the counts alone. */
void hit_buffer_move(const HitBuffer *to, size_t to_index, const HitBuffer *from, size_t from_index,
                     size_t count, Sides sides);

/* Replaces the hits of `to` with those of `from` that start at `begin`. The two may be one. */
bool hit_buffer_carry_over(HitBuffer *to, const HitBuffer *from, size_t begin, TfError *error);

/* Hits `begin` to `end`, with ids only if the buffer lists them. */
TfHits hit_buffer_part(const HitBuffer *buffer, size_t begin, size_t end);

/* The same as a batch that follows `hits_before` others, so with ids unless they count on from those. */
bool hit_buffer_view(HitBuffer *buffer, size_t begin, size_t end, int64_t hits_before, int threads,
                     TfHits *batch, TfError *error);

static inline int64_t hit_buffer_id(const HitBuffer *buffer, size_t index)
{
    return buffer->sides & WITH_IDS ? buffer->hit_ids[index] : buffer->first_id + (int64_t)index;
}

static inline void *side_item(const HitBuffer *buffer, int side, size_t index)
{
    return (char *)buffer->arrays[side] + index * side_facts(side)->item_bytes;
}

/* One hit's values in some side arrays. */
static inline void copy_sides(const HitBuffer *to, size_t to_index, const TfHits *from, size_t from_index,
                              Sides sides)
{
    EACH_SIDE (side, sides) {
        size_t bytes = side_facts(side)->item_bytes;
        memcpy(side_item(to, side, to_index), side_array(from, side) + from_index * bytes, bytes);
    }
}

/* What hits are ordered by: the event where there are events, else the whole ns and then their fraction. */
static inline int64_t hit_key(const HitBuffer *buffer, size_t index)
{
    return buffer->event_ids ? buffer->event_ids[index] : buffer->hits[index].time_ns;
}

static inline uint32_t hit_key_fraction(const HitBuffer *buffer, size_t index)
{
    return buffer->event_ids ? 0 : buffer->hits[index].time_frac_as;
}

static inline bool hit_keys_equal(const HitBuffer *buffer, size_t one, size_t other)
{
    return hit_key(buffer, one) == hit_key(buffer, other) &&
           hit_key_fraction(buffer, one) == hit_key_fraction(buffer, other);
}

/* Tidy hits of a stream are in time order, and none repeats another. This looks at those from `begin` to
 * `end`, each against the hits before it. It also says no where very many share a time. */
bool hits_are_tidy(const TfHit *hits, size_t begin, size_t end);

/* The same for all hits up to `end`, given that those before `seam` are tidy, and so are the others. */
bool hits_join_tidily(const TfHit *hits, size_t seam, size_t end);

/* A bound on the memory that a hit takes while it is being sorted, itself included. */
#define SIDE_BYTES(tag, member, Type, ...) +sizeof(Type) // NOLINT(bugprone-macro-parentheses): a term
#define SORT_BYTES_PER_HIT (2 * (sizeof(TfHit) HIT_SIDE_ARRAYS(SIDE_BYTES)))

/* Stable, and close to linear where hits are only a little out of place. `spare` is room to work in, which
 * starts as zeros and is the caller's to release. */
bool hit_sort(HitBuffer *buffer, HitBuffer *spare, int threads, TfError *error);

#endif
