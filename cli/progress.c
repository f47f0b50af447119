#include "cli/progress.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/show.h"

enum { BAR_WIDTH = 20 };

// The terminal is one for the whole process, and so is its state.
static bool line_is_drawn;
static double next_draw;

void cli_progress_clear(void) {
    if (line_is_drawn) fputs("\r\033[K", stderr);
    line_is_drawn = false;
}

static bool draw(void *context, const char *stage, double done, const char *detail) {
    (void)context;
    if (pv_now() < next_draw) return true;
    next_draw = pv_now() + 0.1;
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
    return true;
}

void cli_print_remark(pv_level level, const char *message) {
    static const char *const tints[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};
    bool colour = cli_has_colour(stderr);
    cli_progress_clear();
    fflush(stdout);
    fprintf(stderr, "proviso: %s%s:%s %s\n", colour ? tints[level] : "", pv_level_name(level),
            colour ? "\033[0m" : "", message);
}

static void remark(void *context, pv_level level, const char *message) {
    const cli_call *call = context;
    if (level != PV_LEVEL_NOTE || !call->quiet) cli_print_remark(level, message);
}

void cli_progress_attach(cli_call *call) {
    call->job.context = call;
    call->job.remark = remark;
    bool rows_on_screen = (call->command->shared & CLI_WRITES_ROWS) && !cli_text(call, "-o") &&
                          !call->json && isatty(STDOUT_FILENO);
    if (call->quiet || rows_on_screen || !isatty(STDERR_FILENO)) return;
    call->job.progress = draw;
    next_draw = pv_now() + 0.2; // A quick job shows none.
}
