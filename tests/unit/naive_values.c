// The engines' oracle. It shares no code with them beyond Unicode's normal forms, and takes its
// calendar from libc.
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "runtime/base/list.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "tests/unit/random_program.h"

typedef struct point {
    const pv_program *program;
    const drawn_rows *rows;
    size_t row, label;
    size_t table_rows[3];
    const char *items[3];
    pv_arena arena;
} point;

static double number_of(point *at, pv_node_id id);

static const char *normal(point *at, pv_text text, bool fold) {
    char *room = pv_arena_alloc(&at->arena, pv_unicode_room(text.size), 1);
    room[pv_unicode_level(room, (size_t)pv_unicode_normalise(text, fold, room), fold)] = '\0';
    return room;
}

static const char *input_text(point *at, uint32_t input) {
    const char *cell = at->rows->texts[input][at->row];
    if (input == DRAWN_EXACT || (input == DRAWN_LIST && (!cell || !*cell))) return cell ? cell : "";
    return cell && *cell && strcmp(cell, "NA") != 0 ? normal(at, pv_text_of(cell), false) : NULL;
}

static const char *text_of(point *at, pv_node_id id) {
    const pv_program *program = at->program;
    const pv_node *node = &program->nodes[id];
    switch (node->op) {
    case PV_OP_TEXT: return program->strings[node->refs[0]].data;
    case PV_OP_INPUT: return input_text(at, node->refs[0]);
    case PV_OP_ITEM: return at->items[node->refs[0]];
    case PV_OP_SELECT: return text_of(at, node->args[number_of(at, node->args[0]) ? 1 : 2]);
    case PV_OP_FIELD: {
        uint32_t cell = program->lookups[node->refs[0]]
                            .fields[node->refs[1]]
                            .strings[(size_t)number_of(at, node->args[0])];
        return cell == PV_NONE ? NULL : program->strings[cell].data;
    }
    default: break;
    }
    const char *parts[3] = {"", "", ""}, *done = "";
    for (size_t i = 0; i < pv_ops[node->op].arity; i++)
        if (!(parts[i] = text_of(at, node->args[i]))) return NULL;
    if (node->op == PV_OP_JOIN) return pv_arena_printf(&at->arena, "%s%s", parts[0], parts[1]);
    if (node->op == PV_OP_PREFIX || node->op == PV_OP_SUFFIX) {
        size_t points = pv_text_points(pv_text_of(parts[0])), seen = 0;
        for (const char *byte = parts[0]; *byte; byte++) {
            seen += (*byte & 0xC0) != 0x80;
            if (node->op == PV_OP_PREFIX ? seen <= node->refs[0] : points - seen < node->refs[0])
                done = pv_arena_printf(&at->arena, "%s%c", done, *byte);
        }
        return done;
    }
    if (node->op != PV_OP_REPLACE) return normal(at, pv_text_of(parts[0]), node->op == PV_OP_FOLD);
    for (const char *hit; *parts[1] && (hit = strstr(parts[0], parts[1]));
         parts[0] = hit + strlen(parts[1]))
        done = pv_arena_printf(&at->arena, "%s%.*s%s", done, (int)(hit - parts[0]), parts[0],
                               parts[2]);
    return pv_arena_printf(&at->arena, "%s%s", done, parts[0]);
}

static double count_items(point *at, const pv_node *node, const char *list) {
    const char *wanted = node->op == PV_OP_LIST_HAS ? text_of(at, node->args[1]) : NULL;
    double count = 0;
    for (pv_text rest = pv_text_of(list), item; pv_list_next(&rest, &item);) {
        if (node->op == PV_OP_ANY_ITEM) {
            at->items[node->refs[0]] = normal(at, item, false);
            count += number_of(at, node->args[1]);
        } else {
            count +=
                node->op == PV_OP_LENGTH || (wanted && strcmp(normal(at, item, true), wanted) == 0);
        }
    }
    return node->op == PV_OP_LENGTH ? count : count > 0;
}

static double find(point *at, const pv_node *node, const char *text, double number) {
    const pv_lookup *table = &at->program->lookups[node->refs[0]];
    const pv_lookup_field *field = &table->fields[node->refs[1]];
    for (size_t row = 0; row < table->rows; row++) {
        uint32_t cell = field->strings[row];
        if (text ? cell != PV_NONE && strcmp(at->program->strings[cell].data, text) == 0
                 : field->numbers[row] == number)
            return (double)row;
    }
    return -1;
}

static double from_text(point *at, const pv_node *node) {
    const char *a = text_of(at, node->args[0]);
    if (!a) return node->type == PV_TYPE_BOOL ? 0 : NAN;
    if (node->op == PV_OP_KNOWN) return 1;
    if (at->program->nodes[node->args[0]].type == PV_TYPE_LIST) return count_items(at, node, a);
    size_t size = strlen(a), points = 0;
    for (size_t i = 0; i < size; i++) points += (unsigned char)a[i] >> 6 != 2;
    if (node->op == PV_OP_LENGTH) return (double)points;
    if (node->op == PV_OP_FIND) return find(at, node, a, NAN);
    if (node->op == PV_OP_MATCHES)
        return node->refs[0] == 0   ? *a == 'a'
               : node->refs[0] == 1 ? size && a[size - 1] == 'c'
                                    : strpbrk(a, "bB") != NULL;
    const char *b = text_of(at, node->args[1]);
    if (!b || strlen(b) > size) return 0;
    if (node->op == PV_OP_STARTS_WITH) return strncmp(a, b, strlen(b)) == 0;
    return strcmp(node->op == PV_OP_ENDS_WITH ? a + size - strlen(b) : a, b) == 0;
}

