// A round of a correction under statistical rules.
//   maximise    the mean base score of the outputs
//   subject to  each cut's real excess is at most 0
// For given multipliers, the best output is the one whose base score less its expected price is
// highest, so only the multipliers are unknown. A cut's excess falls as its own multiplier grows.
// Each moves by a step of its own, which doubles while the sign stays and shrinks once it turns
// (Riedmiller and Braun's Rprop). That needs no slopes, and so no smoothing.
// An iteration takes O(rows * kinds * truths * labels).
#include "runtime/train/correction/prices.h"

#include <string.h>

#include "runtime/kernels/kernels.h"

enum { MOST_ITERATIONS = 80, FINE_ITERATIONS = 24, TILE_ROWS = 256, MOST_PRICES = 1 << 24 };
// How far inside its aim a cut may rest, in tolerances. Outputs may jump past any such band, so
// after the fine iterations it widens.
#define BAND 0.04
#define WIDENING 1.25
// In spreads of the base scores: the first change of a price, and the most that one may be.
#define FIRST_STEP 0.1
#define MOST_PRICE 1e6
// Probabilities are taken as they are unless calibration takes this much off their loss, so that
// abstaining is a plain threshold on them.
#define MISCALIBRATED 0.03
#define WIDEST_SPREAD 40.0 // of logits, which may be infinite

// A table of prices, for the aggregates that sort a sample's rows in the same way.
typedef struct pricing {
    pv_price_table table;
    const pv_sample *sample;
    const int32_t *kinds; // by place
    float **chances;      // by sample: rows by kinds
    bool charges;
} pricing;

// What a row of each kind and truth adds to an aggregate under each label, on average.
typedef struct effect {
    const pv_aggregate *aggregate;
    size_t pricing, truths;
    uint32_t *cells; // by kind
    pv_addend *parts;
    pv_addend reach; // the most that a change of label changes those
} effect;

// A cut's multiplier, while a round moves it.
typedef struct rprop {
    size_t check;
    pv_cut *cut;
    pv_addend *slopes; // by entry: a row's price for each unit that it adds, at a multiplier of 1
    double step, most;
    int sign, streak;
} rprop;

typedef struct follower {
    pv_primal *primal;
    pv_study *study;
    pricing *pricings;
    effect *effects;
    size_t pricing_count, effect_count;
    pv_addend *slopes;      // by cell, of all the cuts
    double **probabilities; // by sample: calibrated, rows by truths
    double spread;
    pv_correction correction;
} follower;

// The mean distance from a row's best base score to its worst.
static double find_spread(const follower *self) {
    const pv_study *study = self->study;
    const pv_sample *sample = study->samples[0];
    double total = 0, widest = study->every_truth ? INFINITY : WIDEST_SPREAD;
    for (size_t place = 0; place < pv_sample_count(sample); place++) {
        const double *base =
            self->primal->experiment->bases[0] + pv_sample_row(sample, place) * study->labels;
        double best = -INFINITY, worst = INFINITY;
        for (size_t k = 0; k < study->labels; k++) {
            best = fmax(best, base[k]);
            worst = fmin(worst, base[k]);
        }
        total += fmin(best - worst, widest);
    }
    return total > 0 ? total / (double)pv_sample_count(sample) : 1;
}

// What is needed once any limit binds.
static pv_status calibrate(follower *self, pv_error *err) {
    const pv_study *study = self->study;
    const pv_sample *first = study->samples[0];
    pv_arena *arena = &self->primal->arena;
    size_t truths = study->truths;
    int32_t *truth = PV_NEW(arena, int32_t, first->rows);
    self->slopes = PV_NEW(arena, pv_addend, study->cell_count);
    self->probabilities = PV_NEW(arena, double *, study->sample_count);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t row = 0; row < first->rows; row++) truth[row] = PV_NO_LABEL;
    for (size_t place = 0; place < pv_sample_count(first); place++)
        truth[pv_sample_row(first, place)] = first->truth[pv_sample_row(first, place)];
    if (!pv_calibration_fit(first->beliefs, truth, first->end, truths, MISCALIBRATED, arena,
                            &self->correction.calibration))
        return pv_fail_memory(err);
    for (size_t i = 0; i < study->sample_count; i++) {
        const pv_sample *sample = study->samples[i];
        double *own = self->probabilities[i] = PV_NEW(arena, double, sample->end *truths);
        if (!own) return pv_fail_memory(err);
        for (size_t at = 0; at < sample->end * truths; at += truths)
            pv_calibration_apply(&self->correction.calibration, sample->beliefs + at, truths,
                                 own + at);
    }
    self->spread = find_spread(self);
    return PV_OK;
}

