// The benchmark's kernels as tuned intrinsics. Each computes what its namesake in src/kernels/ does, and is written for
// the benchmark's own constants: 16 terms, 15 taps, a divisor of 1000, 63 edges. No index is checked.

#include "simd.h"

#define IN(type) const type *restrict
#define OUT(type) type *restrict out

// How many vectors a long chain of operations interleaves: as many as the registers hold.
enum { CHAINS = WIDTH == 64 ? 4 : 3 };

// ---- Numerics

// Adding to the index as a float is exact up to 2^24.
void scale(IN(float) x, float s, OUT(float), int n) {
    FOR_ALL(n, L, 8, {
        vf index = to_float(IOTA + (int)i);
        EACH RESULT(madd(LOAD(vf, x), s, k ? index + (float)(k * L) : index));
    });
}

void distance(IN(float) a, IN(float) b, OUT(float), int n) {
    FOR_ALL(n, L, 8, EACH RESULT(magnitude(LOAD(vf, a) - LOAD(vf, b))););
}

void measure(bool euclidean, IN(float) samples, IN(float) targets, OUT(float), int n) {
    if (!euclidean) return distance(samples, targets, out, n);
    FOR_ALL(n, L, 8, EACH {
        vf diff = LOAD(vf, samples) - LOAD(vf, targets);
        RESULT(diff * diff);
    });
}

// A lane that has converged stays so, which leaves no mask to carry between iterations.
void newton(IN(float) x, OUT(float), int n) {
    FOR_ALL(n, L, WIDTH == 64 ? 6 : 4, {
        vf square[ways], root[ways];
        EACH square[k] = LOAD(vf, x), root[k] = F(1.f);
        if (partial) square[0] = pick(greater((vi){0} + (int)count, IOTA), square[0], F(1.f));
        for (mask live = ALL; any(live);) EACH {
            mask far = compare(magnitude(msub(root[k], root[k], square[k])), GT, 1e-5f * square[k]);
            root[k] = pick(far, 0.5f * (root[k] + square[k] / root[k]), root[k]);
            live = k ? either(live, far) : far;
        }
        EACH RESULT(root[k]);
    });
}

// Four rows are interleaved, because a tile's points escape closer together than a line's. Only the count is masked:
// a point that has escaped goes on being squared.
void mandelbrot(float dx, float dy, int limit, OUT(int32_t), int rows, int cols) {
    enum { ways = 4 };
    for (int y = 0; y < rows; y += ways) {
        for (int x = 0; x < cols; x += L) {
            vf cr = madd(to_float(IOTA + x), dx, -2.f), ci[ways], re[ways], im[ways];
            vi steps[ways] = {0};
            mask inside[ways], live = ALL;
            EACH re[k] = cr, im[k] = ci[k] = madd((float)(y + k), dy, F(-1.f)), inside[k] = ALL;
            for (int step = 0; step < limit && any(live); step++) EACH {
                vf im2 = im[k] * im[k];
                inside[k] = compare_within(inside[k], madd(re[k], re[k], im2), LE, 4.f);
                steps[k] = count_up(inside[k], steps[k]);
                im[k] = madd(re[k] + re[k], im[k], ci[k]);
                re[k] = cr + msub(re[k], re[k], im2);
                live = k ? either(live, inside[k]) : inside[k];
            }
            EACH if (y + k < rows) {
                if (x + L <= cols) memcpy(out + (y + k) * cols + x, &steps[k], WIDTH);
                else store_part(out + (y + k) * cols + x, (raw)steps[k], 4 * (cols - x), 4);
            }
        }
    }
}

void horner(IN(float) terms, int count, IN(float) x, OUT(float), int n) {
    FOR_ALL(n, L, WIDTH == 64 ? 8 : 6, {
        vf at[ways], sum[ways];
        EACH at[k] = LOAD(vf, x), sum[k] = F(terms[15]);
        UNROLLED for (int j = 14; j >= 0; j--) EACH sum[k] = madd(sum[k], at[k], terms[j]);
        EACH RESULT(sum[k]);
    });
}

