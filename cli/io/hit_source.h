/* Hits as the finder needs them: in order, without exact repeats, and from the part of a file that matters.
 */
#ifndef IO_HIT_SOURCE_H
#define IO_HIT_SOURCE_H

#include "cli/io/hit_files.h"

/* A key is a hit's whole ns, or by event its event_id. */
typedef struct {
    int64_t begin, end;
} KeyRange;

/* Stops at the ends of int64_t. */
KeyRange key_range_widened(KeyRange range, int64_t margin);

/* The stretch that holds these keys and a hit on each side, if no row lags by more than `window`.
 * The stretches of adjacent ranges overlap, so that any row that does lag more shows in one of them.
 * False if the file must be read whole: it is packed, plainly out of order, or has a bad row.
 * Either way the files must be rewound or given a stretch next. */
bool hit_find_stretch(HitFiles *files, KeyRange range, int64_t window, Stretch *stretch);

#define ANY_DISORDER UINT64_MAX
#define NO_LATE_HIT SIZE_MAX

typedef struct {
    size_t repeats;    /* dropped; of each set of equal hits, the lowest id stays */
    size_t late_index; /* the first hit that is out of order past the window, or NO_LATE_HIT */
    uint64_t lateness; /* how far it is behind an earlier one */
} HitOrder;

/* Sorts the hits and drops exact repeats. `window` is in whole ns, or in events for a by-event kind. A late
 * hit leaves the buffer of no further use. */
bool hit_order(HitBuffer *buffer, uint64_t window, int threads, HitOrder *order, TfError *error);

/* How many hits of an ordered buffer are final: no hit within the window can yet precede or repeat them. */
size_t hit_order_settled(const HitBuffer *buffer, uint64_t window);

enum { DEFAULT_BATCH_HITS = 1 << 22, DEFAULT_WINDOW_NS = 10000 };
enum { MAX_HELD_HITS = 1 << 24 }; /* of one event, or within the window */

/* All may be zero. */
typedef struct {
    HitReaderOptions reader;
    const char *const *more_paths; /* the files that follow the first, ended by NULL */
    /* How far a stream's hit may lag behind an earlier row and still be put in place on the way. Past that, a
     * regular file is sorted in memory, and a pipe gets an error. */
    int64_t window_ns;
    bool never_restart;      /* for output that cannot be taken back: reads a regular file through first */
    size_t batch_hits;       /* batches start small and grow to about this; 0: DEFAULT_BATCH_HITS */
    size_t sort_limit_bytes; /* 0: half of memory_limit_bytes() */
    bool reports_pauses;     /* else only a live source has HIT_SOURCE_PAUSE */
    bool drops_ids;          /* no batch has hit_ids */
    bool drops_energies;     /* as for hit_files_new */
    /* Drops bad rows, and hands on the others as they come, for the caller to put in order. The files are
     * opened in the background, so their kind is known only from the first step on. */
    bool is_live;
    /* Where the file allows, leaves out most hits outside the range; a stream's has this margin. */
    bool seeks;
    KeyRange range;
    int64_t margin_ns;
} HitSourceOptions;

/* Cuts all keys into `count` ranges with about as many hits each, and gives one of them. The cuts depend
 * on the files alone, which must be regular ones, with rows in any order. */
bool hit_shard_keys(const char *path, const HitSourceOptions *options, int64_t index, int64_t count,
                    KeyRange *range, TfError *error);

typedef enum {
    HIT_SOURCE_BATCH,   /* never empty, and never splits an event or the hits of one time */
    HIT_SOURCE_RESTART, /* the file is unordered: forget the batches so far; the next call starts over */
    HIT_SOURCE_PAUSE,   /* a pipe has no batch ready, and its horizon or, if live, its drops have moved on */
    HIT_SOURCE_END,
    HIT_SOURCE_FAILED
} HitSourceStep;

/* As of the latest step. */
typedef struct {
    int64_t hits, repeats; /* delivered, and dropped */
    bool sorted_in_memory, seeked;
    int64_t first_key, last_key; /* of the hits delivered */
    double progress;             /* from 0 to 1; negative for a pipe */
    int64_t horizon;             /* at a pause: no hit to come has a lower time_ns or, by event, event_id */
    /* Of a live source: */
    bool is_tidy; /* the latest batch is known to be in order, and without repeats */
    int64_t dropped[DROP_CAUSES];
    uint64_t unhurried_ns; /* since the batch before; 0 if this one was begun with a large backlog */
} HitSourceCounts;

/* Reads ahead on its own thread. */
typedef struct HitSource HitSource;

/* "-" is standard input. */
HitSource *hit_source_open(const char *path, const HitSourceOptions *options, TfError *error);
TfHitKind hit_source_kind(const HitSource *source);
bool hit_source_can_rewind(const HitSource *source);
bool hit_source_may_restart(const HitSource *source);

/* The batch is valid until the next call. Any batch may or may not have hit_ids. */
HitSourceStep hit_source_next(HitSource *source, TfHits *batch, TfError *error);
HitSourceCounts hit_source_counts(const HitSource *source);

/* For a live source. Ends the latest batch's life, and tells whether the next step has come within that time.
 */
bool hit_source_wait(HitSource *source, uint64_t most_ns);
bool hit_source_has_unread(HitSource *source);
/* Reads no further. The batches that were read ahead still come, and then the end. */
void hit_source_stop(HitSource *source);

/* At any time, even while a pipe is silent. Takes NULL. */
void hit_source_close(HitSource *source);

/* A whole file or pipe at once, for hit_buffer_view or hit_copies_lay_out. Free it with hit_buffer_release.
 */
bool hit_source_load(const char *path, const HitSourceOptions *options, HitBuffer *hits, int64_t *repeats,
                     TfError *error);

/* Copies of some hits laid end to end, as one long run at the same rate. Copy k is the original shifted by k
 * of each period. */
typedef struct {
    const HitBuffer *original;
    int64_t hit_count;     /* of all copies */
    int64_t period_ns;     /* the span plus one mean spacing, rounded up; 0 for by-event kinds */
    int64_t period_events; /* the range of event ids; 0 for a stream */
    int64_t period_ids;    /* the range of hit ids */
} HitCopies;

/* Fails if a time or an id would overflow. `original` must outlive the plan. */
bool hit_copies_plan(const HitBuffer *original, int64_t copy_count, HitCopies *copies, TfError *error);

/* Replaces the contents of `buffer`, which is zeroed or from an earlier call, with hits `first` to
 * `first + count` of the long run. `batch` is their view, for a caller who goes through the run in order. */
bool hit_copies_lay_out(const HitCopies *copies, int64_t first, size_t count, int threads, HitBuffer *buffer,
                        TfHits *batch, TfError *error);

/* Lays copies out straight into the blocks of a .tfh, which spares two trips through memory. Each call moves
 * writer->hit_count on by some whole blocks, until it leaves the rest, which may be all, to hit_writer_write.
 */
bool hit_copies_write_tfh(const HitCopies *copies, HitWriter *writer, TfError *error);

/* The machine's memory, or less where a container or a batch job has a limit. */
size_t memory_limit_bytes(void);

/* The least limit of the control groups that `list_path` names, and of those above them; SIZE_MAX if there is
 * none. */
size_t control_group_limit_bytes(const char *list_path, const char *mount_path);

#endif
