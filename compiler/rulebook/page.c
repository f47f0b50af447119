// The page, from the top: the verdict, the proofs and findings, the rules, all that they rest on,
// and room to sign.
#include "compiler/prove/prove.h"
#include "compiler/rulebook/rulebook.h"
#include "compiler/rulebook/sections.h"
#include "runtime/base/embed.h"

PV_EMBED(pv_rulebook_style, "compiler/rulebook/page.css");

static uint64_t count_of(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void open_entry(const pv_rulebook *book, const char *style, const char *badge) {
    pv_html(book->out, "<div class=\"rule\"><div><span class=\"verdict $\">$</span></div><div>",
            style, badge);
}

static void close_entry(const pv_rulebook *book) {
    pv_html(book->out, "</div></div>\n");
}

static void add_source(const pv_rulebook *book, pv_place place) {
    pv_html(book->out, "<pre>");
    pv_rulebook_text(book, pv_place_text(book->c->program, place));
    pv_html(book->out, "</pre>");
}

static void add_abouts(const pv_rulebook *book) {
    const pv_program *program = book->c->program;
    if (!program->about_count) return;
    pv_html(book->out, "<table>\n");
    for (size_t i = 0; i < program->about_count; i++)
        pv_html(book->out, "<tr><th>$</th><td>$</td></tr>\n", program->abouts[i].key,
                program->abouts[i].text.data);
    pv_html(book->out, "</table>\n");
}

static size_t count_findings(const pv_diagnostics *findings, pv_level level) {
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) count += findings->items[i].level == level;
    return count;
}

static bool leaves_any_open(const json_t *value) {
    const char *key;
    size_t index;
    json_t *part;
    bool open =
        json_is_string(value) && !strcmp(json_string_value(value), pv_proof_name(PV_NOT_PROVED));
    json_object_foreach ((json_t *)value, key, part) open |= leaves_any_open(part);
    json_array_foreach (value, index, part) open |= leaves_any_open(part);
    return open;
}

static void add_verdict(const pv_rulebook *book, const pv_diagnostics *findings) {
    enum { MOST_LABELS = 60 };
    const pv_program *program = book->c->program;
    size_t errors = count_findings(findings, PV_LEVEL_ERROR), labels = pv_label_count(program);
    size_t warnings = count_findings(findings, PV_LEVEL_WARNING);
    if (errors)
        pv_html(book->out, "<div class=\"alarm\"><p><b>Not ready to sign.</b> The check found $.",
                pv_show_counted(errors, "error").text);
    else
        pv_html(book->out, "<div class=\"lead\"><p><b>The check found no error.</b>");
    if (warnings) pv_html(book->out, " It gave $.", pv_show_counted(warnings, "warning").text);
    if (leaves_any_open(book->report) || count_of(book->report, "undecided"))
        pv_html(book->out, " Some questions were left open.");
    pv_html(book->out, "</p>\n<p>The rules limit the choice of <b>$</b>, among these labels: ",
            program->label.name);
    for (size_t i = 0; i < labels && i < MOST_LABELS; i++)
        pv_html(book->out, "$<b>$</b>", i ? ", " : "", program->label.values[i].data);
    if (labels > MOST_LABELS)
        pv_html(book->out, " and $ more", pv_show_count(labels - MOST_LABELS).text);
    pv_html(book->out, ". A label is allowed only where every rule is known to hold, so a missing "
                       "value counts against it. ");
    if (program->fallback.data)
        pv_html(book->out, "A case with no allowed label gets <b>$</b>. ", program->fallback.data);
    pv_html(book->out, "The check shows what follows from the rules. Only those who know the "
                       "subject can say that they are the right ones.</p></div>\n");
}

static void open_proof(const pv_rulebook *book, const char *status) {
    open_entry(book,
               !strcmp(status, "proved")    ? "sure"
               : !strcmp(status, "refuted") ? "broken"
                                            : "open",
               status);
}

