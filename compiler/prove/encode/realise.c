// Turns a model into a row. Numbers are rounded to doubles. For a text the model gives only
// wishes, such as a prefix or a pattern, so several spellings are tried and the best is kept.
#include <ctype.h>
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"

enum { SPELLINGS = 24, LONGEST = 100000 };

// The text itself, something computed from it, or a test on either.
typedef struct wish {
    const pv_application *application; // NULL for the text itself
    size_t of;                         // the wish for its first argument
    pv_symbolic value;
    double wanted, got;
    bool is_text;
} wish;

// How some other string of the model was spelt.
typedef struct spelling {
    double code, spelt;
} spelling;

typedef struct writer {
    pv_coder *coder;
    pv_random *random;
    pv_arena arena;
    pv_buffer draft;
    spelling *spellings;
    size_t spelling_count;
    wish *wishes;
    size_t wish_count;
} writer;

static void add_wish(writer *self, const pv_application *application, size_t of, pv_symbolic value,
                     bool is_text) {
    double wanted = pv_value_in_model(self->coder, value);
    bool compared = is_text && pv_coder_mentions(self->coder, value);
    for (size_t i = 0; i < self->spelling_count && compared; i++) {
        if (self->spellings[i].code == wanted) wanted = self->spellings[i].spelt;
    }
    wish *added = PV_PUSH(&self->arena, self->wishes, self->wish_count);
    if (added) *added = (wish){application, of, value, wanted, NAN, is_text};
}

static void gather_wishes(writer *self, pv_symbolic text) {
    const pv_coder *coder = self->coder;
    self->wishes = NULL;
    self->wish_count = 0;
    add_wish(self, NULL, 0, text, true);
    for (size_t i = 0; i < coder->application_count && text.term; i++) {
        const pv_application *application = &coder->applications[i];
        pv_op op = application->operation.op;
        if (!pv_op_is(op, PV_CLASS_TEXT)) continue;
        bool on_second = op == PV_OP_JOIN && !application->args[0].term;
        for (size_t of = 0, count = self->wish_count; of < count; of++) {
            const wish *source = &self->wishes[of];
            if (source->is_text && source->value.term == application->args[on_second].term)
                add_wish(self, application, of, application->result,
                         pv_ops[op].signature[0] == 't');
        }
    }
}

static bool is_met(const writer *self, const wish *each) {
    if (each->is_text && !pv_string_of(self->coder, each->wanted).data) return true;
    return each->got == each->wanted || (isnan(each->got) && isnan(each->wanted));
}

static size_t count_unmet(writer *self, double code) {
    size_t unmet = 0;
    for (wish *each = self->wishes; each < self->wishes + self->wish_count; each++) {
        each->got = code;
        if (each->application) {
            const wish *source = &self->wishes[each->of];
            double args[3];
            for (size_t i = 0; i < 3; i++) {
                pv_symbolic arg = each->application->args[i];
                args[i] = arg.term == source->value.term ? source->got
                                                         : pv_value_in_model(self->coder, arg);
            }
            each->got = pv_coder_compute(self->coder, &each->application->operation, args);
        }
        // An equality weighs more than any number of tests.
        if (!is_met(self, each)) unmet += each->is_text ? self->wish_count : 1;
    }
    return unmet;
}

// The string that the model names for the text, or for something made from it.
static pv_text named_string(const writer *self) {
    for (const wish *each = self->wishes; each < self->wishes + self->wish_count; each++) {
        pv_text text = each->is_text ? pv_string_of(self->coder, each->wanted) : (pv_text){0};
        if (!text.data) continue;
        for (const wish *step = each; step->application; step = &self->wishes[step->of]) {
            const pv_symbolic *args = step->application->args;
            for (size_t i = 0; i < 2 && step->application->operation.op == PV_OP_JOIN; i++) {
                size_t size = args[i].term ? 0 : pv_string_of(self->coder, args[i].low).size;
                if (size < text.size)
                    text = (pv_text){text.data + (i ? 0 : size), text.size - size};
            }
        }
        return text;
    }
    return (pv_text){0};
}

static bool wants(const wish *each, pv_op op) {
    return each->application && each->application->operation.op == op && !isnan(each->wanted);
}

static pv_text longest_affix(const writer *self, pv_op op) {
    pv_text longest = pv_text_of("");
    for (const wish *each = self->wishes; each < self->wishes + self->wish_count; each++) {
        if (!wants(each, op)) continue;
        pv_text affix =
            pv_string_of(self->coder, pv_value_in_model(self->coder, each->application->args[1]));
        if (affix.size > longest.size) longest = affix;
    }
    return longest;
}

