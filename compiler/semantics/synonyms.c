// `alias`, for texts and the items of lists. No declaration says what those may hold, so the
// aliases apply wherever two of them are equated: in a rule, a table or the data.
#include "compiler/semantics/compiler.h"
#include "runtime/base/unicode.h"

// The fields of the lookup, which has a row for each spelling.
enum { SPELLING, MEANING, WRITTEN_MEANING };

// A meaning or a spelling, under its number in `keys`.
typedef struct pv_synonym {
    uint32_t meaning; // its own number if it is one
    uint32_t next;    // from a meaning, through its spellings, to PV_NONE
    const pv_expr *written;
    const pv_expr *clash; // of a meaning: a spelling that also means something else
    bool named;           // of a meaning: a rule or a table's cell has it, or one of its spellings
} pv_synonym;

static uint32_t find(const pv_compiler *c, pv_text key) {
    return (uint32_t)pv_names_find(&c->synonyms.keys, key.size ? key.data : "", key.size);
}

static uint32_t enter(pv_compiler *c, const pv_expr *written) {
    pv_synonyms *all = &c->synonyms;
    pv_text key = pv_fold(c, written->text);
    uint32_t number = find(c, key);
    if (number != PV_NONE) return number;
    number = (uint32_t)all->count;
    all->items[number] = (pv_synonym){number, PV_NONE, written, NULL, false};
    c->reporter.failed |= pv_names_add(&all->keys, key.size ? key.data : "", key.size) < 0;
    all->count += !c->reporter.failed;
    return number;
}

static bool is_declared_value(pv_compiler *c, pv_text key) {
    for (pv_domain *domain = c->domains; domain && pv_ir_spend(&c->ir, 1); domain = domain->next)
        if (!domain->gathered && pv_names_find(&domain->keys, key.data, key.size) >= 0) return true;
    return false;
}

// So that a learner takes a spelling for its meaning too, a list gets the aliases of all that it
// may hold. They are folded and sorted, for looking up.
static void alias_list(pv_compiler *c, pv_input *input, const pv_domain *listed) {
    const pv_synonyms *all = &c->synonyms;
    pv_arena *arena = &c->program->arena;
    size_t marks = pv_input_mark_count(input), count = 0;
    pv_text *texts = PV_NEW(arena, pv_text, input->value_count + 2 * all->count + marks);
    if (!texts || !pv_ir_spend(&c->ir, all->count)) return;
    pv_text *pairs = texts + input->value_count;
    for (size_t i = 0; i < all->count; i++) {
        pv_text meaning = all->keys.items[all->items[i].meaning];
        if (all->items[i].meaning == i || (listed && pv_domain_find(c, listed, meaning) < 0))
            continue;
        pairs[2 * count] = pv_arena_text(arena, all->keys.items[i]);
        pairs[2 * count++ + 1] = pv_arena_text(arena, meaning);
    }
    if (arena->failed) return;
    qsort(pairs, count, 2 * sizeof *pairs, pv_compare_bytes);
    for (size_t i = 0; i < input->value_count; i++) texts[i] = input->values[i];
    for (size_t i = 0; i < marks; i++) pairs[2 * count + i] = pv_input_marks(input)[i];
    input->values = texts;
    input->shape[0] = (uint32_t)count;
}

// A spelling with two meanings is left out, and is a mistake only if either is compared as text.
void pv_gather_synonyms(pv_compiler *c) {
    pv_synonyms *all = &c->synonyms;
    all->lookup = PV_NONE;
    all->items = PV_NEW(&c->arena, pv_synonym, 2 * c->alias_count + 1);
    uint32_t *meanings = PV_NEW(&c->arena, uint32_t, c->alias_count);
    for (size_t i = 0; i < c->alias_count && !pv_out_of_memory(c); i++)
        meanings[i] = enter(c, c->aliases[i].meaning);
    size_t meaning_count = all->count;
    for (size_t i = 0; i < c->alias_count && !pv_out_of_memory(c); i++) {
        const pv_expr *written = c->aliases[i].spelling;
        uint32_t number = enter(c, written), meaning = meanings[i];
        pv_synonym *spelling = &all->items[number];
        if (spelling->meaning == meaning || pv_out_of_memory(c)) continue;
        if (number < meaning_count || is_declared_value(c, all->keys.items[number])) {
            all->items[meaning].clash = written;
        } else if (spelling->meaning != number) {
            all->items[meaning].clash = all->items[spelling->meaning].clash = written;
        } else {
            spelling->meaning = meaning;
        }
    }
    for (size_t number = all->count; number-- > meaning_count;) {
        pv_synonym *spelling = &all->items[number], *meaning = &all->items[spelling->meaning];
        if (meaning == spelling || meaning->clash) {
            spelling->meaning = (uint32_t)number;
            continue;
        }
        spelling->next = meaning->next;
        meaning->next = (uint32_t)number;
    }
    for (size_t i = 0; i < c->own.count && all->count && !pv_out_of_memory(c); i++) {
        const pv_symbol *symbol = &c->own.items[i];
        pv_input *input =
            symbol->ready && symbol->input != PV_NONE ? &c->program->inputs[symbol->input] : NULL;
        if (input && input->type == PV_INPUT_LIST) alias_list(c, input, symbol->domain);
    }
}

