/* Finds the sound blocks of a damaged .tfh stream, also where bytes were lost or added. */
#include "cli/io/hit_tfh.h"

#include "finder/base/clones.h"

/* Far from overflow, whatever the blocks claim. */
#define MOST_ROWS (INT64_C(1) << 62)

/* Moves on to where the next block may start. */
static void skip(Sifting *sifting, const char *bytes)
{
    const char *start = bytes + sifting->next;
    size_t left = sifting->end - sifting->next;
    uint16_t claimed = 0;
    if (left >= offsetof(Block, hits_before) && memcmp(start, SIGNATURE, strlen(SIGNATURE)) == 0)
        memcpy(&claimed, start + offsetof(Block, hit_count), sizeof claimed);
    sifting->torn_rows += le16toh(claimed) <= BLOCK_HITS ? le16toh(claimed) : 0;
    sifting->has_skipped = true;
    const char *next = memchr(start + 1, SIGNATURE[0], left - 1);
    sifting->next = next ? (size_t)(next - bytes) : sifting->end;
}

static void count_the_rest(HitReader *reader, HitTfh *tfh)
{
    Sifting *sifting = &tfh->sifting;
    while (sifting->next < sifting->end)
        skip(sifting, tfh->blocks.items);
    reader->options.dropped_rows[DROP_UNREADABLE] +=
        sifting->torn_rows ? sifting->torn_rows : sifting->has_skipped;
    if (!sifting->may_end)
        hit_reader_warn(reader, WARN_CUT, "%s: is cut off: it does not end with a last block",
                        input_name(reader->input));
    *sifting = (Sifting){.may_end = true};
}

ALSO_FOR("avx2") static bool is_sound(const Block *block, int layout)
{
    return !block_fault(block, layout);
}

/* Whether the headers of this block and the next are in place and agree with the count so far. Then only its
 * hits can be damaged, and the thread that decodes them has its checksum at less cost. */
static bool is_in_step(const Sifting *sifting, const char *start, int layout)
{
    const Block *block = (const void *)start;
    if (sifting->end - sifting->next < 2 * sizeof(Block) || (uintptr_t)start % _Alignof(Block))
        return false;
    return has_sound_header(&block[0], layout) && has_sound_header(&block[1], layout) && !block->is_last &&
           le64toh(block[0].hits_before) == sifting->next_hit &&
           le64toh(block[1].hits_before) == sifting->next_hit + le16toh(block->hit_count);
}

static uint64_t checksum_of_header(const Block *block)
{
    uint32_t numbers[offsetof(Block, words) / sizeof(uint32_t)];
    memcpy(numbers, block, sizeof numbers);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sum += (uint64_t)le32toh(numbers[i]) * (2 * i + 1);
    return sum;
}

/* Its checksum stays as right or as wrong as it was. */
static void renumber(Block *block, uint64_t hits_before)
{
    uint64_t before = checksum_of_header(block);
    block->is_last = false;
    block->hits_before = htole64(hits_before);
    block->checksum = htole64(le64toh(block->checksum) + checksum_of_header(block) - before);
}

/* Reads on behind what is left, which is less than a block. */
static bool refill(Input *input, HitTfh *tfh, size_t most_blocks, size_t *added, TfError *error)
{
    Sifting *sifting = &tfh->sifting;
    char *bytes = with_room(tfh->blocks.items, most_blocks, &tfh->blocks.capacity, sizeof(Block), error);
    if (!bytes)
        return false;
    tfh->blocks.items = bytes;
    sifting->end -= sifting->next;
    memmove(bytes, bytes + sifting->next, sifting->end);
    sifting->next = 0;
    if (!input_read(input, bytes + sifting->end, most_blocks * sizeof(Block) - sifting->end, added, error))
        return false;
    sifting->end += *added;
    return true;
}

/* NULL unless a sound block starts here. One that lies askew is copied to `spare`. */
static const Block *sound_block(const char *start, int layout, Block *spare)
{
    if (memcmp(start, SIGNATURE, strlen(SIGNATURE)) != 0)
        return NULL;
    const Block *block =
        (uintptr_t)start % _Alignof(Block) ? memcpy(spare, start, sizeof *spare) : (const void *)start;
    return is_sound(block, layout) ? block : NULL;
}

bool sift_tfh(HitReader *reader, size_t *count, TfError *error)
{
    HitTfh *tfh = reader->state;
    Sifting *sifting = &tfh->sifting;
    size_t most = *count, added = 1;
    int64_t hits = 0;
    for (*count = 0; *count < most && added;) {
        if (sifting->end - sifting->next < sizeof(Block)) {
            if (*count)
                break;
            if (!refill(reader->input, tfh, most, &added, error))
                return false;
            continue;
        }
        Block spare, *kept = (Block *)tfh->blocks.items + *count;
        const void *start = (char *)tfh->blocks.items + sifting->next;
        const Block *block =
            is_in_step(sifting, start, tfh->layout) ? start : sound_block(start, tfh->layout, &spare);
        if (!block) {
            skip(sifting, tfh->blocks.items);
            continue;
        }
        uint64_t gap = le64toh(block->hits_before) - sifting->next_hit; /* huge where a writer starts anew */
        int64_t lost = gap < MOST_ROWS && reader->hits_read + (int64_t)gap < MOST_ROWS ? (int64_t)gap : 0;
        if (lost && *count) /* the ids of one read count up */
            break;
        reader->hits_read += lost;
        reader->options.dropped_rows[DROP_UNREADABLE] += lost ? lost : sifting->has_skipped;
        *sifting =
            (Sifting){sifting->next + sizeof(Block), sifting->end,
                      le64toh(block->hits_before) + le16toh(block->hit_count), .may_end = block->is_last};
        if (kept != block)
            memmove(kept, block, sizeof *kept);
        renumber(kept, (uint64_t)(reader->hits_read + hits));
        hits += le16toh(kept->hit_count);
        *count += kept->hit_count != 0;
    }
    if (!added)
        count_the_rest(reader, tfh);
    return true;
}
