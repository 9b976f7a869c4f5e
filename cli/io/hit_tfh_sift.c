/* Finds the sound blocks of a damaged .tfh stream, also where bytes were lost or added. */
#include "cli/io/hit_tfh.h"

#include "finder/base/clones.h"
#include "finder/base/parallel.h"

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

/* Checks the blocks that were just read on all threads, up to the first fault. */
static void check_ahead(HitTfh *tfh, int threads)
{
    size_t count = tfh->sifting.end / sizeof(Block), sound = count;
    int slices = slice_count(count * BLOCK_HITS, LEAST_SLICE_HITS, threads);
#pragma omp parallel for num_threads(slices) reduction(min : sound) if (slices > 1)
    for (size_t i = 0; i < count; i++)
        if (i < sound && !is_sound((const Block *)tfh->blocks.items + i, tfh->layout))
            sound = i;
    tfh->sound_bytes = sound * sizeof(Block);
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
            check_ahead(tfh, reader->options.threads);
            continue;
        }
        Block spare, *kept = (Block *)tfh->blocks.items + *count;
        const void *start = (char *)tfh->blocks.items + sifting->next;
        const Block *block =
            sifting->next < tfh->sound_bytes ? start : sound_block(start, tfh->layout, &spare);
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
        kept->is_last = false;
        kept->hits_before = htole64((uint64_t)(reader->hits_read + hits));
        hits += le16toh(kept->hit_count);
        *count += kept->hit_count != 0;
    }
    if (!added)
        count_the_rest(reader, tfh);
    return true;
}
