// Says why the parser stopped, in the author's words. Each `explain_` function knows one kind of
// slip, and returns whether this is it.
#include <strings.h>

#include "grammar/parser.h"
#include "runtime/base/text.h"

typedef struct slip {
    pv_parser *parser;
    pv_reporter *reporter;
    const bool *expected;
    const pv_token *first; // of the declaration or statement
    pv_token *token;       // where the parser stopped
    const pv_token *before, *after;
    bool mended;
} slip;

static pv_shown show(const slip *s, const pv_token *from, const pv_token *to) {
    pv_place place = pv_place_join(from->place, to->place);
    return pv_show_text((pv_text){s->parser->source.data + place.offset, place.size});
}

static bool touches(const pv_token *left, const pv_token *right) {
    return left->place.offset + left->place.size == right->place.offset && right->place.size;
}

static bool is_comparison(int kind) {
    return kind >= PV_TOKEN_EQUAL && kind <= PV_TOKEN_AT_LEAST;
}

static bool is_reserved(int kind) {
    return kind >= PV_TOKEN_LABEL && kind <= PV_TOKEN_MATCHES;
}

static bool spells(const pv_token *token, const char *word) {
    return token->kind != PV_TOKEN_TEXT && !token->quoted &&
           strcasecmp(token->text.data, word) == 0;
}

static bool say(slip *s, const char *message, const char *hint) {
    pv_mistake(s->reporter, s->token->place, "%s", message);
    if (hint) pv_advise(s->reporter, "%s", hint);
    return true;
}

static bool mend(slip *s, int kind) {
    s->token->kind = (uint8_t)kind;
    s->token->faulty = s->mended = true;
    return true;
}

static bool explain_equals(slip *s) {
    if (s->token->kind == PV_TOKEN_DEFINE && s->expected[PV_TOKEN_EQUAL]) {
        say(s, "`=` defines a name; it does not compare", "write `==` to compare");
        return mend(s, PV_TOKEN_EQUAL);
    }
    int kind = s->token->kind;
    if ((kind == PV_TOKEN_EQUAL || kind == PV_TOKEN_COLON) && s->expected[PV_TOKEN_DEFINE]) {
        say(s, "a name is defined with `=`", "write `=`");
        return mend(s, PV_TOKEN_DEFINE);
    }
    if (kind != PV_TOKEN_DEFINE || !s->expected[PV_TOKEN_COLON]) return false;
    say(s, "this takes `:`, not `=`", "write `:`");
    return mend(s, PV_TOKEN_COLON);
}

static bool explain_chain(slip *s) {
    if (!is_comparison(s->token->kind) || !s->expected[PV_TOKEN_AND]) return false;
    if (s->expected[PV_TOKEN_NAME])
        return say(s, "this comparison has nothing on its left",
                   "name the value each time, as in `x > 1 and x < 5`");
    say(s, "comparisons do not chain", "join two with `and`, as in `1 < x and x < 5`");
    const pv_token *middle = s->before;
    if (middle - s->first > 2 && is_comparison(middle[-1].kind) && s->after->kind <= PV_TOKEN_TEXT)
        pv_advise(s->reporter, "write `%s and %s`", show(s, middle - 2, middle).text,
                  show(s, middle, s->after).text);
    return true;
}

static bool explain_is(slip *s) {
    if (!s->expected[PV_TOKEN_KNOWN] || s->expected[PV_TOKEN_NAME]) return false;
    bool negated = s->token->kind == PV_TOKEN_NOT;
    const pv_token *word = negated ? s->after : s->token;
    bool absent = spells(word, "missing") || spells(word, "null") || spells(word, "none") ||
                  spells(word, "empty") || spells(word, "unknown") || spells(word, "na");
    if (!absent && !spells(word, "known"))
        return say(s, "`is` goes only with `missing` and `known`",
                   "to compare, write `==` or `!=`");
    const char *meant = absent == negated ? "is known" : "is missing";
    pv_mistake(s->reporter, pv_place_join(s->before->place, word->place), "`%s` is written `%s`",
               show(s, s->before, word).text, meant);
    return true;
}

