// The few things that differ between vectors of 64, 32 and 16 bytes, and the loop that every kernel runs in.
// Built with -DWIDTH=64|32|16 and -DFUSED=0|1. Arithmetic uses the compiler's vector operators.

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

typedef float vf __attribute__((vector_size(WIDTH)));
typedef double vd __attribute__((vector_size(WIDTH)));
typedef uint8_t vb __attribute__((vector_size(WIDTH)));
typedef int16_t vs __attribute__((vector_size(WIDTH)));
typedef uint16_t vw __attribute__((vector_size(WIDTH)));
typedef int32_t vi __attribute__((vector_size(WIDTH)));
typedef uint64_t vq __attribute__((vector_size(WIDTH)));
typedef long long raw __attribute__((vector_size(WIDTH)));

// The lanes of a vector of 4-byte and of 8-byte elements, and its 16-byte parts.
enum { L = WIDTH / 4, LD = WIDTH / 8, PARTS = WIDTH / 16 };

#define UP_TO_2(k) k, k + 1
#define UP_TO_4(k) UP_TO_2(k), UP_TO_2(k + 2)
#define UP_TO_8(k) UP_TO_4(k), UP_TO_4(k + 4)
#define UP_TO_16(k) UP_TO_8(k), UP_TO_8(k + 8)
#define UP_TO_32(k) UP_TO_16(k), UP_TO_16(k + 16)

#if WIDTH == 64
#define MM(op) _mm512_##op
#define WHOLE(op) _mm512_##op##_si512
#define IOTA_B ((vb){UP_TO_32(0), UP_TO_32(32)})
#define IOTA ((vi){UP_TO_16(0)})
#define IOTA_Q ((raw){UP_TO_8(0)})
#elif WIDTH == 32
#define MM(op) _mm256_##op
#define WHOLE(op) _mm256_##op##_si256
#define IOTA_B ((vb){UP_TO_32(0)})
#define IOTA ((vi){UP_TO_8(0)})
#define IOTA_Q ((raw){UP_TO_4(0)})
#else
#define MM(op) _mm_##op
#define WHOLE(op) _mm_##op##_si128
#define IOTA_B ((vb){UP_TO_16(0)})
#define IOTA ((vi){UP_TO_4(0)})
#define IOTA_Q ((raw){UP_TO_2(0)})
#endif

// A scalar in every lane. A vector stays as it is.
#define F(x) ((x) - (vf){0})
#define D(x) ((x) - (vd){0})

#if FUSED
#define madd(a, b, c) MM(fmadd_ps)(F(a), F(b), F(c))
#define msub(a, b, c) MM(fmsub_ps)(F(a), F(b), F(c))
#define madd_d(a, b, c) MM(fmadd_pd)(D(a), D(b), D(c))
#else
#define madd(a, b, c) ((a) * (b) + (c))
#define msub(a, b, c) ((a) * (b) - (c))
#define madd_d madd
#endif

INLINE vf magnitude(vf x) { return (vf)((vi)x & INT32_MAX); }
INLINE vf to_float(vi x) { return __builtin_convertvector(x, vf); }

#if WIDTH == 64

typedef __mmask16 mask;
#define ALL ((mask)-1)
#define compare(a, how, b) _mm512_cmp_ps_mask(F(a), F(b), _CMP_##how##_OQ)
#define compare_within(m, a, how, b) _mm512_mask_cmp_ps_mask(m, F(a), F(b), _CMP_##how##_OQ)
#define where_below(a, b, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, D(b), _CMP_LT_OQ), no, yes)
INLINE mask greater(vi a, vi b) { return _mm512_cmpgt_epi32_mask((raw)a, (raw)b); }
INLINE mask either(mask a, mask b) { return _kor_mask16(a, b); }
INLINE bool any(mask m) { return !_kortestz_mask16_u8(m, m); }
INLINE vf pick(mask m, vf yes, vf no) { return _mm512_mask_blend_ps(m, no, yes); }
INLINE vf keep(mask m, vf x) { return _mm512_maskz_mov_ps(m, x); }
INLINE vi count_up(mask m, vi x) { return (vi)_mm512_mask_sub_epi32((raw)x, m, (raw)x, _mm512_set1_epi32(-1)); }
INLINE raw to_bools(mask m) { return _mm512_maskz_set1_epi8(m, 1); }
INLINE vq multiply(vq a, uint64_t b) { return (vq)_mm512_mullo_epi64((raw)a, _mm512_set1_epi64(b)); }
INLINE float total(vf x) { return _mm512_reduce_add_ps(x); }

