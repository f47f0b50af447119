// Text that a person reads one way and the grammar another: `a or b and c`, and `{1,200}`.
#include "compiler/semantics/slips/slips.h"

static const pv_expr *last_of(const pv_expr *chain) {
    return chain->args.items[chain->args.count - 1];
}

// What a comparison is about, as it was written: `age` in `age < 12`, `meds` in `"x" in meds`.
static pv_text subject_of(const pv_compiler *c, const pv_expr *link) {
    if (link->kind >= PV_EXPR_EQUAL && link->kind <= PV_EXPR_IS_KNOWN) {
        bool constant_first = link->args.items[0]->kind <= PV_EXPR_TEXT;
        link = constant_first ? last_of(link) : link->args.items[0];
    }
    return pv_place_text(c->program, link->place);
}

static bool share_subject(const pv_compiler *c, const pv_expr *a, const pv_expr *b) {
    return pv_text_equal(subject_of(c, a), subject_of(c, b));
}

// `x > 1 and x < 5` and `x is known and x < 5` are each one thought.
static bool is_one_thought(const pv_compiler *c, const pv_expr *link) {
    for (size_t i = 0; link->kind == PV_EXPR_AND && i < link->args.count; i++) {
        const pv_expr *part = link->args.items[i];
        bool item = part->kind == PV_EXPR_IN && part->args.items[0]->kind == PV_EXPR_TEXT;
        if (item || !share_subject(c, part, link->args.items[0])) return false;
    }
    return true;
}

// Cases side by side, as in `sex == M and qt > 450 or sex == F and qt > 470`, are plainly meant.
// Not so where what stands on either side of the `or` is of one kind, and the rest is not.
static bool is_doubtful(const pv_compiler *c, const pv_expr *left, const pv_expr *right) {
    bool plain_left = is_one_thought(c, left), plain_right = is_one_thought(c, right);
    if (plain_left || plain_right) return plain_left != plain_right;
    return share_subject(c, last_of(left), right->args.items[0]) &&
           !share_subject(c, left->args.items[0], last_of(right)) &&
           !share_subject(c, left->args.items[0], last_of(left));
}

static void check_alternatives(pv_compiler *c, const pv_expr *chain) {
    for (size_t i = 0; i + 1 < chain->args.count; i++) {
        const pv_expr *left = chain->args.items[i], *right = chain->args.items[i + 1];
        if (!is_doubtful(c, left, right)) continue;
        bool before = !is_one_thought(c, left);
        const pv_expr *both = before ? left : right;
        const pv_expr *shared = before ? both->args.items[0] : last_of(both);
        pv_shown near = pv_quote(c, (before ? last_of(both) : both->args.items[0])->place);
        const pv_expr *other = before ? right : left;
        if (!is_one_thought(c, other)) other = other->args.items[0];
        pv_shown far = pv_quote(c, other->place);
        pv_warn(&c->reporter, chain->place,
                "`and` binds tighter than `or`, so `%s` applies to `%s` and not to `%s`",
                pv_quote(c, shared->place).text, near.text, far.text);
        pv_advise(&c->reporter,
                  "add parentheses: `(%s or %s)` if it is meant for both, and else `(%s)`",
                  before ? near.text : far.text, before ? far.text : near.text,
                  pv_quote(c, both->place).text);
        return;
    }
}

static size_t digits_from(pv_text text, size_t at, ptrdiff_t step) {
    size_t count = 0;
    for (; at < text.size && pv_is_digit(text.data[at]); at += (size_t)step) count++;
    return count;
}

// Two parts of a set or a call with nothing but a comma between their digits.
typedef struct joint {
    size_t before, after; // digits; 0 where it is not such a joint
    pv_place place;
    bool zero_follows;
} joint;

static joint joint_between(const pv_compiler *c, const pv_expr *left, const pv_expr *right) {
    uint32_t comma = left->place.offset + left->place.size;
    if (right->place.offset != comma + 1) return (joint){0};
    pv_text text = c->program->sources.files[left->place.file].content;
    joint found = {digits_from(text, comma - 1, -1), digits_from(text, comma + 1, 1), right->place,
                   text.data[comma + 1] == '0'};
    while (left->args.count) left = last_of(left);
    if (left->kind != PV_EXPR_NUMBER || !found.before || !found.after) return (joint){0};
    found.place = pv_place_join(left->place, (pv_place){.offset = comma + 1, .size = found.after});
    return found;
}

// `{100,200,300}` is three numbers. But spaces after only some commas, a leading zero or a fall in
// size show that the others stand inside numbers.
static void check_commas(pv_compiler *c, const pv_expr *list) {
    size_t first = list->kind == PV_EXPR_CALL, tight = 0, count = list->args.count;
    joint suspect = {0};
    bool spaced = false, falls = false, zero = false;
    for (size_t i = first; i + 1 < count; i++) {
        const pv_expr *left = list->args.items[i], *right = list->args.items[i + 1];
        joint found = joint_between(c, left, right);
        spaced |= right->place.offset > left->place.offset + left->place.size + 1;
        if (!found.after) continue;
        tight++;
        falls |= found.after < found.before;
        bool thousands = found.after == 3 && found.before <= 3;
        zero |= thousands && found.zero_follows;
        if (!suspect.after || (thousands && suspect.after != 3)) suspect = found;
    }
    bool thousands = suspect.after == 3 && suspect.before <= 3;
    bool alone = count == 2 && !first && suspect.before < 3;
    bool paired = spaced && tight > 1 && 2 * tight == count - first; // as in {0,5, 1,5}
    if (!(thousands ? spaced || zero || alone || (falls && suspect.before < 3) : paired)) return;
    pv_warn(&c->reporter, suspect.place, "`%s` is read as two numbers, since a comma separates",
            pv_quote(c, suspect.place).text);
    pv_shown mended = pv_quote(c, suspect.place);
    char *comma = strchr(mended.text, ',');
    if (!comma) return;
    *comma = '\0';
    pv_advise(&c->reporter, "for one number write %s%s%s, %s; for two, put a space after the comma",
              mended.text, thousands ? "" : ".", comma + 1,
              thousands ? "with no thousands separator" : "with a decimal point");
}

static void check_expression(pv_compiler *c, const pv_expr *expr) {
    if (!expr) return;
    if (expr->kind == PV_EXPR_OR) check_alternatives(c, expr);
    if (expr->kind == PV_EXPR_SET || expr->kind == PV_EXPR_CALL) check_commas(c, expr);
    for (size_t i = 0; i < expr->args.count; i++) check_expression(c, expr->args.items[i]);
}

static void check_declaration(pv_compiler *c, const pv_declaration *declaration) {
    if (pv_in_library(c, declaration->place)) return;
    check_expression(c, declaration->value);
    for (size_t i = 0; i < declaration->list.count; i++)
        check_expression(c, declaration->list.items[i]);
    for (size_t i = 0; i < declaration->scopes.count; i++)
        check_expression(c, declaration->scopes.items[i].subject);
    for (size_t i = 0; i < declaration->statement_count; i++) {
        check_expression(c, declaration->statements[i].subject);
        check_expression(c, declaration->statements[i].when);
        check_expression(c, declaration->statements[i].unless);
    }
}

void pv_find_slips_in_wording(pv_compiler *c) {
    pv_each_declaration(c, check_declaration);
}
