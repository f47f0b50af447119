// The machine that runs a plan. The interpreter links these files, and compiled rules carry a copy
// of those that they need, so they use nothing but libc, libm, PCRE2 and utf8proc.
#ifndef PV_MACHINE_MACHINE_H
#define PV_MACHINE_MACHINE_H

#include <stdlib.h>
#include <string.h>

#include "runtime/base/column.h"
#include "runtime/base/cpu.h"
#include "runtime/base/list.h"
#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/base/missing.h"
#include "runtime/rules/machine/arithmetic.h"
#include "runtime/rules/machine/plan.h"

// Compiled rules set these themselves, and leave out what they do not use.
#ifndef PV_SHARED
#define PV_SHARED
#define PV_WITH_STEPS 1
#define PV_WITH_ROWS 1 // leaves, residuals and text inputs
#define PV_WITH_PATTERNS 1
#define PV_WITH_CODES 1 // categories and bools
#define PV_WITH_VECTORS 1
#define PV_KERNEL_ALONE 0 // whether it makes the whole mask and checks every input
#endif

// Compiled rules are built at -O1, where GCC leaves this out, and SSE code that follows then
// stalls.
#define PV_LEAVE_AVX __builtin_ia32_vzeroupper()

enum { PV_CODE_NULL = -1, PV_CODE_INVALID = INT32_MAX, PV_KERNEL_WORDS = 4 };

// Compiled code for some steps. It takes each input's doubles or codes, then the leaves. It starts
// the tile's masks, if they have at most PV_KERNEL_WORDS, and returns whether a row might be bad.
typedef bool pv_kernel(const void *const *inputs, const uint64_t *tests, const double *measures,
                       size_t count, uint32_t *masks);

// A bit for each of `count` pairs, up to PV_TILE. Both sides are read in fours, and one whose
// stride is 0 repeats its first four.
typedef uint64_t pv_comparer(unsigned op, const double *a, size_t a_stride, const double *b,
                             size_t b_stride, size_t count);

// What is remembered about one distinct text. The cache's user puts more after it.
typedef struct pv_recalled {
    pv_text cell;
    uint64_t binding;
    int32_t code; // a category's, or else 0; or PV_CODE_NULL or PV_CODE_INVALID
} pv_recalled;

typedef struct pv_cache {
    char *records;
    size_t slots, record_size;
} pv_cache;

// A node's last value, which stands until something that it reads changes.
typedef struct pv_memo {
    uint64_t time;
    union {
        double number;
        pv_text text;
    };
    char *room; // for the text that it makes; or a list's folded items, itself, and its slots
    size_t room_size, longest;
    uint64_t items_time;
    size_t items_size, item_count;
    size_t searches; // of those items so far
} pv_memo;

typedef struct pv_variable {
    uint64_t time;
    uint32_t row;
    pv_text item;
} pv_variable;

// Where an input's numbers or codes are: in its column, or with no stride in `converted`.
typedef struct pv_feed {
    const char *start;
    uint32_t stride;
    bool converts;
} pv_feed;

// Members that a probe found.
typedef struct pv_span {
    pv_slice members;
    uint32_t index, entry; // where, or PV_NONE
} pv_span;

struct pv_scratch {
    const pv_plan *plan;
    pv_kernel *whole_tile, *part_tile; // NULL without compiled code
    pv_comparer *compare;
    void *block; // holds the arrays whose sizes the plan fixes

    const pv_column *columns;
    size_t row_count;
    bool reads_training; // inputs that only `expect` reads
    uint64_t binding;    // counts the binds
    pv_cache *caches;    // for each input, then each residual
    size_t cache_count;
    size_t longest; // text that there is room for
    char *text_room, *work, *list_room;

    pv_feed *feeds;
    bool converts; // any of them
    bool trusts_vectors;
    const void **inputs; // each input's numbers or codes in this tile
    double *converted;   // a tile for each input whose storage is another
    uint64_t *tests, *guards, *bits;
    double *measures, *registers;
    const double **numbers; // by step, like `bits`

