// Calls: checks their arguments, inlines the author's functions, and hands the rest to builtins.c.
#include <strings.h>

#include "compiler/semantics/compiler.h"

const pv_expr *pv_call_part(const pv_expr *call, pv_expr_kind kind) {
    for (size_t i = call->args.count; i-- > 1 && call->args.items[i]->kind >= PV_EXPR_GIVEN;) {
        if (call->args.items[i]->kind == kind) return call->args.items[i];
    }
    return NULL;
}

size_t pv_count_arguments(const pv_expr *call) {
    return call->args.count - 1 - !!pv_call_part(call, PV_EXPR_GIVEN) -
           !!pv_call_part(call, PV_EXPR_BY);
}

pv_value pv_lower_argument(pv_compiler *c, const pv_expr *call, size_t index) {
    return pv_lower(c, call->args.items[index + 1]);
}

static bool check_call(pv_compiler *c, const pv_expr *call, const pv_builtin *shape) {
    const pv_expr *given = pv_call_part(call, PV_EXPR_GIVEN), *by = pv_call_part(call, PV_EXPR_BY);
    size_t count = pv_count_arguments(call);
    pv_shown name = pv_show_text(pv_text_of(shape->name));
    if (given && shape->lower != pv_lower_measure)
        pv_mistake(&c->reporter, given->place, "`%s` takes no `given`", name.text);
    else if (by && shape->lower != pv_lower_spread)
        pv_mistake(&c->reporter, by->place, "`%s` takes no `by`", name.text);
    else if (!by && shape->lower == pv_lower_spread)
        pv_mistake(&c->reporter, call->place, "`%s` needs `by`, to say what the groups are",
                   name.text);
    else if (count < shape->least || count > shape->most)
        pv_mistake(
            &c->reporter, call->place, "`%s` takes %s%s, but has %zu here", name.text,
            shape->most == shape->least ? ""
            : count < shape->least      ? "at least "
                                        : "at most ",
            pv_show_counted(count < shape->least ? shape->least : shape->most, "argument").text,
            count);
    else
        return true;
    if (by && shape->lower == pv_lower_measure)
        pv_advise(&c->reporter,
                  "for a limit on each group write `per` in the rule's head; to compare groups, "
                  "`gap(%s(...) by ...)`",
                  name.text);
    else if (shape->usage)
        pv_advise(&c->reporter, "write %s", shape->usage);
    return false;
}

static pv_value call_function(pv_compiler *c, pv_symbol *function, const pv_expr *call) {
    const pv_expr *name = call->args.items[0];
    pv_exprs parameters = function->declaration->list;
    pv_builtin shape = {
        .name = name->text.data, .least = parameters.count, .most = parameters.count};
    if (function->declaration->broken || !check_call(c, call, &shape)) return pv_error_value();
    pv_local *locals = PV_NEW(&c->arena, pv_local, parameters.count);
    if (!locals || !pv_ir_spend(&c->ir, 2 * parameters.count)) return pv_error_value();
    for (size_t i = 0; i < parameters.count; i++) {
        size_t moving_reads = c->moving_reads;
        pv_value value = pv_lower_argument(c, call, i);
        locals[i] = (pv_local){parameters.items[i], value, i ? &locals[i - 1] : NULL,
                               c->moving_reads > moving_reads};
    }
    for (const pv_expansion *open = c->at.expansions; open; open = open->outer) {
        if (open->function != function) continue;
        return pv_refuse(c, name->place, "`%s` is defined in terms of itself",
                         pv_show_text(name->text).text);
    }
    pv_context outer = c->at;
    pv_place shown_at = c->reporter.call;
    pv_expansion expansion = {function, outer.expansions};
    if (!pv_in_library(c, call->place)) c->reporter.call = call->place;
    c->at.locals = parameters.count ? &locals[parameters.count - 1] : NULL;
    c->at.use = outer.use ? outer.use : call;
    c->at.expansions = &expansion;
    function->used = true;
    pv_note_mention(
        c, (pv_mention){name->place, function->declaration->name->place, PV_MENTIONS_NAME});
    pv_value result = pv_lower(c, function->definition);
    result.indirect = true;
    c->at = outer;
    c->reporter.call = shown_at;
    // An argument that the function ignores may still be misspelt.
    for (size_t i = 0; i < parameters.count; i++) {
        if (locals[i].value.kind == PV_KIND_WORD && !pv_find_symbol(c, locals[i].value.literal))
            pv_check_words(c, locals[i].value);
    }
    return result;
}

static const char *usual_function(const char *name) {
    static const char *const habits[][2] = {
        {"len", "write `length`"},
        {"avg", "write `mean`"},
        {"average", "write `mean`"},
        {"ln", "write `log`"},
        {"concat", "write `join`"},
        {"lower", "text is compared whatever its case"},
        {"upper", "text is compared whatever its case"},
        {"trim", "text is compared without its outer spaces"},
        {"contains", "write `mentions(text, \"word\")`, `text matches /.../` or `item in list`"},
        {"left", "write `prefix`"},
        {"right", "write `suffix`"},
        {"isnull", "write `x is missing`"},
        {"isblank", "write `x is missing`"},
        {"days_between", "a date minus a date is days"},
        {"now", "rules give the same answer at any time, so make the moment an input"},
        {"today", "rules give the same answer on any day, so make the date an input or a `param`"},
        {"attack", "it follows `under`, in `expect`"},
        {"noise", "it follows `under`, in `expect`"},
        {"swap", "it follows `under`, in `expect`"},
    };
    for (size_t i = 0; i < PV_COUNT(habits); i++) {
        if (strcasecmp(name, habits[i][0]) == 0) return habits[i][1];
    }
    return NULL;
}

static void report_no_function(pv_compiler *c, const pv_expr *name) {
    pv_shown shown = pv_show_text(name->text);
    if (pv_find_symbol(c, name)) {
        pv_mistake(&c->reporter, name->place, "`%s` is not a function", shown.text);
        return;
    }
    if (c->incomplete && c->reporter.mistakes) return;
    pv_suggestion suggestion = {.word = name->text};
    for (size_t i = 0; i < c->own.count; i++)
        pv_suggestion_offer(&suggestion, c->own.names.items[i]);
    for (size_t i = 0; i < c->library.count; i++)
        pv_suggestion_offer(&suggestion, c->library.names.items[i]);
    for (const pv_builtin *builtin = pv_builtins; builtin->name; builtin++)
        pv_suggestion_offer(&suggestion, pv_text_of(builtin->name));
    const char *module = pv_module_defining(name->text), *advice = usual_function(name->text.data);
    pv_mistake(&c->reporter, name->place, "unknown function `%s`", shown.text);
    if (module)
        pv_advise(&c->reporter, "add the line `use %s`", module);
    else if (advice)
        pv_advise(&c->reporter, "%s", advice);
    else
        pv_suggest(&c->reporter, suggestion);
}

pv_value pv_lower_call(pv_compiler *c, const pv_expr *call) {
    const pv_expr *name = call->args.items[0];
    pv_symbol *function = pv_find_function(c, name);
    if (function) return call_function(c, function, call);
    const pv_builtin *builtin = pv_find_builtin(name->text);
    if (builtin)
        return check_call(c, call, builtin) ? builtin->lower(c, builtin, call) : pv_error_value();
    report_no_function(c, name);
    for (size_t i = 0; i < pv_count_arguments(call) && !c->reporter.stopped; i++)
        pv_check_words(c, pv_lower_argument(c, call, i));
    return pv_error_value();
}