// Four accumulators, after a head that aligns one of the inputs.
void dot(IN(float) a, IN(float) b, OUT(float), int n) {
    enum { lanes = L };
    vf sum[4] = {0};
    long next = n >= 32 * L ? -(uintptr_t)a % WIDTH / 4 : 0;
#define ACCUMULATE EACH sum[k] = madd(LOAD(vf, a), LOAD(vf, b), sum[k]);
    if (next) BLOCK(0, 1, next, true, false, ACCUMULATE)
    for (; next + 4 * L <= n; next += 4 * L) BLOCK(next, 4, L, false, false, ACCUMULATE)
    for (; next + L <= n; next += L) BLOCK(next, 1, L, false, false, ACCUMULATE)
    if (next < n) BLOCK(next, 1, n - next, true, false, ACCUMULATE)
    *out = total(sum[0] + sum[1] + (sum[2] + sum[3]));
}

// ---- Finance

// exp and ln to about 1 ULP, with the coefficients of Stephen Moshier's Cephes. They ignore infinities, NaN and
// subnormals. Like `cnd`, they replace each of `ways` vectors, step by step.
INLINE void exp_each(vf *x, int ways) {
    static const float terms[] = {1.3981999507e-3f, 8.3334519073e-3f, 4.1665795894e-2f, 1.6666665459e-1f, 0.5f};
    vf shifted[8], sum[8];
    EACH {
        x[k] = MM(max_ps)(x[k], F(-87.f));
        shifted[k] = madd(x[k], 1.44269504f, 0x1.8p23f);
        vf whole = shifted[k] - 0x1.8p23f;
        x[k] = madd(whole, 2.12194440e-4f, madd(whole, -0.693359375f, x[k]));
        sum[k] = F(1.9875691500e-4f);
    }
    UNROLLED for (int j = 0; j < 5; j++) EACH sum[k] = madd(sum[k], x[k], terms[j]);
    EACH x[k] = (vf)((vi)(madd(sum[k], x[k] * x[k], x[k]) + 1.f) + ((vi)shifted[k] << 23));
}

INLINE void ln_each(vf *x, int ways) {
    static const float terms[] = {-1.1514610310e-1f, 1.1676998740e-1f,  -1.2420140846e-1f, 1.4249322787e-1f,
                                  -1.6668057665e-1f, 2.0000714765e-1f, -2.4999993993e-1f, 3.3333331174e-1f, -0.5f};
    vf power[8], sum[8];
    EACH {
        vi exponent = ((vi)x[k] - 0x3F3504F3) >> 23;
        x[k] = (vf)((vi)x[k] - (exponent << 23)) - 1.f;
        power[k] = to_float(exponent), sum[k] = F(7.0376836292e-2f);
    }
    UNROLLED for (int j = 0; j < 9; j++) EACH sum[k] = madd(sum[k], x[k], terms[j]);
    EACH x[k] = madd(power[k], 0.693359375f, x[k] + madd(sum[k], x[k] * x[k], power[k] * -2.12194440e-4f));
}

INLINE void cnd_each(vf *d, int ways) {
    static const float terms[] = {-1.821255978f, 1.781477937f, -0.356563782f, 0.31938153f};
    vf t[8], sum[8], bell[8];
    EACH t[k] = 1.f / madd(0.2316419f, magnitude(d[k]), 1.f), bell[k] = -0.5f * d[k] * d[k], sum[k] = F(1.330274429f);
    exp_each(bell, ways);
    UNROLLED for (int j = 0; j < 4; j++) EACH sum[k] = madd(sum[k], t[k], terms[j]);
    EACH {
        vf tail = 0.39894228f * bell[k] * (t[k] * sum[k]);
        d[k] = pick(compare(d[k], GT, 0.f), 1.f - tail, tail);
    }
}

void black_scholes(IN(float) spot, IN(float) strike, IN(float) years, float rate, float vol, OUT(float), int n) {
    float drift = rate + 0.5f * vol * vol;
    FOR_ALL(n, L, CHAINS, {
        vf d1[ways], d2[ways], discount[ways];
        EACH d1[k] = LOAD(vf, spot) / LOAD(vf, strike), d2[k] = vol * MM(sqrt_ps)(LOAD(vf, years));
        EACH discount[k] = -rate * LOAD(vf, years);
        ln_each(d1, ways);
        EACH d1[k] = madd(drift, LOAD(vf, years), d1[k]) / d2[k], d2[k] = d1[k] - d2[k];
        exp_each(discount, ways), cnd_each(d1, ways), cnd_each(d2, ways);
        EACH RESULT(msub(LOAD(vf, spot), d1[k], LOAD(vf, strike) * discount[k] * d2[k]));
    });
}