// B-PER and the like, among declared values.
static bool explain_unquoted(slip *s) {
    bool declares = s->first->kind == PV_TOKEN_LABELS || s->first->kind == PV_TOKEN_INPUT ||
                    s->first->kind == PV_TOKEN_FALLBACK || s->first->kind == PV_TOKEN_HIDE ||
                    s->first->kind == PV_TOKEN_TABLE || s->first->kind == PV_TOKEN_RULE ||
                    s->first->kind == PV_TOKEN_TRUTH || s->first->kind == PV_TOKEN_ALIAS;
    int kind = s->token->kind;
    bool joins = kind == PV_TOKEN_MINUS || kind == PV_TOKEN_SLASH || kind == PV_TOKEN_DOT ||
                 kind == PV_TOKEN_PLUS;
    if (!declares || !joins || !touches(s->before, s->token) || !s->before->text.size) return false;
    const pv_token *last = s->token;
    while (touches(last, last + 1) && last[1].kind < PV_TOKEN_DEFINE) last++;
    pv_shown word = show(s, s->before, last);
    bool is_name = s->before == s->first + 1 && s->first->kind != PV_TOKEN_FALLBACK;
    pv_mistake(s->reporter, pv_place_join(s->before->place, last->place), "`%s` needs %s",
               word.text, is_name ? "backticks to be one name" : "quotes");
    if (is_name)
        pv_advise(s->reporter, "or join its words with `_`, which matches the same header");
    else
        pv_advise(s->reporter, "write \"%s\"", word.text);
    return true;
}

static bool explain_number_comma(slip *s) {
    if (s->token->kind != PV_TOKEN_COMMA || s->before->kind != PV_TOKEN_NUMBER ||
        s->after->kind != PV_TOKEN_NUMBER || !touches(s->token, s->after))
        return false;
    return say(s, "a number cannot hold a comma",
               "write 1000 or 1_000 for thousands, 0.5 for a half");
}

static bool explain_misplaced_keyword(slip *s) {
    int kind = s->token->kind;
    bool loose = kind == PV_TOKEN_IF || kind == PV_TOKEN_ANY || kind == PV_TOKEN_ALL;
    bool value_wanted = s->expected[PV_TOKEN_DATE];
    if (loose && value_wanted && s->after->kind != PV_TOKEN_END && !s->after->starts_line) {
        pv_mistake(s->reporter, s->token->place, "`%s` needs parentheses after `%s`",
                   s->token->text.data, show(s, s->before, s->before).text);
        pv_advise(s->reporter, "write `(%s ...)`", s->token->text.data);
        return true;
    }
    if (kind == PV_TOKEN_WHEN && s->first->kind == PV_TOKEN_EXPECT)
        return say(s, "`expect` takes no `when`", "choose rows with `given`: share(C given D)");
    if (kind == PV_TOKEN_WHEN && s->expected[PV_TOKEN_END])
        return say(s, "a statement has one `when`, before any `unless`",
                   "join conditions with `and`");
    if ((kind == PV_TOKEN_PER || kind == PV_TOKEN_FOR) && s->expected[PV_TOKEN_END])
        return say(s, "a scope stands in the rule's head, before the `:`", "rule NAME per COLUMN:");
    if (kind == PV_TOKEN_MATCHES && s->before->kind == PV_TOKEN_NOT)
        return say(s, "`not` goes before the whole comparison", "write `not x matches /.../`");
    if (s->before->kind == PV_TOKEN_MATCHES)
        return say(s, "`matches` takes a pattern between slashes", "as in /aspirin|nsaid/i");
    if (s->expected[PV_TOKEN_ONLY] && !s->expected[PV_TOKEN_NAME])
        return say(s, "`allow` is followed by `only`",
                   "a label is allowed until a rule forbids it");
    const pv_token *opener = s->before > s->first ? s->before - 1 : s->first;
    if (opener > s->first && opener->kind == PV_TOKEN_OPEN) opener--;
    if (kind == PV_TOKEN_COMMA && opener->kind == PV_TOKEN_IN)
        return say(s, "the values after `in` go in braces", "write `in {a, b}`");
    if (kind == PV_TOKEN_COMMA && s->expected[PV_TOKEN_END] && s->expected[PV_TOKEN_AND])
        return say(s, "a comma does not join conditions", "write `and` or `or`");
    return false;
}

