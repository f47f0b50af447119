// Reads the type of an input, or of a table's field.
#include <math.h>
#include <strings.h>

#include "compiler/semantics/compiler.h"
#include "runtime/base/calendar.h"
#include "runtime/base/unicode.h"

enum { MOST_NUMBERS = 1 << 24 }; // in one vector or image

// The words for types. A `label` is a category, and any other is written `one of`.
static const struct {
    const char *word;
    pv_kind kind;
} types[] = {
    [PV_INPUT_NUMBER] = {"number", PV_KIND_NUMBER},
    [PV_INPUT_INTEGER] = {"integer", PV_KIND_NUMBER},
    [PV_INPUT_BOOL] = {"bool", PV_KIND_CONDITION},
    [PV_INPUT_DATE] = {"date", PV_KIND_DATE},
    [PV_INPUT_CATEGORY] = {"label", PV_KIND_MEMBER},
    [PV_INPUT_TEXT] = {"text", PV_KIND_TEXT},
    [PV_INPUT_LIST] = {"list", PV_KIND_LIST},
    [PV_INPUT_VECTOR] = {"vector", PV_KIND_VECTOR},
    [PV_INPUT_IMAGE] = {"image", PV_KIND_VECTOR},
    [PV_INPUT_DATETIME] = {"datetime", PV_KIND_MOMENT},
};

pv_kind pv_input_kind(pv_input_type type) {
    return types[type].kind;
}

static const char *usual_type(const char *word) {
    static const char *const habits[][2] = {
        {"int", "integer"},
        {"float", "number"},
        {"double", "number"},
        {"real", "number"},
        {"decimal", "number"},
        {"numeric", "number"},
        {"string", "text"},
        {"str", "text"},
        {"boolean", "bool"},
        {"timestamp", "datetime"},
        {"category", "one of a, b"},
        {"enum", "one of a, b"},
        {"yes", "bool"},
        {"yesno", "bool"},
        {"yes_no", "bool"},
        {"flag", "bool"},
        {"percent", "number"},
        {"percentage", "number"},
        {"money", "number"},
    };
    for (size_t i = 0; i < PV_COUNT(habits); i++) {
        if (strcasecmp(word, habits[i][0]) == 0) return habits[i][1];
    }
    return NULL;
}

static bool read_type_word(pv_compiler *c, const pv_expr *word, pv_input *input) {
    pv_suggestion suggestion = {.word = word->text};
    for (size_t i = 0; i < PV_COUNT(types); i++) {
        input->type = (uint32_t)i;
        if (strcmp(types[i].word, word->text.data) == 0) return true;
        pv_suggestion_offer(&suggestion, pv_text_of(types[i].word));
    }
    const char *meant = usual_type(word->text.data);
    if (!meant) meant = suggestion.best.data;
    pv_mistake(&c->reporter, word->place, "unknown type `%s`", pv_show_text(word->text).text);
    if (meant)
        pv_advise(&c->reporter, "did you mean `%s`?", meant);
    else
        pv_advise(&c->reporter, "the types are number, integer, bool, date, datetime, text, one "
                                "of, list, vector and image");
    return false;
}

static bool refuse(pv_compiler *c, const pv_expr *at, const char *message) {
    return pv_mistake(&c->reporter, at->place, "%s", message);
}