static void add_samples(writer *self, size_t attempt) {
    size_t start = self->draft.size, turn = pv_random_below(self->random, self->wish_count);
    for (size_t i = 0; i < self->wish_count; i++) {
        const wish *each = &self->wishes[attempt ? (i + turn) % self->wish_count : i];
        if (wants(each, PV_OP_HAS_WORD)) {
            double code = pv_value_in_model(self->coder, each->application->args[1]);
            pv_text word = pv_string_of(self->coder, code);
            if (self->draft.size) pv_buffer_puts(&self->draft, " ");
            pv_buffer_add(&self->draft, word.data, word.size);
            if (attempt % 2) pv_buffer_puts(&self->draft, " ");
        }
        if (!wants(each, PV_OP_MATCHES)) continue;
        bool first = self->draft.size == start;
        if (!first && attempt % 3 == 2) break;
        if (!first && attempt % 3 == 0) pv_buffer_puts(&self->draft, " ");
        pv_sample_pattern(each->application->operation.pattern.source, self->random, &self->draft);
    }
}

static void compose(writer *self, size_t attempt) {
    static const char fillers[] = "x1Q~a!";
    pv_buffer *draft = &self->draft;
    pv_text start = longest_affix(self, PV_OP_STARTS_WITH);
    pv_text end = longest_affix(self, PV_OP_ENDS_WITH);
    char filler = fillers[attempt / 2 % (sizeof fillers - 1)];
    pv_buffer_add(draft, start.data, start.size);
    add_samples(self, attempt);
    if (draft->size + end.size == 0 || attempt % 2) pv_buffer_add(draft, &filler, 1);
    for (const wish *each = self->wishes; each < self->wishes + self->wish_count; each++) {
        if (!wants(each, PV_OP_LENGTH)) continue;
        while ((double)(draft->size + end.size) < fmin(each->wanted, LONGEST) && !draft->failed) {
            bool varies = attempt >= SPELLINGS / 2 && isalpha((unsigned char)filler);
            pv_buffer_add(
                draft, &(char){varies ? 'a' + (int)pv_random_below(self->random, 26) : filler}, 1);
        }
    }
    pv_buffer_add(draft, end.data, end.size);
}

static void capitalise(pv_buffer *draft, size_t count) {
    for (size_t i = 0; i < count && i < draft->size; i++) {
        if (draft->data[i] >= 'a' && draft->data[i] <= 'z') draft->data[i] -= 'a' - 'A';
    }
}

// The model meant some other string, and so not one that a rule or another cell has.
static bool is_taken(writer *self) {
    pv_buffer folded = {0};
    pv_text key =
        pv_text_fold((pv_text){pv_buffer_string(&self->draft), self->draft.size}, &folded);
    int32_t number = pv_names_find(&self->coder->strings, key.data, key.size);
    bool taken = false;
    for (size_t i = 0; i < self->spelling_count && number >= 0; i++)
        taken |= pv_text_equal(pv_string_of(self->coder, self->spellings[i].spelt), key);
    if (number >= 0)
        taken |= pv_coder_mentions(self->coder,
                                   pv_symbolic_constant(self->coder, pv_code_of(self->coder, key)));
    self->arena.failed |= folded.failed;
    pv_buffer_free(&folded);
    return taken;
}

// No spelling was found for these wishes, so later models had better not repeat them.
static void discourage(writer *self, pv_formula when) {
    pv_coder *coder = self->coder;
    pv_solver *solver = &coder->solver;
    for (const wish *each = self->wishes; each < self->wishes + self->wish_count; each++) {
        double wanted = pv_value_in_model(coder, each->value);
        if (each->is_text && !pv_string_of(coder, wanted).data) continue;
        if (isnan(wanted) && is_met(self, each)) continue;
        when = pv_z3_and(solver, when,
                         isnan(wanted) ? pv_z3_not(solver, each->value.known)
                                       : pv_z3_and(solver, each->value.known,
                                                   pv_is_number(coder, each->value, wanted)));
    }
    coder->hopes = pv_z3_and(solver, coder->hopes, pv_z3_not(solver, when));
}

