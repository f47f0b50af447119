// Everything that a program was compiled from, so that a model or shared object stands alone.
#ifndef PV_RULES_SOURCES_H
#define PV_RULES_SOURCES_H

#include "runtime/base/buffer.h"

typedef enum pv_source_kind { PV_SOURCE_RULES, PV_SOURCE_MODULE, PV_SOURCE_TABLE } pv_source_kind;

typedef struct pv_source_file {
    pv_source_kind kind;
    // The first file's path as the user gave it, a module's name, or for the rest the path from
    // the first file's folder.
    const char *name;
    pv_text content; // as on disk
} pv_source_file;

// Starts as {0}.
typedef struct pv_sources {
    pv_arena arena;
    pv_source_file *files; // the first is the one that the user named
    size_t file_count;
    const char **settings; // each NAME=VALUE, as given to --set
    size_t setting_count;
} pv_sources;

// A SHA-256 in hexadecimal.
typedef struct pv_fingerprint {
    char text[65];
} pv_fingerprint;

// Both copy their arguments, and return false when memory runs out.
bool pv_sources_add_file(pv_sources *sources, pv_source_kind kind, const char *name,
                         pv_text content);
bool pv_sources_add_setting(pv_sources *sources, const char *setting);

// Covers the contents and settings, but not the first file's name or the settings' order.
pv_fingerprint pv_sources_fingerprint(const pv_sources *sources);

// A path that a rule file gave, as seen from the working folder. NULL when memory runs out.
const char *pv_sources_path(const pv_sources *sources, const char *name, pv_arena *arena);

void pv_sources_encode(const pv_sources *sources, pv_buffer *out);
// Afterwards check `cursor->failed` for damage and `sources->arena.failed` for memory.
void pv_sources_decode(pv_cursor *cursor, pv_sources *sources);
void pv_sources_free(pv_sources *sources);

#endif