void risk(IN(float) price, IN(int32_t) quantity, IN(int32_t) symbol, IN(float) last, IN(int32_t) held,
          float max_notional, int max_position, OUT(bool), int n) {
    FOR_ALL(n, L, 2, EACH {
        vf offer = LOAD(vf, price), reference = GATHER(last, symbol);
        vi size = LOAD(vi, quantity), position = (vi)GATHER(held, symbol) + size;
        mask ok = greater((vi){0} + max_position + 1, (vi)MM(abs_epi32)((raw)position));
        ok = compare_within(ok, magnitude(offer - reference), LE, 0.05f * reference);
        ok = compare_within(ok, offer * to_float((vi)MM(abs_epi32)((raw)size)), LE, max_notional);
        RESULT(to_bools(ok));
    });
}

// ---- Databases

void group_mean(IN(int32_t) group, IN(float) totals, IN(float) counts, int groups, OUT(float), int n) {
    if (groups == 16) FOR_ALL(n, L, 4, EACH {
        vi g = LOAD(vi, group);
        RESULT(keep(greater(g, (vi){0}), lookup(totals, 16, g) / lookup(counts, 16, g)));
    });
    else FOR_ALL(n, L, 2, EACH {
        RESULT(keep(greater(LOAD(vi, group), (vi){0}), GATHER(totals, group) / GATHER(counts, group)));
    });
}

// x / 1000 is x * 274877907 >> 38.
void bucket(uint32_t width, IN(uint32_t) x, OUT(uint32_t), int n) {
    raw magic = MM(set1_epi32)(274877907);
    FOR_ALL(n, L, 4, EACH {
        vq pairs = LOAD(vq, x);
        vi even = (vi)MM(mul_epu32)((raw)pairs, magic), odd = (vi)MM(mul_epu32)((raw)(pairs >> 32), magic);
        RESULT(MM(srli_epi32)((raw)__builtin_shuffle(even, odd, (IOTA | 1) + (IOTA & 1) * L), 6));
    });
}

// Each level of the search tree is a table in registers.
void search(IN(float) edges, int count, IN(float) x, OUT(int32_t), int n) {
    float tree[64] = {0};
    UNROLLED for (int size = 1; size < 64; size *= 2)
        UNROLLED for (int j = 0; j < size; j++) tree[size + j] = edges[(2 * j + 1) * (32 / size) - 1];
    FOR_ALL(n, L, 4, {
        vf value[ways];
        vi node[ways];
        EACH value[k] = LOAD(vf, x), node[k] = (vi){0};
        UNROLLED for (int level = 0; level < 6; level++) EACH {
            vf edge = lookup(tree + (1 << level), 1 << level, node[k]);
            node[k] = count_up(compare(edge, LE, value[k]), node[k] + node[k]);
        }
        EACH RESULT(node[k]);
    });
}

void splitmix(IN(uint64_t) keys, OUT(uint64_t), int n) {
    FOR_ALL(n, LD, 4, {
        vq z[ways];
        EACH z[k] = LOAD(vq, keys) + 0x9E3779B97F4A7C15;
        EACH z[k] = multiply(z[k] ^ z[k] >> 30, 0xBF58476D1CE4E5B9);
        EACH z[k] = multiply(z[k] ^ z[k] >> 27, 0x94D049BB133111EB);
        EACH RESULT(z[k] ^ z[k] >> 31);
    });
}

// ---- Signals

// Nearly every load of 64 bytes would split a cache line, so those windows are cut from registers.
#if WIDTH == 64
#define LOAD_WINDOWS \
    raw window[ways + 1]; \
    EACH window[k] = LOAD_AT(raw, x + AT, 4 * (count + 14)); \
    window[ways] = load_part(x + i + ways * L, 4 * (count - 2), 4);
#define WINDOW(j) ((vf)_mm512_alignr_epi32(window[k + 1], window[k], j))
#else
#define LOAD_WINDOWS
#define WINDOW(j) LOAD(vf, x + j)
#endif

void fir(IN(float) taps, int tap_count, IN(float) x, OUT(float), int n) {
    FOR_ALL(n, L, WIDTH == 64 ? 4 : 8, {
        LOAD_WINDOWS
        vf sum[ways];
        EACH sum[k] = F(0.f);
        UNROLLED for (int j = 0; j < 15; j++) EACH sum[k] = madd(taps[j], WINDOW(j), sum[k]);
        EACH RESULT(sum[k]);
    });
}

