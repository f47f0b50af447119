// Gathers the names that the files declare, and reads the labels, the inputs and what is hidden.
#include <math.h>

#include "compiler/semantics/compiler.h"

typedef void visitor(pv_compiler *c, const pv_declaration *declaration);

void pv_each_declaration(pv_compiler *c, visitor *visit) {
    for (size_t u = 0; u < c->unit_count; u++) {
        const pv_syntax *syntax = &c->units[u].syntax;
        for (size_t i = 0; i < syntax->declaration_count; i++) {
            if (pv_halted(c, syntax->declarations[i].place)) return;
            visit(c, &syntax->declarations[i]);
        }
    }
}

static void hint_first(pv_compiler *c, pv_place first, pv_place second) {
    if (first.file == second.file)
        pv_advise(&c->reporter, "the first is on line %u", first.line);
    else
        pv_advise(&c->reporter, "the first is in %s, on line %u",
                  pv_show_text(pv_text_of(c->program->sources.files[first.file].name)).text,
                  first.line);
}

void pv_report_twice(pv_compiler *c, const char *what, const pv_expr *name, pv_place first) {
    pv_mistake(&c->reporter, name->place, "%s`%s` is declared twice", what,
               pv_show_text(name->text).text);
    hint_first(c, first, name->place);
}

static void check_parameters(pv_compiler *c, pv_exprs parameters) {
    for (size_t i = 0; i < parameters.count && pv_ir_spend(&c->ir, i); i++) {
        for (size_t j = 0; j < i; j++) {
            if (pv_text_equal(parameters.items[i]->text, parameters.items[j]->text))
                pv_report_twice(c, "the parameter ", parameters.items[i],
                                parameters.items[j]->place);
        }
    }
}

static void add_symbol(pv_compiler *c, const pv_declaration *declaration) {
    pv_declaration_kind kind = declaration->kind;
    bool defines = kind == PV_DECLARE_INPUT || (kind >= PV_DECLARE_LET && kind <= PV_DECLARE_TABLE);
    const pv_expr *name = declaration->name;
    c->incomplete |= defines && !name;
    if (!defines || !name) return;
    pv_symbols *symbols = pv_in_library(c, name->place) ? &c->library : &c->own;
    int32_t number = pv_names_find(&symbols->names, name->text.data, name->text.size);
    if (number >= 0) {
        if (!declaration->broken)
            pv_report_twice(c, "", name, symbols->items[number].declaration->name->place);
        return;
    }
    pv_symbol *symbol = PV_PUSH(&c->arena, symbols->items, symbols->count);
    if (!symbol) return;
    c->reporter.failed |= pv_names_add(&symbols->names, name->text.data, name->text.size) < 0;
    *symbol =
        (pv_symbol){.declaration = declaration, .definition = declaration->value, .input = PV_NONE};
    if (kind == PV_DECLARE_INPUT) symbol->input = (uint32_t)c->program->input_count++;
    if (kind == PV_DECLARE_FUNCTION) check_parameters(c, declaration->list);
}

// False if it is the second of its kind, or could not be read.
static bool take_place(pv_compiler *c, const pv_declaration *declaration, pv_place *place,
                       const char *twice) {
    if (!place->line) {
        *place = declaration->place;
        return !declaration->broken;
    }
    if (declaration->broken) return false;
    pv_mistake(&c->reporter, declaration->name->place, "%s", twice);
    hint_first(c, *place, declaration->place);
    return false;
}

// Reads the values after `labels` or `truth`, and returns the column that holds them.
static pv_input read_outcomes(pv_compiler *c, const pv_declaration *declaration,
                              pv_domain *labels) {
    pv_program *program = c->program;
    size_t mistakes = c->reporter.mistakes;
    labels->name = pv_arena_string(&program->arena, declaration->name->text.data);
    labels->exact = declaration->exact;
    if (declaration->value)
        labels->table = pv_read_table(c, declaration, labels);
    else
        pv_domain_declare(c, labels, declaration->list);
    if (labels->table) labels->lookup = labels->table->lookup;
    bool unreadable = declaration->value ? !labels->table : labels->count < declaration->list.count;
    labels->broken = unreadable || c->reporter.mistakes > mistakes;
    pv_domain_close(c, labels);
    pv_input column = {.name = labels->name,
                       .header = labels->name,
                       .type = PV_INPUT_CATEGORY,
                       .flags = (labels->exact ? PV_INPUT_EXACT : 0) |
                                (pv_program_levels(program) ? 0 : PV_INPUT_KEEPS_SPACES),
                       .low = -INFINITY,
                       .high = INFINITY,
                       .width = 1};
    pv_input_take_values(c, &column, labels);
    return column;
}