static bool is_one_of(const pv_token *token, const char *const *words) {
    while (*words && !spells(token, *words)) words++;
    return *words != NULL;
}

// `input Date of birth`
static bool explain_spaced_name(slip *s) {
    static const char *const types[] = {"number", "integer", "bool", "date",   "datetime", "text",
                                        "exact",  "one",     "list", "vector", "image",    NULL};
    int first = s->first->kind;
    bool declares = first == PV_TOKEN_INPUT || first == PV_TOKEN_LET || first == PV_TOKEN_PARAM ||
                    first == PV_TOKEN_LABELS || first == PV_TOKEN_TRUTH || first == PV_TOKEN_ABOUT;
    if (!declares || s->token != s->first + 2 || s->token->starts_line || !pv_is_word(s->before) ||
        !pv_is_word(s->token))
        return false;
    const pv_token *last = s->token;
    while ((pv_is_word(last + 1) || last[1].kind == PV_TOKEN_NUMBER) && !last[1].starts_line)
        last++;
    bool defined = last[1].kind == PV_TOKEN_COLON || last[1].kind == PV_TOKEN_DEFINE;
    if (!defined && (first != PV_TOKEN_INPUT || is_one_of(s->token, types))) return false;
    pv_shown name = show(s, s->before, last);
    pv_mistake(s->reporter, pv_place_join(s->before->place, last->place),
               "a name is one word, and `%s` is several", name.text);
    for (char *space = name.text; (space = strchr(space, ' '));) *space = '_';
    pv_advise(s->reporter, "write `%s%s`%s", name.text, defined ? "" : ": TYPE",
              first == PV_TOKEN_INPUT ? ", which matches the same header" : "");
    return true;
}

// `input smoker: yes/no`
static bool explain_choices(slip *s) {
    static const char *const truths[] = {"yes", "no", "y", "n", "true", "false", NULL};
    const pv_token *type = s->first + 3;
    int kind = s->token->kind;
    bool chooses = s->token == type
                       ? is_one_of(type, truths)
                       : s->before == type && (kind == PV_TOKEN_SLASH || kind == PV_TOKEN_OR);
    if (s->first->kind != PV_TOKEN_INPUT || !chooses || type[-1].kind != PV_TOKEN_COLON)
        return false;
    pv_mistake(s->reporter, type->place, "an input's type is one word, or starts with `one of`");
    if (is_one_of(type, truths))
        pv_advise(s->reporter, "for yes or no, write `bool`");
    else
        pv_advise(s->reporter, "write `one of %s, %s`", show(s, type, type).text,
                  show(s, s->after, s->after).text);
    return true;
}

// `let nsaids = a, b, c`
static bool explain_bare_set(slip *s) {
    if ((s->first->kind != PV_TOKEN_LET && s->first->kind != PV_TOKEN_PARAM) ||
        s->token->kind != PV_TOKEN_COMMA || s->before <= s->first ||
        s->before[-1].kind != PV_TOKEN_DEFINE)
        return false;
    const pv_token *last = s->before;
    while (last[1].kind == PV_TOKEN_COMMA && last[2].kind != PV_TOKEN_END) last += 2;
    say(s, "a set of values goes in braces", NULL);
    pv_advise(s->reporter, "write `{%s}`", show(s, s->before, last).text);
    return true;
}

static bool follows_number(const slip *s) {
    return s->before->kind == PV_TOKEN_NUMBER && pv_is_word(s->token) && !s->token->starts_line &&
           s->expected[PV_TOKEN_TIMES];
}

static bool say_no_unit(slip *s, const pv_token *last) {
    static const char *const spans[] = {"weeks", "week", "months", "month", "years", "year", NULL};
    pv_mistake(s->reporter, pv_place_join(s->token->place, last->place),
               "a number has no unit, so `%s` cannot follow it", show(s, s->token, last).text);
    pv_advise(s->reporter, "write `%s` alone, in the unit that the data has%s",
              show(s, s->before, s->before).text,
              is_one_of(s->token, spans)
                  ? "; between dates, `-` gives days, and see `years_between` and `add_months`"
                  : "");
    return true;
}

