// What the parts of the C emitter share. Users' text reaches the output only through
// literals.c, which escapes it.
#ifndef PV_BACKEND_EMITTER_H
#define PV_BACKEND_EMITTER_H

#include "runtime/rules/plan/plan.h"

// Which parts of the machine, and so which libraries, the rules need.
typedef struct pv_needs {
    bool steps, rows, patterns, utf8proc;
} pv_needs;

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
    pv_needs needs;
} pv_emitter;

// emit.c. With a folder, the source builds only while the files that this puts there remain.
pv_status pv_emit(const pv_program *program, const char *folder, pv_buffer *out, pv_needs *needs,
                  pv_error *err);

// literals.c
#define pv_emitf(self, ...) pv_buffer_printf((self)->out, __VA_ARGS__)
void pv_emit_string(pv_emitter *self, pv_text text);
void pv_emit_string_in_macro(pv_emitter *self, pv_text text);
void pv_emit_number(pv_emitter *self, double number);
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

// kernel.c. The first fills `coded` and `tabled`.
void pv_choose_coded_steps(pv_emitter *self);
void pv_emit_kernel(pv_emitter *self);

// tables.c
void pv_emit_op(pv_emitter *self, uint32_t op);
void pv_emit_plan(pv_emitter *self);

#endif
