// The figures that each number is held against: bands that leave a gap between them, and
// percentages beside plain figures.
#include <math.h>

#include "compiler/semantics/slips/slips.h"

enum { MOST_BOUNDS = 1 << 18 };

// "`subject` `how` `figure`"
typedef struct pv_bound {
    pv_node_id subject;
    pv_expr_kind how;
    double figure;
    uint32_t statement;
    bool percent; // as it was written
    bool tabled;  // a cell of a table
    bool banded;  // its statement also bounds the subject from the other side
    const pv_expr *where, *name;
} pv_bound;

static pv_expr_kind mirrored(pv_expr_kind how) {
    switch (how) {
    case PV_EXPR_LESS: return PV_EXPR_GREATER;
    case PV_EXPR_AT_MOST: return PV_EXPR_AT_LEAST;
    case PV_EXPR_GREATER: return PV_EXPR_LESS;
    case PV_EXPR_AT_LEAST: return PV_EXPR_AT_MOST;
    default: return how;
    }
}

static bool is_figure(pv_node node) {
    return node.op == PV_OP_NUMBER || node.op == PV_OP_FIELD;
}

static void add_bound(pv_compiler *c, pv_bound bound) {
    if (c->bound_count == MOST_BOUNDS || isnan(bound.figure)) return;
    pv_bound *added = PV_PUSH(&c->arena, c->bounds, c->bound_count);
    if (added) *added = bound;
}

void pv_note_bound(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value a, pv_value b) {
    pv_node subject = pv_ir_node(&c->ir, a.node), limit = pv_ir_node(&c->ir, b.node);
    if (c->only_checks || c->feature || is_figure(subject) == is_figure(limit)) return;
    if (is_figure(subject)) {
        pv_note_bound(c, where, mirrored(how), b, a);
        return;
    }
    if (!where || !a.origin || pv_in_library(c, where->place)) return;
    pv_bound bound = {a.node,         how,
                      limit.number,   (uint32_t)c->program->statement_count,
                      .where = where, .name = a.origin};
    bound.percent = b.literal && memchr(b.literal->text.data, '%', b.literal->text.size);
    if (limit.op == PV_OP_NUMBER) {
        add_bound(c, bound);
        return;
    }
    const pv_lookup *table = &c->program->lookups[limit.refs[0]];
    bound.tabled = true;
    // Half a table would have gaps that the whole has not.
    for (size_t row = 0; table->rows < MOST_BOUNDS / 16 && row < table->rows; row++) {
        bound.figure = table->fields[limit.refs[1]].numbers[row];
        add_bound(c, bound);
    }
}

static int by_statement(const void *left, const void *right) {
    const pv_bound *a = left, *b = right;
    if (a->subject != b->subject) return a->subject < b->subject ? -1 : 1;
    return (a->statement > b->statement) - (a->statement < b->statement);
}

static int by_figure(const void *left, const void *right) {
    const pv_bound *a = left, *b = right;
    if (a->subject == b->subject && a->figure != b->figure) return a->figure < b->figure ? -1 : 1;
    int order = by_statement(a, b);
    uint32_t first = a->where->place.offset, second = b->where->place.offset;
    return order ? order : (first > second) - (first < second);
}

static bool is_upper(const pv_bound *bound) {
    return bound->how == PV_EXPR_LESS || bound->how == PV_EXPR_AT_MOST;
}

static void mark_bands(pv_bound *bounds, size_t count) {
    qsort(bounds, count, sizeof *bounds, by_statement);
    for (size_t first = 0, end; first < count; first = end) {
        double lowest_floor = INFINITY, highest_ceiling = -INFINITY;
        for (end = first; end < count && !by_statement(&bounds[first], &bounds[end]); end++) {
            if (is_upper(&bounds[end]))
                highest_ceiling = fmax(highest_ceiling, bounds[end].figure);
            else if (bounds[end].how != PV_EXPR_EQUAL)
                lowest_floor = fmin(lowest_floor, bounds[end].figure);
        }
        for (pv_bound *each = bounds + first; each < bounds + end; each++)
            each->banded =
                is_upper(each) ? lowest_floor < each->figure : highest_ceiling > each->figure;
    }
}

// The bounds at one figure: one of each kind, a band's if there is such.
typedef struct cut {
    const pv_bound *equal, *less, *at_most, *greater, *at_least;
} cut;