static void add_proofs(const pv_rulebook *book) {
    const pv_program *program = book->c->program;
    const char *total = pv_html_word(book->report, "total");
    bool falls_back = !strcmp(total, "refuted") && program->fallback.data;
    size_t index;
    const json_t *item;
    pv_html(book->out, "<h2>What is proved</h2>\n<p class=\"quiet\">A proof covers every case that "
                       "the inputs admit, and not just those in some data.</p>\n");
    open_proof(book, falls_back ? "proved" : total);
    pv_html(book->out, "Every case has an allowed label$.",
            falls_back ? ", or gets the fallback" : "");
    close_entry(book);
    json_array_foreach (json_object_get(book->report, "tables"), index, item) {
        open_proof(book, pv_html_word(item, "complete"));
        pv_html(book->out, "Some row of the table <b>$</b> matches every case.",
                pv_html_word(item, "name"));
        close_entry(book);
        if (!json_object_get(item, "unique")) continue;
        open_proof(book, pv_html_word(item, "unique"));
        pv_html(book->out, "No case matches two rows of the table <b>$</b>.",
                pv_html_word(item, "name"));
        close_entry(book);
    }
    json_array_foreach (json_object_get(book->report, "orders"), index, item) {
        open_proof(book, pv_html_word(item, "status"));
        pv_html(book->out, "No other rule undoes that the label $ with <b>$</b>.",
                pv_html_word(item, "direction"), pv_html_word(item, "input"));
        close_entry(book);
    }
    json_array_foreach (json_object_get(book->report, "tests"), index, item) {
        const pv_claim *claim = index < program->claim_count ? &program->claims[index] : NULL;
        open_proof(book, pv_html_word(item, "status"));
        pv_html(book->out, "<b>$</b>", pv_html_word(item, "title"));
        if (claim) add_source(book, claim->place);
        close_entry(book);
    }
}

// What a message puts in backticks is set in bold.
static void add_message(const pv_rulebook *book, const char *message) {
    for (const char *at = message; *at;) {
        const char *open = strchrnul(at, '`'), *close = *open ? strchr(open + 1, '`') : NULL;
        pv_rulebook_text(book, close ? (pv_text){at, (size_t)(open - at)} : pv_text_of(at));
        if (!close) return;
        pv_html(book->out, "<b>");
        pv_rulebook_text(book, (pv_text){open + 1, (size_t)(close - open - 1)});
        pv_html(book->out, "</b>");
        at = close + 1;
    }
}

static void add_finding(const pv_rulebook *book, const pv_diagnostic *finding) {
    static const char *const styles[] = {
        [PV_LEVEL_ERROR] = "broken", [PV_LEVEL_WARNING] = "open", [PV_LEVEL_NOTE] = "kind"};
    open_entry(book, styles[finding->level], pv_level_name(finding->level));
    add_message(book, finding->message);
    if (finding->hint) pv_html(book->out, "; ");
    if (finding->hint) add_message(book, finding->hint);
    if (finding->line)
        pv_html(book->out, " <small>$, line $</small>", pv_file_alone(finding->file),
                pv_show_count(finding->line).text);
    pv_buffer *example = &book->c->scratch;
    pv_buffer_clear(example);
    if (finding->example) pv_diagnostics_render_example(finding->example, example);
    const char *shown = pv_buffer_string(example);
    if (*shown) pv_html(book->out, "<pre>$</pre>", shown + strspn(shown, " ="));
    close_entry(book);
}

static void add_findings(const pv_rulebook *book, const pv_diagnostics *findings) {
    if (findings->count) pv_html(book->out, "<h2>What the check found</h2>\n");
    for (pv_level level = PV_LEVEL_ERROR; level <= PV_LEVEL_NOTE; level++) {
        for (size_t i = 0; i < findings->count; i++) {
            if (findings->items[i].level == level) add_finding(book, &findings->items[i]);
        }
    }
}

static const char *promise_of(const pv_statement *statement) {
    if (statement->kind == PV_STATEMENT_AVOID) return "if possible";
    if (statement->kind == PV_STATEMENT_COST) return "a cost";
    if (statement->kind == PV_STATEMENT_EXPECT) return "on average";
    if (pv_statement_is_order(statement)) return "any two cases";
    return pv_statement_is_batch(statement) ? "each batch" : "every case";
}

static void add_promises(const pv_rulebook *book, const pv_rule *rule) {
    const char *said[8];
    size_t count = 0;
    for (size_t i = 0; i < rule->statement_count && count < PV_COUNT(said); i++) {
        size_t known = 0;
        said[count] = promise_of(&book->c->program->statements[rule->first_statement + i]);
        while (said[known] != said[count]) known++;
        if (known == count)
            pv_html(book->out, "<span class=\"verdict kind\">$</span> ", said[count++]);
    }
}

