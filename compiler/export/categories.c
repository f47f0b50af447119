// A category's constants, and the function that finds one from its text. That function gives the
// answer that a reader would, or else says that it cannot tell.
#include <strings.h>

#include "compiler/export/exporter.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/values.h"

void pv_export_values(pv_exporter *self, const pv_input *input, const char *kind,
                      const char *array) {
    const char *start = pv_export_text(
        self, "%s_", pv_export_name(self, &self->names, self->capitals, pv_text_of(kind), true));
    pv_buffer_puts(self->header, "enum {\n");
    const char *count = pv_export_name(self, &self->names, start, pv_text_of("count"), true);
    pv_export_define(self, "const char *const %s[] = {\n", array);
    for (size_t i = 0; i < input->value_count; i++) {
        pv_buffer_printf(self->header, "    %s = %zu,\n",
                         pv_export_name(self, &self->names, start, input->values[i], true), i);
        pv_export_define(self, "    %s,\n", pv_c_string(&self->arena, input->values[i]));
    }
    pv_export_define(self, "    NULL,\n};\n\n");
    pv_buffer_printf(self->header, "    %s = %zu\n};\nextern const char *const %s[];\n", count,
                     input->value_count, array);
}

// Other texts that a reader takes for a value, with their positions.
typedef struct spellings {
    pv_values values;
    pv_buffer scratch;
    pv_text *texts;
    uint32_t *codes;
    size_t count, code_count;
} spellings;

static void try_spelling(pv_exporter *self, spellings *out, pv_text text) {
    int32_t code = pv_values_find(&out->values, text, &out->scratch);
    if (code < 0) code = pv_values_find_respelt(&out->values, text, PV_MARK_LIKELY_POINT);
    pv_arena *arena = &self->arena;
    if (code < 0 || !PV_PUSH(arena, out->texts, out->count) ||
        !PV_PUSH(arena, out->codes, out->code_count))
        return;
    out->texts[out->count - 1] = pv_arena_text(arena, text);
    out->codes[out->code_count - 1] = (uint32_t)code;
}

// The exported function folds only the case of ASCII letters, so it must be told that `strasse` is
// `Straße`.
static void try_folded(pv_exporter *self, spellings *out, pv_text text) {
    if (out->values.exact) return;
    pv_text folded = pv_text_normalise(text, true, out->values.level, &out->scratch);
    folded = pv_arena_text(&self->arena, folded);
    if (folded.data && pv_unicode_is_ascii(folded) && strcasecmp(folded.data, text.data) != 0)
        try_spelling(self, out, folded);
}

// Aliases, folded values, the plainest form of each number, and the usual words for yes and no.
static void find_spellings(pv_exporter *self, const pv_input *input, spellings *out) {
    static const char *const truths[] = {"true", "false", "yes", "no", "1", "0"};
    pv_values_build(&out->values, input, &out->scratch);
    for (size_t i = 0;
         i < input->value_count + 2 * pv_input_alias_count(input) && !out->scratch.failed; i++) {
        double number;
        if (i >= input->value_count) try_spelling(self, out, input->values[i]);
        try_folded(self, out, input->values[i]);
        if (pv_number_read(input->values[i], PV_MARK_LIKELY_POINT, &number) != PV_FLAW_NONE)
            continue;
        pv_shown plain = pv_show_number(number);
        if (!pv_text_equal(pv_text_of(plain.text), input->values[i]))
            try_spelling(self, out, pv_text_of(plain.text));
    }
    for (size_t i = 0; i < PV_COUNT(truths) && !out->scratch.failed && out->values.truths[0] >= 0;
         i++)
        try_spelling(self, out, pv_text_of(truths[i]));
    self->arena.failed |= out->scratch.failed;
}

static void free_spellings(spellings *other) {
    pv_values_free(&other->values);
    pv_buffer_free(&other->scratch);
}

const pv_text *pv_export_spellings(pv_exporter *self, const pv_input *input, size_t *count) {
    spellings other = {0};
    find_spellings(self, input, &other);
    free_spellings(&other);
    *count = self->arena.failed ? 0 : other.count;
    return other.texts;
}

static void define_code(pv_exporter *self, const pv_row_member *member, const char *function,
                        const char *values, const spellings *other) {
    size_t count = member->given.value_count;
    const char *codes =
        other->count ? pv_export_array(self, "codes", PV_C_INDEX, other->codes, other->count) : "";
    pv_export_define(self,
                     "int32_t %s(const char *text) {\n"
                     "    if (!text || !*text) return %sMISSING;\n"
                     "    const bool exact = %s;\n"
                     "    int32_t code = pv_place_of_text(text, %s, %zu, exact);\n",
                     function, self->capitals, other->values.exact ? "true" : "false", values,
                     count);
    if (other->count && !self->arena.failed) {
        pv_export_define(self, "    static const char *const spellings[] = {\n");
        for (size_t i = 0; i < other->count; i++)
            pv_export_define(self, "        %s,\n", pv_c_string(&self->arena, other->texts[i]));
        pv_export_define(self,
                         "    };\n    if (code < 0 && (code = pv_place_of_text(text, spellings, "
                         "%zu, exact)) >= 0)\n"
                         "        return (int32_t)%s[code];\n",
                         other->count, codes);
    }
    if (member->field->flags & PV_FIELD_LEARNT) {
        pv_export_define(self,
                         "    char disguise[10];\n"
                         "    if (code < 0) code = pv_place_of_text(pv_disguise(text, disguise), "
                         "%s, %zu, exact);\n",
                         values, count);
        if (other->values.truths[0] < 0)
            pv_export_define(self,
                             "    if (code < 0 && pv_is_plain_text(text)%s) return %sUNSEEN;\n",
                             other->values.numbers.keys.count
                                 ? pv_export_text(self, " && !pv_may_respell_a_number(text)")
                                 : "",
                             self->capitals);
    }
    pv_export_define(self, "    return code < 0 ? %sUNREADABLE : code;\n}\n\n", self->capitals);
}

void pv_export_category(pv_exporter *self, const pv_row_member *member) {
    const char *start = pv_export_text(self, "%s%s_", self->prefix, member->name);
    const char *values = pv_export_name(self, &self->names, start, pv_text_of("values"), false);
    const char *function = pv_export_name(self, &self->names, start, pv_text_of("code"), false);
    pv_export_values(self, &member->given, member->name, values);
    pv_buffer_printf(self->header, "int32_t %s(const char *text);\n\n", function);
    spellings other = {0};
    find_spellings(self, &member->given, &other);
    define_code(self, member, function, values, &other);
    free_spellings(&other);
}
