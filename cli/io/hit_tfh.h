/* A stream's hits at 8 bytes each, or 12 with energies, in blocks of one size that stand alone. docs/files.md
 * has the layout. */
#ifndef IO_HIT_TFH_H
#define IO_HIT_TFH_H

#include "cli/io/hit_file.h"
#include "finder/base/array.h"

#include <endian.h>

#define SIGNATURE "\x89TFH"
#define TIME_SPAN_NS (INT64_C(1) << 32)

enum {
    PLAIN_LAYOUT = 1,
    EDEP_LAYOUT = 2,
    BLOCK_HITS = 1020,
    EDEP_BLOCK_HITS = 680,
    STEP_AS = 15625, /* divides both 1 ps and 1/512 ns */
    STEPS_PER_NS = TF_AS_PER_NS / STEP_AS
};

/* Little-endian. A word has, from the top: 32 bits of ns since origin_ns, 16 of steps and 16 of tube_id. */
typedef struct {
    char signature[4];
    uint8_t layout, is_last;
    uint16_t hit_count;
    uint64_t hits_before, origin_ns;
    union {
        uint64_t words[BLOCK_HITS];
        struct {
            uint64_t fewer_words[EDEP_BLOCK_HITS];
            uint32_t edep_bits[EDEP_BLOCK_HITS];
        };
    };
    uint64_t checksum;
} Block;
_Static_assert(sizeof(Block) == 8192, "a block has no padding");
_Static_assert(DENSE_TUBE_IDS > UINT16_MAX, "a word's tube needs no range check");

/* The sum of the 32-bit numbers before the checksum, times 1, 3, 5 and so on. Sums of the running sums take
 * the place of those products. */
static inline uint64_t checksum_of(const Block *block)
{
    typedef uint64_t Words __attribute__((vector_size(32)));
    enum { WORDS = sizeof(Words) / sizeof(uint64_t), ROWS = sizeof(Block) / sizeof(Words) };
    Words sums = {0}, sums_of_sums = {0}, highs = {0};
    for (size_t row = 0; row < ROWS; row++) {
        Words words;
        memcpy(&words, (const char *)block + row * sizeof words, sizeof words);
        words = (Words){le64toh(words[0]), le64toh(words[1]), le64toh(words[2]), le64toh(words[3])};
        highs += words >> 32;
        sums += (words >> 32) + (words & UINT32_MAX);
        sums_of_sums += sums;
    }
    const uint64_t own = le64toh(block->checksum), own_factor = 4 * (ROWS * WORDS - 1) + 1;
    uint64_t sum = -((own & UINT32_MAX) * own_factor + (own >> 32) * (own_factor + 2));
    for (size_t i = 0; i < WORDS; i++)
        sum += (4 * (ROWS * WORDS + i) + 1) * sums[i] - 4 * WORDS * sums_of_sums[i] + 2 * highs[i];
    return sum;
}

static inline size_t block_capacity(int layout)
{
    return layout == EDEP_LAYOUT ? EDEP_BLOCK_HITS : BLOCK_HITS;
}

static inline bool has_sound_header(const Block *block, int layout)
{
    size_t count = le16toh(block->hit_count);
    return memcmp(block->signature, SIGNATURE, sizeof block->signature) == 0 && block->layout == layout &&
           block->is_last <= 1 && count <= block_capacity(layout) && (count || block->is_last);
}

/* NULL, or what is wrong with it, as words to follow "the block". */
static inline const char *block_fault(const Block *block, int layout)
{
    if (checksum_of(block) != le64toh(block->checksum))
        return "fails its checksum";
    return has_sound_header(block, layout) ? NULL : "has a wrong header";
}

/* A search for sound blocks among damaged bytes. */
typedef struct {
    size_t next, end;  /* the bytes of HitTfh.blocks that are still to be looked at */
    uint64_t next_hit; /* the hits_before of a block that follows the latest */
    bool has_skipped;  /* since that block */
    int64_t torn_rows; /* that the headers among the skipped bytes claim */
    bool may_end;
} Sifting;

typedef struct {
    int layout; /* of all its blocks */
    /* Reading: */
    int64_t next_block, file_blocks; /* the latter is 0 where the file is read as a pipe is */
    bool has_ended;
    Sifting sifting;
    Crew *crew; /* the input's */
    /* Writing: */
    Block open;
    size_t open_hits;
    uint64_t *repeated_words; /* for hit_copies_write_tfh */

    Array blocks; /* from a pipe, or ready to be written */
} HitTfh;

/* Where rows may be dropped: leaves up to *count blocks in HitTfh.blocks, numbered as if nothing were
 * amiss, and counts the rows that are lost before them. Their headers are sound, but their checksums are
 * still to be checked. *count is 0 only at the end. */
bool sift_tfh(HitReader *reader, size_t *count, TfError *error);

bool start_tfh(const HitWriter *writer, TfError *error);
bool write_tfh(const HitWriter *writer, TfError *error);
bool finish_tfh(const HitWriter *writer, TfError *error);

#endif