static void add_rule(const pv_rulebook *book, const pv_declaration *declaration) {
    const pv_text name = declaration->name->text;
    size_t index = (size_t)pv_names_find(&book->c->rule_names, name.data, name.size);
    const pv_rule *rule = &book->c->program->rules[index];
    const json_t *counts = book->counts[index];
    pv_html(book->out, "<div class=\"rule\"><div>");
    add_promises(book, rule);
    pv_html(book->out, "</div><div><b>$</b> <small>$</small>",
            rule->reason.size ? rule->reason.data : rule->name,
            rule->reason.size ? rule->name : "no reason is given");
    for (size_t i = 0; i < declaration->scopes.count; i++)
        add_source(book, declaration->scopes.items[i].place);
    for (size_t i = 0; i < declaration->statement_count; i++)
        add_source(book, declaration->statements[i].place);
    bool binds = false;
    for (size_t i = 0; i < rule->statement_count; i++)
        binds |=
            !pv_statement_is_preference(&book->c->program->statements[rule->first_statement + i]);
    if (counts && binds) {
        uint64_t rows = count_of(book->report, "rows") - count_of(book->report, "rows_bad");
        uint64_t fires = count_of(counts, "fires");
        pv_html(book->out, "<p class=\"quiet\">");
        if (json_is_integer(json_object_get(counts, "fires")))
            pv_html(book->out, "Fires on $ ($). ", pv_show_counted(fires, "case").text,
                    pv_show_figure(rows ? (double)fires / (double)rows : 0, true).text);
        if (pv_rulebook_has_labels(book))
            pv_html(book->out, "Contradicts $.",
                    pv_show_counted(count_of(counts, "contradicts"), "recorded label").text);
        pv_html(book->out, "</p>");
    }
    close_entry(book);
}

// The next declaration of the authors' own files, which the library's are not, or NULL.
typedef struct cursor {
    size_t unit, next;
} cursor;

static const pv_declaration *next_declaration(const pv_rulebook *book, cursor *at) {
    for (; at->unit < book->c->unit_count; at->unit++, at->next = 0) {
        const pv_rule_file *unit = &book->c->units[at->unit];
        if (at->next < unit->syntax.declaration_count &&
            !pv_in_library(book->c, (pv_place){.file = unit->file}))
            return &unit->syntax.declarations[at->next++];
    }
    return NULL;
}

static void add_rules(const pv_rulebook *book) {
    const json_t *report = book->report;
    const pv_program *program = book->c->program;
    pv_html(book->out, "<h2>Rules</h2>\n");
    if (json_object_get(report, "rows"))
        pv_html(book->out,
                "<p class=\"quiet\">Counted on $, of which $ could not be read and $ had no "
                "allowed label. A rule "
                "<i>fires</i> where it forbids some label, and <i>contradicts</i> a recorded label "
                "that it forbids.</p>\n",
                pv_show_counted(count_of(report, "rows"), "case").text,
                pv_html_count(report, "rows_bad").text,
                pv_html_count(report, "rows_no_label").text);
    if (!program->rule_count) pv_html(book->out, "<p>There are none.</p>\n");
    cursor at = {0};
    for (const pv_declaration *each; (each = next_declaration(book, &at));) {
        if (each->kind == PV_DECLARE_RULE) add_rule(book, each);
    }
    for (size_t i = 0; i < program->decision_table_count; i++)
        pv_rulebook_decisions(book, &program->decision_tables[i]);
}

static void add_params(const pv_rulebook *book) {
    json_t *params = pv_params_json(&book->c->program->sources), *value;
    const char *name;
    book->out->failed |= !params;
    if (json_object_size(params)) {
        pv_html(book->out, "<h2>Params</h2>\n<p class=\"quiet\">The page holds for these values. "
                           "Others give another fingerprint.</p>\n<table>\n");
        json_object_foreach (params, name, value)
            pv_html(book->out, "<tr><th>$</th><td>$</td></tr>\n", name, json_string_value(value));
        pv_html(book->out, "</table>\n");
    }
    json_decref(params);
}

// `kinds` has a bit for each kind of declaration to show.
static void add_as_written(const pv_rulebook *book, const char *title, unsigned kinds) {
    cursor at = {0};
    for (const pv_declaration *each; (each = next_declaration(book, &at));) {
        if (!(kinds >> each->kind & 1)) continue;
        if (title) pv_html(book->out, "<h2>$</h2>\n", title);
        title = NULL;
        add_source(book, each->place);
    }
}