static double from_dates(pv_op op, double a, double b) {
    double days[] = {fmin(a, b), fmax(a, b)};
    struct tm dates[2];
    for (size_t i = 0; i < 2; i++) {
        if (fabs(days[i]) > 1e7) return NAN;
        gmtime_r(&(time_t){(time_t)floor(days[i]) * 86400}, &dates[i]);
        if (dates[i].tm_year < 1 - 1900 || dates[i].tm_year > 9999 - 1900) return NAN;
    }
    if (op == PV_OP_YEAR) return dates[0].tm_year + 1900;
    if (op == PV_OP_MONTH) return dates[0].tm_mon + 1;
    if (op == PV_OP_WEEKDAY) return dates[0].tm_wday ? dates[0].tm_wday : 7;
    int years = ((dates[1].tm_year - dates[0].tm_year) * 10000 +
                 (dates[1].tm_mon - dates[0].tm_mon) * 100 + dates[1].tm_mday - dates[0].tm_mday) /
                10000;
    return b < a ? -years : years;
}

static double months_on(double days, double months) {
    if (isnan(from_dates(PV_OP_YEAR, days, days)) || fabs(months) > 1e6) return NAN;
    struct tm date;
    gmtime_r(&(time_t){(time_t)floor(days) * 86400}, &date);
    date.tm_mon += (int)floor(months);
    struct tm last = date;
    last.tm_mon++;
    last.tm_mday = 0;
    double later = fmin((double)timegm(&date), (double)timegm(&last)) / 86400;
    return isnan(from_dates(PV_OP_YEAR, later, later)) ? NAN : later;
}

static double from_numbers(point *at, const pv_node *node, double a, double b) {
    const pv_program *program = at->program;
    switch (node->op) {
    case PV_OP_NOT: return !a;
    case PV_OP_AND: return a && b;
    case PV_OP_OR: return a || b;
    case PV_OP_KNOWN: return 1;
    case PV_OP_LESS: return a < b;
    case PV_OP_AT_MOST: return a <= b;
    case PV_OP_EQUAL: return a == b;
    case PV_OP_UNEQUAL: return a != b;
    case PV_OP_IN_SET: return pv_set_has(&program->sets[node->refs[0]], a);
    case PV_OP_ADD: return a + b;
    case PV_OP_SUBTRACT: return a - b;
    case PV_OP_MULTIPLY: return a * b;
    case PV_OP_DIVIDE: return a / b;
    case PV_OP_MIN: return fmin(a, b);
    case PV_OP_MAX: return fmax(a, b);
    case PV_OP_NEGATE: return -a;
    case PV_OP_ABS: return fabs(a);
    case PV_OP_FLOOR: return floor(a);
    case PV_OP_CEIL: return ceil(a);
    case PV_OP_ROUND: return round(a);
    case PV_OP_SQRT: return sqrt(a);
    case PV_OP_LOG: return log(a);
    case PV_OP_EXP: return exp(a);
    case PV_OP_ADD_MONTHS: return months_on(a, b);
    case PV_OP_FIND: return find(at, node, NULL, a);
    case PV_OP_FIELD:
        return a < 0 ? NAN
                     : program->lookups[node->refs[0]].fields[node->refs[1]].numbers[(size_t)a];
    default: return from_dates(node->op, a, b);
    }
}

static double number_of(point *at, pv_node_id id) {
    const pv_node *node = &at->program->nodes[id];
    switch (node->op) {
    case PV_OP_FALSE: return 0;
    case PV_OP_TRUE: return 1;
    case PV_OP_NUMBER: return node->number;
    case PV_OP_LABEL: return (double)at->label;
    case PV_OP_ROW: return (double)at->table_rows[node->refs[0]];
    case PV_OP_INPUT: return at->rows->numbers[node->refs[0]][at->row][0];
    case PV_OP_SELECT: return number_of(at, node->args[number_of(at, node->args[0]) ? 1 : 2]);
    case PV_OP_VECTOR_MIN:
    case PV_OP_VECTOR_MAX: {
        const double *cell = at->rows->numbers[DRAWN_VECTOR][at->row];
        return isnan(cell[0] + cell[1])
                   ? NAN
                   : (node->op == PV_OP_VECTOR_MIN ? fmin : fmax)(cell[0], cell[1]);
    }
    case PV_OP_ANY_ROW:
        for (size_t row = 0; row < at->program->lookups[node->refs[1]].rows; row++) {
            at->table_rows[node->refs[0]] = row;
            if (number_of(at, node->args[0])) return 1;
        }
        return 0;
    default: break;
    }
    if (at->program->nodes[node->args[0]].type >= PV_TYPE_TEXT) return from_text(at, node);
    double a = number_of(at, node->args[0]),
           b = pv_ops[node->op].arity > 1 ? number_of(at, node->args[1]) : a;
    if (isnan(a) || isnan(b)) return node->type == PV_TYPE_BOOL ? 0 : NAN;
    double result = from_numbers(at, node, a, b);
    return isfinite(result) ? result : NAN;
}

bool naive_holds(const pv_program *program, const drawn_rows *rows, pv_node_id condition,
                 size_t row, size_t label) {
    point at = {.program = program, .rows = rows, .row = row, .label = label};
    bool holds = number_of(&at, condition) != 0;
    pv_arena_free(&at.arena);
    return holds;
}
