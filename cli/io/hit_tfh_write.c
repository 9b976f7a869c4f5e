#include "cli/io/hit_source.h"
#include "cli/io/hit_tfh.h"
#include "finder/base/clones.h"
#include "finder/base/error.h"
#include "finder/base/parallel.h"

#include <inttypes.h>

bool start_tfh(const HitWriter *writer, TfError *error)
{
    ((HitTfh *)writer->state)->layout = writer->layout.sides & WITH_EDEPS ? EDEP_LAYOUT : PLAIN_LAYOUT;
    return (writer->layout.kind == TF_STREAM && !(writer->layout.sides & ~(WITH_IDS | WITH_EDEPS))) ||
           fail(error, ".tfh holds only a stream; write these hits as .npy");
}

ALSO_FOR("avx2") static void seal_block(int layout, size_t hit_count, bool is_last, Block *block)
{
    memcpy(block->signature, SIGNATURE, sizeof block->signature);
    block->layout = (uint8_t)layout;
    block->is_last = is_last;
    block->hit_count = htole16((uint16_t)hit_count);
    block->checksum = htole64(checksum_of(block));
}

static bool close_block(HitTfh *tfh, bool is_last, TfError *error)
{
    Block *block = array_extend(&tfh->blocks, 1, sizeof *block, error);
    if (!block)
        return false;
    *block = tfh->open;
    seal_block(tfh->layout, tfh->open_hits, is_last, block);
    tfh->open = (Block){0};
    tfh->open_hits = 0;
    return true;
}

static size_t bytes_of_blocks(const void *blocks, size_t begin, size_t end)
{
    (void)blocks;
    return (end - begin) * sizeof(Block);
}

static char *copy_blocks(const void *blocks, size_t begin, size_t end, char *to)
{
    return mempcpy(to, (const Block *)blocks + begin, (end - begin) * sizeof(Block));
}

static bool write_closed_blocks(const HitWriter *writer, TfError *error)
{
    Array *blocks = &((HitTfh *)writer->state)->blocks;
    size_t count = blocks->count;
    blocks->count = 0;
    return row_file_write(writer->file, count, &(RowFormat){blocks->items, bytes_of_blocks, copy_blocks},
                          error);
}

/* NULL, or why a word cannot hold the hit exactly. */
static inline const char *misfit(const HitWriter *writer, size_t index)
{
    TfHit hit = writer->batch.hits[index];
    return written_label(writer, SIDE_ID, index) != writer->hit_count + (int64_t)index
               ? "its hit_id is not its row number; --columns hit_id= drops the ids"
           : hit.tube_id > UINT16_MAX   ? "its tube_id is over 65535; write .npy"
           : hit.time_frac_as % STEP_AS ? "its time is no multiple of 1/64 ps; round the times, or write .npy"
                                        : NULL;
}

static inline uint64_t word_of(TfHit hit, uint64_t origin_ns)
{
    return ((uint64_t)hit.time_ns - origin_ns) << 32 | hit.time_frac_as / STEP_AS << 16 |
           (uint32_t)hit.tube_id;
}

static inline void put_energies(const float *edep_kev, size_t count, uint32_t *to)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &edep_kev[i], sizeof bits);
        to[i] = htole32(bits);
    }
}

/* Adds the batch's hits from `first` on to the `filled` of a block, for as long as they fit. Returns how
 * many. */
ALSO_FOR("avx2")
static size_t fill_block(const HitWriter *writer, size_t first, size_t filled, Block *restrict block)
{
    const int layout = ((const HitTfh *)writer->state)->layout;
    const TfHit *hits = writer->batch.hits + first;
    if (!filled) { /* rows may lag as well as lead */
        block->origin_ns = htole64((uint64_t)hits->time_ns - TIME_SPAN_NS / 2);
        block->hits_before = htole64((uint64_t)writer->hit_count + first);
    }
    const uint64_t origin_ns = le64toh(block->origin_ns);
    size_t room = block_capacity(layout) - filled, left = writer->batch.count - first;
    size_t count = room < left ? room : left;
    uint64_t doubts = writer->batch.hit_ids != NULL;
#pragma omp simd reduction(| : doubts)
    for (size_t i = 0; i < count; i++) {
        uint64_t time_ns = (uint64_t)hits[i].time_ns - origin_ns;
        uint32_t steps = hits[i].time_frac_as / STEP_AS, tube_id = (uint32_t)hits[i].tube_id;
        doubts |= time_ns >> 32 | tube_id >> 16 | (hits[i].time_frac_as - steps * STEP_AS);
        block->words[filled + i] = htole64(word_of(hits[i], origin_ns));
    }
    if (doubts) {
        size_t fitting = 0;
        while (fitting < count && (uint64_t)hits[fitting].time_ns - origin_ns < TIME_SPAN_NS &&
               !misfit(writer, first + fitting))
            fitting++;
        memset(&block->words[filled + fitting], 0, (count - fitting) * sizeof *block->words);
        count = fitting;
    }
    if (layout == EDEP_LAYOUT)
        put_energies(writer->batch.edep_kev + first, count, block->edep_bits + filled);
    return count;
}

