// Completion: what may be written at the cursor.
#include <strings.h>

#include "compiler/editor/document.h"
#include "grammar/parser.h"
#include "runtime/base/json.h"

// With more values than this, only those that start as typed are sent, and the editor asks again.
enum { MOST_VALUES = 500 };

// The protocol's numbers for kinds of completion.
enum { FUNCTION = 3, FIELD = 5, VARIABLE = 6, MODULE = 9, KEYWORD = 14, VALUE = 20, TYPE = 25 };

typedef struct offers {
    pv_document *document;
    json_t *items, *range;
    pv_text typed; // without its quote
    bool in_quotes, cut_short;
    pv_buffer scratch;
} offers;

static pv_text spelling(offers *o, pv_text word, int kind) {
    if (kind == KEYWORD || kind == TYPE) return word;
    pv_buffer_clear(&o->scratch);
    pv_write_word(word, kind == VALUE, o->in_quotes, &o->scratch);
    return pv_text_of(pv_buffer_string(&o->scratch));
}

static void offer(offers *o, pv_text word, int kind, const char *detail) {
    if (o->in_quotes && kind != VALUE) return;
    pv_text written = spelling(o, word, kind);
    json_t *item = json_pack("{s:o, s:i, s:o, s:o, s:{s:O, s:o}}", "label", pv_json_text(word),
                             "kind", kind, "detail", pv_json_string(detail), "filterText",
                             pv_json_text(o->in_quotes ? written : word), "textEdit", "range",
                             o->range, "newText", pv_json_text(written));
    o->items = pv_json_append(o->items, item);
}

static void offer_words(offers *o, const char *words, int kind, const char *detail) {
    while (*words) {
        pv_text word = {words, strcspn(words, ",")};
        offer(o, word, kind, detail);
        words += word.size + (words[word.size] == ',');
    }
}

static void offer_values(offers *o, const pv_domain *domain) {
    bool is_label = domain == o->document->compiler.labels, many = domain->count > MOST_VALUES;
    o->cut_short |= many;
    for (size_t i = 0, sent = 0; i < domain->count && sent < MOST_VALUES; i++) {
        if (many && strncasecmp(domain->values[i].data, o->typed.data, o->typed.size) != 0)
            continue;
        offer(o, domain->values[i], VALUE, is_label ? "label" : domain->name);
        sent++;
    }
}

static void offer_symbols(offers *o, const pv_symbols *symbols, bool only_definitions) {
    for (size_t i = 0; i < symbols->count; i++) {
        const pv_declaration *declaration = symbols->items[i].declaration;
        pv_declaration_kind kind = declaration->kind;
        if (only_definitions && kind != PV_DECLARE_LET && kind != PV_DECLARE_PARAM) continue;
        offer(o, declaration->name->text,
              kind == PV_DECLARE_FUNCTION ? FUNCTION
              : kind == PV_DECLARE_INPUT  ? FIELD
                                          : VARIABLE,
              pv_quote(&o->document->compiler, declaration->place).text);
    }
}

static void offer_variables(offers *o, const pv_token *before) {
    for (const pv_token *binder = before + 1; (binder = pv_binder_before(o->document, binder));)
        offer(o, binder->text, VARIABLE, "variable");
}

static void offer_fields(offers *o, const pv_token *owner) {
    pv_meaning meaning = pv_meaning_of(o->document, owner);
    if (meaning.binder && meaning.binder[1].kind != PV_TOKEN_IN) {
        offer_words(o, "label", KEYWORD, "the row's label");
        offer_symbols(o, &o->document->compiler.own, false);
        return;
    }
    const pv_declared_table *table = pv_table_of(o->document, owner);
    const pv_compiler *c = &o->document->compiler;
    bool of_labels = table == c->labels->table || table == c->truths->table;
    if (of_labels) offer_words(o, "name", FIELD, "the label's text");
    for (size_t i = of_labels; table && i < table->field_count; i++)
        offer(o, table->fields[i].key, FIELD, table->name);
}