// `5.5 mmol/l`. These go before any guess at a misspelt keyword.
static bool explain_plain_unit(slip *s) {
    static const char *const units[] = {"days", "day",    "hours", "hour", "weeks", "week", "years",
                                        "year", "months", "month", "min",  "mins",  "bpm",  NULL};
    if (!follows_number(s)) return false;
    const pv_token *last = s->token;
    while (last[1].kind == PV_TOKEN_SLASH && touches(last, last + 1) && touches(last + 1, last + 2))
        last += 2;
    if (spells(s->token, "percent"))
        return say(s, "a percentage is written with its sign", "as in 2%, which is 0.02");
    return (last > s->token || is_one_of(s->token, units)) && say_no_unit(s, last);
}

// Any other word that ends the comparison.
static bool explain_unit(slip *s) {
    int next = s->after->kind;
    bool ends = next == PV_TOKEN_END || s->after->starts_line || next == PV_TOKEN_AND ||
                next == PV_TOKEN_OR || next == PV_TOKEN_CLOSE || next == PV_TOKEN_UNLESS ||
                next == PV_TOKEN_WHEN;
    return follows_number(s) && s->token->kind == PV_TOKEN_NAME && ends && say_no_unit(s, s->token);
}

static bool explain_declaration(slip *s) {
    int kind = s->token->kind, first = s->first->kind;
    size_t position = (size_t)(s->token - s->first);
    bool lists = s->expected[PV_TOKEN_NUMBER] && !s->expected[PV_TOKEN_DATE];
    if (first == PV_TOKEN_LABELS && position <= 2 &&
        (kind == PV_TOKEN_COLON || kind == PV_TOKEN_COMMA || kind == PV_TOKEN_TEXT))
        return say(s, "`labels` first names the column that records them",
                   "as in `labels decision: approve, refuse`");
    if (first == PV_TOKEN_TRUTH && position <= 2 &&
        (kind == PV_TOKEN_COLON || kind == PV_TOKEN_COMMA))
        return say(s, "`truth` first names the column that records it",
                   "as in `truth defaulted: no, yes`");
    if (first == PV_TOKEN_ABOUT && position == 3)
        return say(s, "what `about` says is text in quotes", "as in `about version: \"2.1\"`");
    if (lists && (kind == PV_TOKEN_OPEN_SET || kind == PV_TOKEN_OPEN))
        return say(s, "these values go in no brackets", "list them with only commas between");
    if (lists && kind >= PV_TOKEN_EQUAL && kind <= PV_TOKEN_PLUS)
        return s->after->faulty ||
               say(s, "a value that holds a sign needs quotes", "as in \"<=50\"");
    if (first == PV_TOKEN_RULE && position == 2 && s->after->kind == PV_TOKEN_COLON)
        return say(s, "a rule's name is one word",
                   "join words with `_`, or follow the name with a \"reason\"");
    if (s->before->kind == PV_TOKEN_MISSING && s->expected[PV_TOKEN_OPEN_SET] &&
        !s->expected[PV_TOKEN_NAME])
        return say(s, "the marks after `missing` go in braces", "as in `missing {\".\", -999}`");
    if (first != PV_TOKEN_INPUT) return false;
    if (position == 2 && kind == PV_TOKEN_COMMA)
        return say(s, "each input has a declaration of its own",
                   "write `input NAME: TYPE` for each");
    if (position == 3 && kind == PV_TOKEN_OPTIONAL)
        return say(s, "`optional` comes after the type", NULL);
    if (position == 4 && kind == PV_TOKEN_NUMBER)
        return say(s, "a range follows `in`", "as in `integer in 0..120`");
    return false;
}

