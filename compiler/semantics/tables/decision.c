// Lowers a decision table to ordinary rules. Unknowns fail safe: a row applies unless it is known
// not to match, or under `first` an earlier row is known to. Under `first` and `unique` one more
// rule forbids every label unless some row is known to match.
#include "compiler/semantics/tables/decision.h"

typedef struct lowering {
    pv_compiler *c;
    const pv_declaration *decide;
    pv_decision_table table;
    const uint8_t *facts; // by cell, or NULL
    pv_heading_role *roles;
    pv_value *subjects; // by column, for those of tests
} lowering;

const pv_heading_word pv_heading_words[5] = {
    {"allow only", PV_HEADS_ALLOWED}, {"forbid", PV_HEADS_FORBIDDEN}, {"avoid", PV_HEADS_AVOIDED},
    {"rule", PV_HEADS_NAMES},         {"reason", PV_HEADS_REASONS},
};

static bool has_key(pv_compiler *c, pv_text name, pv_text key) {
    return pv_ir_spend(&c->ir, 1) && pv_text_equal(pv_text_header_key(name, &c->scratch), key);
}

static bool can_head(const pv_symbol *symbol) {
    pv_declaration_kind kind = symbol->declaration->kind;
    return kind == PV_DECLARE_INPUT || kind == PV_DECLARE_LET;
}

// By its name as it is spelt, or else as a column of data would match.
static pv_symbol *find_headed(pv_compiler *c, pv_text heading, pv_text key, bool by_header) {
    int32_t exact = pv_names_find(&c->own.names, heading.data, heading.size);
    if (exact >= 0 && can_head(&c->own.items[exact])) return &c->own.items[exact];
    pv_symbol *found = NULL;
    for (size_t i = 0; i < c->own.count; i++) {
        pv_symbol *symbol = &c->own.items[i];
        pv_columns_syntax columns = symbol->declaration->columns;
        if (!can_head(symbol)) continue;
        const pv_expr *header = by_header && columns.count ? columns.items->header : NULL;
        if (!has_key(c, c->own.names.items[i], key) && !(header && has_key(c, header->text, key)))
            continue;
        if (found) return NULL;
        found = symbol;
    }
    return found;
}

pv_heading_role pv_read_heading(pv_compiler *c, pv_text heading, pv_symbol **symbol) {
    *symbol = NULL;
    if (heading.size && *heading.data == '#') return PV_HEADS_NOTES;
    pv_buffer own = {0};
    pv_text key = pv_text_header_key(heading, &own);
    pv_heading_role role =
        has_key(c, pv_text_of(c->labels->name), key) ? PV_HEADS_ALLOWED : PV_HEADS_NOTHING;
    for (size_t i = 0; !role && i < PV_COUNT(pv_heading_words); i++) {
        if (has_key(c, pv_text_of(pv_heading_words[i].word), key)) role = pv_heading_words[i].role;
    }
    *symbol = find_headed(c, heading, key, !role);
    c->reporter.failed |= own.failed;
    pv_buffer_free(&own);
    return role || !*symbol ? role : PV_HEADS_TESTS;
}

static pv_text text_at(const lowering *self, pv_place place) {
    return pv_place_text(self->c->program, place);
}

static pv_value lower_subject(pv_compiler *c, pv_place heading, pv_symbol *symbol) {
    pv_expr *name = pv_expr_new(c, PV_EXPR_NAME, heading, symbol->declaration->name->text);
    if (!name) return pv_error_value();
    pv_value subject = pv_plain(c, pv_symbol_value(c, symbol, name, PV_VIEW_ROW));
    if (!pv_is_cell(subject.kind)) return pv_wrong_kind(c, subject, "one value of a row");
    if (pv_ir_node(&c->ir, subject.node).reads & ~PV_READS_ROW)
        return pv_refuse(c, heading, "`%s` reads the label, so it cannot head a column of tests",
                         pv_show_text(name->text).text);
    return subject;
}

static bool read_headings(lowering *self) {
    pv_compiler *c = self->c;
    self->roles = PV_NEW(&c->arena, pv_heading_role, self->table.width);
    self->subjects = PV_NEW(&c->arena, pv_value, self->table.width);
    bool sound = !c->arena.failed;
    for (size_t i = 0; !c->arena.failed && i < self->table.width; i++) {
        pv_place heading = self->table.cells[i];
        pv_symbol *symbol;
        self->roles[i] = pv_read_heading(c, text_at(self, heading), &symbol);
        if (self->roles[i] == PV_HEADS_TESTS) {
            self->subjects[i] = lower_subject(c, heading, symbol);
            sound &= self->subjects[i].kind != PV_KIND_ERROR;
        } else if (symbol || self->roles[i] < PV_HEADS_TESTS) {
            sound =
                pv_mistake(&c->reporter, heading,
                           "the heading `%s` has its own meaning in a table, but is also declared",
                           pv_quote(c, heading).text);
            pv_advise(&c->reporter,
                      "declare it under another name, as in `input NAME: TYPE from \"%s\"`",
                      pv_quote(c, heading).text);
        }
    }
    return sound;
}

