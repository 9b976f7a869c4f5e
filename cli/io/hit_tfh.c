/* Reads .tfh. Threads decode many blocks at a time. */
#include "cli/io/hit_tfh.h"

#include "finder/base/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    PIECE_BLOCKS = 16, /* a thread decodes what it has read while that is still in its cache */
    NEAR_HITS = 4      /* the quick look for repeats reaches less far back than this */
};

static void release_tfh(void *tfh)
{
    free(((HitTfh *)tfh)->blocks.items);
    free(((HitTfh *)tfh)->repeated_words);
}

static bool fail_as_corrupt(const HitReader *reader, int64_t index, const char *cause, TfError *error)
{
    return fail(error, "%s: is corrupt: the block at byte %" PRId64 " %s", input_name(reader->input),
                index * (int64_t)sizeof(Block), cause);
}

static bool fail_as_cut(const HitReader *reader, TfError *error)
{
    return fail(error, "%s: is cut off, or has other data after its hits: it does not end with a last block",
                input_name(reader->input));
}

static bool fail_for_order(const HitReader *reader, int64_t index, TfError *error)
{
    return fail_as_corrupt(reader, index,
                           "does not follow the one before; .tfh files cannot be joined by cat", error);
}

static bool check_block(const HitReader *reader, const Block *block, int64_t index, TfError *error)
{
    const HitTfh *tfh = reader->state;
    const char *fault = block_fault(block, tfh->layout);
    if (fault)
        return fail_as_corrupt(reader, index, fault, error);
    if (le64toh(block->hits_before) > (uint64_t)index * BLOCK_HITS)
        return fail_for_order(reader, index, error);
    return !block->is_last || index + 1 >= tfh->file_blocks || fail_for_order(reader, index + 1, error);
}

static bool open_tfh(HitReader *reader, TfError *error)
{
    HitTfh *tfh = reader->state;
    bool is_plain = false, has_edep = false;
    if (!input_starts_with(reader->input, SIGNATURE "\1", &is_plain, error) ||
        !input_starts_with(reader->input, SIGNATURE "\2", &has_edep, error))
        return false;
    if (!is_plain && !has_edep)
        return fail(error, "%s: has an unknown layout of .tfh; it is corrupt, or needs a later tripletfinder",
                    input_name(reader->input));
    tfh->layout = has_edep ? EDEP_LAYOUT : PLAIN_LAYOUT;
    for (int column = 0; column < HIT_COLUMN_COUNT; column++) {
        reader->used[column] = column == HIT_TUBE || column == HIT_TIME;
        if (*reader->mapped_names[column] || (reader->used[column] && !*reader->columns[column].name))
            return fail(error, "%s: a .tfh file has no names for --columns to map",
                        input_name(reader->input));
    }
    reader->used[HIT_EDEP] = has_edep && *reader->columns[HIT_EDEP].name;
    if (!(tfh->crew = input_share_reads(reader->input, reader->options.threads, error)))
        return false;
    reader->first_row_offset = input_position(reader->input);
    reader->extent = reader->options.dropped_rows ? -1 : input_bytes_ahead(reader->input);
    if (reader->extent >= 0) { /* so that a part, which may never come there, knows of a wrong end too */
        Block last;
        tfh->file_blocks = reader->extent / (int64_t)sizeof last;
        if (reader->extent % (int64_t)sizeof last)
            return fail_as_cut(reader, error);
        if (!input_read_ahead(reader->input, (size_t)reader->extent - sizeof last, &last, sizeof last,
                              error) ||
            !check_block(reader, &last, tfh->file_blocks - 1, error))
            return false;
        if (!last.is_last)
            return fail_as_cut(reader, error);
    }
    return hit_reader_choose_kind(reader, &(UnusedColumns){0}, error);
}

/* One share of a read's blocks. */
typedef struct {
    size_t begin, end;
    TfHit *hits;
    float *edep_kev; /* or NULL */
    size_t hit_count;
    int64_t hits_before;
    bool ok, is_tidy, has_ended, has_holes, has_spoiled_edep;
    TfError error;
} Slice;

static bool check_hits(const HitReader *reader, const Block *block, TfHit *hits, Slice *slice)
{
    for (size_t i = 0; i < le16toh(block->hit_count); i++) {
        int64_t row = (int64_t)(le64toh(block->hits_before) + i);
        const char *fault = tube_fault(reader, hits[i].tube_id), *name = input_name(reader->input);
        if (!fault && hits[i].time_frac_as < TF_AS_PER_NS && hits[i].time_ns >= -MAX_TIME_NS &&
            hits[i].time_ns < MAX_TIME_NS)
            continue;
        if (!reader->options.dropped_rows)
            return fault ? fail(&slice->error, "%s[%" PRId64 "]: tube_id %d %s", name, row, hits[i].tube_id,
                                fault)
                         : fail(&slice->error, "%s[%" PRId64 "]: its time is out of range", name, row);
        hits[i] = dropped_hit(fault ? DROP_UNKNOWN_TUBE : DROP_IMPOSSIBLE);
        slice->has_holes = true;
    }
    return true;
}

