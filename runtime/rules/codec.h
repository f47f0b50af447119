// A program as bytes, as models, shared objects and pickles hold it.
#ifndef PV_RULES_CODEC_H
#define PV_RULES_CODEC_H

#include "runtime/rules/program.h"

enum { PV_PROGRAM_HEAD_SIZE = 32 };

// Finds damage, not forgery. Stored files hold its values, so they must never change.
uint64_t pv_checksum(pv_text bytes);

// Check `out->failed`.
void pv_program_encode(const pv_program *program, pv_buffer *out);
// The same, noting in `starts` where in `out` the cells of each field of each table are.
void pv_program_encode_tables(const pv_program *program, pv_buffer *out, size_t *starts);

// How many bytes the program at the start takes, by its head; all of them if it has none.
size_t pv_program_encoded_size(pv_text bytes);

// The bytes may come from anyone: what this accepts is safe for every pass to read. Bytes past the
// program's own end are ignored. It takes every format, so see pv_program_is_lowered. The caller
// frees `*out`.
pv_status pv_program_decode(pv_text bytes, pv_program **out, pv_error *err);

// Notes the file that it was loaded from, for pv_sources_path. `path` may be NULL.
pv_status pv_program_set_home(pv_program *program, const char *path, pv_error *err);

// Just what would be stored and loaded again. The caller frees `*out`.
pv_status pv_program_copy(const pv_program *program, pv_program **out, pv_error *err);

// Whether every reference is in range and every node well typed. Fills in derived members.
bool pv_program_validate(pv_program *program);

#endif