static pv_status find_chances(const follower *self, pricing *own, pv_error *err) {
    const pv_experiment *experiment = self->primal->experiment;
    const pv_price_table *table = &own->table;
    pv_arena *arena = &self->primal->arena;
    void *scratch = pv_arena_alloc(
        arena, 1,
        256 + (table->trees ? pv_learner_trees.scratch_size(table->trees, TILE_ROWS) : 0));
    own->chances = PV_NEW(arena, float *, self->study->sample_count);
    for (size_t i = 0; i < self->study->sample_count && !arena->failed; i++) {
        size_t rows = self->study->samples[i]->end;
        own->chances[i] = PV_NEW(arena, float, rows * table->kinds + PV_SCORE_SLACK);
        for (size_t first = 0; own->chances[i] && first < rows; first += TILE_ROWS) {
            pv_features tile =
                pv_features_slice(&experiment->features[i], experiment->encoding->shape.dense,
                                  first, rows - first < TILE_ROWS ? rows - first : TILE_ROWS);
            pv_price_table_chances(table, &tile, scratch, own->chances[i] + first * table->kinds);
        }
    }
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

// Gives the effect a table: one that sorts the rows in the same way, or else a new one.
static pv_status find_pricing(follower *self, effect *own, const int32_t *kinds, size_t count,
                              pv_error *err) {
    const pv_sample *sample = own->aggregate->amount.sample;
    pv_arena *arena = &self->primal->arena;
    for (own->pricing = 0; own->pricing < self->pricing_count; own->pricing++) {
        const pricing *other = &self->pricings[own->pricing];
        if (other->sample == sample &&
            memcmp(other->kinds, kinds, pv_sample_count(sample) * sizeof *kinds) == 0)
            break;
    }
    if (own->pricing == self->pricing_count) {
        pricing *added = PV_PUSH(arena, self->pricings, self->pricing_count);
        if (!added) return pv_fail_memory(err);
        *added = (pricing){.table.kinds = count, .sample = sample, .kinds = kinds};
        if (count > 1)
            PV_TRY(pv_row_kinds_learn(self->primal->experiment, sample, kinds, count,
                                      self->primal->options->seed, arena, &added->table.trees,
                                      err));
        PV_TRY(find_chances(self, added, err));
    }
    pv_price_table *table = &self->pricings[own->pricing].table;
    if (table->truths >= own->truths) return PV_OK;
    table->truths = own->truths;
    table->prices = PV_NEW(arena, double, count * own->truths * self->study->labels);
    return table->prices ? PV_OK : pv_fail_memory(err);
}

// Adds what the row adds under each label. An amount that reads probabilities is taken as linear in
// them, from the point where all are equal.
static void add_parts(const follower *self, const pv_aggregate *aggregate, size_t row,
                      pv_scored level, pv_addend *parts) {
    const pv_study *study = self->study;
    const pv_amount *amount = &aggregate->amount;
    pv_row_answer *answer = study->answers[0];
    pv_side side = study->cells[pv_cell_of(aggregate, row)].side;
    for (int of_rows = 0; of_rows < 2; of_rows++) {
        pv_answer_read(answer, amount->needs, 1, level, level, amount->sample->truth[row]);
        pv_amount_backward(amount, row, side, (pv_addend){!of_rows, of_rows}, answer);
        for (size_t k = 0; k < study->labels; k++) {
            double part =
                answer->by_choice[k] + (study->every_truth ? 0 : answer->by_probability[k]);
            if (of_rows)
                parts[k].rows += part;
            else
                parts[k].sum += part;
        }
    }
}

// Only differences between labels matter, so the first label's part is taken off.
static void average_parts(effect *own, pv_addend *parts, size_t labels, double rows) {
    for (size_t k = labels; rows > 0 && k-- > 0;) {
        parts[k] =
            (pv_addend){(parts[k].sum - parts->sum) / rows, (parts[k].rows - parts->rows) / rows};
        own->reach.sum = fmax(own->reach.sum, fabs(parts[k].sum));
        own->reach.rows = fmax(own->reach.rows, fabs(parts[k].rows));
    }
}

static pv_status fill_effect(follower *self, effect *own, const int32_t *kinds, size_t count,
                             pv_error *err) {
    const pv_study *study = self->study;
    const pv_sample *sample = own->aggregate->amount.sample;
    pv_arena *arena = &self->primal->arena;
    size_t labels = study->labels, most = labels > study->truths ? labels : study->truths;
    own->cells = PV_NEW(arena, uint32_t, count);
    own->parts = PV_NEW(arena, pv_addend, count * own->truths * labels);
    double *rows = PV_NEW(arena, double, count * own->truths), *zeros = PV_NEW(arena, double, most);
    uint32_t *all = PV_NEW(arena, uint32_t, pv_mask_words(most));
    if (arena->failed) return pv_fail_memory(err);
    pv_mask_fill(all, most);
    for (size_t place = 0; place < pv_sample_count(sample); place++) {
        size_t row = pv_sample_row(sample, place), kind = (size_t)kinds[place];
        own->cells[kind] = (uint32_t)pv_cell_of(own->aggregate, row);
        if (own->truths > 1 && sample->truth[row] < 0) continue;
        size_t slot = kind * own->truths + (own->truths > 1 ? (size_t)sample->truth[row] : 0);
        rows[slot]++;
        if (pv_amount_counts(&own->aggregate->amount, row))
            add_parts(self, own->aggregate, row, (pv_scored){.scores = zeros, .mask = all},
                      own->parts + slot * labels);
    }
    for (size_t slot = 0; slot < count * own->truths; slot++)
        average_parts(own, own->parts + slot * labels, labels, rows[slot]);
    return PV_OK;
}

static bool has_reach(const effect *own) {
    return own->reach.sum > 0 || own->reach.rows > 0;
}

static const effect *effect_of(const follower *self, const pv_aggregate *aggregate) {
    for (size_t i = 0; i < self->effect_count; i++)
        if (self->effects[i].aggregate == aggregate) return &self->effects[i];
    return NULL;
}

static pv_status add_effect(follower *self, const pv_constraint *check,
                            const pv_aggregate *aggregate, pv_error *err) {
    const pv_study *study = self->study;
    pv_arena *arena = &self->primal->arena;
    if (!self->slopes) PV_TRY(calibrate(self, err));
    int32_t *kinds = PV_NEW(arena, int32_t, pv_sample_count(aggregate->amount.sample));
    effect *own = PV_PUSH(arena, self->effects, self->effect_count);
    if (arena->failed) return pv_fail_memory(err);
    own->aggregate = aggregate;
    own->truths = aggregate->amount.reads & PV_READS_TRUTH ? study->truths : 1;
    size_t count;
    PV_TRY(pv_row_kinds_find(study, aggregate, kinds, &count, err));
    if (count * own->truths * study->labels > MOST_PRICES)
        return pv_fail(err, PV_ERROR_LIMIT,
                       "rule `%s` needs a price for each of its groups, truths and labels, and a "
                       "correction to scores or costs holds at most %s",
                       study->program->rules[check->statement->rule].name,
                       pv_show_count(MOST_PRICES).text);
    PV_TRY(fill_effect(self, own, kinds, count, err));
    return has_reach(own) ? find_pricing(self, own, kinds, count, err) : PV_OK;
}

// A mean is taken as linear at the value that it would have were the cut just met.
static pv_addend slope_of(const follower *self, const pv_cut *cut, const pv_cut_entry *entry) {
    const pv_study *study = self->study;
    const pv_amount *amount = &study->cells[entry->cell].aggregate->amount;
    double factor = entry->factor * (double)pv_sample_count(study->samples[0]), squares = 0;
    if (!cut->ends) return (pv_addend){0, factor};
    if (pv_term_is_total(amount->term))
        return (pv_addend){
            factor * (double)amount->sample->rows / (double)pv_sample_count(amount->sample), 0};
    for (size_t i = 0; i < cut->entry_count; i++)
        squares += cut->entries[i].factor * cut->entries[i].factor;
    double aim = pv_cell_value(study, entry->cell) - cut->excess * entry->factor / squares;
    factor /= fmax(study->tallies[entry->cell].rows, 1);
    return (pv_addend){factor, isfinite(aim) ? -aim * factor : 0};
}

// Starts Rprop for each of the check's cuts that a price can move.
static pv_status add_rprops(follower *self, size_t number, pv_arena *arena, rprop **rprops,
                            size_t *count, pv_error *err) {
    const pv_constraint *check = &self->study->checks[number];
    const pv_demand *demand = &self->primal->lagrangian.demands[number];
    bool priced = effect_of(self, check->spans->aggregate);
    if (!demand->cut_count || (!priced && pv_lagrangian_is_met(&self->primal->lagrangian, number)))
        return PV_OK;
    for (size_t i = 0; !priced && i < check->span_count; i++)
        PV_TRY(add_effect(self, check, check->spans[i].aggregate, err));
    for (pv_cut *cut = demand->cuts; cut < demand->cuts + demand->cut_count; cut++) {
        pv_addend *slopes = PV_NEW(arena, pv_addend, cut->entry_count);
        double strength = 0;
        for (size_t i = 0; slopes && i < cut->entry_count; i++) {
            const pv_aggregate *aggregate = self->study->cells[cut->entries[i].cell].aggregate;
            pv_addend reach = effect_of(self, aggregate)->reach;
            slopes[i] = slope_of(self, cut, &cut->entries[i]);
            strength += fabs(slopes[i].sum) * reach.sum + fabs(slopes[i].rows) * reach.rows;
        }
        rprop *added = strength > 0 ? PV_PUSH(arena, *rprops, *count) : NULL;
        if (!added) continue;
        double unit = self->spread / strength;
        *added = (rprop){.check = number,
                         .cut = cut,
                         .slopes = slopes,
                         .step = cut->multiplier > 0 ? cut->multiplier / 32 : FIRST_STEP * unit,
                         .most = MOST_PRICE * unit};
    }
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

static void add_prices(const follower *self, const effect *own) {
    pricing *into = &self->pricings[own->pricing];
    size_t labels = self->study->labels, truths = into->table.truths;
    for (size_t kind = 0; kind < into->table.kinds; kind++) {
        pv_addend slope = self->slopes[own->cells[kind]];
        if (slope.sum == 0 && slope.rows == 0) continue;
        into->charges = true;
        for (size_t t = 0; t < truths; t++) {
            const pv_addend *parts = own->parts + (kind * own->truths + t % own->truths) * labels;
            double *prices = into->table.prices + (kind * truths + t) * labels;
            for (size_t k = 0; k < labels; k++)
                prices[k] += slope.sum * parts[k].sum + slope.rows * parts[k].rows;
        }
    }
}

static void set_prices(follower *self, const rprop *rprops, size_t count) {
    memset(self->slopes, 0, self->study->cell_count * sizeof *self->slopes);
    for (const rprop *own = rprops; own < rprops + count; own++) {
        for (size_t i = 0; i < own->cut->entry_count; i++) {
            pv_addend *slope = &self->slopes[own->cut->entries[i].cell];
            slope->sum += own->cut->multiplier * own->slopes[i].sum;
            slope->rows += own->cut->multiplier * own->slopes[i].rows;
        }
    }
    for (size_t i = 0; i < self->pricing_count; i++) {
        const pv_price_table *table = &self->pricings[i].table;
        memset(table->prices, 0,
               table->kinds * table->truths * self->study->labels * sizeof(double));
        self->pricings[i].charges = false;
    }
    for (size_t i = 0; i < self->effect_count; i++)
        if (has_reach(&self->effects[i])) add_prices(self, &self->effects[i]);
}

// As pv_correction_apply, to the last bit.
static void charge_part(void *context, size_t part, size_t worker) {
    (void)worker;
    const follower *self = context;
    const pv_study *study = self->study;
    size_t labels = study->labels;
    for (size_t i = 0; i < study->sample_count; i++) {
        const pv_sample *sample = study->samples[i];
        size_t end = pv_lagrangian_part(sample, part + 1);
        for (size_t place = pv_lagrangian_part(sample, part); place < end; place++) {
            size_t row = pv_sample_row(sample, place);
            double *scores =
                memcpy(sample->scores + row * labels,
                       self->primal->experiment->bases[i] + row * labels, labels * sizeof *scores);
            for (const pricing *own = self->pricings; own < self->pricings + self->pricing_count;
                 own++)
                if (own->charges)
                    pv_price_table_charge(&own->table, labels,
                                          own->chances[i] + row * own->table.kinds,
                                          self->probabilities[i] + row * study->truths, scores);
        }
    }
}

// Returns whether the multiplier moved. A cell that has emptied was pushed too far.
static bool step_multiplier(const pv_lagrangian *lagrangian, rprop *own, bool met, double band) {
    static const double growths[] = {0.5, 0.6, 1, 2}; // by how often the sign has stayed
    double excess = pv_lagrangian_excess(lagrangian, own->check, own->cut);
    double before = own->cut->multiplier;
    bool slack = !(excess >= -band * lagrangian->demands[own->check].tolerance);
    int sign = excess > 0 && !met ? before < own->most : -(slack && before > 0);
    if (sign == 0) return false;
    int longest = PV_COUNT(growths) - 1;
    own->streak = own->sign == 0      ? longest
                  : sign == own->sign ? own->streak + (own->streak < longest)
                                      : 0;
    own->sign = sign;
    own->step = fmin(own->step * growths[own->streak], own->most);
    own->cut->multiplier = fmin(fmax(before + sign * own->step, 0), own->most);
    return true;
}

static pv_status solve(follower *self, rprop *rprops, size_t count, pv_error *err) {
    const pv_lagrangian *lagrangian = &self->primal->lagrangian;
    const pv_experiment *experiment = self->primal->experiment;
    double band = BAND;
    for (size_t iteration = 1;; iteration++) {
        set_prices(self, rprops, count);
        if (iteration == MOST_ITERATIONS) return PV_OK;
        pv_pool_run(pv_study_pool(self->study), PV_OBJECTIVE_PARTS, charge_part, self);
        if (experiment->deliver) PV_TRY(experiment->deliver(experiment->deliverer, err));
        pv_study_tally(self->study);
        bool moved = false, met = false;
        for (size_t i = 0; i < count; i++) {
            if (i == 0 || rprops[i].check != rprops[i - 1].check)
                met = pv_lagrangian_is_met(lagrangian, rprops[i].check);
            moved |= step_multiplier(lagrangian, &rprops[i], met, band);
        }
        if (!moved) return PV_OK;
        if (iteration >= FINE_ITERATIONS) band *= WIDENING;
        PV_TRY(pv_job_progress(self->study->job, err, "meeting the rules", -1, "%s", ""));
    }
}

static pv_status advance(pv_primal *primal, size_t round, pv_error *err) {
    (void)round;
    follower *self = primal->state;
    pv_arena scratch = {0};
    rprop *rprops = NULL;
    size_t count = 0;
    pv_status status = PV_OK;
    for (size_t i = 0; i < self->study->check_count && status == PV_OK; i++)
        status = add_rprops(self, i, &scratch, &rprops, &count, err);
    if (status == PV_OK && count) status = solve(self, rprops, count, err);
    pv_arena_free(&scratch);
    PV_TRY(status);
    pv_correction *made = &self->correction;
    made->tables = PV_NEW(&primal->arena, pv_price_table, self->pricing_count);
    made->table_count = 0;
    for (size_t i = 0; made->tables && count && i < self->pricing_count; i++)
        if (self->pricings[i].charges) made->tables[made->table_count++] = self->pricings[i].table;
    primal->weights = made;
    return made->tables ? PV_OK : pv_fail_memory(err);
}

static pv_status start(pv_primal *primal, pv_error *err) {
    pv_study *study = &primal->experiment->study;
    follower *self = primal->state = PV_NEW(&primal->arena, follower, 1);
    if (!self) return pv_fail_memory(err);
    *self = (follower){.primal = primal,
                       .study = study,
                       .correction = {.labels = study->labels, .truths = study->truths}};
    return PV_OK;
}

static void encode(const void *weights, pv_buffer *out) {
    pv_correction_encode(weights, out);
}

static pv_status decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                        void **weights, pv_error *err) {
    pv_correction *correction;
    pv_status status = pv_correction_decode(cursor, shape, arena, &correction, err);
    *weights = correction;
    return status;
}

static const pv_follower direct_follower = {.tuning = {.exact = true, .rho = 1, .margin = 0.01},
                                            .direct = true,
                                            .patience = 3,
                                            .start = start,
                                            .advance = advance};

const pv_learner pv_learner_correction = {
    .name = "correction", .encode = encode, .decode = decode, .follower = &direct_follower};