/* Has the top bit set if a word from NEAR_HITS on may be out of order or a repeat. */
static inline uint64_t doubts_of_order(const uint64_t *words, size_t count)
{
    uint64_t doubts = 0;
#pragma omp simd reduction(| : doubts)
    for (size_t i = NEAR_HITS; i < count; i++) {
        uint64_t time = le64toh(words[i]) >> 16;
        doubts |= (time - (le64toh(words[i - 1]) >> 16)) | (time - (le64toh(words[i - NEAR_HITS]) >> 16) - 1);
#pragma GCC unroll 4
        for (size_t back = 1; back < NEAR_HITS; back++)
            doubts |= words[i] == words[i - back] ? UINT64_MAX : 0;
    }
    return doubts;
}

/* False if a tube or a fraction needs a closer look. */
static bool decode_singly(const HitReader *reader, const Block *block, size_t begin, size_t end, TfHit *hits)
{
    uint64_t origin_ns = le64toh(block->origin_ns);
    bool is_sound = true;
    for (size_t i = begin; i < end; i++) {
        uint64_t word = le64toh(block->words[i]);
        uint32_t steps = (uint16_t)(word >> 16), tube_id = (uint16_t)word;
        hits[i] = (TfHit){(int64_t)(origin_ns + (word >> 32)), steps * STEP_AS, (int32_t)tube_id};
        is_sound &= reader->is_dense_tube[tube_id] & (steps < STEPS_PER_NS);
    }
    return is_sound;
}

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2"), flatten))
#define FINISH_STORES() _mm_sfence()

/* Stores past the cache, as an ordinary store would read its line first; but not at the block's ends, which
 * are looked at again. */
WITH_AVX2 static bool decode_by_avx2(const HitReader *reader, const Block *block, size_t count, TfHit *hits)
{
    typedef uint64_t Words __attribute__((vector_size(32)));
    enum { LINE_BYTES = 64, LINE_HITS = LINE_BYTES / sizeof *hits };
    size_t lead = NEAR_HITS + -(uintptr_t)hits % LINE_BYTES / sizeof *hits, i = lead;
    if (count < lead || (uintptr_t)hits % sizeof *hits)
        return decode_singly(reader, block, 0, count, hits);
    const uint64_t origin_ns = block->origin_ns;
    bool are_known = true;
    Words overflows = {0};
    for (; i + LINE_HITS + NEAR_HITS <= count; i += LINE_HITS) {
        __builtin_prefetch((const char *)(block + 1) + (i - lead) / LINE_HITS * LINE_BYTES % sizeof *block);
        /* In the order 0, 2, 1, 3, which the unpacking undoes. */
        Words words =
            (Words)_mm256_permute4x64_epi64(_mm256_loadu_si256((const __m256i *)&block->words[i]), 0xD8);
        Words steps = words >> 16 & UINT16_MAX, times_ns = (words >> 32) + origin_ns;
        Words rests =
            (Words)_mm256_mul_epu32((__m256i)steps, _mm256_set1_epi64x(STEP_AS)) | (words & UINT16_MAX) << 32;
        overflows |= STEPS_PER_NS - 1 - steps;
        _mm256_stream_si256((__m256i *)&hits[i], _mm256_unpacklo_epi64((__m256i)times_ns, (__m256i)rests));
        _mm256_stream_si256((__m256i *)&hits[i + 2],
                            _mm256_unpackhi_epi64((__m256i)times_ns, (__m256i)rests));
#pragma GCC unroll 4
        for (size_t k = 0; k < LINE_HITS; k++)
            are_known &= reader->is_dense_tube[(uint16_t)block->words[i + k]];
    }
    are_known &= decode_singly(reader, block, 0, lead, hits);
    are_known &= decode_singly(reader, block, i, count, hits);
    return are_known && !_mm256_movemask_pd((__m256d)overflows);
}
#else
#define WITH_AVX2
#define FINISH_STORES()
#define decode_by_avx2(reader, block, count, hits) decode_singly(reader, block, 0, count, hits)
#endif

