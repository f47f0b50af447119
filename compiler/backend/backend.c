// Makes shared objects for users, and rules that run on one engine or the other.
#include "compiler/backend/backend.h"

#include <string.h>

#include "compiler/backend/emitter.h"
#include "compiler/compile.h"
#include "compiler/prove/prove.h"
#include "runtime/rules/loaded.h"

pv_status pv_backend_build(const pv_program *program, bool as_c, pv_buffer *out, pv_error *err) {
    pv_program *migrated = NULL;
    // Rules of format 1 hold their files whole, and none of that may be passed on.
    if (program->sources.verbatim) PV_TRY(pv_compile_stored(program, NULL, NULL, &migrated, err));
    if (migrated) program = migrated;
    pv_status status = as_c ? pv_emit(program, NULL, out, &(pv_needs){0}, err)
                            : pv_toolchain_build(program, pv_temporary_folder(), NULL, out, err);
    pv_program_free(migrated);
    return status;
}

static pv_status start_engine(pv_program *program, pv_engine engine, const pv_job *job,
                              pv_rules **out, pv_error *err) {
    if (engine == PV_ENGINE_INTERPRET) return pv_rules_interpret(program, out, err);
    pv_status status = pv_cache_open(program, job, out, err);
    if (status == PV_OK) return PV_OK;
    bool could_not_build =
        status == PV_ERROR_MISSING || status == PV_ERROR_IO || status == PV_ERROR_FORMAT;
    if (engine == PV_ENGINE_COMPILE || !could_not_build) {
        pv_program_free(program);
        return status;
    }
    // Having no compiler is ordinary; one that fails is worth a word.
    if (status != PV_ERROR_MISSING) {
        pv_job_remark(job, PV_LEVEL_NOTE,
                      "using the interpreter, which gives the same results: %.*s",
                      (int)strcspn(err->message, "\n"), err->message);
    }
    return pv_rules_interpret(program, out, err);
}

// Rules with a refuted `test` say something other than their author meant, so they decide nothing.
static pv_status prove_tests(const pv_rules *rules, const pv_job *job, pv_error *err) {
    pv_diagnostics found = {0};
    pv_check_report report;
    pv_status status =
        pv_check(rules, &(pv_prove_options){.claims_only = true}, job, &found, &report, err);
    for (size_t i = 0; status == PV_OK && i < found.count; i++) {
        const pv_diagnostic *entry = &found.items[i];
        if (entry->level != PV_LEVEL_ERROR) continue;
        status = pv_fail(err, PV_ERROR_RULES,
                         "%s:%u:%u: %s; `check` shows such a row, so that you can mend the rules "
                         "or the test",
                         entry->file, entry->line, entry->column, entry->message);
    }
    pv_check_report_free(&report);
    pv_diagnostics_free(&found);
    if (status == PV_OK && rules->descriptor) pv_cache_note_tests_passed(rules->descriptor);
    if (status != PV_ERROR_MISSING) return status;
    pv_job_remark(job, PV_LEVEL_WARNING, "the rules' tests were not tried: %s", err->message);
    return PV_OK;
}

static pv_status prove_orders(const pv_rules *rules, const pv_job *job, pv_error *err) {
    pv_diagnostics found = {0};
    pv_check_report report;
    pv_prove_options options = {.time_limit = 60, .orders_only = true};
    pv_status status = pv_check(rules, &options, job, &found, &report, err);
    if (status == PV_ERROR_MISSING) pv_error_prefix(err, "the label's order needs a proof: ");
    if (status == PV_OK && found.count) {
        const pv_diagnostic *entry = found.items;
        status = pv_fail(err, PV_ERROR_RULES, "%s:%u:%u: %s", entry->file, entry->line,
                         entry->column, entry->message);
    }
    pv_check_report_free(&report);
    pv_diagnostics_free(&found);
    return status;
}

pv_status pv_backend_load(const char *path, pv_rules **out, pv_error *err) {
    PV_TRY(pv_rules_load(path, out, err));
    (*out)->prove_orders = prove_orders;
    return PV_OK;
}

pv_status pv_backend_open(pv_program *program, pv_engine engine, const pv_job *job, pv_rules **out,
                          pv_error *err) {
    PV_TRY(start_engine(program, engine, job, out, err));
    if (program->untested) (*out)->prove_tests = prove_tests;
    (*out)->prove_orders = prove_orders;
    return PV_OK;
}
