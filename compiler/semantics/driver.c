// Runs the passes of a compilation, and keeps its work within bounds.
#include "compiler/semantics/compiler.h"

#include "compiler/semantics/slips/slips.h"
#include "runtime/base/memory.h"

// Steps of recursion. A level of nesting, or a definition inside another, takes a few.
enum { MOST_DEPTH = 6 * PV_MAX_NESTING };

bool pv_compiler_start(pv_compiler *c, const char *path, pv_text text,
                       pv_diagnostics *diagnostics) {
    pv_program *program = pv_alloc(1, sizeof *program);
    *c = (pv_compiler){
        .program = program, .ir.program = program, .reporter.diagnostics = diagnostics};
    if (!program) return false;
    c->reporter.sources = &program->sources;
    program->attributes = PV_NONE;
    pv_ir_start(&c->ir);
    return pv_sources_add_file(&program->sources, PV_SOURCE_RULES, path, text) &&
           !pv_out_of_memory(c);
}

void pv_compiler_run(pv_compiler *c) {
    static void (*const passes[])(pv_compiler *) = {
        pv_read_units,    pv_declare_all, pv_lower_rules,  pv_check_costs,    pv_lower_features,
        pv_lower_reasons, pv_find_slips,  pv_check_unused, pv_check_synonyms, pv_make_queries};
    for (size_t i = 0; i < PV_COUNT(passes) && !pv_halted(c, (pv_place){0}); i++) passes[i](c);
    if (!pv_halted(c, (pv_place){0}) && !c->reporter.mistakes) pv_ir_finish(&c->ir);
}

void pv_compiler_free(pv_compiler *c) {
    for (size_t i = 0; i < c->unit_count; i++) pv_syntax_free(&c->units[i].syntax);
    for (pv_domain *domain = c->domains; domain; domain = domain->next) {
        pv_names_free(&domain->keys);
        pv_names_free(&domain->alias_keys);
    }
    pv_names_free(&c->synonyms.keys);
    pv_ir_free(&c->ir);
    pv_names_free(&c->reporter.places);
    pv_names_free(&c->paths);
    pv_names_free(&c->mentions);
    pv_names_free(&c->rule_names);
    pv_names_free(&c->own.names);
    pv_names_free(&c->library.names);
    pv_names_free(&c->domain_shapes);
    pv_buffer_free(&c->scratch);
    pv_arena_free(&c->arena);
    pv_program_free(c->program);
}

bool pv_out_of_memory(const pv_compiler *c) {
    return c->reporter.failed || c->arena.failed || c->scratch.failed || c->ir.out_of_memory ||
           c->ir.scratch.failed || c->program->arena.failed || c->program->sources.arena.failed;
}

static void refuse_depth(pv_compiler *c, pv_place place) {
    pv_mistake(&c->reporter, c->at.use ? c->at.use->place : place,
               "with its definitions written out, this is past the limit on nesting, %d deep",
               PV_MAX_NESTING);
    c->reporter.stopped = true;
}

bool pv_halted(pv_compiler *c, pv_place place) {
    if (c->reporter.stopped || pv_out_of_memory(c)) return true;
    if (c->at.use) place = c->at.use->place;
    if (c->ir.too_deep) {
        pv_mistake(&c->reporter, place,
                   "written out, this is a chain of more than %s operations, which is the limit",
                   pv_show_count(PV_MAX_NODE_DEPTH).text);
        pv_advise(&c->reporter, "put the terms of a long sum in brackets, some hundreds at a time");
        c->reporter.stopped = true;
    }
    if (c->ir.too_large) {
        bool operations = c->ir.steps <= PV_MAX_STEPS;
        pv_mistake(&c->reporter, place,
                   "written out in full, the rules pass the limit on their size, %s %s",
                   pv_show_count(operations ? PV_MAX_NODES : PV_MAX_STEPS).text,
                   operations ? "operations" : "steps of compiling");
        pv_advise(&c->reporter, "`any` over a table is not written out, however long the table is");
        c->reporter.stopped = true;
    }
    return c->reporter.stopped;
}

bool pv_enter(pv_compiler *c, pv_place place) {
    pv_ir_spend(&c->ir, 1);
    if (c->depth >= MOST_DEPTH) refuse_depth(c, place);
    if (pv_halted(c, place)) return false;
    c->depth++;
    return true;
}

void pv_leave(pv_compiler *c) {
    c->depth--;
}

void pv_set_context(pv_compiler *c, pv_context context) {
    c->at = context;
    c->ir.label_may_be_absent = context.view == PV_VIEW_AVERAGE;
}

void pv_note_mention(pv_compiler *c, pv_mention mention) {
    if (c->keeps_mentions)
        c->reporter.failed |= pv_names_add(&c->mentions, &mention, sizeof mention) < 0;
}

pv_shown pv_quote(const pv_compiler *c, pv_place place) {
    enum { MOST_BYTES = 60 };
    pv_text text = pv_place_text(c->program, place);
    char line[MOST_BYTES + 8];
    size_t size = 0, at = 0;
    for (; at < text.size && size < MOST_BYTES + ((text.data[at] & 0xC0) == 0x80 ? 3 : 0); at++) {
        bool space = strchr(" \t\r\n", text.data[at]) != NULL;
        if (!space)
            line[size++] = text.data[at];
        else if (size && line[size - 1] != ' ')
            line[size++] = ' ';
    }
    for (size_t dots = 0; at < text.size && dots < 3; dots++) line[size++] = '.';
    return pv_show_text((pv_text){line, size});
}
