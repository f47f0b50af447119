// Lists the members of a set when compiling, for `for`, tests and the like.
#include <math.h>

#include "compiler/semantics/compiler.h"
#include "runtime/base/memory.h"

// Every mention of a value, in order. Those that are `inverse` take it away.
typedef struct listing {
    pv_compiler *c;
    pv_parts mentions;
    pv_domain *domain;
    bool faulty;
} listing;

static bool gather(listing *l, pv_value set);

static bool mention(listing *l, pv_value value, bool inverse) {
    pv_value *slot = PV_PUSH(&l->c->arena, l->mentions.items, l->mentions.count);
    value.inverse = inverse;
    if (slot) *slot = value;
    return slot && pv_ir_spend(&l->c->ir, 6);
}

static bool gather_range(listing *l, pv_value range) {
    pv_compiler *c = l->c;
    pv_value ends[2];
    double numbers[2];
    for (size_t i = 0; i < 2; i++) {
        ends[i] = pv_value_part(range, i);
        if (l->domain && !l->domain->rising) ends[i] = pv_settle(c, ends[i], l->domain);
        ends[i] = i && ends[0].kind == PV_KIND_MEMBER ? pv_settle(c, ends[i], ends[0].domain)
                                                      : pv_plain(c, ends[i]);
        if (ends[i].kind != PV_KIND_DATE && ends[i].kind != PV_KIND_MEMBER)
            ends[i] = pv_need_number(c, ends[i]);
        if (!pv_need_constant(c, ends[i], &numbers[i])) return false;
    }
    if (pv_compare_values(c, range.origin, PV_EXPR_AT_MOST, ends[0], ends[1]).kind == PV_KIND_ERROR)
        return false;
    if (!pv_check_range(c, range, ends[0], ends[1])) return false;
    double first = ceil(numbers[0]), count = floor(numbers[1]) - first + 1;
    if (count > PV_MAX_LABELS)
        return pv_mistake(&c->reporter, range.origin->place,
                          "this range is too long to write out: the limit is %s statements",
                          pv_show_count(PV_MAX_STATEMENTS).text);
    if (count < 1 && ends[0].literal && ends[1].literal && !ends[0].indirect && !ends[1].indirect)
        return pv_mistake(&c->reporter, range.origin->place, "this range is empty");
    for (size_t i = 0; (double)i < count; i++) {
        pv_value member = {.kind = ends[0].kind, .origin = range.origin, .domain = ends[0].domain};
        member.node = pv_ir_number(&c->ir, first + (double)i);
        if (!mention(l, member, false)) return false;
    }
    return true;
}

// Blank cells are left out, and repeats too, so that a long column of few values stays cheap.
static bool gather_column(listing *l, pv_value column) {
    pv_compiler *c = l->c;
    const pv_lookup_field cells = c->program->lookups[column.table->lookup].fields[column.index];
    pv_names seen = {0};
    bool sound = pv_ir_spend(&c->ir, column.table->rows / 16);
    for (size_t row = 0; sound && row < column.table->rows; row++) {
        double code = cells.numbers                   ? cells.numbers[row]
                      : cells.strings[row] == PV_NONE ? NAN
                                                      : (double)cells.strings[row];
        size_t before = seen.count;
        if (!isnan(code)) c->reporter.failed |= pv_names_add(&seen, &code, sizeof code) < 0;
        if (seen.count == before) continue;
        pv_value cell = pv_cell(c, column.table, column.index, pv_ir_number(&c->ir, (double)row));
        cell.origin = column.origin;
        sound = mention(l, cell, false);
    }
    pv_names_free(&seen);
    return sound;
}

static bool gather_part(listing *l, pv_value part, bool inverse) {
    pv_compiler *c = l->c;
    if (part.kind == PV_KIND_WORD && l->domain) part = pv_settle(c, part, l->domain);
    bool only_a_value = part.kind == PV_KIND_WORD && pv_domain_holding(c, part.literal->text) &&
                        !pv_names_a_value(c, part);
    if (!only_a_value) part = pv_resolve(c, part);
    if (part.kind == PV_KIND_CHOICE && part.node + part.no == PV_NODE_TRUE)
        return gather_part(l, pv_value_part(part, part.no), inverse);
    if (part.kind == PV_KIND_CHOICE) part = pv_plain(c, part);
    l->faulty |= part.kind == PV_KIND_ERROR;
    if (part.kind == PV_KIND_ERROR) return true;
    if (!pv_is_collection(part.kind)) return mention(l, part, inverse);
    if (!inverse && part.kind != PV_KIND_SET_SUM) return gather(l, part);
    pv_parts members;
    if (!pv_list_members(c, part, l->domain, &members)) return false;
    for (size_t i = 0; i < members.count; i++) {
        if (!mention(l, members.items[i], inverse)) return false;
    }
    return true;
}

