// Changes a row by trial and replay: to reach a goal that the solver's row just missed, or to make
// an example easy to read.
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "compiler/prove/prover.h"
#include "runtime/base/calendar.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

enum { WANDERINGS = 300, MOST_CONSTANTS = 64 };

static bool holds_numbers(const pv_cell_range *cell) {
    return cell->type != PV_INPUT_TEXT && cell->type != PV_INPUT_LIST;
}

static double fit(const pv_cell_range *cell, double number) {
    return fmax(cell->low, fmin(cell->high, cell->whole ? round(number) : number)) + 0.0;
}

static double stray(const pv_cell_range *cell, double from, pv_random *random) {
    double sign = pv_random_below(random, 2) ? 1 : -1, part = pv_random_uniform(random);
    if (cell->type == PV_INPUT_DATETIME)
        return from + sign * floor(pow(20000, part * part)) * (PV_DAY / 24);
    switch (pv_random_below(random, 8)) {
    case 0: return nextafter(from, sign * DBL_MAX);
    case 1: return from + sign * (cell->whole ? ceil(pow(400, part)) : pow(10, -6 * part));
    case 2: return from * (1 + sign * pow(2, -52 * part));
    case 3: return sign * pow(10, 6 * part - 2);
    case 4: return part < 0.3 ? 0 : sign * (part < 0.8 ? DBL_MAX : DBL_TRUE_MIN);
    default:
        return cell->high - cell->low < 1e9 ? cell->low + part * (cell->high - cell->low)
                                            : 200 * part;
    }
}

bool pv_prover_wander(pv_prover *prover, const pv_goal *goal, uint64_t cells) {
    pv_space *space = &prover->space;
    size_t size = space->cell_count * sizeof *space->row;
    const pv_cell_content *start = pv_arena_copy(&prover->goals, space->row, size);
    uint32_t count = (uint32_t)__builtin_popcountll(cells);
    for (size_t trial = 0; trial < WANDERINGS && start && pv_now() < prover->deadline; trial++) {
        for (size_t i = 0; i < space->cell_count; i++) {
            const pv_cell_range *cell = &space->cells[i];
            pv_cell_content *entry = &space->row[i];
            if (!((cells >> i % 64) & 1) || !holds_numbers(cell)) continue;
            if (pv_random_below(&prover->random, count) > trial % 3) continue;
            entry->number = fit(cell, stray(cell, entry->number, &prover->random));
            if (trial % 2) entry->rest = entry->number;
        }
        if (pv_prover_replay(prover, *goal)) return true;
        memcpy(space->row, start, size);
    }
    return false;
}

typedef struct tidier {
    pv_prover *prover;
    pv_goal goal;
    const pv_cell_range *cell;
    pv_cell_content *entry;
    double deadline;
} tidier;

static bool try_entry(const tidier *self, pv_cell_content wanted) {
    pv_cell_content former = *self->entry;
    if (wanted.missing == former.missing && wanted.number == former.number &&
        wanted.rest == former.rest && pv_text_equal(wanted.text, former.text))
        return true;
    *self->entry = wanted;
    if (pv_now() < self->deadline && pv_prover_replay(self->prover, self->goal)) return true;
    *self->entry = former;
    return false;
}

static bool try_number(const tidier *self, double number) {
    number = fit(self->cell, number);
    return try_entry(self, (pv_cell_content){false, number, number, self->entry->text});
}

static bool try_constants(const tidier *self) {
    const pv_space *space = &self->prover->space;
    const pv_program *program = space->sides[space->side_count - 1].program;
    for (size_t id = 0, tried = 0; id < program->node_count && tried < MOST_CONSTANTS; id++) {
        double number = program->nodes[id].number;
        if (program->nodes[id].op != PV_OP_NUMBER || !(fabs(number) < 1e9)) continue;
        if (try_number(self, number) || try_number(self, number - 1) ||
            try_number(self, number + 1))
            return true;
        tried++;
    }
    return false;
}

static bool try_fewer_digits(const tidier *self, double number) {
    for (int digits = 0; digits < 16 && number != 0; digits++) {
        double unit = pow(10, floor(log10(fabs(number))) - digits);
        for (int i = 0; i < 3; i++) {
            char text[40];
            snprintf(text, sizeof text, "%.*e", digits, number + (i == 2 ? -unit : i * unit));
            if (try_number(self, pv_parse_double(text, NULL))) return true;
        }
    }
    return false;
}

static void tidy_number(const tidier *self) {
    double number = self->entry->number;
    if (self->cell->type == PV_INPUT_DATETIME) {
        if (!try_number(self, floor(number / PV_DAY) * PV_DAY))
            try_number(self, round(number / 1e6) * 1e6);
        return;
    }
    bool modest = fabs(number) < 1e7 && !self->entry->missing;
    if (modest && number == floor(number)) return;
    if (modest && (try_number(self, floor(number)) || try_number(self, ceil(number)))) return;
    if (!try_constants(self) && !self->entry->missing) try_fewer_digits(self, number);
}

static void tidy_list(const tidier *self) {
    pv_arena *arena = &self->prover->arena;
    pv_text rest = self->entry->text, item, kept = pv_text_of("");
    while (pv_list_next(&rest, &item) && pv_now() < self->deadline && rest.size < 2000) {
        const char *without =
            pv_arena_printf(arena, "%s%.*s", kept.data, (int)rest.size, rest.data);
        const char *with =
            pv_arena_printf(arena, "%s" PV_ITEM_START "%.*s", kept.data, (int)item.size, item.data);
        if (arena->failed) return;
        if (!*without || !try_entry(self, (pv_cell_content){.text = pv_text_of(without)}))
            kept = pv_text_of(with);
    }
}

void pv_prover_tidy(pv_prover *prover, pv_goal goal) {
    pv_space *space = &prover->space;
    tidier self = {prover, goal, .deadline = pv_now() + prover->time_limit / 10};
    for (size_t i = 0; i < 2 * space->cell_count; i++) { // The second pass tidies what is left.
        self.cell = &space->cells[i % space->cell_count];
        self.entry = &space->row[i % space->cell_count];
        bool has_twin = false;
        for (size_t other = 0; other < space->cell_count; other++)
            has_twin |= space->cells[other].twin == i % space->cell_count;
        if (has_twin || self.cell->twin != PV_NONE) continue; // Replaying would change both.
        if (try_entry(&self, pv_cell_plain(self.cell)) || i < space->cell_count) continue;
        if (holds_numbers(self.cell)) tidy_number(&self);
        if (self.cell->type == PV_INPUT_LIST && !self.entry->missing) tidy_list(&self);
    }
    pv_space_bind(space);
}
