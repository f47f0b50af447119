// Renames an input, a definition, a variable, a rule or a value, in every file that the document
// uses. It goes by what the compiler took each word for, and the rules mean the same afterwards: an
// input keeps its column, and a value keeps its old name as an alias.
#include "compiler/editor/document.h"

#include "grammar/parser.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/order.h"
#include "runtime/base/unicode.h"

typedef struct renaming {
    pv_document *document;
    pv_compiler *c;
    pv_mention *mentions; // by word, the highest rank first
    size_t mention_count;
    pv_place declared;
    pv_text old, new;
    // At most one of these is set. With none, it is a variable or a parameter.
    const pv_symbol *symbol;
    const pv_domain *domain;
    bool is_rule;
    pv_buffer text, *refusal;
} renaming;

PV_PRINTF(2, 3) static bool refuse(renaming *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!r->refusal->size) pv_buffer_vprintf(r->refusal, format, arguments);
    va_end(arguments);
    return false;
}

static bool is_same_place(pv_place a, pv_place b) {
    return a.file == b.file && a.offset == b.offset;
}

static int by_word(const void *left, const void *right) {
    const pv_mention *a = left, *b = right;
    if (a->word.file != b->word.file) return a->word.file < b->word.file ? -1 : 1;
    if (a->word.offset != b->word.offset) return a->word.offset < b->word.offset ? -1 : 1;
    return (int)b->rank - (int)a->rank;
}

// The first mention of the word at this place, or else NULL.
static const pv_mention *mention_at(const renaming *r, pv_place word) {
    pv_mention key = {word, .rank = PV_MENTIONS_VALUE};
    size_t at = pv_lower_bound(&key, r->mentions, r->mention_count, sizeof key, by_word);
    return at < r->mention_count && is_same_place(r->mentions[at].word, word) ? &r->mentions[at]
                                                                              : NULL;
}

static const pv_token *token_at(const renaming *r, pv_place place) {
    for (const pv_rule_file *unit = r->c->units; unit < r->c->units + r->c->unit_count; unit++)
        for (size_t i = 0; unit->file == place.file && i < unit->syntax.token_count; i++)
            if (is_same_place(unit->syntax.tokens[i].place, place)) return &unit->syntax.tokens[i];
    return NULL;
}

static bool find_declared(renaming *r, const pv_token *token) {
    pv_compiler *c = r->c;
    const pv_mention *mention = mention_at(r, token->place);
    if (mention && mention->word.size != token->place.size) mention = NULL; // It only starts here.
    r->declared = mention ? mention->declared : token->place;
    const pv_token *declared = token_at(r, r->declared);
    if (!declared || pv_in_library(c, r->declared))
        return refuse(r, "this belongs to the standard library");
    r->old = declared->text;
    for (size_t i = 0; i < c->own.count; i++)
        if (is_same_place(c->own.items[i].declaration->name->place, r->declared))
            r->symbol = &c->own.items[i];
    for (const pv_domain *domain = c->domains; domain; domain = domain->next)
        for (size_t i = 0; i < domain->count && !domain->gathered; i++)
            if (is_same_place(domain->places[i], r->declared)) r->domain = domain;
    if (r->domain && (r->domain->table || r->domain->numbers || declared[1].kind == PV_TOKEN_DOTS))
        return refuse(r, "a value from a file, or a number, cannot be renamed here");
    r->is_rule = declared->is_name && declared[-1].kind == PV_TOKEN_RULE && !declared[-1].is_name;
    return r->symbol || r->domain || r->is_rule || mention ||
           pv_meaning_of(r->document, token).binder == token ||
           refuse(r, "only inputs, definitions, variables, rules, labels and values are renamed");
}

static bool is_variable_named(const renaming *r, pv_text name) {
    for (size_t i = 0; i < r->mention_count; i++) {
        pv_place declared = r->mentions[i].declared;
        if (r->mentions[i].rank != PV_MENTIONS_NAME || pv_in_library(r->c, declared)) continue;
        pv_text written = pv_place_text(r->c->program, declared);
        if (written.size > 2 && *written.data == '`')
            written = (pv_text){written.data + 1, written.size - 2};
        if (pv_text_equal(written, name)) return true;
    }
    return false;
}

