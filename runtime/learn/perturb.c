// Noise, and attack by projected gradient ascent from a random start.
//   maximise    what the row adds to the wrong side of the limit
//   subject to  each attacked number stays within EPS of its own and within its declared range
// Numbers move in their own units, whole ones stay whole, and missing ones stay missing. Where row
// rules read them, the mask is made again at every step.
#include "runtime/learn/follow.h"

#include <string.h>

#include "runtime/base/random.h"

// An attacked input. Its numbers are `first` to `first + width - 1` of a row's.
typedef struct block {
    const pv_input *input;
    size_t field, first;
    const pv_feature_column *feature; // NULL if the model does not see it
    double *column;                   // for the masker
} block;

// How bad a row is: by its real output first, and then smoothed.
typedef struct violation {
    double exact, smooth;
} violation;

struct pv_perturber {
    const pv_study *study;
    const pv_encoding *encoding;
    const pv_sample *sample;
    const pv_features *features;
    pv_target target;
    block *blocks;
    size_t block_count, width;
    pv_masker *masker; // NULL if no row rule reads an attacked input
    pv_table tile;
    pv_row_answer *answer;
    const pv_minibatch *batch;
    // The rest go by place in the minibatch.
    uint32_t *rows, *masks;
    uint8_t *bad;
    double *lows, *highs, *numbers, *scores, *slopes;
    float *dense, *floats, *gradient;
    violation *worst;
    pv_random *randoms;
};

static pv_status watch_rules(pv_perturber *self, pv_arena *arena, pv_error *err) {
    const pv_program *program = self->study->program;
    bool *read = PV_NEW(arena, bool, program->input_count);
    if (!read) return pv_fail_memory(err);
    for (size_t i = 0; i < program->statement_count; i++) {
        if (program->statements[i].kind == PV_STATEMENT_ROW &&
            !pv_node_mark_inputs(program, program->statements[i].condition, read))
            return pv_fail_memory(err);
    }
    for (size_t i = 0; i < self->block_count; i++)
        if (read[self->blocks[i].field])
            return pv_masker_new(self->study->rules, &self->masker, err);
    return PV_OK;
}