static void offer_anything(offers *o, const pv_token *before) {
    const pv_compiler *c = &o->document->compiler;
    if (before) offer_variables(o, before);
    offer_symbols(o, &c->own, false);
    offer_symbols(o, &c->library, false);
    if (c->labels) offer_values(o, c->labels);
    for (const pv_builtin *builtin = pv_builtins; builtin->name; builtin++)
        offer(o, pv_text_of(builtin->name), FUNCTION, builtin->usage);
    for (int kind = PV_TOKEN_LABEL; kind <= PV_TOKEN_WITH; kind++)
        offer(o, pv_text_of(pv_token_spelling(kind)), KEYWORD, "keyword");
    offer_words(o, "loss,hinge,shift,attack,noise,swap", KEYWORD, "for `expect`");
}

static void offer_all(offers *o, const pv_token *before) {
    const pv_compiler *c = &o->document->compiler;
    size_t preceding = before ? (size_t)(before - c->units[0].syntax.tokens) : 0;
    const pv_domain *domain = before ? pv_domain_after(o->document, before) : NULL;
    if (domain) {
        offer_values(o, domain);
        offer_variables(o, before);
        offer_symbols(o, &c->own, true);
        if (domain == c->labels)
            offer_words(o,
                        before->kind == PV_TOKEN_FORBID || before->kind == PV_TOKEN_AVOID
                            ? "when,labels"
                            : "labels,truth",
                        KEYWORD, "keyword");
    } else if (preceding >= 1 && before->kind == PV_TOKEN_DOT) {
        offer_fields(o, before - 1);
    } else if (preceding >= 2 && before->kind == PV_TOKEN_COLON &&
               before[-2].kind == PV_TOKEN_INPUT) {
        offer_words(
            o,
            "number,integer,bool,date,datetime,text,exact text,one of,list,list whole,vector,image",
            TYPE, "type");
    } else if (before && before->kind == PV_TOKEN_ALIAS && before->starts_line) {
        for (domain = c->domains; domain; domain = domain->next) offer_values(o, domain);
    } else if (before && before->kind == PV_TOKEN_USE) {
        for (const pv_module *module = pv_modules; module->name; module++)
            offer(o, pv_text_of(module->name), MODULE, "standard library");
    } else {
        offer_anything(o, before);
    }
}

static bool is_in_comment(const pv_compiler *c, size_t offset) {
    for (size_t i = 0; c->unit_count && i < c->units[0].syntax.comment_count; i++) {
        pv_place comment = c->units[0].syntax.comments[i];
        if (offset > comment.offset && offset <= comment.offset + comment.size) return true;
    }
    return false;
}

json_t *pv_document_complete(pv_document *document, size_t offset) {
    pv_text text = pv_buffer_view(&document->text);
    const pv_token *before, *token = pv_token_at(document, offset, &before);
    size_t start = token ? token->place.offset : offset;
    // Text that is not closed yet runs to the end of its line, which must not be replaced.
    size_t end = token && token->kind != PV_TOKEN_FAULTY ? start + token->place.size : offset;
    offers o = {.document = document,
                .items = json_array(),
                .in_quotes = offset > start && text.data[start] == '"'};
    o.typed = (pv_text){text.data + start + o.in_quotes, offset - start - o.in_quotes};
    o.range = json_pack("{s:o, s:o}", "start", pv_position_json(text, start), "end",
                        pv_position_json(text, end));
    bool in_pattern = token && token->kind == PV_TOKEN_PATTERN;
    if (!in_pattern && !is_in_comment(&document->compiler, offset)) offer_all(&o, before);
    if (o.scratch.failed) o.items = pv_json_append(o.items, NULL);
    json_decref(o.range);
    pv_buffer_free(&o.scratch);
    return json_pack("{s:b, s:o}", "isIncomplete", o.cut_short, "items", o.items);
}