// The number of what a folded text means, or PV_NONE if no alias has it. Notes that it is named.
static uint32_t meaning_of(pv_compiler *c, pv_text key) {
    uint32_t number = find(c, key);
    if (number == PV_NONE) return number;
    number = c->synonyms.items[number].meaning;
    pv_synonym *meaning = &c->synonyms.items[number];
    if (meaning->clash && !meaning->named) {
        pv_mistake(&c->reporter, meaning->clash->place,
                   "`%s` means `%s` and something else, so it cannot be read in a text or a list",
                   pv_show_text(meaning->clash->text).text,
                   pv_show_text(meaning->written->text).text);
        pv_advise(&c->reporter, "give each spelling one meaning, and put all on that one's line");
    }
    meaning->named = true;
    return number;
}

static pv_node_id key_node(pv_compiler *c, uint32_t number) {
    return pv_ir_text(&c->ir, c->synonyms.keys.items[number]);
}

static uint32_t lookup_of_spellings(pv_compiler *c) {
    pv_synonyms *all = &c->synonyms;
    if (all->lookup != PV_NONE) return all->lookup;
    size_t rows = 0;
    for (size_t i = 0; i < all->count; i++) rows += all->items[i].meaning != i;
    all->lookup = pv_ir_add_lookup(&c->ir, NULL, rows);
    for (int field = SPELLING; field <= WRITTEN_MEANING; field++) {
        pv_lookup_field *cells = pv_ir_add_field(&c->ir, all->lookup, NULL, PV_TYPE_TEXT);
        for (size_t i = 0, row = 0; cells && i < all->count; i++) {
            size_t meaning = all->items[i].meaning;
            if (meaning == i) continue;
            pv_text text = field == WRITTEN_MEANING
                               ? pv_clean(c, all->items[meaning].written->text)
                               : all->keys.items[field == MEANING ? meaning : i];
            cells->strings[row++] = pv_ir_string(&c->ir, text);
        }
    }
    return all->lookup;
}

// That field of the text's row if it is a spelling, and otherwise the text.
static pv_node_id replace_spelling(pv_compiler *c, pv_node_id text, uint32_t field) {
    pv_builder *ir = &c->ir;
    uint32_t lookup = lookup_of_spellings(c);
    pv_node_id row = pv_ir_find(ir, lookup, SPELLING, pv_ir_unary(ir, PV_OP_FOLD, text));
    pv_node_id found = pv_ir_binary(ir, PV_OP_AT_MOST, pv_ir_number(ir, 0), row);
    pv_node_id meant = pv_ir_select(ir, found, pv_ir_field(ir, lookup, field, row), text);
    pv_ir_share_sureness(ir, meant, text);
    return meant;
}

pv_node_id pv_meant_item(pv_compiler *c, pv_node_id item) {
    if (!c->synonyms.count) return item;
    pv_node_id meant = replace_spelling(c, item, WRITTEN_MEANING);
    pv_ir_remember(&c->ir, (pv_question){PV_ASK_MEANT, {meant}}, item);
    return meant;
}

uint32_t pv_text_key_field(pv_compiler *c, uint32_t lookup, uint32_t field) {
    pv_builder *ir = &c->ir;
    field = pv_ir_normal_field(ir, PV_OP_FOLD, lookup, field);
    if (!c->synonyms.count || pv_ir_failed(ir)) return field;
    pv_question question = {PV_ASK_MEANT_FIELD, {lookup, field}};
    uint32_t answer = pv_ir_recall(ir, question);
    if (answer != PV_NONE) return answer;
    size_t rows = c->program->lookups[lookup].rows;
    const uint32_t *cells = c->program->lookups[lookup].fields[field].strings;
    pv_lookup_field *derived = NULL;
    for (size_t row = 0; row < rows && !pv_ir_failed(ir); row++) {
        if (cells[row] == PV_NONE) continue;
        uint32_t meaning = meaning_of(c, ir->strings.items[cells[row]]);
        if (meaning == PV_NONE) continue;
        uint32_t string = pv_ir_string(ir, c->synonyms.keys.items[meaning]);
        if (string == cells[row]) continue;
        if (!derived && (derived = pv_ir_add_field(ir, lookup, NULL, PV_TYPE_TEXT)))
            memcpy(derived->strings, cells, rows * sizeof *cells);
        if (derived) derived->strings[row] = string;
    }
    return pv_ir_remember(ir, question, derived ? pv_ir_last_field(ir, lookup) : field);
}

