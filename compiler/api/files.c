// Reads a file of rules by its name, whatever kind it is, and tells of its mistakes.
#include "compiler/api/files.h"

#include <elf.h>

#include "compiler/compile.h"
#include "runtime/rules/codec.h"

// By name too, so that a damaged one is refused for what it is and not read as rule text.
bool pv_path_is_object(const char *path) {
    return pv_file_starts_with(path, ELFMAG, SELFMAG) || pv_path_ends_with(path, ".so");
}

bool pv_path_is_model(const char *path) {
    return pv_model_is_at(path) || pv_path_ends_with(path, ".pvm");
}

void pv_call_tell_diagnostics(pv_call *call, const pv_diagnostics *found) {
    pv_buffer shown = {0};
    for (pv_diagnostic *entry = found->items; entry && entry < found->items + found->count;
         entry++) {
        pv_buffer_clear(&shown);
        pv_diagnostics_render(&(pv_diagnostics){.items = entry, .count = 1},
                              call->options->audience == PV_FOR_TERMINAL, &shown);
        const char *line = pv_arena_printf(&call->arena, ":%u:%u", entry->line, entry->column);
        const char *message = pv_arena_printf(
            &call->arena, "%s%s: %s%s%s", entry->file, line && entry->line ? line : "",
            entry->message, entry->hint ? "; " : "", entry->hint ? entry->hint : "");
        call->arena.failed |= shown.failed;
        if (!call->arena.failed) pv_call_remark(call, entry->level, message, shown.data);
    }
    pv_buffer_free(&shown);
}

pv_status pv_call_end_with_mistakes(pv_call *call, pv_status status, pv_result **out,
                                    pv_error *err) {
    if (status != PV_ERROR_RULES) return pv_call_end(call, status, out, err);
    call->result->unmet = true;
    pv_options_respell(call->options->audience, err->message, sizeof err->message);
    PV_TRY(pv_call_end(call, PV_OK, out, err));
    return status;
}

pv_status pv_call_read_program(pv_call *call, const char *path, pv_diagnostics *found,
                               pv_program **out, pv_error *err) {
    pv_compile_options options = {call->options->settings, call->options->setting_count};
    pv_model *model = NULL;
    pv_program *stored = NULL;
    pv_status status;
    *out = NULL;
    if (pv_path_is_model(path)) {
        status = pv_model_read(path, &model, err);
        if (status == PV_OK)
            status = pv_compile_stored(pv_model_program(model), &options, found, out, err);
    } else if (!pv_path_is_object(path)) {
        status = pv_compile_file(path, &options, found, out, err);
    } else if (!options.setting_count) {
        status = pv_rules_inspect(path, out, err);
    } else if ((status = pv_rules_inspect(path, &stored, err)) == PV_OK) {
        status = pv_compile_stored(stored, &options, found, out, err);
    }
    pv_program_free(stored);
    pv_model_free(model);
    return status;
}

pv_engine pv_call_engine(const pv_call *call) {
    enum { SHORT_SECONDS = 20 };
    double limit = call->options->train.time_limit;
    bool hurried = call->options->engine == PV_ENGINE_AUTO && limit > 0 && limit < SHORT_SECONDS;
    return hurried ? PV_ENGINE_INTERPRET : (pv_engine)call->options->engine;
}