static pv_text spell(writer *self, pv_symbolic text, pv_formula when) {
    pv_coder *coder = self->coder;
    gather_wishes(self, text);
    if (self->arena.failed) return pv_text_of("");
    pv_text named = named_string(self);
    size_t least = SIZE_MAX;
    double best = NAN;
    for (size_t attempt = 0; attempt < (named.data ? 3 : SPELLINGS) && least; attempt++) {
        pv_buffer_clear(&self->draft);
        if (named.data) pv_buffer_add(&self->draft, named.data, named.size);
        if (named.data) capitalise(&self->draft, attempt == 2 ? SIZE_MAX : attempt);
        if (!named.data) compose(self, attempt);
        bool taken = !named.data && is_taken(self);
        double code = pv_code_of(coder, (pv_text){self->draft.data, self->draft.size});
        size_t unmet = count_unmet(self, code) + taken;
        if (unmet < least) least = unmet, best = code;
    }
    if (count_unmet(self, best) || least) discourage(self, when);
    for (const wish *each = self->wishes; each < self->wishes + self->wish_count; each++) {
        if (!each->is_text || pv_string_of(coder, each->wanted).data) continue;
        if (!pv_coder_mentions(coder, each->value)) continue;
        spelling *added = PV_PUSH(&self->arena, self->spellings, self->spelling_count);
        if (added) *added = (spelling){each->wanted, each->got};
    }
    pv_text spelt = pv_string_of(coder, best);
    return spelt.data ? spelt : pv_text_of("");
}

static void add_copies(pv_buffer *list, pv_text item, size_t *count, double wanted) {
    for (; item.data && (double)*count < fmin(wanted, LONGEST); ++*count) {
        pv_buffer_puts(list, PV_ITEM_START);
        pv_buffer_add(list, item.data, item.size);
    }
}

// Each item stands once, and then some again, to make up the counts and the length.
static pv_text write_list(writer *self, pv_encoded_cell *cell) {
    pv_coder *coder = self->coder;
    pv_names written = {0};
    pv_buffer list = {0};
    size_t items = cell->item_count, counts = cell->count_count, length = 0;
    size_t *counted = PV_NEW(&self->arena, size_t, counts + 1);
    pv_text last = {0}, *last_counted = PV_NEW(&self->arena, pv_text, counts + 1);
    for (size_t i = 0; i < items && !self->arena.failed; i++) {
        pv_list_item item = cell->items[i];
        if (!pv_solver_says(&coder->solver, item.present)) continue;
        last = spell(self, item.text.known ? item.text : item.folded, item.present);
        self->arena.failed |= pv_names_add(&written, last.data, last.size) < 0;
        if (written.count == length) continue;
        add_copies(&list, last, &(size_t){0}, 1);
        length++;
        for (size_t j = 0; j < counts && item.text.known; j++) {
            if (!pv_solver_says(&coder->solver, pv_item_is_counted(coder, cell, i, j))) continue;
            counted[j]++;
            last_counted[j] = last;
        }
    }
    for (size_t j = 0; j < counts && !self->arena.failed; j++) {
        length -= counted[j];
        add_copies(&list, last_counted[j], &counted[j],
                   pv_value_in_model(coder, cell->counts[j].count));
        length += counted[j];
    }
    if (cell->measured) add_copies(&list, last, &length, pv_value_in_model(coder, cell->value));
    pv_text text = pv_string_of(coder, pv_code_of(coder, (pv_text){list.data, list.size}));
    self->arena.failed |= list.failed;
    pv_buffer_free(&list);
    pv_names_free(&written);
    return text.data ? text : pv_text_of("");
}

void pv_coder_realise(pv_coder *coder, pv_random *random) {
    writer self = {.coder = coder, .random = random};
    pv_space *space = coder->space;
    for (size_t i = 0; i < space->cell_count; i++) {
        const pv_encoded_cell *cell = &coder->cells[i];
        pv_cell_content *entry = &space->row[i];
        *entry = pv_cell_plain(&space->cells[i]);
        entry->missing = !pv_solver_says(&coder->solver, cell->value.known);
        if (entry->missing || space->cells[i].type == PV_INPUT_LIST) continue;
        if (space->cells[i].type == PV_INPUT_TEXT) {
            entry->text = spell(&self, cell->value, cell->value.known);
        } else {
            entry->number = pv_value_in_model(coder, cell->value);
            entry->rest = cell->most.term && cell->most.term == cell->value.term
                              ? entry->number
                              : pv_value_in_model(coder, cell->most);
        }
    }
    for (size_t i = 0; i < space->cell_count; i++) {
        if (space->cells[i].type == PV_INPUT_LIST && !space->row[i].missing)
            space->row[i].text = write_list(&self, &coder->cells[i]);
    }
    coder->arena.failed |= self.arena.failed || self.draft.failed;
    pv_buffer_free(&self.draft);
    pv_arena_free(&self.arena);
}