static bool read_shape(pv_compiler *c, const pv_column_syntax *column, pv_input *input) {
    size_t count = column->shape.count;
    if (input->type == PV_INPUT_VECTOR && count != 1)
        return refuse(c, column->type, "a vector is declared with its length: vector(N)");
    if (input->type == PV_INPUT_IMAGE && count != 2 && count != 3)
        return refuse(
            c, column->type,
            "an image is declared as image(HEIGHT, WIDTH) or image(HEIGHT, WIDTH, CHANNELS)");
    if (pv_input_kind(input->type) != PV_KIND_VECTOR)
        return !count || refuse(c, column->shape.items[0], "only a vector or an image has a size");
    if (input->type == PV_INPUT_IMAGE) input->shape[2] = 1;
    for (size_t i = 0; i < count; i++) {
        const pv_expr *written = column->shape.items[i];
        double size;
        if (!pv_need_constant(c, pv_need_number(c, pv_lower(c, written)), &size)) return false;
        if (size < 1 || size != floor(size))
            return refuse(c, written, "a size is a whole number, 1 or more");
        if (size * input->width > MOST_NUMBERS)
            return refuse(c, written,
                          "this holds more than 16,777,216 numbers, which is the limit");
        input->width *= (uint32_t)size;
        if (input->type == PV_INPUT_IMAGE) input->shape[i] = (uint32_t)size;
    }
    return true;
}

static bool read_range(pv_compiler *c, const pv_expr *range, pv_input *input) {
    pv_kind kind = pv_input_kind(input->type);
    if (kind != PV_KIND_NUMBER && !pv_is_time(kind) && kind != PV_KIND_VECTOR)
        return refuse(c, range, "only numbers and dates have a range");
    double *ends[] = {&input->low, &input->high};
    for (size_t i = 0; i < 2; i++) {
        pv_value end = pv_lower(c, range->args.items[i]);
        end = pv_is_time(kind) ? pv_need_date(c, end) : pv_need_number(c, end);
        if (!pv_need_constant(c, end, ends[i])) return false;
    }
    bool whole = input->type == PV_INPUT_INTEGER;
    if (kind == PV_KIND_MOMENT) { // from the start of the first day to the end of the last
        input->low = floor(input->low) * PV_DAY;
        input->high = fmin((floor(input->high) + 1) * PV_DAY - 1, PV_LAST_MOMENT);
    }
    if (whole ? ceil(input->low) <= floor(input->high) : input->low <= input->high) return true;
    refuse(c, range, "this range is empty");
    if (input->low > input->high) pv_advise(&c->reporter, "the lower end comes first");
    return false;
}

static pv_domain *read_items(pv_compiler *c, const pv_column_syntax *column, const char *name) {
    pv_value set = pv_lower_subject(c, column->items);
    if (set.kind == PV_KIND_DOMAIN && !set.domain->exact) return set.domain;
    pv_domain *domain = pv_domain_new(c, name, false);
    pv_parts members;
    if (!domain || !pv_list_members(c, set, NULL, &members)) return NULL;
    for (size_t i = 0; i < members.count; i++) {
        pv_value member = members.items[i];
        pv_text text;
        double number;
        if (member.literal) {
            pv_domain_add(c, domain, member.literal->text, member.literal->place);
        } else if (member.kind == PV_KIND_NUMBER && pv_ir_is_number(&c->ir, member.node, &number)) {
            pv_domain_add(c, domain, pv_text_of(pv_show_number(number).text), column->items->place);
        } else {
            member = pv_need_text(c, member);
            if (member.kind == PV_KIND_ERROR) return NULL;
            if (pv_ir_is_text(&c->ir, member.node, &text))
                pv_domain_add(c, domain, text, column->items->place);
            else if (pv_ir_node(&c->ir, member.node).op != PV_OP_TEXT &&
                     !pv_need_constant(c, member, &number))
                return NULL;
        }
    }
    domain->gathered = true;
    pv_domain_close(c, domain);
    return domain;
}

