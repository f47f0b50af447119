// Warns of what is allowed by the language but cannot do what its author meant.
#include "compiler/semantics/compiler.h"
#include "runtime/base/list.h"
#include "runtime/limits/limits.h"

// As `a; b` does, and `a 20mg`. Empty where the cell holds none, or only among other words.
static pv_text value_within(pv_compiler *c, const pv_domain *domain, pv_text cell, bool *several) {
    pv_text rest = cell, piece, found = {0};
    bool dosed = false;
    for (size_t at = 1; at + 1 < cell.size && !dosed; at++) {
        dosed = cell.data[at] == ' ' && pv_is_digit(cell.data[at + 1]);
        if (dosed && pv_domain_find(c, domain, (pv_text){cell.data, at}) >= 0)
            found = (pv_text){cell.data, at};
    }
    size_t pieces = 0, values = 0;
    for (; pv_list_next(&rest, &piece); pieces++) {
        if (pv_domain_find(c, domain, piece) < 0) continue;
        found = piece;
        values++;
    }
    *several = values && (values == pieces || !memchr(cell.data, ',', cell.size));
    return *several || !values ? found : (pv_text){0};
}

void pv_warn_of_slips(pv_compiler *c, const pv_expr *where, uint32_t lookup, uint32_t field,
                      const pv_domain *domain) {
    // A table may well cover more than the rules do, so the search for a near miss is cut short.
    enum { MOST_COMPARISONS = 500000 };
    pv_question question = {PV_ASK_SLIPS, {lookup, field, domain->id}};
    if (domain->exact || domain->numbers || pv_ir_failed(&c->ir) ||
        pv_ir_recall(&c->ir, question) != PV_NONE)
        return;
    pv_ir_remember(&c->ir, question, true);
    const pv_lookup *table = &c->program->lookups[lookup];
    const pv_lookup_field *cells = &table->fields[field];
    for (size_t row = 0, work = 0; row < table->rows && work < MOST_COMPARISONS; row++) {
        if (cells->strings[row] == PV_NONE) continue;
        pv_suggestion suggestion = {.word = c->ir.strings.items[cells->strings[row]]};
        if (pv_domain_find(c, domain, suggestion.word) >= 0) continue;
        bool several;
        suggestion.best = value_within(c, domain, suggestion.word, &several);
        for (size_t i = 0; i < domain->count; i++, work++)
            pv_suggestion_offer(&suggestion, domain->values[i]);
        if (!suggestion.best.data) continue;
        pv_warn(&c->reporter, where->place,
                "\"%s\", in row %s of `%s`, is not a %s, so it never matches",
                pv_show_text(suggestion.word).text, pv_show_count(row + 1).text,
                pv_show_text(pv_text_of(table->name)).text,
                domain == c->labels ? "label" : "value of the category");
        if (several)
            pv_advise(&c->reporter, "give each a row of its own, or declare that column a `list`");
        else
            pv_suggest(&c->reporter, suggestion);
        return;
    }
}

// False only for an `if` between fixed texts, of which none is `wanted`.
static bool may_give(pv_compiler *c, pv_node_id id, pv_node_id wanted, size_t *branches_left) {
    pv_node node = pv_ir_node(&c->ir, id);
    if (node.op == PV_OP_TEXT) return pv_ir_unary(&c->ir, PV_OP_FOLD, id) == wanted;
    if (node.op != PV_OP_SELECT || *branches_left == 0) return true;
    --*branches_left;
    return may_give(c, node.args[1], wanted, branches_left) ||
           may_give(c, node.args[2], wanted, branches_left);
}

void pv_warn_of_texts(pv_compiler *c, pv_op op, pv_value subject, pv_value other) {
    if (!other.literal || other.origin != other.literal || subject.exact) return;
    pv_text written = pv_unicode_trim(other.literal->text);
    pv_place place = other.literal->place;
    pv_op source = pv_ir_node(&c->ir, subject.node).op;
    size_t branches = PV_MAX_NESTING;
    if (op == PV_OP_LIST_HAS && strpbrk(other.literal->text.data, ";|")) {
        pv_warn(&c->reporter, place,
                "this is looked for as one item, but a list is split at `;` and `|`");
        pv_advise(&c->reporter, "for either of two, write `\"a\" in x or \"b\" in x`");
    } else if (op == PV_OP_LIST_HAS && written.size == 0) {
        pv_warn(&c->reporter, place, "no item of a list is empty");
    } else if (op == PV_OP_TEXT_EQUAL && source == PV_OP_INPUT && written.size == 0) {
        pv_warn(&c->reporter, place, "an empty cell is a missing value, so it never equals this");
        pv_advise(&c->reporter, "write `%s is missing`", pv_quote(c, subject.origin->place).text);
    } else if (op == PV_OP_TEXT_EQUAL && source == PV_OP_INPUT && pv_is_missing_marker(written)) {
        pv_warn(&c->reporter, place, "a cell that holds this is read as a missing value");
        pv_advise(&c->reporter, "write `%s is missing`, or declare the input `exact text`",
                  pv_quote(c, subject.origin->place).text);
    } else if (op == PV_OP_TEXT_EQUAL && source == PV_OP_SELECT && !c->at.expansions &&
               !may_give(c, subject.node, pv_ir_unary(&c->ir, PV_OP_FOLD, other.node), &branches)) {
        pv_warn(&c->reporter, place, "`%s` is never this", pv_quote(c, subject.origin->place).text);
    }
}

void pv_warn_of_units(pv_compiler *c, const pv_clause *clause) {
    const pv_term *term = clause->limit.terms;
    double factor, bound;
    if (clause->limit.term_count != 1 || !pv_ir_is_number(&c->ir, term->factor, &factor) ||
        factor != 1 || !pv_ir_is_number(&c->ir, clause->limit.bound, &bound))
        return;
    bool fraction = pv_term_is_fraction(term);
    if (fraction && bound > 1) {
        pv_warn(&c->reporter, clause->origin->place, "this fraction is never more than 1");
        pv_advise(&c->reporter, "did you mean %s%%?", pv_show_number(bound).text);
    } else if (!fraction && term->measure == PV_MEASURE_COUNT && bound > 0 && bound < 1) {
        pv_warn(&c->reporter, clause->origin->place,
                "`count` is a number of rows, and this limit is less than one row");
        pv_advise(&c->reporter, "for a fraction of the rows, write `share`");
    }
}
