// The benchmark's kernels as an ISPC user writes them. Each computes what its namesake in src/kernels/ does.
// The last parameters are always the output and its extents.

#define IN(type) uniform const type
#define OUT(type) uniform type out[]

// ---- Numerics

export void scale(IN(float) x[], uniform float s, OUT(float), uniform int n) {
    foreach (i = 0 ... n) out[i] = x[i] * s + i;
}

export void distance(IN(float) a[], IN(float) b[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) out[i] = abs(a[i] - b[i]);
}

export void measure(uniform bool euclidean, IN(float) samples[], IN(float) targets[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) {
        float diff = samples[i] - targets[i];
        if (euclidean) out[i] = diff * diff;
        else out[i] = diff >= 0.f ? diff : 0.f - diff;
    }
}

export void newton(IN(float) x[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) {
        float square = x[i], root = 1.f;
        while (abs(root * root - square) > 1e-5f * square) root = 0.5f * (root + square / root);
        out[i] = root;
    }
}

export void mandelbrot(uniform float dx, uniform float dy, uniform int limit, OUT(int), uniform int rows,
                       uniform int cols) {
    for (uniform int y = 0; y < rows; y++) {
        foreach (x = 0 ... cols) {
            float cr = -2.f + x * dx, ci = -1.f + y * dy;
            float re = cr, im = ci;
            int steps;
            for (steps = 0; steps < limit; steps++) {
                if (re * re + im * im > 4.f) break;
                float next = cr + (re * re - im * im);
                im = ci + 2.f * re * im;
                re = next;
            }
            out[y * cols + x] = steps;
        }
    }
}

export void horner(IN(float) terms[], uniform int count, IN(float) x[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) {
        float at = x[i], sum = terms[count - 1];
        for (uniform int j = count - 2; j >= 0; j--) sum = sum * at + terms[j];
        out[i] = sum;
    }
}

export void dot(IN(float) a[], IN(float) b[], OUT(float), uniform int n) {
    float sum = 0.f;
    foreach (i = 0 ... n) sum += a[i] * b[i];
    out[0] = reduce_add(sum);
}

// ---- Finance

// The normal distribution function, by Abramowitz and Stegun 26.2.17.
static inline float cnd(float d) {
    float k = 1.f / (1.f + 0.2316419f * abs(d));
    float p = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * p;
    return d > 0.f ? 1.f - tail : tail;
}

export void black_scholes(IN(float) spot[], IN(float) strike[], IN(float) years[], uniform float rate,
                          uniform float vol, OUT(float), uniform int n) {
    foreach (i = 0 ... n) {
        float spread = vol * sqrt(years[i]);
        float d1 = (log(spot[i] / strike[i]) + (rate + 0.5f * vol * vol) * years[i]) / spread;
        out[i] = spot[i] * cnd(d1) - strike[i] * exp(-rate * years[i]) * cnd(d1 - spread);
    }
}

export void risk(IN(float) price[], IN(int) quantity[], IN(int) symbol[], IN(float) last[], IN(int) held[],
                 uniform float max_notional, uniform int max_position, OUT(int8), uniform int n) {
    foreach (i = 0 ... n) {
        int s = symbol[i];
        float reference = last[s];
        bool in_band = abs(price[i] - reference) <= 0.05f * reference;
        bool small = price[i] * abs(quantity[i]) <= max_notional;
        bool within_limit = abs(held[s] + quantity[i]) <= max_position;
        out[i] = in_band & small & within_limit ? 1 : 0;
    }
}

// ---- Databases

export void group_mean(IN(int) group[], IN(float) totals[], IN(float) counts[], uniform int groups, OUT(float),
                       uniform int n) {
    foreach (i = 0 ... n) {
        int g = group[i];
        float mean = 0.f;
        if (g > 0) mean = totals[g] / counts[g];
        out[i] = mean;
    }
}

export void bucket(uniform unsigned int width, IN(unsigned int) x[], OUT(unsigned int), uniform int n) {
    foreach (i = 0 ... n) out[i] = x[i] / width;
}

export void search(IN(float) edges[], uniform int count, IN(float) x[], OUT(int), uniform int n) {
    foreach (i = 0 ... n) {
        float value = x[i];
        int low = 0, high = count;
        while (low < high) {
            int middle = (low + high) >> 1;
            if (edges[middle] <= value) low = middle + 1;
            else high = middle;
        }
        out[i] = low;
    }
}

