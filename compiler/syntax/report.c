// Reports each mistake in a rule file once.
#include "compiler/syntax/report.h"

static bool is_new_place(pv_reporter *reporter, pv_level level, pv_place place, const char *text) {
    // Mistakes about a whole file share a place, so their words tell them apart.
    uint64_t key[] = {level, place.file, place.offset,
                      place.line ? 0 : pv_hash(text, strlen(text))};
    size_t before = reporter->places.count;
    if (pv_names_add(&reporter->places, key, sizeof key) < 0) reporter->failed = true;
    return reporter->places.count > before;
}

void pv_report(pv_reporter *reporter, pv_level level, pv_place place, const char *format,
               va_list arguments) {
    reporter->mistakes += level == PV_LEVEL_ERROR;
    reporter->latest = NULL;
    if (reporter->stopped) return;
    if (reporter->call.line && reporter->sources->files[place.file].kind == PV_SOURCE_MODULE)
        place = reporter->call;
    pv_buffer message = {0};
    pv_buffer_vprintf(&message, format, arguments);
    const char *text = pv_buffer_string(&message);
    if (is_new_place(reporter, level, place, text)) {
        reporter->stopped = level == PV_LEVEL_ERROR && ++reporter->shown > PV_MAX_MISTAKES;
        if (reporter->stopped) text = "there are more mistakes; mend those above first";
        pv_diagnostic *added =
            pv_diagnostics_add(reporter->diagnostics, level, reporter->sources, place, "%s", text);
        reporter->failed |= !added;
        if (!reporter->stopped) reporter->latest = added;
    }
    reporter->failed |= message.failed;
    pv_buffer_free(&message);
}

bool pv_mistake(pv_reporter *reporter, pv_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pv_report(reporter, PV_LEVEL_ERROR, place, format, arguments);
    va_end(arguments);
    return false;
}

void pv_warn(pv_reporter *reporter, pv_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pv_report(reporter, PV_LEVEL_WARNING, place, format, arguments);
    va_end(arguments);
}

void pv_advise(pv_reporter *reporter, const char *format, ...) {
    if (!reporter->latest) return;
    va_list arguments;
    va_start(arguments, format);
    reporter->latest->hint = pv_arena_vprintf(&reporter->diagnostics->arena, format, arguments);
    va_end(arguments);
    reporter->failed |= !reporter->latest->hint;
}

void pv_suggest(pv_reporter *reporter, pv_suggestion suggestion) {
    if (suggestion.best.data)
        pv_advise(reporter, "did you mean `%s`?", pv_show_text(suggestion.best).text);
}