static void decode_energies(const Block *block, size_t first, size_t count, Slice *slice)
{
    float *edep_kev = slice->edep_kev + first;
    uint32_t spoiled = 0;
#pragma omp simd reduction(| : spoiled)
    for (size_t i = 0; i < count; i++) {
        float value = 0;
        memcpy(&value, &(uint32_t){le32toh(block->edep_bits[i])}, sizeof value);
        edep_kev[i] = ((value >= 0) & (value <= FLT_MAX)) ? value : NAN;
        spoiled |= (value < 0) | (value > FLT_MAX);
    }
    slice->has_spoiled_edep |= spoiled != 0;
}

static bool decode_block(const HitReader *reader, const Block *block, int64_t index, bool has_avx2,
                         Slice *slice)
{
    if (!reader->options.dropped_rows && !check_block(reader, block, index, &slice->error))
        return false;
    size_t count = le16toh(block->hit_count), first = slice->hit_count;
    int64_t hits_before = (int64_t)le64toh(block->hits_before),
            origin_ns = (int64_t)le64toh(block->origin_ns);
    slice->hits_before = first ? slice->hits_before : hits_before;
    if (slice->has_ended || hits_before != slice->hits_before + (int64_t)first)
        return fail_for_order(reader, index, &slice->error);
    TfHit *hits = slice->hits + first;
    slice->hit_count += count;
    slice->has_ended = block->is_last;
    if (reader->options.dropped_rows && checksum_of(block) != le64toh(block->checksum)) {
        for (size_t i = 0; i < count; i++)
            hits[i] = dropped_hit(DROP_UNREADABLE);
        slice->has_holes = true;
        return true;
    }
    bool is_sound = origin_ns >= -MAX_TIME_NS && origin_ns <= MAX_TIME_NS - TIME_SPAN_NS;
    is_sound &=
        has_avx2 ? decode_by_avx2(reader, block, count, hits) : decode_singly(reader, block, 0, count, hits);
    if (slice->edep_kev)
        decode_energies(block, first, count, slice);
    size_t in_doubt = count < NEAR_HITS || doubts_of_order(block->words, count) >> 63 ? count : NEAR_HITS;
    slice->is_tidy = slice->is_tidy && hits_are_tidy(slice->hits, first, first + in_doubt);
    return is_sound || check_hits(reader, block, hits, slice);
}

static bool decode_slice(const HitReader *reader, bool has_avx2, Slice *slice)
{
    const HitTfh *tfh = reader->state;
    Block *piece = tfh->file_blocks ? reallocate(NULL, PIECE_BLOCKS, sizeof *piece, &slice->error) : NULL;
    bool ok = !tfh->file_blocks || piece;
    for (size_t first = slice->begin; ok && first < slice->end; first += PIECE_BLOCKS) {
        size_t count = slice->end - first < PIECE_BLOCKS ? slice->end - first : PIECE_BLOCKS;
        const Block *blocks = piece ? piece : (const Block *)tfh->blocks.items + first;
        ok = !piece || input_read_ahead(reader->input, first * sizeof *piece, piece, count * sizeof *piece,
                                        &slice->error);
        for (size_t i = 0; ok && i < count; i++)
            ok = decode_block(reader, &blocks[i], tfh->next_block + (int64_t)(first + i), has_avx2, slice);
    }
    free(piece);
    return ok;
}

/* A copy in which the loops over a block's words are compiled for wider vectors. */
WITH_AVX2 static bool decode_slice_by_avx2(const HitReader *reader, Slice *slice)
{
    bool ok = decode_slice(reader, true, slice);
    FINISH_STORES();
    return ok;
}

/* Narrows *count to the blocks that are at hand, and takes them in if they come from a pipe. */
static bool gather_blocks(HitReader *reader, size_t *count, TfError *error)
{
    HitTfh *tfh = reader->state;
    if (reader->options.dropped_rows)
        return sift_tfh(reader, count, error);
    if (tfh->file_blocks) {
        size_t left = (size_t)input_bytes_ahead(reader->input) / sizeof(Block);
        *count = *count < left ? *count : left;
        return true;
    }
    size_t bytes = 0;
    if (!array_reset(&tfh->blocks, *count, sizeof(Block), error) ||
        !input_read_rows(reader->input, tfh->blocks.items, *count, sizeof(Block), &bytes, error))
        return false;
    *count = bytes / sizeof(Block);
    return (bytes % sizeof(Block) == 0 && (bytes || tfh->has_ended)) || fail_as_cut(reader, error);
}