export void splitmix(IN(unsigned int64) keys[], OUT(unsigned int64), uniform int n) {
    foreach (i = 0 ... n) {
        unsigned int64 z = keys[i] + 0x9E3779B97F4A7C15ull;
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
        z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
        out[i] = z ^ (z >> 31);
    }
}

// ---- Signals

export void fir(IN(float) taps[], uniform int count, IN(float) x[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) {
        float sum = 0.f;
        for (uniform int j = 0; j < count; j++) sum += taps[j] * x[i + j];
        out[i] = sum;
    }
}

export void smooth(IN(float) x[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) out[i] = 0.5f * x[i] + 0.25f * (x[max(i - 1, 0)] + x[min(i + 1, n - 1)]);
}

export void downsample(IN(float) x[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) out[i] = 0.5f * (x[2 * i] + x[2 * i + 1]);
}

struct Complex {
    float re, im;
};

export void complex_mul(IN(Complex) a[], IN(Complex) b[], OUT(Complex), uniform int n) {
    foreach (i = 0 ... n) {
        Complex p = a[i], q = b[i];
        out[i].re = p.re * q.re - p.im * q.im;
        out[i].im = p.re * q.im + p.im * q.re;
    }
}

// ---- Images

export void luma(IN(unsigned int8) rgb[], OUT(unsigned int8), uniform int n) {
    foreach (i = 0 ... n) {
        int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
        out[i] = (77 * r + 150 * g + 29 * b + 128) >> 8;
    }
}

export void blend(IN(unsigned int8) front[], IN(unsigned int8) back[], IN(unsigned int8) alpha[], OUT(unsigned int8),
                  uniform int n) {
    foreach (i = 0 ... n) {
        unsigned int f = front[i], b = back[i], a = alpha[i];
        out[i] = (f * a + b * (255 - a) + 127) / 255;
    }
}

export void sobel(IN(unsigned int8) image[], OUT(unsigned int8), uniform int rows, uniform int cols) {
    for (uniform int y = 0; y < rows; y++) {
        uniform int up = max(y - 1, 0) * cols, row = y * cols, down = min(y + 1, rows - 1) * cols;
        foreach (x = 0 ... cols) {
            int left = max(x - 1, 0), right = min(x + 1, cols - 1);
            int nw = image[up + left], north = image[up + x], ne = image[up + right];
            int west = image[row + left], east = image[row + right];
            int sw = image[down + left], south = image[down + x], se = image[down + right];
            int gx = (ne + 2 * east + se) - (nw + 2 * west + sw);
            int gy = (sw + 2 * south + se) - (nw + 2 * north + ne);
            out[row + x] = min(abs(gx) + abs(gy), 255);
        }
    }
}

// ---- Physics

struct Particle {
    float vx, vy, vz, mass;
};

export void kinetic(IN(Particle) particles[], OUT(float), uniform int n) {
    foreach (i = 0 ... n) {
        Particle p = particles[i];
        out[i] = 0.5f * p.mass * (p.vx * p.vx + p.vy * p.vy + p.vz * p.vz);
    }
}

export void lennard_jones(IN(double) atoms[], uniform int count, IN(double) x[], IN(double) y[], IN(double) z[],
                          uniform double cutoff, OUT(double), uniform int n) {
    foreach (i = 0 ... n) {
        double px = x[i], py = y[i], pz = z[i], energy = 0;
        for (uniform int j = 0; j < count; j++) {
            double dx = px - atoms[3 * j], dy = py - atoms[3 * j + 1], dz = pz - atoms[3 * j + 2];
            double r2 = dx * dx + dy * dy + dz * dz;
            if (r2 < cutoff * cutoff) {
                double s6 = 1 / (r2 * r2 * r2);
                energy += s6 * (s6 - 1);
            }
        }
        out[i] = 4 * energy;
    }
}

export void heat(IN(double) grid[], uniform double rate, OUT(double), uniform int rows, uniform int cols) {
    uniform int pitch = cols + 2;
    for (uniform int y = 0; y < rows; y++) {
        IN(double) *uniform row = grid + (y + 1) * pitch + 1;
        foreach (x = 0 ... cols) {
            double around = row[x - pitch] + row[x + pitch] + row[x - 1] + row[x + 1];
            out[y * cols + x] = row[x] + rate * (around - 4 * row[x]);
        }
    }
}