static void add_lookups(const pv_rulebook *book) {
    pv_compiler *c = book->c;
    if (c->tables) pv_html(book->out, "<h2>Lookup tables</h2>\n");
    cursor at = {0};
    for (const pv_declaration *each; (each = next_declaration(book, &at));) {
        const pv_declared_table *table = each->kind == PV_DECLARE_LABELS  ? c->labels->table
                                         : each->kind == PV_DECLARE_TRUTH ? c->truths->table
                                         : each->kind == PV_DECLARE_TABLE
                                             ? pv_find_symbol(c, each->name)->table
                                             : NULL;
        if (table) pv_rulebook_lookup(book, each, table);
    }
}

static void add_signing(const pv_rulebook *book, const pv_program *program) {
    pv_html(book->out,
            "<div class=\"signing\"><h2>Sign-off</h2>\n<p>A signature is for the rules with this "
            "fingerprint:<br><code>$</code></p>\n<p class=\"quiet\">A change to any rule, table or "
            "param changes it. <code>proviso info</code> shows that of a model's rules. Made by "
            "Proviso " PV_VERSION ".</p>\n"
            "<table><tr><th>Name</th><th>Role</th><th>Date</th><th>Signature</th></tr>\n",
            pv_program_fingerprint(program).text);
    for (int line = 0; line < 2; line++)
        pv_html(book->out, "<tr><td></td><td></td><td></td><td></td></tr>\n");
    pv_html(book->out, "</table></div>\n");
}

static void write_page(pv_rulebook *book, const pv_program *program,
                       const pv_diagnostics *findings) {
    size_t index;
    const json_t *counts;
    json_array_foreach (json_object_get(book->report, "rules"), index, counts) {
        const char *name = pv_html_word(counts, "rule");
        int32_t rule = pv_names_find(&book->c->rule_names, name, strlen(name));
        if (rule >= 0) book->counts[rule] = counts;
    }
    pv_html_begin(book->out, "Rulebook", pv_file_alone(program->sources.files->name),
                  pv_rulebook_style);
    add_abouts(book);
    add_verdict(book, findings);
    add_proofs(book);
    add_findings(book, findings);
    add_rules(book);
    add_params(book);
    add_as_written(book, "Definitions",
                   1U << PV_DECLARE_LET | 1U << PV_DECLARE_FUNCTION | 1U << PV_DECLARE_ALIAS |
                       1U << PV_DECLARE_USE);
    add_lookups(book);
    add_as_written(book, "Columns of the data",
                   1U << PV_DECLARE_LABELS | 1U << PV_DECLARE_TRUTH | 1U << PV_DECLARE_INPUT |
                       1U << PV_DECLARE_HIDE | 1U << PV_DECLARE_FEATURE);
    add_signing(book, program);
    pv_html(book->out, "</body></html>\n");
}

static pv_status compile_and_write(pv_rulebook *book, const pv_program *program,
                                   const pv_diagnostics *findings, pv_error *err) {
    pv_compiler *c = book->c;
    const pv_sources *sources = &program->sources;
    c->stored = program;
    c->program->sources.former = sources->former;
    for (size_t i = 0; i < sources->setting_count; i++)
        c->reporter.failed |= !pv_sources_add_setting(&c->program->sources, sources->settings[i]);
    pv_compiler_run(c);
    book->counts = PV_NEW(&c->arena, const json_t *, c->program->rule_count);
    if (pv_out_of_memory(c)) return pv_fail_memory(err);
    if (c->reporter.mistakes)
        return pv_fail(err, PV_ERROR_FORMAT, "the stored source of %s is damaged",
                       pv_show_text(pv_text_of(sources->files->name)).text);
    write_page(book, program, findings);
    return pv_out_of_memory(c) || book->out->failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_rulebook_page(const pv_program *program, const json_t *report,
                           const pv_diagnostics *findings, pv_buffer *out, pv_error *err) {
    const pv_source_file *first = program->sources.files;
    pv_diagnostics told_already = {0};
    pv_compiler c;
    pv_rulebook book = {.c = &c, .report = report, .out = out};
    pv_status status = pv_compiler_start(&c, first->name, first->content, &told_already) && report
                           ? compile_and_write(&book, program, findings, err)
                           : pv_fail_memory(err);
    pv_compiler_free(&c);
    pv_diagnostics_free(&told_already);
    return status;
}
