#include "cli/show.h"

#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>

#include "cli/progress.h"
#include "runtime/base/text.h"

bool cli_has_colour(FILE *stream) {
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

void cli_say(const cli_call *call, const char *format, ...) {
    if (call->quiet) return;
    cli_progress_clear();
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

pv_status cli_print_json(json_t *object, pv_error *err) {
    char *text = object ? json_dumps(object, JSON_INDENT(2)) : NULL;
    json_decref(object);
    if (!text) return pv_fail_memory(err);
    cli_progress_clear();
    puts(text);
    free(text);
    return PV_OK;
}

pv_shown cli_json_text(const json_t *string) {
    return pv_show_text((pv_text){json_string_value(string), json_string_length(string)});
}

void cli_print_flowed(const json_t *string) {
    const unsigned char *text = (const unsigned char *)json_string_value(string);
    for (size_t at = 0; at < json_string_length(string); at++) {
        if (text[at] > ' ')
            putchar(text[at]);
        else if (at == 0 || text[at - 1] > ' ')
            putchar(' ');
    }
}

void cli_print_list(const json_t *strings, size_t most) {
    size_t count = json_array_size(strings);
    for (size_t i = 0; i < count && i < most; i++)
        printf("%s%s", i ? ", " : "", cli_json_text(json_array_get(strings, i)).text);
    if (count > most) printf(" and %s more", pv_show_count(count - most).text);
}

void cli_grid_add(cli_grid *grid, const char *format, ...) {
    const char **cell = PV_PUSH(&grid->arena, grid->cells, grid->cell_count);
    if (!cell) return;
    va_list arguments;
    va_start(arguments, format);
    *cell = pv_arena_vprintf(&grid->arena, format, arguments);
    va_end(arguments);
}

static size_t screen_width(const char *text) {
    size_t width = 0;
    while (*text) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &point);
        width += size > 0 ? (size_t)utf8proc_charwidth(point) : 1;
        text += size > 0 ? size : 1;
    }
    return width;
}

static bool is_figure(const char *cell) {
    const char *unit = cell + strspn(cell, "0123456789.,-+e% ");
    return !*unit || (unit > cell && (strcmp(unit, "s") == 0 || strcmp(unit, "ms") == 0));
}

typedef struct column_layout {
    size_t width;
    bool has_words;
} column_layout;

static void print_grid_row(const char *const *cells, size_t count, const column_layout *layout,
                           FILE *stream) {
    size_t owed = 0; // spaces, printed only if something follows them
    for (size_t column = 0; column < count; column++, owed += 2) {
        size_t padding = layout[column].width - screen_width(cells[column]);
        if (!layout[column].has_words) owed += padding;
        if (*cells[column]) {
            fprintf(stream, "%*s%s", (int)owed, "", cells[column]);
            owed = 0;
        }
        if (layout[column].has_words) owed += padding;
    }
    fputc('\n', stream);
}

pv_status cli_grid_print(cli_grid *grid, FILE *stream, pv_error *err) {
    column_layout *layout = PV_NEW(&grid->arena, column_layout, grid->columns);
    bool failed = grid->arena.failed;
    for (size_t i = 0; !failed && i < grid->cell_count; i++) {
        column_layout *column = &layout[i % grid->columns];
        size_t width = screen_width(grid->cells[i]);
        if (width > column->width) column->width = width;
        column->has_words |= i >= grid->columns && !is_figure(grid->cells[i]);
    }
    cli_progress_clear();
    for (size_t i = 0; !failed && i + grid->columns <= grid->cell_count; i += grid->columns)
        print_grid_row(grid->cells + i, grid->columns, layout, stream);
    pv_arena_free(&grid->arena);
    return failed ? pv_fail_memory(err) : PV_OK;
}
