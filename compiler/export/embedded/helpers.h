// What exported files may call, in C99. Each paragraph is copied only where it is used, so none
// holds a blank line.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

static inline bool pv_fits(double number, double low, double high, bool optional) {
    return (number >= low && number <= high) || (optional && isnan(number));
}

static inline char pv_lower_case(char byte, bool exact) {
    return (char)(!exact && byte >= 'A' && byte <= 'Z' ? byte + 32 : byte);
}

// The position of a text among `count` others, or -1.
static inline int32_t pv_place_of_text(const char *text, const char *const *texts, int32_t count,
                                       bool exact) {
    for (int32_t i = 0; i < count; i++) {
        int32_t at = 0;
        while (text[at] && pv_lower_case(text[at], exact) == pv_lower_case(texts[i][at], exact))
            at++;
        if (!text[at] && !texts[i][at]) return i;
    }
    return -1;
}

// Whether a reader would take a text as it is: it has nothing to trim or to fold by Unicode's
// rules, and is no mark for a missing value.
static inline bool pv_is_plain_text(const char *text) {
    static const char *const marks[] = {"?", "NA", "N/A", "#N/A", "NaN", "null"};
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~' || (*at == ' ' && (at == text || at[1] <= ' '))) return false;
    return pv_place_of_text(text, marks, 6, false) < 0;
}

// As 1.0 and 01 do 1.
static inline bool pv_may_respell_a_number(const char *text) {
    bool digits = false, others = text[0] == '0' && text[1];
    for (; *text; text++) {
        char byte = pv_lower_case(*text, false);
        if (byte >= 'a' && byte <= 'z') return false;
        digits |= byte >= '0' && byte <= '9';
        others |= byte < '0' || byte > '9';
    }
    return digits && others;
}

// The two halves of a product of 128 bits, one over the other.
static inline uint64_t pv_mix(uint64_t bits) {
    const uint64_t high = 0x9e3779b9, low = 0x7f4a7c15, half = 0xffffffff;
    uint64_t middle = (bits >> 32) * low + ((bits & half) * low >> 32);
    uint64_t other = (bits & half) * high + (middle & half);
    return bits * (high << 32 | low) ^ ((bits >> 32) * high + (middle >> 32) + (other >> 32));
}

// Of a value that few rows shared, a model keeps only `#` and a hash.
static inline const char *pv_disguise(const char *text, char out[10]) {
    uint64_t size = 0, word = 0;
    while (text[size]) size++;
    uint64_t hash = pv_mix(size + 0x243f6a8885a308d3U);
    for (uint64_t at = 0; at < size; at++) {
        word |= (uint64_t)(uint8_t)pv_lower_case(text[at], false) << at % 8 * 8;
        if (at % 8 == 7) hash = pv_mix(hash ^ word), word = 0;
    }
    hash = pv_mix(pv_mix(hash ^ word));
    for (int i = 0; i < 8; i++) out[i + 1] = "0123456789abcdef"[hash >> (60 - 4 * i) & 15];
    out[0] = '#', out[9] = '\0';
    return out;
}

// How many of these rising numbers are below the cell.
static inline uint32_t pv_count_below(const double *numbers, uint32_t count, double cell) {
    const double *at = numbers;
    if (!count) return 0;
    for (; count > 1; count -= count / 2) at += at[count / 2 - 1] < cell ? count / 2 : 0;
    return (uint32_t)(at - numbers) + (*at < cell);
}

// A table's cell, which is unknown where there is no such row.
static inline double pv_in_row(const double *cells, double rows, double row) {
    return row >= 0 && row < rows ? cells[(uint32_t)row] : NAN;
}

// The first row with a key, or -1. The keys rise.
static inline double pv_row_with(const double *keys, const double *rows, uint32_t count,
                                 double key) {
    uint32_t at = pv_count_below(keys, count, key);
    return isnan(key) ? NAN : at < count && keys[at] == key ? rows[at] : -1;
}

static inline double pv_extreme(const double *vector, uint32_t width, bool greatest) {
    double best = vector[0];
    for (uint32_t i = 1; i < width; i++)
        best = greatest ? pv_max(best, vector[i]) : pv_min(best, vector[i]);
    return best;
}

static inline double pv_distance(const double *one, const double *other, uint32_t width) {
    double sum = 0;
    for (uint32_t i = 0; i < width; i++)
        sum += pv_finite((one[i] - other[i]) * (one[i] - other[i]));
    return pv_finite(sqrt(sum));
}

// The place of the lowest bit that is set. Without an instruction for it, by a de Bruijn sequence.
static inline uint32_t pv_lowest_bit(uint64_t bits) {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__aarch64__))
    return (uint32_t)__builtin_ctzll(bits);
