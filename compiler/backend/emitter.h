// What the parts of the backend share.
#ifndef PV_BACKEND_EMITTER_H
#define PV_BACKEND_EMITTER_H

#include "compiler/backend/literals.h"
#include "runtime/base/job.h"
#include "runtime/rules/plan/plan.h"
#include "runtime/rules/rules.h"

// Which parts of the machine, and so which libraries, the rules need.
typedef struct pv_needs {
    bool steps, rows, patterns, codes, vectors, marks, utf8proc;
    bool kernel_alone; // It makes the whole mask, and checks every input.
} pv_needs;

// The test that an input is below a number, or if `inclusive` at most that.
typedef struct pv_coded_threshold {
    uint32_t input;
    bool inclusive;
    double number;
} pv_coded_threshold;

typedef struct pv_emitter {
    const pv_program *program;
    const pv_planned *planned;
    pv_buffer *out;
    const char *folder; // for large arrays, as files that the source includes; or NULL
    size_t files;
    pv_status status; // of writing those
    pv_error *err;
    pv_arena arena;
    uint32_t *coded, *tabled; // the steps that become code, and those that stay data
    size_t coded_count, tabled_count;
    bool *loaded;    // for each input, whether the code reads it
    bool checks_all; // the inputs that need a check
    pv_coded_threshold
        *thresholds; // in order; none unless the code is all of comparisons with them
    size_t threshold_count;
    pv_needs needs;
} pv_emitter;

// emit.c. With a folder, the source builds only while the files that this puts there remain.
pv_status pv_emit(const pv_program *program, const char *folder, pv_buffer *out, pv_needs *needs,
                  pv_error *err);

// literals.c
#define pv_emitf(self, ...) pv_buffer_printf((self)->out, __VA_ARGS__)
#define PV_END_LINE " \\\n    " // within a macro
// Defines `name`, a pointer to constant bytes that are aligned for any type and end with a NUL.
// `section` may be NULL.
void pv_emit_bytes(pv_emitter *self, const char *name, const char *section, pv_text bytes);
// Defines `name`, an array of pv_text. Returns true if pv_unpack must fill it from name##_packed.
bool pv_emit_texts(pv_emitter *self, const char *name, const pv_text *texts, size_t count);

// support.c
void pv_emit_support(pv_emitter *self);
void pv_emit_exports(pv_emitter *self);
// Changes when the support code does.
uint64_t pv_support_hash(void);

// kernel.c. The first fills `coded`, `tabled` and `loaded`.
void pv_choose_coded_steps(pv_emitter *self);
void pv_emit_kernel(pv_emitter *self);

// thresholds.c
void pv_list_thresholds(pv_emitter *self);
// A comparison, or a test for a known input, as embedded/thresholds.h makes it.
void pv_emit_on_bytes(pv_emitter *self, const pv_step *step);
// The prefetches that fall due at place `done` of `total` in the loop. The pass over the columns is
// its first half, and the rules are its second.
void pv_emit_fetches(pv_emitter *self, size_t done, size_t total);
void pv_emit_thresholds(pv_emitter *self);

// tables.c
pv_shown pv_c_op(uint32_t op);
void pv_emit_plan(pv_emitter *self);

// cache.c: compiled rules, kept by content in a folder that only this user can write.
// Loads the program's shared object, building it first if it is absent or damaged. Takes the
// program only on success.
pv_status pv_cache_open(pv_program *program, const pv_job *job, pv_rules **out, pv_error *err);
// Spares later runs of that entry the prover.
void pv_cache_note_tests_passed(const pv_descriptor *entry);

// toolchain.c
#define PV_WORK_PREFIX "proviso-build-"
// Appends a sealed shared object to `out`, working in a new folder under `parent`, which it
// removes. PV_ERROR_MISSING if there is no C compiler. `job` may be NULL.
pv_status pv_toolchain_build(const pv_program *program, const char *parent, const pv_job *job,
                             pv_buffer *out, pv_error *err);
// As pv_file_write, without waiting for the disk.
pv_status pv_write_work_file(const char *path, pv_text bytes, pv_error *err);
// Removes a folder and the files directly in it.
void pv_remove_folder(const char *path);
// TMPDIR, or /tmp.
const char *pv_temporary_folder(void);

#endif