static bool explain_order(slip *s) {
    int kind = s->token->kind;
    bool leads = kind == PV_TOKEN_IF ? !s->expected[PV_TOKEN_WHEN] &&
                                           (s->token->starts_line || s->token == s->first)
                                     : kind == PV_TOKEN_WHEN && s->before->kind == PV_TOKEN_COLON;
    if (leads && s->expected[PV_TOKEN_END])
        return say(s, "a statement starts with what it asks, and its condition comes after",
                   "write `forbid LABELS when CONDITION`");
    if (s->before->kind == PV_TOKEN_ALL && s->before - 1 == s->first &&
        s->first->kind == PV_TOKEN_FORBID)
        return say(s, "the set of all labels is called `labels`", "write `forbid labels`");
    return false;
}

static bool explain_reserved(slip *s) {
    if (!is_reserved(s->token->kind) || !s->expected[PV_TOKEN_NAME] || s->expected[PV_TOKEN_DATE])
        return false;
    const char *word = s->token->text.data;
    pv_mistake(s->reporter, s->token->place, "`%s` is a reserved word", word);
    if (s->expected[PV_TOKEN_NUMBER])
        pv_advise(s->reporter, "write \"%s\"", word);
    else
        pv_advise(s->reporter, "put it in backticks to use it as a name");
    return mend(s, PV_TOKEN_NAME);
}

static bool explain_foreign_word(slip *s) {
    static const struct {
        const char *word;
        int where;       // a token that is expected wherever the word is this slip
        bool equivalent; // that token is what was meant
        const char *hint;
    } words[] = {
        {"if", PV_TOKEN_WHEN, true, "write `when`"},
        {"where", PV_TOKEN_WHEN, true, "write `when`"},
        {"where", PV_TOKEN_GIVEN, true, "write `given`"},
        {"when", PV_TOKEN_GIVEN, true, "write `given`"},
        {"except", PV_TOKEN_UNLESS, false, "write `unless`"},
        {"to", PV_TOKEN_DOTS, true, "a range is written 1..5"},
        {"labels", PV_TOKEN_LABEL, true, "write `label`"},
        {"import", PV_TOKEN_USE, true, "write `use`"},
        {"include", PV_TOKEN_USE, true, "write `use`"},
        {"deny", PV_TOKEN_FORBID, true, "write `forbid`"},
        {"never", PV_TOKEN_FORBID, true, "write `forbid`"},
        {"prefer", PV_TOKEN_AVOID, false,
         "`avoid` the other labels, and they are given only where nothing else is left"},
        {"discourage", PV_TOKEN_AVOID, true, "write `avoid`"},
        {"must", PV_TOKEN_REQUIRE, true, "write `require`"},
        {"between", PV_TOKEN_IN, false, "write `x in 1..5`"},
        {"contains", PV_TOKEN_IN, false, "write `\"item\" in list`, or `text matches /part/`"},
        {"like", PV_TOKEN_MATCHES, false, "write `text matches /part/`"},
        {"equals", PV_TOKEN_EQUAL, true, "write `==`"},
    };
    for (size_t i = 0; i < PV_COUNT(words) && !s->expected[PV_TOKEN_NAME]; i++) {
        if (!s->expected[words[i].where] || !spells(s->token, words[i].word)) continue;
        pv_mistake(s->reporter, s->token->place, "`%s` is not the word here", s->token->text.data);
        pv_advise(s->reporter, "%s", words[i].hint);
        return !words[i].equivalent || mend(s, words[i].where);
    }
    return false;
}

static bool explain_misspelling(slip *s) {
    bool word = s->token->kind == PV_TOKEN_NAME || s->token->kind == PV_TOKEN_LABEL;
    if (!word || s->token->quoted) return false;
    pv_suggestion suggestion = {.word = s->token->text};
    for (int kind = PV_TOKEN_LABEL; kind <= PV_TOKEN_WITH; kind++) {
        const char *spelling = pv_token_spelling(kind);
        bool plausible = s->token->text.size > 2 || spells(s->token, spelling);
        if (s->expected[kind] && plausible) pv_suggestion_offer(&suggestion, pv_text_of(spelling));
    }
    if (!suggestion.best.data) return false;
    pv_mistake(s->reporter, s->token->place, "`%s` does not belong here",
               pv_show_text(s->token->text).text);
    pv_advise(s->reporter, "did you mean `%s`?", suggestion.best.data);
    return mend(s, pv_keyword_kind(suggestion.best));
}