// An attribute that is declared is stored even if no rule reads it, so that outputs can copy it.
static void keep_attributes(pv_compiler *c, pv_declared_table *table, pv_columns_syntax declared) {
    c->program->attributes = table->lookup;
    for (size_t i = 0; i < table->field_count && !pv_halted(c, (pv_place){0}); i++) {
        pv_attribute *attribute = &table->fields[i];
        for (size_t j = 0; j < declared.count; j++)
            attribute->read |= strcmp(attribute->name, declared.items[j].name->text.data) == 0;
        if (attribute->kind != PV_KIND_MEMBER) continue;
        pv_lookup_field *field = &c->program->lookups[table->lookup].fields[i];
        field->values = attribute->domain->values;
        field->value_count = attribute->domain->count;
    }
}

static void declare_labels(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->kind != PV_DECLARE_LABELS ||
        !take_place(c, declaration, &c->program->label_place, "the labels are declared twice"))
        return;
    c->program->label = read_outcomes(c, declaration, c->labels);
    if (c->labels->table) keep_attributes(c, c->labels->table, declaration->columns);
}

static void declare_truth(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->kind != PV_DECLARE_TRUTH) return;
    pv_domain *truths = c->truths == c->labels ? pv_domain_new(c, "truth", false) : NULL;
    if (truths) {
        truths->broken = true; // until they have been read
        c->truths = truths;
    }
    if (take_place(c, declaration, &c->program->truth_place, "the truth is declared twice") &&
        truths)
        c->program->truth = read_outcomes(c, declaration, truths);
}

static void declare_about(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->kind != PV_DECLARE_ABOUT || declaration->broken) return;
    pv_program *program = c->program;
    const pv_expr *key = declaration->name;
    for (size_t i = 0; i < program->about_count && pv_ir_spend(&c->ir, 1); i++) {
        if (strcmp(program->abouts[i].key, key->text.data) != 0) continue;
        pv_mistake(&c->reporter, key->place, "there is already an `about %s`",
                   pv_show_text(key->text).text);
        return;
    }
    pv_about about = {pv_arena_string(&program->arena, key->text.data),
                      pv_arena_text(&program->arena, declaration->value->text)};
    pv_about *added =
        about.key ? PV_PUSH(&program->arena, program->abouts, program->about_count) : NULL;
    if (added) *added = about;
}

static void declare_fallback(pv_compiler *c, const pv_declaration *declaration) {
    if (declaration->kind != PV_DECLARE_FALLBACK || declaration->broken) return;
    const pv_expr *name = declaration->value;
    if (c->program->fallback.data) {
        pv_mistake(&c->reporter, name->place, "there is already a fallback, `%s`",
                   pv_show_text(c->program->fallback).text);
    } else if (pv_domain_find(c, c->labels, name->text) >= 0) {
        pv_mistake(&c->reporter, name->place, "the fallback `%s` is also a label",
                   pv_show_text(name->text).text);
        pv_advise(&c->reporter,
                  "it is output where the rules allow no label, so it needs its own name");
    } else if (pv_text_clean(name->text, &c->scratch).size == 0) {
        pv_mistake(&c->reporter, name->place, "the fallback is empty");
    } else {
        c->program->fallback = pv_arena_text(&c->program->arena, name->text);
    }
}

bool pv_prepare(pv_compiler *c, pv_symbol *symbol) {
    const pv_declaration *declaration = symbol->declaration;
    if (symbol->busy)
        return pv_mistake(&c->reporter, declaration->name->place,
                          "`%s` is declared in terms of itself",
                          pv_show_text(declaration->name->text).text);
    if (symbol->used || declaration->broken) return symbol->ready;
    pv_context outer = c->at;
    pv_set_context(c, (pv_context){0});
    symbol->used = symbol->busy = true;
    if (declaration->kind == PV_DECLARE_TABLE) {
        symbol->table = pv_read_table(c, declaration, NULL);
        symbol->ready = symbol->table != NULL;
    } else {
        pv_input *input = &c->program->inputs[symbol->input];
        c->program->input_places[symbol->input] = declaration->place;
        symbol->ready =
            pv_read_column(c, declaration->columns.items, false, input, &symbol->domain);
        if (symbol->ready && input->type == PV_INPUT_CATEGORY)
            symbol->domain->input = symbol->input;
    }
    symbol->busy = false;
    pv_set_context(c, outer);
    return symbol->ready;
}

