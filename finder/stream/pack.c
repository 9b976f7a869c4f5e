#include "finder/stream/pack.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { AS_PER_TICK = TF_AS_PER_NS / TICKS_PER_NS, END_NS = (1 << 30) / TICKS_PER_NS };

static size_t pack_singly(Packer *packer, const TfHit *hits, size_t count, Hit *packed)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t time_ns = (uint64_t)hits[i].time_ns - (uint64_t)packer->origin_ns;
        if (time_ns >= END_NS || hits[i].time_frac_as >= TF_AS_PER_NS)
            return i;
        Hit hit = {(int32_t)(time_ns * TICKS_PER_NS + hits[i].time_frac_as / AS_PER_TICK),
                   tube_place(&packer->places, hits[i].tube_id)};
        if (hit.place < 0 || hit.time_ticks < packer->last_ticks)
            return i;
        packed[i] = hit;
        packer->last_ticks = hit.time_ticks;
    }
    return count;
}

#ifdef __x86_64__

typedef uint32_t Words __attribute__((vector_size(32)));
enum { VECTOR_HITS = 8, FETCH_AHEAD_HITS = 768 };

/* Stops before the first eight that hold a bad hit. `packed` is aligned to 32 bytes. */
__attribute__((target("avx2"))) static size_t pack_vectors(Packer *packer, const TfHit *hits, size_t count,
                                                           Hit *packed)
{
    const TubePlaces places = packer->places;
    const __m256i origin = _mm256_set_epi64x(0, packer->origin_ns, 0, packer->origin_ns);
    Words before = (Words){0} + (uint32_t)packer->last_ticks;
    size_t done = 0;
    for (; done + VECTOR_HITS <= count; done += VECTOR_HITS) {
        const TfHit *own = hits + done;
        if (done + FETCH_AHEAD_HITS + VECTOR_HITS <= count) { /* hardware fetches ahead only within a page */
            __builtin_prefetch(own + FETCH_AHEAD_HITS);
            __builtin_prefetch(own + FETCH_AHEAD_HITS + VECTOR_HITS / 2);
        }
        Words pairs[4]; /* hits i and i + 4, as: ns from the origin, its high word, fraction, tube */
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            pairs[i] = (Words)_mm256_sub_epi64(
                _mm256_loadu2_m128i((const __m128i *)&own[i + 4], (const __m128i *)&own[i]), origin);
        __m256i times[2] = {_mm256_unpacklo_epi32((__m256i)pairs[0], (__m256i)pairs[1]),
                            _mm256_unpacklo_epi32((__m256i)pairs[2], (__m256i)pairs[3])};
        __m256i rests[2] = {_mm256_unpackhi_epi32((__m256i)pairs[0], (__m256i)pairs[1]),
                            _mm256_unpackhi_epi32((__m256i)pairs[2], (__m256i)pairs[3])};
        Words time_ns = (Words)_mm256_unpacklo_epi64(times[0], times[1]),
              high = (Words)_mm256_unpackhi_epi64(times[0], times[1]);
        Words fraction_as = (Words)_mm256_unpacklo_epi64(rests[0], rests[1]);
        Words offset = (Words)_mm256_unpackhi_epi64(rests[0], rests[1]) - (uint32_t)places.first_id;

        Words is_known = (Words)(offset < places.id_count),
              ticks = time_ns * TICKS_PER_NS + fraction_as / AS_PER_TICK;
        __m256i place = _mm256_i32gather_epi32(places.places, (__m256i)(offset & is_known), 4);
        Words rotated =
            (Words)_mm256_permutevar8x32_epi32((__m256i)ticks, _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6));
        Words previous = (Words)_mm256_blend_epi32((__m256i)rotated, (__m256i)before, 1);
        Words bad = ~is_known | (Words)place | (ticks - previous) | (Words)((high | time_ns / END_NS) != 0) |
                    (Words)(fraction_as >= TF_AS_PER_NS);
        if (_mm256_movemask_ps((__m256)bad))
            break;
        before = rotated;

        /* Past the cache: an ordinary store would read its line first. */
        __m256i low = _mm256_unpacklo_epi32((__m256i)ticks, place),
                upper = _mm256_unpackhi_epi32((__m256i)ticks, place);
        _mm256_stream_si256((__m256i *)(packed + done), _mm256_permute2x128_si256(low, upper, 0x20));
        _mm256_stream_si256((__m256i *)(packed + done + VECTOR_HITS / 2),
                            _mm256_permute2x128_si256(low, upper, 0x31));
    }
    _mm_sfence();
    packer->last_ticks = (int32_t)before[0];
    return done;
}

#endif

void pack_energies(const float *edep_kev, size_t count, float *packed)
{
    size_t done = 0;
#ifdef __x86_64__ /* as for the hits; memcpy does neither at this size */
    enum { LINE_FLOATS = 16, FETCH_AHEAD_FLOATS = 1024 };
    for (; done < count && (uintptr_t)(packed + done) % (LINE_FLOATS * sizeof *packed); done++)
        packed[done] = edep_kev[done];
    for (; done + FETCH_AHEAD_FLOATS < count; done += LINE_FLOATS) {
        __builtin_prefetch(edep_kev + done + FETCH_AHEAD_FLOATS);
#pragma GCC unroll 4
        for (size_t i = 0; i < LINE_FLOATS; i += 4)
            _mm_stream_ps(packed + done + i, _mm_loadu_ps(edep_kev + done + i));
    }
    _mm_sfence();
#endif
    memcpy(packed + done, edep_kev + done, (count - done) * sizeof *packed);
}

size_t pack_hits(Packer *packer, const TfHit *hits, size_t count, Hit *packed)
{
    size_t done = 0;
#ifdef __x86_64__
    size_t lead = -(uintptr_t)packed % (VECTOR_HITS * sizeof *packed) / sizeof *packed;
    if (packer->has_avx2 && lead < count && (done = pack_singly(packer, hits, lead, packed)) == lead)
        done += pack_vectors(packer, hits + lead, count - lead, packed + lead);
#endif
    return done + pack_singly(packer, hits + done, count - done, packed + done);
}
