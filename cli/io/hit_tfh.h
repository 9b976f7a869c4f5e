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

/* The sum of the 32-bit numbers before the checksum, times 1, 3, 5 and so on. */
static inline uint64_t checksum_of(const Block *block)
{
    uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (uint32_t i = 0; i < offsetof(Block, checksum) / sizeof(uint32_t); i++) {
        uint32_t number = 0;
        memcpy(&number, (const char *)block + i * sizeof number, sizeof number);
        sum += (uint64_t)le32toh(number) * (2 * i + 1);
    }
    return sum;
}

static inline size_t block_capacity(int layout)
{
    return layout == EDEP_LAYOUT ? EDEP_BLOCK_HITS : BLOCK_HITS;
}

/* NULL, or what is wrong with it, as words to follow "the block". */
static inline const char *block_fault(const Block *block, int layout)
{
    size_t count = le16toh(block->hit_count);
    if (checksum_of(block) != le64toh(block->checksum))
        return "fails its checksum";
    if (memcmp(block->signature, SIGNATURE, sizeof block->signature) != 0 || block->layout != layout ||
        block->is_last > 1 || count > block_capacity(layout) || (!count && !block->is_last))
        return "has a wrong header";
    return NULL;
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
    size_t sound_bytes; /* at the start of `blocks`, that are checked */
    /* Writing: */
    Block open;
    size_t open_hits;

    Array blocks; /* from a pipe, or ready to be written */
} HitTfh;

/* Where rows may be dropped: leaves up to *count sound blocks in HitTfh.blocks, numbered as if nothing were
 * amiss, and counts the rows that are lost before them. *count is 0 only at the end. */
bool sift_tfh(HitReader *reader, size_t *count, TfError *error);

bool start_tfh(const HitWriter *writer, TfError *error);
bool write_tfh(const HitWriter *writer, TfError *error);
bool finish_tfh(const HitWriter *writer, TfError *error);

#endif
