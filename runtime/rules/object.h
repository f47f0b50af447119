// What the compiler and the runtime agree on about a shared object's file.
#ifndef PV_RULES_OBJECT_H
#define PV_RULES_OBJECT_H

#include "runtime/rules/rules.h"

// The ELF section that holds the encoded program.
#define PV_PROGRAM_SECTION ".proviso"

// Appends a checksum of the whole file, which loaders ignore and Proviso checks before it runs any
// code. A file that was built by hand, or stripped, has none.
void pv_object_seal(pv_buffer *file);

// Runs `program` on a sealed shared object, which must hold exactly the `encoded` bytes. Takes the
// program only on success.
pv_status pv_rules_attach(const char *path, pv_text encoded, pv_program *program, pv_rules **out,
                          pv_error *err);

#endif