// The rule's statements hold wherever `skips` does not.
static void add_rule(lowering *self, const pv_declaration *rule, pv_node_id skips) {
    pv_compiler *c = self->c;
    pv_expr *when = pv_expr_new(c, PV_EXPR_NAME, rule->place, pv_text_of(""));
    pv_local applies = {when, pv_condition(pv_ir_not(&c->ir, skips), skips), NULL, false};
    if (!when || !rule->name) return;
    for (size_t i = 0; i < rule->statement_count; i++) rule->statements[i].when = when;
    c->at.locals = &applies;
    pv_lower_rule(c, rule);
    c->at.locals = NULL;
}

// From the start of the row's line to the end of its labels, which follow its tests.
static pv_place place_of_row(const lowering *self, const pv_place *cells) {
    pv_place row = {cells->file, cells->line, 0, cells->offset, 0};
    const char *content = text_at(self, *cells).data - cells->offset;
    while (row.offset && content[row.offset - 1] != '\n') row.offset--;
    for (size_t i = 0; i < self->table.width; i++) {
        uint32_t end = cells[i].offset + cells[i].size;
        if (self->roles[i] < PV_HEADS_NAMES && cells[i].file == row.file &&
            end > row.offset + row.size)
            row.size = end - row.offset;
    }
    return row;
}

static pv_value lower_match(lowering *self, size_t row) {
    pv_compiler *c = self->c;
    pv_chain yes = {.op = PV_OP_AND}, no = {.op = PV_OP_OR};
    bool sound = true;
    for (size_t i = 0, at = (row + 1) * self->table.width; i < self->table.width; i++, at++) {
        if (self->roles[i] != PV_HEADS_TESTS) continue;
        pv_value test = pv_lower_test_cell(c, self->table.cells[at], self->subjects[i],
                                           self->facts ? self->facts[at] : 0);
        if (test.kind == PV_KIND_CONDITION && pv_ir_node(&c->ir, test.node).reads & ~PV_READS_ROW)
            test = pv_refuse(c, self->table.cells[at], "a test in a table cannot read the label");
        else if (test.kind == PV_KIND_LIMITS)
            test = pv_refuse(c, self->table.cells[at], "a test in a table is about one row");
        sound &= test.kind == PV_KIND_CONDITION;
        pv_chain_add(&c->ir, &yes, test.node);
        pv_chain_add(&c->ir, &no, test.no);
    }
    return sound ? pv_condition(pv_chain_end(&c->ir, &yes), pv_chain_end(&c->ir, &no))
                 : pv_condition(PV_NODE_FALSE, PV_NODE_TRUE);
}

// Where a table can only allow labels, a row with none has been left unfinished.
static void report_no_labels(lowering *self, const pv_place *cells) {
    pv_reporter *reporter = &self->c->reporter;
    size_t column = 0;
    bool only_allows = true;
    for (size_t i = 0; i < self->table.width; i++) {
        if (!pv_heads_labels(self->roles[i])) continue;
        if (cells[i].size) return;
        only_allows &= self->roles[i] == PV_HEADS_ALLOWED;
        column = i;
    }
    if (only_allows)
        pv_mistake(reporter, cells[column], "this row names no label");
    else if (self->table.policy == PV_HIT_EVERY)
        pv_warn(reporter, cells[column], "this row names no label, so it does nothing");
    else
        return;
    pv_advise(reporter, "fill the cell, or write - if any label will do");
}

static void lower_row(lowering *self, size_t row, pv_node_id skips) {
    static const pv_verb verbs[] = {[PV_HEADS_ALLOWED] = PV_VERB_ALLOW_ONLY,
                                    [PV_HEADS_FORBIDDEN] = PV_VERB_FORBID,
                                    [PV_HEADS_AVOIDED] = PV_VERB_AVOID};
    pv_compiler *c = self->c;
    const pv_place *cells = &self->table.cells[(row + 1) * self->table.width];
    pv_statement_syntax statements[3];
    pv_declaration rule = {
        .kind = PV_DECLARE_RULE, .place = place_of_row(self, cells), .statements = statements};
    for (size_t i = 0; i < self->table.width; i++) {
        pv_heading_role role = self->roles[i];
        pv_text text = text_at(self, cells[i]);
        pv_expr *labels = pv_heads_labels(role) ? pv_parse_label_cell(c, cells[i]) : NULL;
        if (labels && labels->args.count && rule.statement_count < PV_COUNT(statements))
            statements[rule.statement_count++] =
                (pv_statement_syntax){.verb = verbs[role], .place = rule.place, .subject = labels};
        if (pv_is_any_cell(text)) continue;
        if (role == PV_HEADS_NAMES) rule.name = pv_expr_new(c, PV_EXPR_NAME, cells[i], text);
        if (role == PV_HEADS_REASONS) rule.value = pv_expr_new(c, PV_EXPR_TEXT, cells[i], text);
    }
    if (!rule.statement_count) { // It is a rule all the same, so that rows keep their numbers.
        report_no_labels(self, cells);
        statements[rule.statement_count++] =
            (pv_statement_syntax){.verb = PV_VERB_FORBID, .place = rule.place};
        skips = PV_NODE_TRUE;
    }
    const char *numbered = pv_arena_printf(&c->arena, "%s_%zu", self->table.name, row + 1);
    if (!rule.name && numbered)
        rule.name = pv_expr_new(c, PV_EXPR_NAME, rule.place, pv_text_of(numbered));
    add_rule(self, &rule, skips);
}