// What the parser wanted, leaving out what could only have continued an expression.
static const char *wanted(const slip *s) {
    static const struct {
        int kind;
        const char *words;
    } needs[] = {
        {PV_TOKEN_THEN, "`then`"},
        {PV_TOKEN_ELSE, "`else`"},
        {PV_TOKEN_CLOSE, "`)`"},
        {PV_TOKEN_CLOSE_SET, "`}`"},
        {PV_TOKEN_COLON, "`:`"},
        {PV_TOKEN_DEFINE, "`=`"},
        {PV_TOKEN_NEVER, "`never` or `always`"},
        {PV_TOKEN_TEXT, "text in \"quotes\""},
        {PV_TOKEN_FROM, "`from`"},
        {PV_TOKEN_WITH, "`with`"},
        {PV_TOKEN_OF, "`of`"},
        {PV_TOKEN_IN, "`in`"},
        {PV_TOKEN_DOTS, "`..`"},
        {PV_TOKEN_NUMBER, "a number"},
        {PV_TOKEN_COMMA, "`,`"},
        {PV_TOKEN_OPEN, "`(`"},
    };
    const bool *expected = s->expected;
    if (expected[PV_TOKEN_NAME]) {
        if (expected[PV_TOKEN_NUMBER]) return "a value";
        return expected[PV_TOKEN_ONE] && !expected[PV_TOKEN_RULE] ? "a type" : "a name";
    }
    for (size_t i = 0; i < PV_COUNT(needs); i++) {
        if (expected[needs[i].kind]) return needs[i].words;
    }
    return "something more";
}

static bool explain_unfinished(slip *s) {
    // The keyword that opens the next line may have been taken for a name.
    bool swallowed = s->before > s->first && pv_starts_item(s->before);
    bool ended =
        s->token->kind == PV_TOKEN_END || (s->token > s->first && pv_starts_item(s->token));
    if (!swallowed && !ended) return false;
    const pv_token *last = swallowed ? s->before - 1 : s->before;
    if (last->faulty) return true;
    pv_mistake(s->reporter, last->place, "expected %s after `%s`", swallowed ? "more" : wanted(s),
               show(s, last, last).text);
    return true;
}

static void explain_anything(slip *s) {
    pv_shown found = show(s, s->token, s->token);
    if (!s->expected[PV_TOKEN_END]) {
        pv_mistake(s->reporter, s->token->place, "expected %s, but found `%s`", wanted(s),
                   found.text);
        if (s->before == s->first && s->first->kind == PV_TOKEN_RULE)
            pv_advise(s->reporter, "a rule starts `rule NAME \"reason\":`");
        return;
    }
    pv_mistake(s->reporter, s->token->place, "`%s` does not belong here", found.text);
    if (s->token->starts_line)
        pv_advise(s->reporter,
                  "a line starts with a word such as `input`, `let`, `rule` or `forbid`");
    else if (s->token->kind == PV_TOKEN_NAME && s->before->is_name)
        pv_advise(s->reporter, "is a comma or `and` missing? A value with spaces needs \"quotes\"");
}

bool pv_explain_syntax(pv_parser *parser) {
    static bool (*const explainers[])(slip *) = {
        explain_unfinished,   explain_spaced_name,
        explain_choices,      explain_plain_unit,
        explain_declaration,  explain_order,
        explain_equals,       explain_chain,
        explain_is,           explain_unquoted,
        explain_number_comma, explain_bare_set,
        explain_foreign_word, explain_misplaced_keyword,
        explain_reserved,     explain_misspelling,
        explain_unit,
    };
    pv_token *tokens = parser->syntax->tokens, *token = &tokens[parser->latest];
    slip s = {.parser = parser,
              .reporter = parser->reporter,
              .expected = parser->expected,
              .first = &tokens[parser->item],
              .token = token,
              .before = token > tokens ? token - 1 : token,
              .after = token->kind == PV_TOKEN_END ? token : token + 1};
    if (token->faulty || (s.before->faulty && !token->starts_line)) return false;
    for (size_t i = 0; i < PV_COUNT(explainers); i++) {
        if (explainers[i](&s)) return s.mended;
    }
    explain_anything(&s);
    return false;
}