/* Closes the gaps that short blocks leave, and checks across the slices what each has checked within. */
static bool join_slices(HitReader *reader, const Slice *slices, int slice_total, HitBuffer *buffer,
                        size_t *count, TfError *error)
{
    HitTfh *tfh = reader->state;
    TfHit *hits = buffer->hits + buffer->count;
    reader->latest_are_tidy = true;
    for (const Slice *slice = slices; slice < slices + slice_total; *count += slice++->hit_count) {
        if (!slice->ok) {
            *error = slice->error;
            return false;
        }
        if (tfh->has_ended || slice->hits_before != reader->hits_read + (int64_t)*count)
            return fail_for_order(reader, tfh->next_block + (int64_t)slice->begin, error);
        hit_buffer_move(buffer, buffer->count + *count, buffer, (size_t)(slice->hits - buffer->hits),
                        slice->hit_count, reader->sides);
        if (slice->has_spoiled_edep)
            hit_reader_warn(reader, WARN_SPOILED, "%s: an edep_kev is negative or infinite" SPOILED_ADVICE,
                            input_name(reader->input));
        tfh->has_ended = slice->has_ended;
        reader->latest_have_holes |= slice->has_holes;
        reader->latest_are_tidy &=
            slice->is_tidy && !slice->has_holes && hits_join_tidily(hits, *count, *count + slice->hit_count);
    }
    return true;
}

typedef struct {
    const HitReader *reader;
    const HitBuffer *buffer;
    Slice slices[MAX_SLICES];
} Decoding;

/* A fault waits in its slice, as one between two earlier slices comes first. */
static bool decode_share(void *context, LoopShare share, TfError *error)
{
    (void)error;
    Decoding *decoding = context;
    const HitReader *reader = decoding->reader;
    const HitBuffer *buffer = decoding->buffer;
    size_t index = buffer->count + share.begin * block_capacity(((const HitTfh *)reader->state)->layout);
    Slice *slice = &decoding->slices[share.index];
    *slice = (Slice){share.begin, share.end, buffer->hits + index,
                     reader->used[HIT_EDEP] ? buffer->edep_kev + index : NULL, .is_tidy = true};
    slice->ok = tf_fastest_vector() != TF_VECTOR_NONE ? decode_slice_by_avx2(reader, slice)
                                                      : decode_slice(reader, false, slice);
    return true;
}

static bool read_tfh(HitReader *reader, size_t wanted, HitBuffer *buffer, size_t *count, TfError *error)
{
    HitTfh *tfh = reader->state;
    size_t block_hits = block_capacity(tfh->layout), blocks = (wanted + block_hits - 1) / block_hits;
    *count = 0;
    if (!gather_blocks(reader, &blocks, error) ||
        !hit_buffer_reserve(buffer, buffer->count + blocks * block_hits, reader->sides, error))
        return false;
    if (!blocks)
        return true;
    Decoding decoding = {.reader = reader, .buffer = buffer};
    int total = slice_count(blocks * block_hits, LEAST_SLICE_HITS, MAX_SLICES);
    if (!crew_share(tfh->crew, blocks, total, decode_share, &decoding, error) ||
        !join_slices(reader, decoding.slices, total, buffer, count, error))
        return false;
    tfh->next_block += (int64_t)blocks;
    if (tfh->file_blocks)
        input_skip(reader->input, blocks * sizeof(Block));
    blocks = 1; /* nothing may follow an empty last block either */
    return *count || (gather_blocks(reader, &blocks, error) &&
                      (!blocks || fail_for_order(reader, tfh->next_block, error)));
}

/* A block counts as one row. */
static bool select_tfh(HitReader *reader, Stretch stretch, bool needs_ids, TfError *error)
{
    (void)needs_ids;
    HitTfh *tfh = reader->state;
    Block first;
    const int64_t bytes = sizeof first, end = (stretch.end + bytes - 1) / bytes;
    tfh->next_block = (stretch.begin + bytes - 1) / bytes;
    tfh->has_ended = false;
    input_select(reader->input, reader->first_row_offset + tfh->next_block * bytes,
                 reader->first_row_offset + end * bytes);
    if (tfh->next_block >= end)
        return true;
    if (!input_read_ahead(reader->input, 0, &first, sizeof first, error) ||
        !check_block(reader, &first, tfh->next_block, error))
        return false;
    reader->hits_read = (int64_t)le64toh(first.hits_before);
    return true;
}

const HitFormat hit_format_tfh = {.extension = ".tfh",
                                  .signature = SIGNATURE,
                                  .state_bytes = sizeof(HitTfh),
                                  .release = release_tfh,
                                  .open = open_tfh,
                                  .read = read_tfh,
                                  .select = select_tfh,
                                  .fail_at = hit_reader_fail_at_row,
                                  .start = start_tfh,
                                  .write = write_tfh,
                                  .finish = finish_tfh};