static bool spells_old_name(renaming *r, pv_text text) {
    if (r->domain->exact) return pv_text_equal(text, r->old);
    pv_text key = pv_arena_text(&r->c->arena, pv_fold(r->c, r->old));
    return pv_text_equal(key, pv_fold(r->c, text));
}

static bool is_taken(renaming *r) {
    pv_compiler *c = r->c;
    if (r->is_rule) return pv_names_find(&c->rule_names, r->new.data, r->new.size) >= 0;
    bool is_function = r->symbol && r->symbol->declaration->kind == PV_DECLARE_FUNCTION;
    if ((is_function && pv_find_builtin(r->new)) || pv_measured_op(r->new) != PV_OP_FALSE)
        return true;
    bool recased = r->domain && spells_old_name(r, r->new);
    return (pv_domain_holding(c, r->new) && !recased) ||
           pv_find_symbol(c, &(pv_expr){.text = r->new}) || is_variable_named(r, r->new) ||
           (r->domain && pv_text_equal(r->new, c->program->fallback));
}

static bool check(renaming *r) {
    if (!r->new.size || strcspn(r->new.data, r->domain ? "\r\n" : "`\"\\{}\r\n") < r->new.size)
        return refuse(r, "that cannot be a name");
    if (!pv_text_equal(r->new, r->old) && is_taken(r))
        return refuse(r, "`%s` already means something in these rules", pv_show_text(r->new).text);
    for (size_t i = 0; i < r->mention_count; i++) {
        const pv_source_file *file = &r->c->program->sources.files[r->mentions[i].word.file];
        if (!r->domain && file->kind == PV_SOURCE_DECISIONS &&
            is_same_place(r->mentions[i].declared, r->declared))
            return refuse(r, "%s names `%s` too, and a table cannot be edited from here",
                          pv_show_text(pv_text_of(file->name)).text, pv_show_text(r->old).text);
    }
    return true;
}

static bool is_renamed(renaming *r, const pv_token *token) {
    if (is_same_place(token->place, r->declared)) return true;
    const pv_mention *first = mention_at(r, token->place), *end = r->mentions + r->mention_count;
    size_t ours = 0, others = 0;
    for (const pv_mention *each = first; first && each < end && by_word(each, first) == 0; each++) {
        if (each->word.size != token->place.size) continue;
        ours += is_same_place(each->declared, r->declared);
        others += !is_same_place(each->declared, r->declared);
    }
    if (ours && others)
        refuse(r, "on line %u, `%s` also stands for a value of another column", token->place.line,
               pv_show_text(token->text).text);
    return ours && (!r->domain || spells_old_name(r, token->text)); // An alias stays as it is.
}

// Replaces the place with `r->text`, which is then empty.
static json_t *add_edit(renaming *r, json_t *edits, pv_place place) {
    json_t *edit = json_pack("{s:o, s:o}", "range", pv_range_json(r->document, place), "newText",
                             pv_json_text(pv_buffer_view(&r->text)));
    pv_buffer_clear(&r->text);
    return pv_json_append(edits, edit);
}

static json_t *edit_reason(renaming *r, json_t *edits, pv_place reason) {
    pv_text written = pv_place_text(r->c->program, reason);
    const char *braced = pv_arena_printf(&r->c->arena, "{%s}", r->old.data), *at = written.data;
    const char *end = written.data + written.size;
    while (braced && (at = memmem(at, (size_t)(end - at), braced, r->old.size + 2))) {
        pv_place name = reason;
        name.offset += (uint32_t)(++at - written.data);
        name.size = (uint32_t)r->old.size;
        pv_buffer_add(&r->text, r->new.data, r->new.size);
        edits = add_edit(r, edits, name);
    }
    return edits;
}