INLINE __mmask64 first(long bytes) { return _bzhi_u64(-1, bytes < 0 ? 0 : bytes > 64 ? 64 : bytes); }
INLINE raw load_part(const void *from, long bytes, int size) { return _mm512_maskz_loadu_epi8(first(bytes), from); }
INLINE void store_part(void *to, raw x, long bytes, int size) { _mm512_mask_storeu_epi8(to, first(bytes), x); }

#else

typedef vi mask;
#define ALL ((vi){0} - 1)
#define compare(a, how, b) ((vi)MM(cmp_ps)(F(a), F(b), _CMP_##how##_OQ))
#define compare_within(m, a, how, b) ((m) & compare(a, how, b))
#define where_below(a, b, yes, no) MM(blendv_pd)(no, yes, MM(cmp_pd)(a, D(b), _CMP_LT_OQ))
INLINE mask greater(vi a, vi b) { return a > b; }
INLINE mask either(mask a, mask b) { return a | b; }
INLINE bool any(mask m) { return MM(movemask_ps)((vf)m); }
INLINE vf pick(mask m, vf yes, vf no) { return MM(blendv_ps)(no, yes, (vf)m); }
INLINE vf keep(mask m, vf x) { return (vf)(m & (vi)x); }
INLINE vi count_up(mask m, vi x) { return x - m; }
INLINE raw to_bools(mask m) { return (raw){_pdep_u64(MM(movemask_ps)((vf)m), 0x0101010101010101)}; }

INLINE vq multiply(vq a, uint64_t b) {
    raw low = (raw)((vq){0} + b), high = (raw)((vq){0} + (b >> 32));
    vq cross = (vq)MM(mul_epu32)((raw)(a >> 32), low) + (vq)MM(mul_epu32)((raw)a, high);
    return (vq)MM(mul_epu32)((raw)a, low) + (cross << 32);
}

INLINE float total(vf x) {
    UNROLLED for (int half = L / 2; half; half /= 2) x += __builtin_shuffle(x, IOTA ^ half);
    return x[0];
}

INLINE raw load_part(const void *from, long bytes, int size) {
    if (size >= 4) return MM(maskload_epi32)(from, (raw)(IOTA < (int)(bytes >> 2)));
    raw x = {0};
    memcpy(&x, from, bytes < 0 ? 0 : bytes > WIDTH ? WIDTH : bytes);
    return x;
}

INLINE void store_part(void *to, raw x, long bytes, int size) {
    if (size >= 4) MM(maskstore_epi32)(to, (raw)(IOTA < (int)(bytes >> 2)), (raw)x);
    else memcpy(to, &x, bytes);
}

#endif

// table[index], from a table of `size` elements that is held in registers. `size` is a constant power of two.
INLINE vf lookup(const float *table, int size, vi index) {
    if (size == 1) return F(table[0]);
#if WIDTH == 64
    if (size == 32) return _mm512_permutex2var_ps(_mm512_loadu_ps(table), (raw)index, _mm512_loadu_ps(table + L));
#endif
    vf parts[8];
    int count = (size + L - 1) / L;
    UNROLLED for (int k = 0; k < count; k++) parts[k] = __builtin_shuffle(MM(loadu_ps)(table + k * L), index);
#if WIDTH < 64
    UNROLLED for (int bit = __builtin_ctz(L); bit < __builtin_ctz(size); bit++) {
        count /= 2;
        UNROLLED for (int k = 0; k < count; k++) parts[k] = pick(index << (31 - bit), parts[2 * k + 1], parts[2 * k]);
    }
#endif
    return parts[0];
}

// table[index[0]], table[index[1]] and so on. Scalar loads beat the gather instruction on AMD's CPUs, and on Intel's
// since the microcode against Downfall.
INLINE vf gather(const void *table, const int32_t *index) {
    const float *t = table;
#define FOUR(k) _mm_setr_ps(t[index[k]], t[index[k + 1]], t[index[k + 2]], t[index[k + 3]])
#define EIGHT(k) _mm256_set_m128(FOUR(k + 4), FOUR(k))
#if WIDTH == 64
    return _mm512_insertf32x8(_mm512_castps256_ps512(EIGHT(0)), EIGHT(8), 1);
#elif WIDTH == 32
    return EIGHT(0);
#else
    return FOUR(0);
#endif
}