// An item as it stands in its list.
static pv_node_id as_written(pv_compiler *c, pv_node_id text) {
    pv_node_id item = pv_ir_recall(&c->ir, (pv_question){PV_ASK_MEANT, {text}});
    return item == PV_NONE ? text : item;
}

pv_node_id pv_text_key(pv_compiler *c, pv_node_id text) {
    pv_builder *ir = &c->ir;
    pv_node_id folded = pv_ir_unary(ir, PV_OP_FOLD, as_written(c, text));
    pv_node node = pv_ir_node(ir, folded);
    pv_text constant;
    if (!c->synonyms.count) return folded;
    if (node.op == PV_OP_FIELD)
        return pv_ir_field(ir, node.refs[0], pv_text_key_field(c, node.refs[0], node.refs[1]),
                           node.args[0]);
    if (node.op != PV_OP_TEXT) return replace_spelling(c, folded, MEANING);
    uint32_t meaning = pv_ir_is_text(ir, folded, &constant) ? meaning_of(c, constant) : PV_NONE;
    return meaning == PV_NONE ? folded : key_node(c, meaning);
}

// One plain test for each spelling, which the engines and the prover do best with.
static pv_node_id test_each_spelling(pv_compiler *c, pv_op op, pv_node_id subject,
                                     pv_node_id folded, pv_text constant) {
    uint32_t number = meaning_of(c, constant);
    if (number == PV_NONE) return pv_ir_binary(&c->ir, op, subject, folded);
    pv_chain any = {.op = PV_OP_OR};
    for (; number != PV_NONE && pv_ir_spend(&c->ir, 1); number = c->synonyms.items[number].next)
        pv_chain_add(&c->ir, &any, pv_ir_binary(&c->ir, op, subject, key_node(c, number)));
    return pv_chain_end(&c->ir, &any);
}

// Whether some spelling stands in the subject by `op`, whose meaning has or is the wanted text.
// With PV_NONE, its meaning may be any.
static pv_node_id any_spelling(pv_compiler *c, pv_op op, pv_node_id subject, pv_node_id wanted) {
    pv_builder *ir = &c->ir;
    uint32_t lookup = lookup_of_spellings(c), variable = c->at.variables;
    ir->too_deep |= variable == PV_MAX_VARIABLES;
    pv_node_id row = pv_ir_leaf(ir, PV_OP_ROW, variable, 0);
    pv_node_id body = pv_ir_binary(ir, op, subject, pv_ir_field(ir, lookup, SPELLING, row));
    if (wanted != PV_NONE) {
        pv_node_id meaning = pv_ir_field(ir, lookup, MEANING, row);
        body = pv_ir_and(
            ir, body,
            pv_ir_binary(ir, op == PV_OP_HAS_WORD ? op : PV_OP_TEXT_EQUAL, meaning, wanted));
    }
    return pv_ir_any_row(ir, variable, lookup, body);
}

// `Coumadin 3mg` has the word `warfarin` if `Coumadin` is an alias of it, or of `warfarin sodium`.
static pv_node_id has_word(pv_compiler *c, pv_node_id text, pv_node_id word) {
    pv_builder *ir = &c->ir;
    const pv_synonyms *all = &c->synonyms;
    pv_text constant;
    pv_node_id plainly = pv_ir_binary(ir, PV_OP_HAS_WORD, text, word);
    if (!pv_ir_is_text(ir, word, &constant)) {
        // The first search changes nothing, but spares a table of words a pass for most texts.
        pv_node_id any = any_spelling(c, PV_OP_HAS_WORD, text, PV_NONE);
        return pv_ir_or(ir, plainly,
                        pv_ir_and(ir, any, any_spelling(c, PV_OP_HAS_WORD, text, word)));
    }
    pv_chain any = {.op = PV_OP_OR};
    pv_chain_add(ir, &any, plainly);
    for (uint32_t i = 0; i < all->count && pv_ir_spend(ir, 1); i++) {
        pv_text meaning = all->keys.items[all->items[i].meaning];
        if (pv_unicode_has_word(meaning, constant) && meaning_of(c, meaning) != i)
            pv_chain_add(ir, &any, pv_ir_binary(ir, PV_OP_HAS_WORD, text, key_node(c, i)));
    }
    return pv_chain_end(ir, &any);
}

