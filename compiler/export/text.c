// Lines, names and arrays of the exported C.
#include <inttypes.h>

#include "compiler/export/exporter.h"

enum { LINE_BYTES = 88, LONGEST_NAME = 100 };

// The words of C and C++, and the macros that their usual headers define.
static const char reserved_words[] =
    " h_addr d_fileno s6_addr sa_handler sa_sigaction si_addr si_pid si_status si_uid si_value "
    "st_atime st_ctime st_mtime alignas alignof and and_eq asm assert auto bitand bitor bool break "
    "case catch char char8_t "
    "char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast "
    "consteval constexpr constinit continue decltype default delete do double dynamic_cast else "
    "enum errno explicit export extern false float for friend goto i386 if inline int int32_t "
    "linux "
    "long math_errhandling mutable namespace new noexcept not not_eq nullptr operator or or_eq "
    "private protected public register reinterpret_cast requires restrict return short signed "
    "sizeof "
    "static static_assert static_cast stderr stdin stdout struct switch template this thread_local "
    "throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual "
    "void volatile wchar_t while xor xor_eq BUFSIZ DECIMAL_DIG EOF I INFINITY MAXFLOAT NAN NULL ";
static const char *const reserved_starts[] = {"DBL_",   "FLT_",   "FP_",    "HUGE_",   "INT8_",
                                              "INT16_", "INT32_", "INT64_", "INTMAX_", "INTPTR_",
                                              "INT_",   "LDBL_",  "MATH_",  "M_",      "PTRDIFF_",
                                              "SIG_",   "SIZE_M", "UINT",   "WCHAR_",  "WINT_"};

static const char *format_text(pv_exporter *self, const char *format, va_list arguments)
    PV_PRINTF(2, 0);
static const char *format_text(pv_exporter *self, const char *format, va_list arguments) {
    pv_export_use(self, format);
    const char *text = pv_arena_vprintf(&self->arena, format, arguments);
    return text ? text : "";
}

const char *pv_export_text(pv_exporter *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_text(self, format, arguments);
    va_end(arguments);
    return text;
}

void pv_export_define(pv_exporter *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pv_buffer_puts(&self->definitions, format_text(self, format, arguments));
    va_end(arguments);
}

void pv_export_line(pv_exporter *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    self->depth -= format[0] == '}';
    pv_buffer_printf(&self->body, "%*s%s\n", 4 * (int)self->depth + 4, "",
                     format_text(self, format, arguments));
    self->depth += format[strlen(format) - 1] == '{';
    va_end(arguments);
}

static bool is_letter(char byte) {
    return (byte | 32) >= 'a' && (byte | 32) <= 'z';
}

static bool is_alphanumeric(char byte) {
    return is_letter(byte) || (byte >= '0' && byte <= '9');
}

// Signs that are often all that tells two values apart, as in <=50K and >50K.
static const char *word_for_sign(pv_text text, size_t at) {
    bool or_equal = at + 1 < text.size && text.data[at + 1] == '=';
    switch (text.data[at]) {
    case '<': return or_equal ? "LE" : "LT";
    case '>': return or_equal ? "GE" : "GT";
    case '+': return "PLUS";
    case '-': return at == 0 || at + 1 == text.size ? "MINUS" : NULL;
    default: return NULL;
    }
}

static bool is_reserved(pv_exporter *self, const char *name) {
    for (size_t i = 0; i < PV_COUNT(reserved_starts); i++)
        if (strncmp(name, reserved_starts[i], strlen(reserved_starts[i])) == 0) return true;
    return strstr(reserved_words, pv_export_text(self, " %s ", name)) != NULL;
}

const char *pv_export_name(pv_exporter *self, pv_names *taken, const char *start, pv_text text,
                           bool capitals) {
    char spelt[LONGEST_NAME + sizeof "_MINUS"];
    size_t size = 0;
    bool parted = false;
    for (size_t at = 0; at < text.size && size < LONGEST_NAME; at++) {
        char byte = text.data[at];
        const char *word = capitals ? word_for_sign(text, at) : NULL;
        bool kept = is_alphanumeric(byte) || (byte == '_' && size && !capitals);
        if ((word || (kept && parted && byte != '_')) && size && spelt[size - 1] != '_')
            spelt[size++] = '_';
        while (word && *word) spelt[size++] = *word++;
        if (kept) spelt[size++] = (char)(capitals && is_letter(byte) ? byte & ~32 : byte);
        parted = !kept;
    }
    spelt[size] = '\0';
    const char *filler = size && (*start || is_letter(*spelt)) ? "" : capitals ? "X" : "x";
    const char *name = pv_export_text(self, "%s%s%s", start, filler, spelt);
    if (!*start && is_reserved(self, name)) name = pv_export_text(self, "%s_", name);
    // Past 9 it leaps, so that many names that C cannot spell need no long search.
    const char *plain = name;
    for (size_t next = 2; pv_names_find(taken, name, strlen(name)) >= 0 && *name;
         next = next < 9 ? next + 1 : next + taken->count)
        name = pv_export_text(self, "%s_%zu", plain, next);
    self->arena.failed |= pv_names_add(taken, name, strlen(name)) < 0;
    return name;
}

const char *pv_export_number(pv_exporter *self, double number) {
    return pv_export_text(self, signbit(number) && !isnan(number) ? "(%s)" : "%s",
                          pv_c_number(number).text);
}

// In hexadecimal, which is exact and short.
static void add_float(pv_buffer *out, float number) {
    int exponent;
    uint32_t digits = (uint32_t)ldexpf(frexpf(fabsf(number), &exponent), 24);
    if (number == 0)
        pv_buffer_puts(out, "0");
    else
        pv_buffer_printf(out, "%s0x%" PRIx32 "p%dF", number < 0 ? "-" : "", digits, exponent - 24);
}

static const char *type_name(pv_c_type type, const void *items, size_t count) {
    if (type != PV_C_INDEX)
        return type == PV_C_DOUBLE ? "double" : type == PV_C_FLOAT ? "float" : "uint64_t";
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) bits |= ((const uint32_t *)items)[i];
    return bits >> 16 ? "uint32_t" : bits >> 8 ? "uint16_t" : "uint8_t";
}

const char *pv_export_array(pv_exporter *self, const char *kind, pv_c_type type, const void *items,
                            size_t count) {
    const char *name = pv_export_text(self, "%s%zu", kind, self->serial++);
    if (self->arena.failed) return name;
    pv_buffer *out = &self->definitions;
    pv_buffer_printf(out, "static const %s %s[] = {", type_name(type, items, count), name);
    for (size_t i = 0, line_end = 0; i < count; i++) {
        if (out->size >= line_end) {
            pv_buffer_puts(out, "\n   ");
            line_end = out->size + LINE_BYTES;
        }
        pv_buffer_puts(out, " ");
        switch (type) {
        case PV_C_DOUBLE: pv_buffer_puts(out, pv_c_number(((const double *)items)[i]).text); break;
        case PV_C_FLOAT: add_float(out, ((const float *)items)[i]); break;
        case PV_C_INDEX: pv_buffer_printf(out, "%" PRIu32, ((const uint32_t *)items)[i]); break;
        case PV_C_BITS: pv_buffer_printf(out, "0x%" PRIx64, ((const uint64_t *)items)[i]); break;
        }
        pv_buffer_puts(out, ",");
    }
    pv_buffer_puts(out, count ? "\n};\n" : "0};\n"); // C has no empty array.
    return name;
}