// What keeps the data readable under its old names.
static json_t *keep_old_name(renaming *r, json_t *edits, const pv_syntax *syntax) {
    pv_compiler *c = r->c;
    const pv_declaration *input =
        r->symbol && r->symbol->input != PV_NONE ? r->symbol->declaration : NULL;
    if (input && !input->columns.items->header) {
        if (pv_is_same_column(c, r->old.data, r->new.data)) return edits;
        const pv_token *last = syntax->tokens;
        while (last[1].place.offset < input->place.offset + input->place.size) last++;
        pv_buffer_puts(&r->text, " from ");
        pv_write_word(r->old, true, true, &r->text);
        return add_edit(r, edits,
                        (pv_place){last->place.file, last->place.line, 0,
                                   last->place.offset + last->place.size, 0});
    }
    if (!r->domain || spells_old_name(r, r->new)) return edits;
    pv_place end = syntax->tokens[syntax->token_count - 1].place;
    pv_buffer_puts(&r->text, end.column > 1 ? "\nalias " : "alias ");
    pv_write_word(r->new, true, false, &r->text);
    pv_buffer_puts(&r->text, ": ");
    pv_write_word(r->old, true, true, &r->text);
    pv_buffer_puts(&r->text, "\n");
    return add_edit(r, edits, end);
}

static json_t *edit_file(renaming *r, const pv_rule_file *unit) {
    const pv_syntax *syntax = &unit->syntax;
    json_t *edits = json_array();
    for (const pv_token *token = syntax->tokens; token->kind != PV_TOKEN_END; token++) {
        if (!is_renamed(r, token)) continue;
        pv_write_word(r->new, r->domain, r->domain && token->kind == PV_TOKEN_TEXT, &r->text);
        edits = add_edit(r, edits, token->place);
    }
    for (size_t i = 0; r->symbol && i < syntax->declaration_count; i++) {
        const pv_declaration *rule = &syntax->declarations[i];
        if (rule->kind == PV_DECLARE_RULE && rule->value)
            edits = edit_reason(r, edits, rule->value->place);
    }
    return unit->file == r->declared.file ? keep_old_name(r, edits, syntax) : edits;
}

static void check_saved(renaming *r, const pv_document *open, uint32_t file, const char *uri) {
    const pv_source_file *source = &r->c->program->sources.files[file];
    for (; open; open = open->next) {
        if (strcmp(pv_buffer_string(&open->uri), uri) == 0 &&
            (open->stale || !pv_text_equal(pv_buffer_view(&open->text), source->content)))
            refuse(r, "save %s first", pv_show_text(pv_text_of(source->name)).text);
    }
}

static json_t *edit_files(renaming *r, const pv_document *open) {
    json_t *changes = json_object();
    for (const pv_rule_file *unit = r->c->units; unit < r->c->units + r->c->unit_count; unit++) {
        if (pv_in_library(r->c, (pv_place){.file = unit->file})) continue;
        json_t *uri = pv_uri_json(r->document, unit->file), *edits = edit_file(r, unit);
        if (uri) check_saved(r, open, unit->file, json_string_value(uri));
        if (!uri || !edits || json_array_size(edits))
            changes = pv_json_set(changes, uri ? json_string_value(uri) : "",
                                  uri ? json_incref(edits) : NULL);
        json_decref(edits);
        json_decref(uri);
    }
    return json_pack("{s:o}", "changes", changes);
}

json_t *pv_document_rename(pv_document *document, const pv_document *open, size_t offset,
                           pv_text name, pv_buffer *refusal) {
    pv_compiler *c = &document->compiler;
    renaming r = {.document = document,
                  .c = c,
                  .mention_count = c->mentions.count,
                  .refusal = refusal,
                  .new = pv_arena_text(&c->arena, pv_unicode_trim(name))};
    r.mentions = pv_alloc(r.mention_count, sizeof *r.mentions);
    if (!r.mentions) return NULL;
    for (size_t i = 0; i < r.mention_count; i++)
        memcpy(&r.mentions[i], c->mentions.items[i].data, sizeof *r.mentions);
    qsort(r.mentions, r.mention_count, sizeof *r.mentions, by_word);
    const pv_token *before, *token = pv_token_at(document, offset, &before);
    if (c->reporter.mistakes)
        refuse(&r, "mend the mistakes first, since they may hide a use of the name");
    if (!token) refuse(&r, "there is no name here");
    bool may = token && !refusal->size && find_declared(&r, token) && check(&r);
    json_t *edits = may ? edit_files(&r, open) : json_null();
    refusal->failed |= r.text.failed || pv_out_of_memory(c);
    pv_buffer_free(&r.text);
    free(r.mentions);
    return edits;
}
