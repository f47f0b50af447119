// What commands put on the screen: progress, remarks, a result's members, and tables.
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include <utf8proc.h>

#include "cli/cli.h"

enum { BAR_WIDTH = 20, MOST_COLUMNS = 16 };

// The terminal is one for the whole process, and so is its state.
static bool line_is_drawn;
static double next_draw;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool cli_has_colour(void) {
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

void cli_progress_clear(void) {
    if (line_is_drawn) fputs("\r\033[K", stderr);
    line_is_drawn = false;
}

static void draw(void *context, const char *stage, double done, const char *detail) {
    (void)context;
    if (now() < next_draw) return;
    next_draw = now() + 0.1;
    char line[640], bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < done * BAR_WIDTH ? '=' : ' ';
    if (done < 0)
        snprintf(line, sizeof line, "%s: %s", stage, detail);
    else
        snprintf(line, sizeof line, "%s [%s] %3.0f%%  %s", stage, bar, 100 * done, detail);
    struct winsize window;
    bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", sized ? window.ws_col - 1 : 79, line);
    line_is_drawn = true;
}

void cli_print_remark(const char *level, const char *message) {
    const char *tint = *level == 'e' ? "\033[1;31m" : *level == 'w' ? "\033[1;33m" : "\033[1;36m";
    bool colour = cli_has_colour();
    cli_progress_clear();
    fflush(stdout);
    fprintf(stderr, "proviso: %s%s:%s %s\n", colour ? tint : "", level, colour ? "\033[0m" : "",
            message);
}

static void remark(void *context, const char *level, const char *message, const char *shown) {
    cli_call *call = context;
    if (call->quiet && strcmp(level, "note") == 0) return;
    call->reported |= shown && strcmp(level, "error") == 0;
    cli_progress_clear();
    if (shown)
        fputs(shown, stderr);
    else
        cli_print_remark(level, message);
}

void cli_listen(cli_call *call) {
    pv_options_on_remark(call->options, remark, call);
    if (call->quiet || !isatty(STDERR_FILENO)) return;
    pv_options_on_progress(call->options, draw, NULL);
    next_draw = now() + 0.2; // A quick job shows none.
}

void cli_say(const cli_call *call, const char *format, ...) {
    if (call->quiet) return;
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

pv_shown cli_string(const json_t *string) {
    return pv_show_text((pv_text){json_string_value(string), json_string_length(string)});
}

pv_shown cli_text(const json_t *object, const char *key) {
    return cli_string(json_object_get(object, key));
}

double cli_number(const json_t *object, const char *key) {
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

uint64_t cli_count(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

bool cli_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

pv_shown cli_percent(double share) {
    pv_shown shown = {"-"};
    if (!isnan(share)) snprintf(shown.text, sizeof shown.text, "%.2f%%", 100 * share);
    return shown;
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
        printf("%s%s", i ? ", " : "", cli_string(json_array_get(strings, i)).text);
    if (count > most) printf(" and %s more", pv_show_count(count - most).text);
}

void cli_grid_add(cli_grid *grid, const char *format, ...) {
    enum { MOST_ADDED = 2048 }; // Each piece of users' text is cut far shorter.
    char *text = realloc(grid->text, grid->size + MOST_ADDED);
    grid->failed |= !text;
    if (!text) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + grid->size, MOST_ADDED, format, arguments);
    va_end(arguments);
    grid->text = text;
    grid->size += strlen(text + grid->size);
}

static int screen_width(const char *text, const char *end) {
    int width = 0;
    while (text < end) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &point);
        width += size > 0 ? utf8proc_charwidth(point) : 1;
        text += size > 0 ? size : 1;
    }
    return width;
}

static bool is_figure(const char *cell, const char *end) {
    const char *unit = cell + strspn(cell, "0123456789.,-+e% ");
    return unit == end || (unit > cell && unit + 1 == end && *unit == 's');
}

pv_status cli_grid_print(cli_grid *grid, FILE *stream, pv_error *err) {
    int widths[MOST_COLUMNS] = {0};
    bool has_words[MOST_COLUMNS] = {0};
    for (int printing = 0; printing < 2 && !grid->failed; printing++) {
        int column = 0, owed = 0; // spaces, printed only if something follows them
        bool heading = true;
        for (const char *cell = grid->text, *end; (end = strpbrk(cell, "\t\n")); cell = end + 1) {
            int width = screen_width(cell, end);
            if (width > widths[column]) widths[column] = width;
            has_words[column] |= !heading && !is_figure(cell, end);
            int padding = widths[column] - width, before = has_words[column] ? 0 : padding;
            if (printing && end > cell)
                fprintf(stream, "%*s%.*s", owed + before, "", (int)(end - cell), cell);
            owed = (end > cell ? padding - before : owed + padding) + 2;
            column += column + 1 < MOST_COLUMNS;
            if (*end == '\t') continue;
            if (printing) fputc('\n', stream);
            column = owed = 0;
            heading = false;
        }
    }
    free(grid->text);
    return grid->failed ? cli_fail_memory(err) : PV_OK;
}