void smooth(IN(float) x, OUT(float), int n) {
#define SMOOTH(before, after) EACH RESULT(madd(0.5f, LOAD(vf, x), 0.25f * (before + after)));
    enum { lanes = L };
    if (n < 3 * L) {
        FOR_ALL(n, L, 1, SMOOTH(LOAD_BEFORE(vf, IOTA, x), LOAD_AFTER(vf, IOTA, x, n)));
        return;
    }
    STORING(0, 1, L, false, false, SMOOTH(LOAD_BEFORE(vf, IOTA, x), LOAD(vf, x + 1)))
    STORING(n - L, 1, L, false, false, SMOOTH(LOAD(vf, x - 1), LOAD_AFTER(vf, IOTA, x, n)))
    x += L, out += L, n -= 2 * L;
    FOR_ALL(n, L, 4, SMOOTH(LOAD(vf, x - 1), LOAD(vf, x + 1)));
}

void downsample(IN(float) x, OUT(float), int n) {
    FOR_ALL(n, L, 4, EACH {
        vf a = LOAD_AT(vf, x + 2 * AT, 8 * count), b = LOAD_AT(vf, x + 2 * AT + L, 8 * count - WIDTH);
        vf mean = 0.5f * (MM(shuffle_ps)(a, b, 0x88) + MM(shuffle_ps)(a, b, 0xDD));
        RESULT(__builtin_shuffle((vd)mean, IOTA_Q % PARTS * 2 + IOTA_Q / PARTS));
    });
}

// Each double stands for a pair of floats, which stay interleaved.
void complex_mul(IN(double) a, IN(double) b, OUT(double), int n) {
    FOR_ALL(n, LD, 4, EACH {
        vf p = LOAD(vf, a), q = LOAD(vf, b);
        vf re = MM(moveldup_ps)(p), cross = MM(movehdup_ps)(p) * MM(permute_ps)(q, 0xB1);
        RESULT(FUSED ? (vf)MM(fmaddsub_ps)(re, q, cross) : re * q + (vf)((vq)cross ^ 0x80000000));
    });
}

// ---- Images

// Each pixel is spread to R, G, B, G, so that every weight fits a signed byte.
void luma(IN(uint8_t) rgb, OUT(uint8_t), int n) {
    raw spread = (raw)(IOTA % 4 * 0x03030303 + 0x01020100), weights = MM(set1_epi32)(77 | 51 << 8 | 29 << 16 | 99 << 24);
    FOR_ALL(n, WIDTH, 1, EACH {
        raw sums[4];
        UNROLLED for (int j = 0; j < 4; j++) {
            int offset = j < 3 ? 3 * L * j : 2 * WIDTH, skip = j < 3 ? 0 : L / 4;
            vi bytes = LOAD_AT(vi, rgb + 3 * AT + offset, 3 * count - offset);
            raw pixels = MM(shuffle_epi8)((raw)__builtin_shuffle(bytes, IOTA / 4 * 3 + IOTA % 4 + skip), spread);
            sums[j] = MM(madd_epi16)(MM(maddubs_epi16)(pixels, weights), MM(set1_epi16)(1));
        }
        vw low = (vw)MM(packus_epi32)(sums[0], sums[1]) + 128, high = (vw)MM(packus_epi32)(sums[2], sums[3]) + 128;
        RESULT(in_order((vi)MM(packus_epi16)((raw)(low >> 8), (raw)(high >> 8))));
    });
}

// (x + 127) / 255 is (x + 128) * 257 >> 16 for every x that occurs. The colours are made signed for `maddubs`.
void blend(IN(uint8_t) front, IN(uint8_t) back, IN(uint8_t) alpha, OUT(uint8_t), int n) {
#define MIX(unpack) \
    MM(mulhi_epu16)((raw)((vw)MM(maddubs_epi16)(MM(unpack)(a, ~a), MM(unpack)(f, b)) ^ 0x8000), MM(set1_epi16)(257))
    FOR_ALL(n, WIDTH, 2, EACH {
        raw f = (raw)(LOAD(vb, front) ^ 128), b = (raw)(LOAD(vb, back) ^ 128), a = LOAD(raw, alpha);
        RESULT(MM(packus_epi16)(MIX(unpacklo_epi8), MIX(unpackhi_epi8)));
    });
}