/* On all threads, up to the first that is not full. At least one hit is left for the open block. */
static bool add_full_blocks(const HitWriter *writer, size_t *next, TfError *error)
{
    HitTfh *tfh = writer->state;
    const size_t hits = block_capacity(tfh->layout), count = (writer->batch.count - *next - 1) / hits;
    Block *blocks = array_extend(&tfh->blocks, count, sizeof *blocks, error);
    if (!blocks)
        return false;
    size_t full = count;
#pragma omp parallel for reduction(min                                                                       \
                                   : full)                                                                   \
    num_threads(slice_count(count *hits, LEAST_SLICE_HITS, writer->threads))
    for (size_t i = 0; i < count; i++)
        if (fill_block(writer, *next + i * hits, 0, &blocks[i]) == hits)
            seal_block(tfh->layout, hits, false, &blocks[i]);
        else if (i < full)
            full = i;
    tfh->blocks.count -= count - full;
    *next += full * hits;
    return true;
}

bool write_tfh(const HitWriter *writer, TfError *error)
{
    HitTfh *tfh = writer->state;
    for (size_t next = 0, closed = 0; next < writer->batch.count; closed++) {
        size_t added = fill_block(writer, next, tfh->open_hits, &tfh->open);
        tfh->open_hits += added;
        if ((next += added) == writer->batch.count)
            break;
        const char *fault = misfit(writer, next);
        if (fault)
            return fail(error, ".tfh cannot hold the hit in row %" PRId64 ": %s",
                        writer->hit_count + (int64_t)next, fault);
        if (!close_block(tfh, false, error) || (!closed && !add_full_blocks(writer, &next, error)))
            return false;
    }
    return write_closed_blocks(writer, error);
}

typedef struct {
    const HitCopies *copies;
    const uint64_t *words; /* of the original, with times from 0 that wrap around */
    int layout;
    int64_t first_hit;
} Copying;

static inline void copy_into_block(const Copying *copying, int64_t first_hit, Block *restrict block)
{
    const HitBuffer *original = copying->copies->original;
    const size_t hits = block_capacity(copying->layout);
    const uint64_t period_ns = (uint64_t)copying->copies->period_ns;
    size_t from = (size_t)first_hit % original->count;
    uint64_t shift_ns = (size_t)first_hit / original->count * period_ns;
    const uint64_t origin_ns = (uint64_t)original->hits[from].time_ns + shift_ns - TIME_SPAN_NS / 2;
    block->origin_ns = htole64(origin_ns);
    block->hits_before = htole64((uint64_t)first_hit);
    for (size_t filled = 0, count = 0; filled < hits; filled += count, from = 0, shift_ns += period_ns) {
        count = original->count - from < hits - filled ? original->count - from : hits - filled;
        const uint64_t *words = copying->words + from;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            block->words[filled + i] = htole64(words[i] + ((shift_ns - origin_ns) << 32));
        if (copying->layout == EDEP_LAYOUT)
            put_energies(original->edep_kev + from, count, block->edep_bits + filled);
    }
}

ALSO_FOR("avx2") static char *make_blocks(const void *context, size_t begin, size_t end, char *to)
{
    const Copying *copying = context;
    const size_t hits = block_capacity(copying->layout);
    for (size_t i = begin; i < end; i++, to += sizeof(Block)) {
        copy_into_block(copying, copying->first_hit + (int64_t)(i * hits), (Block *)to);
        seal_block(copying->layout, hits, false, (Block *)to);
    }
    return to;
}

static bool all_copies_fit(const HitCopies *copies)
{
    const HitBuffer *original = copies->original;
    const HitWriter trial = {.batch = hit_buffer_part(original, 0, original->count)};
    bool fit = original->count && !trial.batch.hit_ids && !original->first_id &&
               copies->period_ns < TIME_SPAN_NS / 2 / (int64_t)(BLOCK_HITS / original->count + 2);
    for (size_t i = 0; fit && i < original->count; i++)
        fit = !misfit(&trial, i);
    return fit;
}

bool hit_copies_write_tfh(const HitCopies *copies, HitWriter *writer, TfError *error)
{
    enum { BLOCKS_AT_ONCE = 4096 };
    HitTfh *tfh = writer->state;
    const HitBuffer *original = copies->original;
    int64_t step = BLOCKS_AT_ONCE * (int64_t)block_capacity(tfh->layout);
    if (copies->hit_count - writer->hit_count <= step || (!writer->hit_count && !all_copies_fit(copies)))
        return true;
    if (!tfh->repeated_words) {
        if (!(tfh->repeated_words = reallocate(NULL, original->count, sizeof(uint64_t), error)))
            return false;
        for (size_t i = 0; i < original->count; i++)
            tfh->repeated_words[i] = word_of(original->hits[i], 0);
    }
    RowFormat format = {&(Copying){copies, tfh->repeated_words, tfh->layout, writer->hit_count},
                        bytes_of_blocks, make_blocks};
    bool ok = row_file_write(writer->file, BLOCKS_AT_ONCE, &format, error);
    writer->hit_count += step;
    return ok;
}

bool finish_tfh(const HitWriter *writer, TfError *error)
{
    return close_block(writer->state, true, error) && write_closed_blocks(writer, error);
}