static bool gather_whole(listing *l, pv_value set) {
    pv_compiler *c = l->c;
    if (set.kind == PV_KIND_RANGE) return gather_range(l, set);
    if (set.kind == PV_KIND_COLUMN) return gather_column(l, set);
    bool sound = true;
    if (set.kind == PV_KIND_DOMAIN) {
        for (size_t i = 0; sound && i < set.domain->count; i++) {
            pv_value member = pv_member_value(set.domain, pv_ir_number(&c->ir, (double)i));
            member.origin = set.origin;
            sound = mention(l, member, false);
        }
        return sound && !set.domain->broken;
    }
    for (size_t i = 0; sound && i < set.parts->count; i++)
        sound = gather_part(l, pv_value_part(set, i),
                            set.kind == PV_KIND_SET_SUM && set.parts->items[i].inverse);
    return sound;
}

static bool gather(listing *l, pv_value set) {
    if (!pv_enter(l->c, set.origin->place)) return false;
    bool sound = gather_whole(l, set);
    pv_leave(l->c);
    return sound;
}

// The member as a constant of the domain.
static pv_value insist(pv_compiler *c, pv_value member, pv_domain *domain) {
    member = pv_plain(c, pv_settle(c, member, domain));
    if (member.kind == PV_KIND_MEMBER && member.domain->id != domain->id)
        member = pv_need_text(c, member);
    pv_text text;
    double number;
    if (member.kind == PV_KIND_TEXT && pv_ir_is_text(&c->ir, member.node, &text)) {
        int32_t position = pv_domain_find(c, domain, text);
        if (position < 0) pv_report_stranger(c, domain, text, member.origin->place);
        pv_value found = pv_member_value(domain, pv_ir_number(&c->ir, position));
        found.origin = member.origin;
        return position < 0 ? pv_error_value() : found;
    }
    if (member.kind == PV_KIND_NUMBER && pv_ir_is_number(&c->ir, member.node, &number)) {
        pv_report_stranger(c, domain, pv_text_of(pv_show_number(number).text),
                           member.origin->place);
        return pv_error_value();
    }
    if (member.kind != PV_KIND_MEMBER && member.kind != PV_KIND_TEXT)
        return pv_wrong_kind(c, member,
                             domain == c->labels ? "a label" : "a value of the category");
    return pv_need_constant(c, member, &number) ? member : pv_error_value();
}

// Equal for mentions of the same value.
static pv_node_id identity(pv_compiler *c, pv_value member) {
    if (member.kind == PV_KIND_WORD)
        member.node = pv_ir_text(&c->ir, member.literal->text);
    else if (member.kind != PV_KIND_TEXT)
        return member.node;
    return member.exact || c->labels->exact ? member.node
                                            : pv_ir_unary(&c->ir, PV_OP_FOLD, member.node);
}

// Leaves in `mentions` each value that was last mentioned to add it, where it first stood.
static void keep_members(listing *l) {
    pv_compiler *c = l->c;
    pv_value *items = l->mentions.items;
    pv_names seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < l->mentions.count; i++) {
        bool plain = pv_is_cell(items[i].kind) || items[i].kind == PV_KIND_WORD;
        size_t key[] = {plain ? identity(c, items[i]) : i, plain ? items[i].no : SIZE_MAX,
                        items[i].kind == PV_KIND_MEMBER ? items[i].domain->id : PV_NONE};
        int32_t number = pv_names_add(&seen, key, sizeof key);
        c->reporter.failed |= number < 0;
        if ((size_t)number == kept)
            items[kept++] = items[i];
        else if (number >= 0)
            items[number].inverse = items[i].inverse;
    }
    l->mentions.count = 0;
    for (size_t i = 0; i < kept; i++) {
        if (!items[i].inverse) items[l->mentions.count++] = items[i];
    }
    pv_names_free(&seen);
}