pv_status pv_perturber_new(const pv_experiment *experiment, const pv_sample *sample,
                           pv_target target, size_t rows, pv_arena *arena, pv_perturber **out,
                           pv_error *err) {
    const pv_study *study = &experiment->study;
    const pv_set *inputs = &study->program->sets[sample->perturbation.inputs];
    block *blocks = PV_NEW(arena, block, inputs->count);
    pv_perturber *self = *out = PV_NEW(arena, pv_perturber, 1);
    if (!self || !blocks) return pv_fail_memory(err);
    *self = (pv_perturber){.study = study,
                           .encoding = experiment->encoding,
                           .sample = sample,
                           .features = &experiment->features[sample->index],
                           .target = target,
                           .blocks = blocks};
    for (; self->block_count < inputs->count; self->block_count++) {
        size_t field = (size_t)inputs->members[self->block_count];
        const pv_input *input = &study->program->inputs[field];
        blocks[self->block_count] = (block){
            input, field, self->width, pv_encoding_column_of(self->encoding, input, arena), NULL};
        self->width += input->width;
    }
    PV_TRY(watch_rules(self, arena, err));
    size_t dense = self->encoding->shape.dense;
    for (size_t i = 0; self->masker && i < self->block_count; i++)
        self->blocks[i].column = PV_NEW(arena, double, rows * self->blocks[i].input->width);
    self->answer = pv_answer_new(study->program, study->scratch, arena);
    self->rows = PV_NEW(arena, uint32_t, rows);
    self->masks = PV_NEW(arena, uint32_t, rows * study->words);
    self->bad = PV_NEW(arena, uint8_t, rows);
    self->lows = PV_NEW(arena, double, rows * self->width);
    self->highs = PV_NEW(arena, double, rows * self->width);
    self->numbers = PV_NEW(arena, double, rows * self->width);
    self->scores = PV_NEW(arena, double, rows * study->labels);
    self->slopes = PV_NEW(arena, double, study->labels);
    self->dense = PV_NEW(arena, float, rows *dense);
    self->floats = PV_NEW(arena, float, rows * study->labels);
    self->gradient = PV_NEW(arena, float, rows *dense);
    self->worst = PV_NEW(arena, violation, rows);
    self->randoms = PV_NEW(arena, pv_random, rows);
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

void pv_perturber_release(pv_perturber *perturber) {
    if (perturber) pv_masker_free(perturber->masker);
}

// Keeps a NaN.
static double clamp(double number, double low, double high) {
    return number < low ? low : number > high ? high : number;
}

// Sets a row to its recorded numbers, and finds how far each may go.
static void load_row(pv_perturber *self, size_t place, uint64_t seed) {
    const pv_sample *sample = self->sample;
    size_t row = self->rows[place], dense = self->encoding->shape.dense;
    size_t words = self->study->words;
    double reach =
        sample->perturbation.kind == PV_PERTURB_ATTACK ? sample->perturbation.size : INFINITY;
    memcpy(self->dense + place * dense, self->features->dense + row * dense, dense * sizeof(float));
    memcpy(self->masks + place * words, sample->base->masks + row * words,
           words * sizeof(uint32_t));
    self->randoms[place].state = pv_random_bits(&(pv_random){(seed << 32) + sample->lines[row]});
    for (const block *own = self->blocks; own < self->blocks + self->block_count; own++) {
        pv_column column = sample->table.columns[own->field];
        column.width = own->input->width;
        for (size_t i = 0, at = place * self->width + own->first; i < column.width; i++, at++) {
            double number = self->numbers[at] = pv_column_element(&column, row, i);
            double low = clamp(number - reach, own->input->low, own->input->high);
            double high = clamp(number + reach, own->input->low, own->input->high);
            self->lows[at] = pv_input_is_whole(own->input) ? ceil(low) : low;
            self->highs[at] = pv_input_is_whole(own->input) ? floor(high) : high;
        }
    }
}

static void randomise(pv_perturber *self, size_t place) {
    const pv_perturbation *perturbation = &self->sample->perturbation;
    pv_random *random = &self->randoms[place];
    for (size_t at = place * self->width; at < (place + 1) * self->width; at++) {
        double low = self->lows[at], high = self->highs[at];
        if (perturbation->kind == PV_PERTURB_ATTACK)
            self->numbers[at] = low + (high - low) * pv_random_uniform(random);
        else
            self->numbers[at] =
                clamp(self->numbers[at] + perturbation->size * pv_random_normal(random), low, high);
    }
}

// Brings the features and masks up to date with the numbers.
static pv_status encode_numbers(pv_perturber *self, pv_error *err) {
    const pv_encoding *encoding = self->encoding;
    for (const block *own = self->blocks; own < self->blocks + self->block_count; own++) {
        size_t width = own->input->width, first = own->feature ? own->feature->first : 0;
        bool whole = pv_input_is_whole(own->input);
        // Most features are only scaled, which needs no call.
        bool mended = own->feature && (own->feature->clips || own->feature->cuts);
        for (size_t place = 0; place < self->batch->count; place++) {
            const double *numbers = self->numbers + place * self->width + own->first;
            float *features = self->dense + place * encoding->shape.dense + first;
            for (size_t i = 0; i < width; i++) {
                double number = whole ? round(numbers[i]) : numbers[i];
                if (mended)
                    features[i] = pv_encoding_number(encoding, own->feature, i, number);
                else if (own->feature)
                    features[i] = pv_scale(&encoding->scaling, first + i, number);
                if (own->column) own->column[place * width + i] = number;
            }
        }
    }
    if (!self->masker) return PV_OK;
    PV_TRY(pv_masker_bind(self->masker, self->tile.columns, err));
    pv_masker_run(self->masker, 0, self->batch->count, self->masks, self->bad);
    return PV_OK;
}

// What a row adds to the wrong side of the limit. Unless exact, it leaves the slopes in the answer.
static double violation_of(const pv_perturber *self, size_t place, const double *clean,
                           double sharpness) {
    const pv_study *study = self->study;
    const pv_sample *sample = self->sample;
    size_t row = self->rows[place], at = place * study->labels;
    pv_answer_read(self->answer, sample->needs, sharpness,
                   (pv_scored){self->scores + at, .mask = self->masks + place * study->words},
                   (pv_scored){clean + at, .mask = sample->base->masks + row * study->words},
                   sample->truth[row]);
    double total = 0;
    for (size_t i = 0; i < sample->aggregate_count; i++) {
        const pv_amount *amount = &sample->aggregates[i]->amount;
        if (!pv_amount_counts(amount, row)) continue;
        const pv_group_cell *cell = &study->cells[pv_cell_of(sample->aggregates[i], row)];
        pv_addend own = pv_amount_smooth(amount, row, cell->side, self->answer);
        total += cell->push.sum * own.sum + cell->push.rows * own.rows;
        if (sharpness != PV_EXACT)
            pv_amount_backward(amount, row, cell->side, cell->push, self->answer);
    }
    return total;
}

// Only signs matter, so the slopes are scaled to survive single precision. Rounding loses the
// slope of a label that is all but certain; they add up to 0, which gives it back.
static void keep_slopes(pv_perturber *self, size_t place) {
    size_t labels = self->study->labels;
    double *slopes = memset(self->slopes, 0, labels * sizeof *slopes), sum = 0, largest = 0;
    pv_answer_add_slopes(self->answer, slopes, NULL);
    for (size_t k = 0; k < labels; k++) sum += slopes[k];
    if (self->answer->label >= 0) slopes[self->answer->label] -= sum;
    for (size_t k = 0; k < labels; k++) largest = fmax(largest, fabs(slopes[k]));
    for (size_t k = 0; k < labels; k++)
        self->floats[place * labels + k] = largest > 0 ? (float)(slopes[k] / largest) : 0;
}

static void keep_row(const pv_perturber *self, size_t place, float *dense, uint32_t *masks) {
    size_t width = self->encoding->shape.dense, words = self->study->words;
    memcpy(dense + place * width, self->dense + place * width, width * sizeof *dense);
    memcpy(masks + place * words, self->masks + place * words, words * sizeof *masks);
}

// Scores the rows as they stand. With `dense`, it keeps each that is worse than any before.
static void evaluate(pv_perturber *self, const double *clean, float *dense, uint32_t *masks) {
    pv_minibatch moved = {self->features, self->batch->count, self->rows, 0, self->dense};
    self->target.forward(self->target.context, &moved, self->scores);
    for (size_t place = 0; place < self->batch->count; place++) {
        violation own = {.smooth = violation_of(self, place, clean, 1)},
                  *worst = &self->worst[place];
        keep_slopes(self, place);
        if (!dense) continue;
        own.exact = violation_of(self, place, clean, PV_EXACT);
        if (own.exact < worst->exact || (own.exact == worst->exact && own.smooth <= worst->smooth))
            continue;
        *worst = own;
        keep_row(self, place, dense, masks);
    }
}

// An input that only rules read has no slope, so it jumps between the ends of its range.
static void ascend(pv_perturber *self, double stride) {
    size_t dense = self->encoding->shape.dense;
    self->target.backward(self->target.context, self->batch->count, self->floats, self->gradient);
    for (const block *own = self->blocks; own < self->blocks + self->block_count; own++) {
        for (size_t place = 0; place < self->batch->count; place++) {
            size_t at = place * self->width + own->first, width = own->input->width;
            const double *lows = self->lows + at, *highs = self->highs + at;
            const float *slopes = self->gradient + place * dense;
            double *numbers = self->numbers + at;
            for (size_t i = 0; own->feature && i < width; i++) {
                float slope = slopes[own->feature->first + i];
                numbers[i] =
                    clamp(numbers[i] + stride * ((slope > 0) - (slope < 0)), lows[i], highs[i]);
            }
            for (size_t i = 0; !own->feature && i < width; i++)
                numbers[i] = pv_random_below(&self->randoms[place], 2) ? lows[i] : highs[i];
        }
    }
}

// Row rules have thresholds that no slope leads to, so this tries the two far corners.
static pv_status try_corners(pv_perturber *self, const double *clean, float *dense, uint32_t *masks,
                             pv_error *err) {
    for (size_t corner = 0; self->masker && corner < 2; corner++) {
        memcpy(self->numbers, corner ? self->highs : self->lows,
               self->batch->count * self->width * sizeof *self->numbers);
        PV_TRY(encode_numbers(self, err));
        evaluate(self, clean, dense, masks);
    }
    return PV_OK;
}

static pv_status move(pv_perturber *self, const double *clean, pv_attack_effort effort,
                      float *dense, uint32_t *masks, pv_error *err) {
    size_t count = self->batch->count;
    if (self->sample->perturbation.kind == PV_PERTURB_NOISE) effort.steps = effort.tries = 0;
    for (size_t place = 0; place < count; place++) {
        load_row(self, place, effort.seed);
        self->worst[place] = (violation){-INFINITY, -INFINITY};
    }
    if (effort.tries) {
        evaluate(self, clean, dense, masks);
        PV_TRY(try_corners(self, clean, dense, masks, err));
    }
    for (size_t try = 0; try == 0 || try < effort.tries; try++) {
        for (size_t place = 0; place < count; place++) randomise(self, place);
        PV_TRY(encode_numbers(self, err));
        for (size_t step = 0; step < effort.steps; step++) {
            evaluate(self, clean, effort.tries ? dense : NULL, masks);
            double left = 1 - (double)step / (double)effort.steps;
            ascend(self, left * effort.stride * self->sample->perturbation.size);
            PV_TRY(encode_numbers(self, err));
        }
        if (effort.tries) evaluate(self, clean, dense, masks);
    }
    for (size_t place = 0; !effort.tries && place < count; place++)
        keep_row(self, place, dense, masks);
    return PV_OK;
}

pv_status pv_perturber_run(pv_perturber *self, const pv_minibatch *rows, const double *clean,
                           pv_attack_effort effort, float *dense, uint32_t *masks, pv_error *err) {
    self->batch = rows;
    for (size_t place = 0; place < rows->count; place++)
        self->rows[place] = (uint32_t)pv_minibatch_row(rows, place);
    pv_arena arena = {0};
    if (self->masker &&
        pv_table_gather(&self->sample->table, self->rows, rows->count, &arena, &self->tile)) {
        for (const block *own = self->blocks; own < self->blocks + self->block_count; own++) {
            self->tile.columns[own->field].storage = PV_FLOAT64;
            self->tile.columns[own->field].values = own->column;
        }
    }
    pv_status status =
        arena.failed ? pv_fail_memory(err) : move(self, clean, effort, dense, masks, err);
    pv_arena_free(&arena);
    return status;
}
