// `alias`, for the labels and the values of categories. Each domain keeps its own, so `M` may mean
// `male` in one column and `medium` in another.
#include "compiler/semantics/compiler.h"

static void gather(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->kind != PV_DECLARE_ALIAS || declaration->broken ||
        declaration->name->kind == PV_EXPR_FAULTY)
        return;
    for (size_t i = 0; i < declaration->list.count; i++) {
        const pv_expr *spelling = declaration->list.items[i];
        if (spelling->kind == PV_EXPR_FAULTY) continue;
        if (!pv_fold(c, spelling->text).size) {
            pv_mistake(&c->reporter, spelling->place, "an alias cannot be empty");
            continue;
        }
        pv_alias *added = PV_PUSH(&c->arena, c->aliases, c->alias_count);
        if (added) *added = (pv_alias){declaration->name, spelling};
    }
}

void pv_gather_aliases(pv_compiler *c) {
    pv_each_declaration(c, gather);
}

static void add_alias(pv_compiler *c, pv_domain *domain, const pv_expr *spelling,
                      int32_t position) {
    int32_t taken = pv_domain_find(c, domain, spelling->text);
    if (taken >= 0) {
        if (taken != position && !domain->gathered)
            pv_mistake(&c->reporter, spelling->place,
                       "`%s` already means `%s` in `%s`, so it cannot mean `%s` too",
                       pv_show_text(spelling->text).text, pv_show_text(domain->values[taken]).text,
                       pv_show_text(pv_text_of(domain->name)).text,
                       pv_show_text(domain->values[position]).text);
        return;
    }
    pv_arena *arena = &c->program->arena;
    pv_text kept =
        pv_arena_text(arena, domain->exact ? spelling->text : pv_clean(c, spelling->text));
    pv_text key = domain->exact ? kept : pv_fold(c, kept);
    size_t positions = domain->alias_count, texts = 2 * domain->alias_count;
    if (!PV_PUSH(&c->arena, domain->alias_positions, positions) ||
        !PV_PUSH(&c->arena, domain->aliases, texts) ||
        !PV_PUSH(&c->arena, domain->aliases, texts) || pv_out_of_memory(c) ||
        pv_names_add(&domain->alias_keys, key.data, key.size) < 0) {
        c->reporter.failed = true;
        return;
    }
    domain->aliases[texts - 2] = kept;
    domain->aliases[texts - 1] = domain->values[position];
    domain->alias_positions[domain->alias_count++] = position;
}

void pv_alias_domain(pv_compiler *c, pv_domain *domain) {
    for (size_t i = 0; i < c->alias_count && pv_ir_spend(&c->ir, 1) && !pv_out_of_memory(c); i++) {
        int32_t position = pv_domain_find(c, domain, c->aliases[i].meaning->text);
        if (position < 0) continue;
        add_alias(c, domain, c->aliases[i].spelling, position);
        if (!domain->gathered)
            pv_note_mention(c, (pv_mention){c->aliases[i].meaning->place, domain->places[position],
                                            PV_MENTIONS_VALUE});
    }
}

void pv_input_take_values(pv_compiler *c, pv_input *input, const pv_domain *domain) {
    size_t extra = 2 * domain->alias_count;
    input->values = domain->values;
    input->value_count = domain->count;
    pv_text *texts = extra ? PV_NEW(&c->program->arena, pv_text, domain->count + extra) : NULL;
    if (!texts) return;
    memcpy(texts, domain->values, domain->count * sizeof *texts);
    memcpy(texts + domain->count, domain->aliases, extra * sizeof *texts);
    input->values = texts;
    input->shape[0] = (uint32_t)domain->alias_count;
}

// Field 0 holds the spellings as they are compared, and field 1 the positions that they mean.
static uint32_t lookup_of_aliases(pv_builder *ir, const pv_domain *domain) {
    pv_question question = {PV_ASK_ALIAS_POSITIONS, {domain->id}};
    uint32_t lookup = pv_ir_recall(ir, question);
    if (lookup != PV_NONE) return lookup;
    lookup = pv_ir_add_lookup(ir, NULL, domain->alias_count);
    pv_lookup_field *keys = pv_ir_add_field(ir, lookup, NULL, PV_TYPE_TEXT);
    for (size_t i = 0; keys && i < domain->alias_count; i++)
        keys->strings[i] = pv_ir_string(ir, domain->alias_keys.items[i]);
    pv_lookup_field *positions = pv_ir_add_field(ir, lookup, NULL, PV_TYPE_NUMBER);
    for (size_t i = 0; positions && i < domain->alias_count; i++)
        positions->numbers[i] = domain->alias_positions[i];
    return pv_ir_remember(ir, question, lookup);
}

pv_node_id pv_aliased_position(pv_compiler *c, pv_domain *domain, pv_node_id key,
                               pv_node_id position) {
    if (!domain->alias_count) return position;
    pv_builder *ir = &c->ir;
    uint32_t lookup = lookup_of_aliases(ir, domain);
    pv_node_id row = pv_ir_find(ir, lookup, 0, key);
    pv_node_id found = pv_ir_binary(ir, PV_OP_AT_MOST, pv_ir_number(ir, 0), row);
    pv_node_id meant = pv_ir_select(ir, found, pv_ir_field(ir, lookup, 1, row), position);
    pv_ir_share_sureness(ir, meant, position);
    return meant;
}