static void add_to_cut(cut *at, const pv_bound *bound) {
    const pv_bound **slot = &at->equal;
    if (bound->how == PV_EXPR_LESS) slot = &at->less;
    if (bound->how == PV_EXPR_AT_MOST) slot = &at->at_most;
    if (bound->how == PV_EXPR_GREATER) slot = &at->greater;
    if (bound->how == PV_EXPR_AT_LEAST) slot = &at->at_least;
    if (!*slot || bound->banded > (*slot)->banded) *slot = bound;
}

static pv_shown show_figure(const pv_bound *bound) {
    return bound->percent ? pv_show_figure(bound->figure, true) : pv_show_number(bound->figure);
}

static bool is_multiple(double number, double unit) {
    return fabs(number / unit - round(number / unit)) < 1e-6;
}

// Whether the second follows the first as 30 does 29, and 25 does 24.9: written to meet it.
static bool adjoin(pv_compiler *c, const pv_bound *top, const pv_bound *bottom) {
    double unit = 1;
    while (unit > 1e-4 && !(is_multiple(top->figure, unit) && is_multiple(bottom->figure, unit)))
        unit /= 10;
    if (fabs((bottom->figure - top->figure) / unit - 1) > 1e-6) return false;
    pv_node subject = pv_ir_node(&c->ir, top->subject);
    double scale;
    if (subject.op == PV_OP_DIVIDE && pv_is_whole(c, subject.args[0]) &&
        pv_ir_is_number(&c->ir, subject.args[1], &scale) && scale * unit < 1.5)
        return false; // It is rounded to that digit.
    bool cents = subject.op == PV_OP_INPUT && unit < 0.05 && fabs(bottom->figure) >= 10;
    return !cents && (top->banded || bottom->banded || unit < 0.09 * fabs(bottom->figure));
}

static void check_between(pv_compiler *c, const cut *below, const cut *above) {
    const pv_bound *top = below->at_most, *bottom = above->at_least;
    if (!top || !bottom || below->greater || above->less) return;
    pv_shown name = pv_quote(c, top->name->place), low = show_figure(top);
    pv_shown high = show_figure(bottom);
    if (!pv_is_whole(c, top->subject)) {
        if (!adjoin(c, top, bottom)) return;
        pv_warn(&c->reporter, top->where->place,
                "there is a gap between %s and %s: `%s` need not be whole, and a value such as %s "
                "is in neither band",
                low.text, high.text, name.text,
                pv_show_figure((top->figure + bottom->figure) / 2, top->percent).text);
        if (c->program->sources.files[top->where->place.file].kind == PV_SOURCE_DECISIONS)
            pv_advise(&c->reporter,
                      "end the lower band just short of %s, as in `[0..%s)` or `< %s`", high.text,
                      high.text, high.text);
        else
            pv_advise(&c->reporter, "end the lower band with `%s < %s`, or round the number first",
                      name.text, high.text);
    } else if (bottom->figure == top->figure + 2 && top->figure >= 5 && top->banded &&
               bottom->banded) {
        pv_warn(&c->reporter, top->where->place,
                "there is a gap between %s and %s: where `%s` is %s, it is in neither band",
                low.text, high.text, name.text, pv_show_number(top->figure + 1).text);
        pv_advise(&c->reporter, "a range holds both its ends, so stretch one band to it");
    }
}

// `x < 5 or x > 5` in one statement leaves 5 out on purpose, and so does a test of a sign.
static void check_point(pv_compiler *c, const cut *at) {
    const pv_bound *less = at->less, *greater = at->greater;
    if (!less || !greater || at->equal || at->at_most || at->at_least || less->figure == 0 ||
        (less->statement == greater->statement && !less->tabled))
        return;
    pv_shown figure = show_figure(less);
    pv_warn(&c->reporter, less->where->place,
            "there is a gap at %s: where `%s` is exactly that, it is neither below nor above it",
            figure.text, pv_quote(c, less->name->place).text);
    pv_advise(&c->reporter, "write `<= %s` here, or `>= %s` on line %u", figure.text, figure.text,
              greater->where->place.line);
}