#else
    static const uint8_t places[64] = {
        0,  1,  48, 2,  57, 49, 28, 3,  61, 58, 50, 42, 38, 29, 17, 4,  62, 55, 59, 36, 53, 51,
        43, 22, 45, 39, 33, 30, 24, 18, 12, 5,  63, 47, 56, 27, 60, 41, 37, 16, 54, 35, 52, 21,
        44, 32, 23, 11, 46, 26, 40, 15, 34, 20, 31, 10, 25, 14, 19, 9,  13, 8,  7,  6};
    return places[(bits & (~bits + 1)) * 0x03f79d71b4cb0a89U >> 58];
#endif
}

// `how` is a centre, a factor, the feature for a missing number, and the least and most feature.
static inline float pv_feature_of(const double *how, double number) {
    double feature = (number - how[0]) * how[1];
    if (isnan(feature)) feature = how[2];
    return (float)(feature < how[3] ? how[3] : feature > how[4] ? how[4] : feature);
}

// With AVX, GCC 12 drops a rounding to float that is widened again.
static inline float pv_narrowed(double number) {
    volatile float narrow = (float)number;
    return narrow;
}

// The product of two floats is exact in a double, so fusing it with the sum changes nothing.
static inline void pv_add_weights(double *sums, const float *weights, uint32_t count, float value) {
    for (uint32_t k = 0; k < count; k++) sums[k] += (double)value * weights[k];
}

// The same for each label's rise over the one before.
static inline void pv_add_rises(double *sums, const float *weights, uint32_t count, float value) {
    for (uint32_t k = 1; k < count; k++) sums[k] += value * ((double)weights[k] - weights[k - 1]);
}

// In single precision, rounded once for each weight, as a fused multiply and add is.
static inline void pv_add_to_units(float *sums, const float *weights, uint32_t count, float value) {
    if (value == 0) return;
#ifdef FP_FAST_FMAF
    for (uint32_t k = 0; k < count; k++) sums[k] = fmaf(value, weights[k], sums[k]);
#else
    for (uint32_t k = 0; k < count; k++) sums[k] = (float)((double)value * weights[k] + sums[k]);
#endif
}

// The first of the best, among those that are `open`, or with NULL among all. -1 if there is none.
static inline int32_t pv_best(const double *scores, const bool *open, int32_t count) {
    int32_t best = -1;
    double top = -INFINITY;
    for (int32_t k = 0; k < count; k++) {
        if (open && !open[k]) continue;
        if (best < 0 || scores[k] > top) best = k;
        if (scores[k] > top) top = scores[k];
    }
    return best;
}

// `out` may be `scores`.
static inline void pv_probabilities_of(const double *scores, const bool *open, int32_t count,
                                       double *out) {
    int32_t best = pv_best(scores, open, count);
    double top = best < 0 ? 0 : scores[best], total = 0;
    for (int32_t k = 0; k < count; k++) {
        out[k] = open && !open[k] ? 0 : scores[k] == top ? 1 : exp(scores[k] - top);
        if (isnan(out[k])) out[k] = 0;
        total += out[k];
    }
    for (int32_t k = 0; k < count && total > 0; k++) out[k] /= total;
}

// Turns expected costs into scores. A tie goes to the label whose own truth is likelier.
// `namesakes` has each label's truth, plus 1. False if a cost is unknown.
static inline bool pv_score_costs(double *costs, int32_t count, const double *namesakes,
                                  const double *probabilities, double tie_share) {
    double least = INFINITY;
    for (int32_t k = 0; k < count; k++) {
        if (!isfinite(costs[k])) return false;
        if (costs[k] != 0 && fabs(costs[k]) < least) least = fabs(costs[k]);
    }
    for (int32_t k = 0; k < count; k++) {
        double doubt = namesakes[k] > 0 ? 1 - probabilities[(int32_t)namesakes[k] - 1] : 1;
        double size = costs[k] != 0 ? fabs(costs[k]) : isinf(least) ? 1 : least;
        costs[k] = -costs[k] - tie_share * size * doubt;
    }
    return true;
}

// Leaves open only the labels that go against the fewest `avoid` statements.
static inline void pv_keep_least_avoided(bool *open, const uint32_t *avoided, int32_t count) {
    uint32_t least = UINT32_MAX;
    for (int32_t k = 0; k < count; k++)
        if (open[k] && avoided[k] < least) least = avoided[k];
    for (int32_t k = 0; k < count; k++) open[k] = open[k] && avoided[k] == least;
}

// Platt's scaling, in place. No score counts as further than `furthest` below the best.
static inline void pv_calibrate(double *scores, int32_t count, double scale, const double *offsets,
                                double furthest) {
    double top = scores[pv_best(scores, 0, count)];
    for (int32_t t = 0; t < count; t++)
        scores[t] = scale * (scores[t] == top ? 0 : fmax(scores[t] - top, -furthest)) + offsets[t];
    pv_probabilities_of(scores, 0, count, scores);
}