// What is hidden is a column, so an input's name stands for the header that it reads.
static void add_hidden(pv_compiler *c, const pv_declaration *declaration) {
    pv_program *program = c->program;
    for (size_t i = 0; declaration->kind == PV_DECLARE_HIDE && i < declaration->list.count; i++) {
        const pv_expr *name = declaration->list.items[i];
        const pv_symbol *symbol = pv_find_symbol(c, name);
        bool is_input = symbol && symbol->ready && symbol->input != PV_NONE;
        if (is_input)
            pv_note_mention(
                c, (pv_mention){name->place, symbol->declaration->name->place, PV_MENTIONS_NAME});
        const char **hidden = PV_PUSH(&program->arena, program->hidden, program->hidden_count);
        if (!hidden) return;
        *hidden = is_input ? program->inputs[symbol->input].header
                           : pv_arena_string(&program->arena, name->text.data);
    }
}

// Marks the hidden inputs, and warns of one that reads the labels' column.
static void match_headers(pv_compiler *c) {
    pv_program *program = c->program;
    pv_names hidden = {0};
    for (size_t i = 0; i < program->hidden_count; i++) {
        pv_text key = pv_text_header_key(pv_text_of(program->hidden[i]), &c->scratch);
        c->reporter.failed |= pv_names_add(&hidden, key.data, key.size) < 0;
    }
    pv_text label =
        pv_arena_text(&c->arena, pv_text_header_key(pv_text_of(c->truths->name), &c->scratch));
    for (size_t i = 0; i < program->input_count && !pv_out_of_memory(c); i++) {
        pv_input *input = &program->inputs[i];
        if (!input->header) continue;
        pv_text key = pv_text_header_key(pv_text_of(input->header), &c->scratch);
        if (pv_names_find(&hidden, key.data, key.size) >= 0) input->flags |= PV_INPUT_HIDDEN;
        if (!program->label.header || !pv_text_equal(key, label)) continue;
        pv_warn(&c->reporter, program->input_places[i],
                "this reads the column of recorded labels, which new data will not have");
        pv_advise(&c->reporter, "rules call %s, with no `input` line",
                  c->truths == c->labels ? "the output `label`" : "it `truth`");
    }
    pv_names_free(&hidden);
}

void pv_declare_all(pv_compiler *c) {
    pv_program *program = c->program;
    pv_each_declaration(c, add_symbol);
    program->inputs = PV_NEW(&program->arena, pv_input, program->input_count);
    program->input_places = PV_NEW(&program->arena, pv_place, program->input_count);
    c->truths = c->labels = pv_domain_new(c, "label", false);
    if (pv_halted(c, (pv_place){0})) return;
    c->labels->broken = true; // until they have been read
    pv_apply_settings(c);
    pv_gather_aliases(c);
    pv_each_declaration(c, declare_labels);
    if (!program->label_place.line && !c->incomplete && !pv_halted(c, (pv_place){0})) {
        pv_mistake(&c->reporter, (pv_place){.line = 1, .column = 1}, "the rules declare no labels");
        pv_advise(&c->reporter, "add a line such as `labels decision: approve, refuse`");
    }
    pv_each_declaration(c, declare_truth);
    pv_each_declaration(c, declare_fallback);
    pv_each_declaration(c, declare_about);
    for (size_t i = 0; i < c->own.count && !pv_halted(c, (pv_place){0}); i++) {
        pv_declaration_kind kind = c->own.items[i].declaration->kind;
        if (kind == PV_DECLARE_INPUT || kind == PV_DECLARE_TABLE) pv_prepare(c, &c->own.items[i]);
    }
    pv_gather_synonyms(c);
    pv_each_declaration(c, add_hidden);
    if (!pv_halted(c, (pv_place){0})) match_headers(c);
}

static void check_function(pv_compiler *c, pv_symbol *symbol) {
    pv_exprs parameters = symbol->declaration->list;
    pv_local *locals = PV_NEW(&c->arena, pv_local, parameters.count);
    if (!locals) return;
    for (size_t i = 0; i < parameters.count; i++) {
        locals[i] = (pv_local){parameters.items[i], pv_error_value(), c->at.locals, true};
        c->at.locals = &locals[i];
    }
    pv_expansion expansion = {.function = symbol};
    c->at.expansions = &expansion;
    pv_check_words(c, pv_lower(c, symbol->definition));
    c->at.expansions = NULL;
}

void pv_check_unused(pv_compiler *c) {
    c->only_checks = true;
    for (size_t i = 0; i < c->own.count; i++) {
        pv_symbol *symbol = &c->own.items[i];
        const pv_declaration *declaration = symbol->declaration;
        if (symbol->used || declaration->broken || pv_halted(c, declaration->place)) continue;
        pv_set_context(c, (pv_context){.view = PV_VIEW_AVERAGE});
        if (declaration->kind == PV_DECLARE_FUNCTION)
            check_function(c, symbol);
        else
            pv_check_words(c, pv_symbol_value(c, symbol, declaration->name, PV_VIEW_AVERAGE));
    }
}