static void check_gaps(pv_compiler *c, const pv_bound *first, const pv_bound *end) {
    cut below = {0};
    while (first < end) {
        cut at = {0};
        for (double figure = first->figure; first < end && first->figure == figure; first++)
            add_to_cut(&at, first);
        check_between(c, &below, &at);
        check_point(c, &at);
        below = at;
    }
}

// A percentage is its fraction, in a rule and in a cell. But many a column holds 40 for 40%.
static void check_scale(pv_compiler *c, const pv_bound *first, const pv_bound *end) {
    pv_node subject = pv_ir_node(&c->ir, first->subject);
    if (subject.op != PV_OP_INPUT) return;
    pv_input *input = &c->program->inputs[subject.refs[0]];
    bool whole = input->type == PV_INPUT_INTEGER;
    bool in_points = whole || (input->high >= 15 && input->high <= 200);
    double least = INFINITY, most = 0;
    bool percents = false;
    for (const pv_bound *bound = first; bound < end; bound++) {
        percents |= bound->percent;
        if (bound->figure != 0) least = fmin(least, fabs(bound->figure));
        most = fmax(most, fabs(bound->figure));
        if (!bound->percent || !in_points || bound->figure == 0 || fabs(bound->figure) > 1)
            continue;
        pv_shown name = pv_quote(c, bound->name->place), range = {"is an integer"};
        if (!whole) snprintf(range.text, sizeof range.text, "runs up to %g", input->high);
        pv_warn(&c->reporter, bound->where->place, "%s is the number %s, but `%s` %s",
                show_figure(bound).text, pv_show_number(bound->figure).text, name.text, range.text);
        pv_advise(&c->reporter,
                  "write %s with no %% if the cells are plain figures, or else declare `%s` as a "
                  "`number in 0..1`",
                  pv_show_figure(100 * bound->figure, false).text, name.text);
    }
    bool plain = most > 0 && most <= 1000 && least >= (input->high == 100 ? 1 : 3);
    if (plain && !percents && input->type == PV_INPUT_NUMBER) input->flags |= PV_INPUT_NO_PERCENT;
}

static const pv_bound *after_subject(const pv_compiler *c, const pv_bound *first) {
    const pv_bound *end = first;
    while (end < c->bounds + c->bound_count && end->subject == first->subject) end++;
    return end;
}

void pv_find_slips_in_bounds(pv_compiler *c) {
    pv_bound *bounds = c->bounds;
    size_t count = 0;
    bool all_noted = c->bound_count < MOST_BOUNDS;
    for (size_t i = 0; i < c->bound_count; i++)
        if (!pv_is_in_test(c->program, bounds[i].where->place)) bounds[count++] = bounds[i];
    c->bound_count = count;
    if (!count) return;
    mark_bands(bounds, count);
    qsort(bounds, count, sizeof *bounds, by_figure);
    for (const pv_bound *first = bounds; first < bounds + count; first = after_subject(c, first)) {
        check_scale(c, first, after_subject(c, first));
        if (all_noted) check_gaps(c, first, after_subject(c, first));
    }
}

void pv_make_measure_queries(pv_compiler *c) {
    enum { MOST_MEASURES = 500 };
    if (c->program->sources.former & PV_FORMER_CHECKS) return; // The bounds were never sorted.
    for (size_t at = 0; at < c->bound_count && c->queries->count < MOST_MEASURES;) {
        const pv_bound *first = &c->bounds[at], *end = after_subject(c, first), *least = NULL;
        pv_rule_query query = {PV_QUERY_MEASURE, PV_NONE, .positive = true};
        for (const pv_bound *bound = first; bound < end; bound++, at++) {
            if (bound->figure == 0 || bound->how == PV_EXPR_EQUAL) continue;
            if (!least || fabs(bound->figure) < fabs(least->figure)) least = bound;
            query.most = fmax(query.most, fabs(bound->figure));
            query.percent |= bound->percent;
            query.positive &= bound->figure > 0;
        }
        pv_node subject = pv_ir_node(&c->ir, first->subject);
        if (!least || subject.reads != PV_READS_ROW || subject.variables) continue;
        query.least = fabs(least->figure);
        pv_node_id holder =
            pv_ir_binary(&c->ir, PV_OP_LESS, first->subject, pv_ir_number(&c->ir, 0));
        pv_add_query(c, query, holder, least->where->place, pv_quote(c, least->name->place).text);
    }
}