static bool read_values(pv_compiler *c, const pv_column_syntax *column, pv_input *input,
                        pv_domain **domain) {
    if (column->items && input->type != PV_INPUT_LIST)
        return refuse(c, column->type, "only `list` and `one` are followed by `of`");
    const pv_expr *items = column->items;
    if (items && items->kind == PV_EXPR_NAME && strcmp(items->text.data, "text") == 0 &&
        !pv_find_symbol(c, items))
        return refuse(c, items, "every list holds text, so write just `list`");
    if (input->type == PV_INPUT_LIST && c->program->sources.former & PV_FORMER_LISTS)
        input->flags |= PV_INPUT_NULL_IS_EMPTY;
    if (items) {
        *domain = read_items(c, column, input->name);
        input->flags |= PV_INPUT_LISTED;
    } else if (!column->type) {
        *domain = pv_domain_new(c, input->name, false);
        if (!*domain) return false;
        pv_domain_declare(c, *domain, column->values);
        pv_domain_close(c, *domain);
    } else if (input->type == PV_INPUT_CATEGORY) {
        *domain = c->labels;
        input->flags |= c->labels->exact ? PV_INPUT_EXACT : 0;
    } else {
        return true;
    }
    if (!*domain) return false;
    pv_input_take_values(c, input, *domain);
    return true;
}

// The marks go last, where pv_input_marks finds them.
static bool read_marks(pv_compiler *c, pv_exprs marks, const pv_domain *domain, pv_input *input) {
    enum { MOST_MARKS = 1000 };
    pv_arena *arena = &c->program->arena;
    if (marks.count > MOST_MARKS)
        return refuse(c, marks.items[MOST_MARKS],
                      "a column has at most 1,000 marks for a missing value");
    size_t first = pv_input_text_count(input);
    pv_text *texts = PV_NEW(arena, pv_text, first + marks.count);
    if (!texts) return false;
    for (size_t i = 0; i < first; i++) texts[i] = input->values[i];
    for (size_t i = 0; i < marks.count; i++) {
        const pv_expr *mark = marks.items[i];
        if (mark->kind == PV_EXPR_FAULTY) return false;
        if (mark->kind == PV_EXPR_NAME && pv_find_symbol(c, mark))
            return refuse(c, mark, "a mark is written out, as in `missing {\".\", -999}`");
        if (domain && pv_domain_find(c, domain, mark->text) >= 0)
            return refuse(
                c, mark,
                "this is one of the column's values, so it cannot also mark a missing one");
        texts[first + i] = pv_arena_text(
            arena, input->flags & PV_INPUT_EXACT ? mark->text : pv_unicode_trim(mark->text));
    }
    input->values = texts;
    input->flags |= (uint32_t)marks.count << PV_INPUT_MARKS_SHIFT;
    return true;
}

bool pv_read_column(pv_compiler *c, const pv_column_syntax *column, bool in_table, pv_input *input,
                    pv_domain **domain) {
    pv_arena *arena = &c->program->arena;
    *domain = NULL;
    *input = (pv_input){.type = PV_INPUT_CATEGORY, .low = -INFINITY, .high = INFINITY, .width = 1};
    input->name = pv_arena_string(arena, column->name->text.data);
    input->header =
        column->header ? pv_arena_string(arena, column->header->text.data) : input->name;
    input->flags = (column->optional ? PV_INPUT_OPTIONAL : 0) |
                   (column->exact ? PV_INPUT_EXACT : 0) | (column->whole ? PV_INPUT_WHOLE : 0);
    if (!pv_program_levels(c->program)) input->flags |= PV_INPUT_KEEPS_SPACES;
    if (arena->failed || (column->type && !read_type_word(c, column->type, input))) return false;
    if (column->exact && input->type != PV_INPUT_TEXT)
        return refuse(c, column->type, "only text can be `exact`");
    if (column->whole && input->type != PV_INPUT_LIST)
        return refuse(c, column->name, "only a list can be `whole`");
    if (in_table && pv_input_kind(input->type) == PV_KIND_VECTOR)
        return refuse(c, column->type, "a table cannot hold vectors or images");
    return read_shape(c, column, input) && read_values(c, column, input, domain) &&
           (!column->marks.count || read_marks(c, column->marks, *domain, input)) &&
           (!column->range || read_range(c, column->range, input)) && !pv_out_of_memory(c);
}