bool pv_list_members(pv_compiler *c, pv_value set, pv_domain *domain, pv_parts *out) {
    listing l = {.c = c, .domain = domain};
    *out = (pv_parts){0};
    set = pv_resolve(c, set);
    while (set.kind == PV_KIND_CHOICE && set.node + set.no == PV_NODE_TRUE)
        set = pv_resolve(c, pv_value_part(set, set.no));
    if (!pv_is_collection(set.kind)) {
        pv_wrong_kind(c, pv_plain(c, set), "a fixed set");
        return false;
    }
    if (!gather(&l, set)) return false;
    bool removes = false;
    for (size_t i = 0; i < l.mentions.count; i++) removes |= l.mentions.items[i].inverse;
    // To take one value from another, both must be known, and of one kind.
    for (size_t i = 0; removes && !domain && i < l.mentions.count; i++)
        domain = l.mentions.items[i].kind == PV_KIND_MEMBER ? l.mentions.items[i].domain : NULL;
    for (pv_value *member = l.mentions.items;
         member && member < l.mentions.items + l.mentions.count; member++) {
        bool inverse = member->inverse;
        double ignored;
        if (domain)
            *member = insist(c, *member, domain);
        else if (member->kind == PV_KIND_WORD && inverse)
            pv_check_words(c, *member);
        else if (removes && member->kind != PV_KIND_WORD && pv_ir_node(&c->ir, member->node).reads)
            l.faulty |= !pv_need_constant(c, *member, &ignored);
        member->inverse = inverse;
        l.faulty |= member->kind == PV_KIND_ERROR;
    }
    if (l.faulty) return false;
    keep_members(&l);
    *out = l.mentions;
    return !pv_halted(c, set.origin->place);
}

uint32_t pv_set_of_values(pv_compiler *c, pv_value value, pv_domain *domain) {
    pv_parts members;
    if (!pv_list_members(c, value, domain, &members)) return PV_NONE;
    double *positions = PV_NEW(&c->arena, double, members.count);
    if (!positions) return PV_NONE;
    for (size_t i = 0; i < members.count; i++)
        positions[i] = pv_ir_node(&c->ir, members.items[i].node).number;
    return pv_ir_set(&c->ir, positions, members.count);
}

pv_value pv_need_labels(pv_compiler *c, pv_value value) {
    value = pv_settle(c, value, c->labels);
    pv_parts members;
    if (value.kind == PV_KIND_COLUMN && !pv_list_members(c, value, c->labels, &members))
        return pv_error_value();
    if (value.kind == PV_KIND_ERROR || value.kind == PV_KIND_CHOICE || pv_is_collection(value.kind))
        return value;
    pv_text text;
    double number;
    if (pv_ir_is_text(&c->ir, value.node, &text) ||
        (pv_is_numeric(value.kind) && pv_ir_is_number(&c->ir, value.node, &number)))
        return insist(c, value, c->labels);
    bool fits = value.kind == PV_KIND_MEMBER || value.kind == PV_KIND_TEXT ||
                value.kind == PV_KIND_LIST || (value.kind == PV_KIND_NUMBER && c->labels->numbers);
    if (fits) return value;
    pv_wrong_kind(c, value, "a label");
    if (value.kind == PV_KIND_CONDITION || value.kind == PV_KIND_LIMITS)
        pv_advise(&c->reporter, "a condition follows `when`");
    return pv_error_value();
}

pv_value pv_lower_subject(pv_compiler *c, const pv_expr *expr) {
    pv_value subject = pv_lower(c, expr);
    // Only the input's values are wanted, so it need not say whose row it is.
    if (subject.kind == PV_KIND_WORD && subject.index == PV_VIEW_PAIR) {
        const pv_symbol *symbol = pv_find_symbol(c, subject.literal);
        if (symbol && symbol->domain && symbol->domain->input == symbol->input)
            subject.index = PV_VIEW_ROW;
    }
    subject = pv_resolve(c, subject);
    if (subject.kind == PV_KIND_WORD) return pv_plain(c, subject);
    if (subject.kind == PV_KIND_MEMBER && pv_input_of(c, subject) != PV_NONE)
        subject.kind = PV_KIND_DOMAIN;
    return subject;
}