static void lower_rows(lowering *self) {
    pv_compiler *c = self->c;
    pv_builder *ir = &c->ir;
    pv_decision_table *table = &self->table;
    table->first_rule = c->program->rule_count;
    table->matches = PV_NEW(&c->program->arena, pv_node_id, table->rows);
    // Where one of the first i rows matches. As in a Fenwick tree, each takes one more node, and
    // their depth grows with the logarithm of i.
    pv_node_id *any_of_first = PV_NEW(&c->arena, pv_node_id, table->rows + 1);
    pv_chain blocks = {.op = PV_OP_OR};
    for (size_t row = 0; row < table->rows && !pv_halted(c, table->place); row++) {
        pv_value match = lower_match(self, row);
        pv_node_id earlier = table->policy == PV_HIT_FIRST ? any_of_first[row] : PV_NODE_FALSE;
        lower_row(self, row, pv_ir_or(ir, match.no, earlier));
        table->matches[row] = match.node;
        pv_chain_add(ir, &blocks, match.node);
        any_of_first[row + 1] =
            pv_ir_or(ir, any_of_first[(row + 1) & row], blocks.trees[__builtin_ctz(blocks.count)]);
    }
    if (pv_halted(c, table->place)) return;
    if (table->policy != PV_HIT_EVERY && any_of_first[table->rows] != PV_NODE_TRUE) {
        pv_statement_syntax none = {.verb = PV_VERB_FORBID, .place = table->place};
        pv_text reason = pv_text_of("No row of the table is known to match");
        pv_declaration rule = {.kind = PV_DECLARE_RULE,
                               .place = table->place,
                               .name = self->decide->name,
                               .value = pv_expr_new(c, PV_EXPR_TEXT, table->place, reason),
                               .statements = &none,
                               .statement_count = 1};
        add_rule(self, &rule, any_of_first[table->rows]);
    }
    table->rule_count = c->program->rule_count - table->first_rule;
}

// Its source has come with the stored program's other files, under the same number.
static bool restore(lowering *self) {
    pv_compiler *c = self->c;
    for (size_t i = 0; i < c->stored->decision_table_count; i++) {
        const pv_decision_table *stored = &c->stored->decision_tables[i];
        size_t count = (stored->rows + 1) * stored->width;
        bool whole = count && !strcmp(stored->name, self->table.name);
        for (size_t cell = 0; whole && cell < count; cell++)
            whole = c->stored->sources.files[stored->cells[cell].file].kind == PV_SOURCE_DECISIONS;
        if (!whole) continue;
        self->table.rows = stored->rows;
        self->table.width = stored->width;
        self->table.cells =
            pv_arena_copy(&c->program->arena, stored->cells, count * sizeof(pv_place));
        return self->table.cells;
    }
    return pv_mistake(&c->reporter, self->decide->value->place,
                      "%s was not stored with these rules",
                      pv_show_text(self->decide->value->text).text);
}

void pv_lower_decision_table(pv_compiler *c, const pv_declaration *decide) {
    pv_program *program = c->program;
    const pv_expr *name = decide->name;
    for (size_t i = 0; i < program->decision_table_count; i++) {
        if (strcmp(program->decision_tables[i].name, name->text.data) != 0) continue;
        pv_report_twice(c, "the table ", name, program->decision_tables[i].place);
        return;
    }
    if (c->labels->broken && c->reporter.mistakes) return;
    lowering self = {.c = c,
                     .decide = decide,
                     .table = {.name = pv_arena_string(&program->arena, name->text.data),
                               .policy = decide->policy,
                               .place = decide->place}};
    uint8_t *facts = NULL;
    if (!self.table.name ||
        !(c->stored ? restore(&self) : pv_read_decision_sheet(c, decide, &self.table, &facts)))
        return;
    self.facts = facts;
    if (!read_headings(&self)) return;
    lower_rows(&self);
    pv_decision_table *added =
        PV_PUSH(&program->arena, program->decision_tables, program->decision_table_count);
    if (added) *added = self.table;
}