// A table is indexed by each item's key. Any other text is looked for under each of its spellings.
static pv_node_id list_has(pv_compiler *c, pv_node_id list, pv_node_id key) {
    pv_builder *ir = &c->ir;
    if (pv_ir_node(ir, key).op != PV_OP_FIELD) {
        pv_node_id plainly = pv_ir_binary(ir, PV_OP_LIST_HAS, list, key);
        return pv_ir_or(ir, plainly, any_spelling(c, PV_OP_LIST_HAS, list, key));
    }
    ir->too_deep |= c->at.variables == PV_MAX_VARIABLES;
    pv_node_id item = pv_text_key(c, pv_ir_leaf(ir, PV_OP_ITEM, c->at.variables, 0));
    return pv_ir_any_item(ir, c->at.variables, list, pv_ir_binary(ir, PV_OP_TEXT_EQUAL, item, key));
}

pv_node_id pv_test_texts(pv_compiler *c, pv_op op, pv_node_id a, pv_node_id b) {
    pv_builder *ir = &c->ir;
    pv_text constant;
    if (op == PV_OP_TEXT_EQUAL && c->synonyms.count && pv_ir_is_text(ir, a, &constant) &&
        !pv_ir_is_text(ir, b, &constant))
        return pv_test_texts(c, op, b, a);
    pv_node_id subject = op == PV_OP_LIST_HAS ? a : pv_ir_unary(ir, PV_OP_FOLD, as_written(c, a));
    pv_node_id folded = pv_ir_unary(ir, PV_OP_FOLD, as_written(c, b));
    if (!c->synonyms.count) return pv_ir_binary(ir, op, subject, folded);
    if (op == PV_OP_HAS_WORD) return has_word(c, subject, pv_text_key(c, b));
    if (pv_ir_is_text(ir, folded, &constant))
        return test_each_spelling(c, op, subject, folded, constant);
    pv_node_id key = pv_text_key(c, b);
    return op == PV_OP_LIST_HAS ? list_has(c, a, key)
                                : pv_ir_binary(ir, op, pv_text_key(c, a), key);
}

// Whether some test could be met by a text that no rule or table spells out.
static bool has_open_tests(const pv_program *program) {
    for (const pv_node *node = program->nodes; node < program->nodes + program->node_count;
         node++) {
        if (!pv_op_is(node->op, PV_CLASS_TEXT) || node->type != PV_TYPE_BOOL) continue;
        const pv_node *a = &program->nodes[node->args[0]], *b = &program->nodes[node->args[1]];
        bool spelt_out = b->op == PV_OP_TEXT || b->op == PV_OP_FIELD || a->op == PV_OP_FIELD;
        if (node->op != PV_OP_TEXT_EQUAL || !spelt_out) return true;
    }
    return false;
}

// A file that others use may well have aliases that these rules do not need.
void pv_check_synonyms(pv_compiler *c) {
    enum { MOST_COMPARISONS = 500000 };
    if (!c->synonyms.count || c->reporter.mistakes) return;
    size_t most = MOST_COMPARISONS / c->alias_count;
    bool open = has_open_tests(c->program);
    for (size_t i = 0; i < c->alias_count && !pv_halted(c, c->aliases[i].meaning->place); i++) {
        const pv_expr *written = c->aliases[i].meaning;
        uint32_t number = find(c, pv_fold(c, written->text));
        if ((i && written == c->aliases[i - 1].meaning) || number == PV_NONE ||
            c->synonyms.items[number].named || pv_domain_holding(c, written->text))
            continue;
        pv_suggestion near = {.word = c->synonyms.keys.items[number]};
        for (size_t j = 0; j < c->ir.strings.count && j < most; j++)
            if (find(c, pv_fold(c, c->ir.strings.items[j])) == PV_NONE)
                pv_suggestion_offer(&near, c->ir.strings.items[j]);
        for (const pv_domain *domain = c->domains; domain; domain = domain->next)
            for (size_t j = 0; j < domain->count && j < most; j++)
                pv_suggestion_offer(&near, domain->values[j]);
        bool certain = !open && written->place.file == 0;
        if (certain)
            pv_mistake(&c->reporter, written->place,
                       "`%s` is no label, value or item that the rules name, so its aliases "
                       "would do nothing",
                       pv_show_text(written->text).text);
        else if (near.best.data)
            pv_warn(&c->reporter, written->place,
                    "`%s` is no label, value or item that the rules name",
                    pv_show_text(written->text).text);
        if (certain || near.best.data) pv_suggest(&c->reporter, near);
    }
}
