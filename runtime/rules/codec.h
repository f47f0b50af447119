// A program as bytes, as compiled rules carry it.
#ifndef PV_RULES_CODEC_H
#define PV_RULES_CODEC_H

#include "runtime/rules/program.h"

enum { PV_PROGRAM_HEAD_SIZE = 32 };

// Finds damage, not forgery. Stored files hold its values, so they must never change.
uint64_t pv_checksum(pv_text bytes);

// Check `out->failed`.
void pv_program_encode(const pv_program *program, pv_buffer *out);

// The bytes may come from anyone: what this accepts is safe for every pass to read. Bytes past the
// program's own end are ignored. The caller frees `*out`.
pv_status pv_program_decode(pv_text bytes, pv_program **out, pv_error *err);

// Whether every reference is in range and every node well typed. Fills in derived members.
bool pv_program_validate(pv_program *program);

#endif