    size_t rows[2];
    int32_t labels[2], truth;
    const double *probabilities;
    double loss, hinge, shift;
    pv_variable variables[PV_MAX_VARIABLES];
    uint64_t clock, row_time, label_time;
    pv_memo *memos;
    bool gave_up;

    pv_span *spans;
    size_t span_count;
    bool spans_overflowed;
    uint32_t *met;        // clear between counts
    uint32_t *spare_mask; // the top of a stack
    struct pv_matcher *matcher;
    struct pv_endings *endings;
};

// scratch.c
PV_SHARED pv_status pv_machine_new(const pv_plan *plan, pv_scratch **out, pv_error *err);
PV_SHARED void pv_machine_free(pv_scratch *self);
PV_SHARED pv_status pv_machine_bind(pv_scratch *self, const pv_column *columns, size_t count,
                                    pv_error *err);
// Makes room for texts of up to `longest` bytes.
PV_SHARED bool pv_machine_reserve(pv_scratch *self, size_t longest);
PV_SHARED pv_status pv_machine_fail(pv_error *err, pv_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// cells.c
PV_SHARED void pv_fetch_numbers(const pv_column *column, size_t first, size_t count, double *out);
// The same for an input that is not coded, whose marks for a missing value also become NaN.
PV_SHARED void pv_fetch_values(const pv_input *input, const pv_column *column, size_t first,
                               size_t count, double *out);
// The text as stored, or the two offsets of a list. `data` is NULL for a null, and also, with a
// `size`, for a code that the dictionary lacks. Moves `*column` and `*row` into any dictionary.
PV_SHARED pv_text pv_fetch_text(const pv_column **column, size_t *row);
PV_SHARED int32_t pv_fetch_code(pv_scratch *self, uint32_t input, size_t row);
// The cell's record in a cache. Sets `*fresh` if the caller must fill it in.
PV_SHARED pv_recalled *pv_recall(pv_scratch *self, pv_cache *cache, uint32_t input, size_t row,
                                 bool *fresh);
PV_SHARED uint32_t pv_key_hash(pv_text key);
// Where the key's entry is in `words`, or 0.
PV_SHARED uint32_t pv_index_find(const pv_plan *plan, uint32_t index, pv_text key);
// Trimmed NFC, in `work` if it had to change. Invalid UTF-8 is only trimmed.
PV_SHARED pv_text pv_normal_form(pv_scratch *self, pv_text text, bool fold);

// tile.c
PV_SHARED void pv_machine_trust_vectors(pv_scratch *self);
PV_SHARED pv_status pv_machine_mask(pv_scratch *self, size_t first, size_t count, uint32_t *masks,
                                    size_t words, uint8_t *bad, pv_error *err);
PV_SHARED void pv_tile_bind(pv_scratch *self);
PV_SHARED void pv_tile_load(pv_scratch *self, size_t first, size_t count);

#if PV_WITH_STEPS
// steps.c
PV_SHARED pv_comparer *pv_best_comparer(void);
PV_SHARED void pv_steps_run(pv_scratch *self, const uint32_t *order, size_t step_count,
                            size_t count, uint32_t *masks);
#endif

#if PV_WITH_ROWS
// values.c. A condition's number is 0 or 1, and a list's text is for pv_list_next.
PV_SHARED double pv_number_of(pv_scratch *self, pv_node_id id);
// texts.c
PV_SHARED pv_text pv_text_value(pv_scratch *self, pv_node_id id);
// A text or list input's cell, for which a list needs `room`. `data` is NULL if it is missing, and
// also, with a `size`, if it cannot be read.
PV_SHARED pv_text pv_cell_text(pv_scratch *self, uint32_t which, size_t row, char *room);
PV_SHARED bool pv_is_listed(pv_scratch *self, uint32_t input, pv_text item);
// A list with its items folded. `data` is NULL when it is unknown.
PV_SHARED pv_text pv_folded_items(pv_scratch *self, pv_node_id list);
PV_SHARED bool pv_text_test(pv_scratch *self, const pv_node *node);
PV_SHARED size_t pv_text_rooms(pv_scratch *self, size_t longest, size_t *largest);
// near_miss.c. Takes items off the front of a list until one nearly is what the rules look for.
typedef struct pv_item_miss {
    uint32_t how; // PV_ITEM_WORDS, PV_ITEM_CODE or PV_ITEM_PIECES
    pv_text item, name;
} pv_item_miss;
PV_SHARED bool pv_next_near_miss(pv_scratch *self, uint32_t input, pv_text *rest,
                                 pv_item_miss *miss);
// probes.c. Pushes spans, which the caller pops, and returns whether they are exact.
PV_SHARED bool pv_probe_run(pv_scratch *self, uint32_t probe);
// Readies the cache for looking a list's items up. To `fold` them overwrites `work`.
PV_SHARED void pv_prefetch_items(pv_scratch *self, uint32_t index, pv_text items, bool fold);
// The first row that satisfies a PV_OP_ANY_ROW if `earliest`, else any; or PV_NONE.
PV_SHARED uint32_t pv_find_row(pv_scratch *self, pv_node_id any, bool earliest);
PV_SHARED uint32_t pv_count_rows(pv_scratch *self, pv_node_id count);
// A number, or a text, as indexes hold it. `data` is NULL for an unknown.
PV_SHARED pv_text pv_key_of(pv_scratch *self, pv_node_id id, double *room);
// strike.c. Each clears the labels for which its literals hold.
PV_SHARED void pv_strike(pv_scratch *self, pv_literal literal, uint32_t *mask);
PV_SHARED void pv_strike_among(pv_scratch *self, pv_label_set labels, pv_slice literals,
                               uint32_t *mask);
// rows.c. Each returns the rows of the tile that it found bad.
PV_SHARED uint64_t pv_leaves_run(pv_scratch *self, size_t first, size_t count);
PV_SHARED uint64_t pv_residual_run(pv_scratch *self, uint32_t residual, size_t first, uint64_t rows,
                                   uint32_t *masks);

static inline bool pv_holds(pv_scratch *self, pv_literal literal) {
    return (pv_number_of(self, literal / 2) != 0) == (literal & 1);
}
#endif

#if PV_WITH_PATTERNS
// patterns.c
PV_SHARED pv_status pv_matcher_new(pv_scratch *self, pv_error *err);
typedef struct pv_matcher pv_matcher;
enum { PV_CAUSE_SIZE = 200 };
// With room for `count` patterns, or NULL when memory runs out. For one thread.
PV_SHARED pv_matcher *pv_matcher_open(size_t count, bool jit);
PV_SHARED bool pv_matcher_compile(pv_matcher *matcher, size_t which, pv_text source,
                                  unsigned options, char cause[PV_CAUSE_SIZE]);
// After this, finding allocates nothing for a text of up to `longest` bytes.
PV_SHARED bool pv_matcher_reserve(pv_matcher *matcher, size_t longest);
// 1 if a match begins at or after `start`, 0 if none does, and -1 at the limit on work.
PV_SHARED int pv_matcher_find(pv_matcher *matcher, size_t which, pv_text text, size_t start);
PV_SHARED void pv_matcher_close(pv_matcher *matcher);
PV_SHARED bool pv_matches(pv_scratch *self, uint32_t pattern, pv_text text, size_t start);
// Finds a place before which no match starts, whatever follows the text. False if it cannot tell.
PV_SHARED bool pv_earliest_start(pv_scratch *self, uint32_t pattern, pv_text text, size_t *start);
// continuations.c. The second returns false, having done nothing, if each label must be tried.
PV_SHARED bool pv_endings_new(pv_scratch *self);
PV_SHARED bool pv_strike_continued(pv_scratch *self, pv_node_id id, uint32_t *mask);
#endif

static inline bool pv_same_text(pv_text a, pv_text b) {
    return a.size == b.size && (a.data == b.data || memcmp(a.data, b.data, a.size) == 0);
}

// Whether the text is ASCII with no control character, as most is. Such text needs no normal form.
static inline bool pv_is_printable(pv_text text) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t odd = 0, word;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8) {
        memcpy(&word, text.data + at, 8);
        odd |= word | (word - ' ' * ones);
    }
    for (; at < text.size; at++) odd |= (uint8_t)(text.data[at] | (text.data[at] - ' '));
    return !(odd & 0x80 * ones);
}