// The same for the first `count` lanes.
INLINE vf gather_part(const void *table, const int32_t *index, long count) {
    vi indices = (vi)load_part(index, 4 * count, 4);
    return gather(table, (const int32_t *)&indices);
}

// Undoes the order in which shuffles within 16-byte parts leave the 4-byte lanes of four vectors.
INLINE vi in_order(vi x) { return __builtin_shuffle(x, IOTA % PARTS * 4 + IOTA / PARTS); }

INLINE raw load_vector(const void *from, bool partial, long bytes, int size, bool streaming, bool once) {
    if (streaming) __builtin_prefetch((const char *)from + 2048);
    raw x = partial ? load_part(from, bytes, size) : (raw)WHOLE(loadu)(from);
    if (once) __asm__("" : "+v"(x)); // or gcc loads it again for each use
    return x;
}

INLINE void store_vector(void *to, raw x, bool partial, long bytes, int size, bool streaming) {
    if (partial) store_part(to, x, bytes, size);
    else if (bytes < WIDTH) memcpy(to, &x, bytes);
    else if (streaming) WHOLE(stream)(to, x);
    else WHOLE(storeu)(to, x);
}

// What the body of a loop may use. It computes `ways` independent vectors of `count` elements, from element `i` on.
#define EACH UNROLLED for (int k = 0; k < ways; k++)
#define AT (i + k * lanes)
#define LOAD_AT(type, from, bytes) ((type)load_vector(from, partial, bytes, sizeof *(from), streaming, WIDTH == 64))
#define LOAD(type, x) LOAD_AT(type, (x) + AT, count * sizeof *(x))
#define GATHER(table, index) (partial ? gather_part(table, (index) + AT, count) : gather(table, (index) + AT))
#define RESULT(x) results[k] = (raw)(x)

// x[i - 1] and x[i + 1] in a row of `n` elements, with the index clamped to the row.
#define LOAD_BEFORE(type, iota, x) \
    (AT > 0 ? LOAD(type, (x) - 1) : __builtin_shuffle(LOAD(type, x), iota + (typeof(iota))(iota > 0)))
#define LOAD_AFTER(type, iota, x, n) \
    (AT + count < n ? LOAD(type, (x) + 1) \
                    : __builtin_shuffle(LOAD(type, x), iota - (typeof(iota))(iota < (typeof(iota[0]))(count - 1))))

#define BLOCK(start, WAYS, COUNT, PARTIAL, STREAMING, ...) \
    { \
        enum { ways = WAYS, partial = PARTIAL, streaming = STREAMING }; \
        const long i = start, count = COUNT; \
        __VA_ARGS__ \
    }

// The stores follow all loads, which would otherwise wait for stores 4 KiB away.
#define STORING(start, WAYS, COUNT, PARTIAL, STREAMING, ...) \
    BLOCK(start, WAYS, COUNT, PARTIAL, STREAMING, { \
        raw results[ways]; \
        __VA_ARGS__ \
        EACH store_vector(out + AT, results[k], partial, count * sizeof *out, sizeof *out, streaming); \
    })

// Runs the body over one of `rows` rows of `n` elements: one vector that aligns the stores, an interleaved loop (with
// streaming stores if the output is far larger than a core's cache), then single vectors, the last of which overlaps.
#define FOR_ROW(rows, n, LANES, WAYS, ...) \
    do { \
        enum { lanes = LANES }; \
        if (n < lanes) { \
            STORING(0, 1, n, true, false, __VA_ARGS__) \
            break; \
        } \
        long next = 0; \
        if (n >= 32 * lanes) { \
            next = -(uintptr_t)out % (lanes * sizeof *out) / sizeof *out; \
            if (next) STORING(0, 1, lanes, false, false, __VA_ARGS__) \
            if ((long)rows * n * sizeof *out >= 16 << 20) \
                for (; next + (WAYS) * lanes <= n; next += (WAYS) * lanes) \
                    STORING(next, WAYS, lanes, false, true, __VA_ARGS__) \
            if ((long)rows * n * sizeof *out >= 16 << 20) _mm_sfence(); \
        } \
        for (; next + (WAYS) * lanes <= n; next += (WAYS) * lanes) STORING(next, WAYS, lanes, false, false, __VA_ARGS__) \
        for (; next < n; next += lanes) STORING(next + lanes > n ? n - lanes : next, 1, lanes, false, false, __VA_ARGS__) \
    } while (0)

#define FOR_ALL(n, ...) FOR_ROW(1, n, __VA_ARGS__)