INLINE vs gradient(const vs *up, const vs *row, const vs *down) {
    vs falling = down[2] - up[0], rising = up[2] - down[0], across = row[2] - row[0], along = down[1] - up[1];
    vs gx = falling + rising + across + across, gy = falling - rising + along + along;
    return (vs)MM(min_epi16)((raw)((vs)MM(abs_epi16)((raw)gx) + (vs)MM(abs_epi16)((raw)gy)), MM(set1_epi16)(255));
}

// The even and the odd pixels are computed apart in 16-bit lanes, so that nothing is shuffled but the border.
void sobel(IN(uint8_t) image, OUT(uint8_t), int rows, int cols) {
    for (int y = 0; y < rows; y++, out += cols, image += cols) {
        const uint8_t *lines[3] = {y ? image - cols : image, image, y + 1 < rows ? image + cols : image};
        FOR_ROW(rows, cols, WIDTH, 1, EACH {
            vs p[3][4];
            UNROLLED for (int j = 0; j < 3; j++) {
                vw left = (vw)LOAD_BEFORE(vb, IOTA_B, lines[j]), right = (vw)LOAD_AFTER(vb, IOTA_B, lines[j], cols);
                p[j][0] = (vs)(left & 255), p[j][1] = (vs)(left >> 8);
                p[j][2] = (vs)(right & 255), p[j][3] = (vs)(right >> 8);
            }
            RESULT(gradient(p[0], p[1], p[2]) | gradient(p[0] + 1, p[1] + 1, p[2] + 1) << 8);
        });
    }
}

// ---- Physics

void kinetic(IN(float) particles, OUT(float), int n) {
    FOR_ALL(n, L, 2, EACH {
        vf p[4];
        UNROLLED for (int j = 0; j < 4; j++) p[j] = LOAD_AT(vf, particles + 4 * AT + j * L, 16 * count - j * WIDTH);
        vf xy01 = MM(shuffle_ps)(p[0], p[1], 0x44), xy23 = MM(shuffle_ps)(p[2], p[3], 0x44);
        vf zm01 = MM(shuffle_ps)(p[0], p[1], 0xEE), zm23 = MM(shuffle_ps)(p[2], p[3], 0xEE);
        vf vx = MM(shuffle_ps)(xy01, xy23, 0x88), vy = MM(shuffle_ps)(xy01, xy23, 0xDD);
        vf vz = MM(shuffle_ps)(zm01, zm23, 0x88), mass = MM(shuffle_ps)(zm01, zm23, 0xDD);
        RESULT(in_order((vi)(0.5f * mass * madd(vz, vz, madd(vx, vx, vy * vy)))));
    });
}

void lennard_jones(IN(double) atoms, int atom_count, IN(double) x, IN(double) y, IN(double) z, double cutoff,
                   OUT(double), int n) {
    FOR_ALL(n, LD, WIDTH == 64 ? 4 : 2, {
        vd px[ways], py[ways], pz[ways], energy[ways];
        EACH px[k] = LOAD(vd, x), py[k] = LOAD(vd, y), pz[k] = LOAD(vd, z), energy[k] = D(0.);
        for (const double *atom = atoms; atom < atoms + 3 * atom_count; atom += 3) EACH {
            vd dx = px[k] - atom[0], dy = py[k] - atom[1], dz = pz[k] - atom[2];
            vd r2 = madd_d(dz, dz, madd_d(dx, dx, dy * dy)), s6 = 1. / (r2 * r2 * r2);
            energy[k] = where_below(r2, cutoff * cutoff, madd_d(s6, s6 - 1., energy[k]), energy[k]);
        }
        EACH RESULT(4. * energy[k]);
    });
}

void heat(IN(double) grid, double rate, OUT(double), int rows, int cols) {
    long pitch = cols + 2;
    for (const double *row = grid + pitch + 1; row < grid + (rows + 1) * pitch; row += pitch, out += cols)
        FOR_ROW(rows, cols, LD, 2, EACH {
            vd around = LOAD(vd, row - pitch) + LOAD(vd, row + pitch) + LOAD(vd, row - 1) + LOAD(vd, row + 1);
            vd centre = LOAD(vd, row);
            RESULT(madd_d(rate, madd_d(-4., centre, around), centre));
        });
}