static inline bool pv_column_is_text(const pv_column *column) {
    return column->dictionary || column->storage >= PV_UTF8;
}

static inline int32_t pv_code_of_number(double number) {
    if (!(number >= 0)) return PV_CODE_NULL;
    return number < PV_CODE_INVALID && (int32_t)number == number ? (int32_t)number
                                                                 : PV_CODE_INVALID;
}

static inline uint64_t pv_first_rows(size_t count) {
    return count < PV_TILE ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

// Takes the lowest set bit off `*bits`, and returns its position.
static inline size_t pv_take_bit(uint64_t *bits) {
    size_t position = (size_t)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return position;
}

static inline void pv_set_rows(pv_scratch *self, size_t first, size_t second) {
    self->rows[0] = first;
    self->rows[1] = second;
    self->row_time = ++self->clock;
    self->gave_up = false;
}

static inline void pv_set_variable(pv_scratch *self, uint32_t variable, uint32_t value) {
    if (variable == PV_LABEL_VARIABLE) {
        self->labels[0] = (int32_t)value;
        self->label_time = ++self->clock;
    } else {
        self->variables[variable].row = value;
        self->variables[variable].time = ++self->clock;
    }
}

static inline void pv_set_item(pv_scratch *self, uint32_t variable, pv_text item) {
    self->variables[variable].item = item;
    self->variables[variable].time = ++self->clock;
}

// Whether a value of this node from that time still stands.
static inline bool pv_is_current(const pv_scratch *self, const pv_node *node, uint64_t time) {
    if (time < self->row_time) return false;
    if (node->reads & ~(PV_READS_ROW | PV_READS_SECOND_ROW) && time < self->label_time)
        return false;
    for (uint64_t left = node->variables; left;)
        if (time < self->variables[pv_take_bit(&left)].time) return false;
    return true;
}

static inline pv_text pv_entry_key(const pv_plan *plan, uint32_t entry) {
    return (pv_text){(const char *)&plan->words.at[entry + 2], plan->words.at[entry + 1]};
}

static inline pv_slice pv_entry_members(const pv_plan *plan, uint32_t entry) {
    return (pv_slice){entry + 2 + (plan->words.at[entry + 1] + 3) / 4, plan->words.at[entry]};
}

// Clears the bits of `mask` that are set in `labels`.
static inline void pv_mask_remove(uint32_t *restrict mask, const uint32_t *restrict labels,
                                  size_t words) {
    typedef uint32_t eight __attribute__((vector_size(32), aligned(4), may_alias));
    for (; words >= 8; words -= 8, mask += 8, labels += 8)
        *(eight *)mask &= ~*(const eight *)labels;
    for (size_t i = 0; i < words; i++) mask[i] &= ~labels[i];
}

static inline void pv_forbid(const pv_plan *plan, pv_label_set labels, uint32_t *mask) {
    const uint32_t *words = plan->words.at + labels.at;
    if (labels.count == plan->mask_words)
        pv_mask_remove(mask, words, labels.count);
    else
        for (size_t i = 0; i < labels.count; i++) mask[words[2 * i]] &= ~words[2 * i + 1];
}

#endif
