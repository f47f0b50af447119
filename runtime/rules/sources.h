// What a program was compiled from: enough to show it, and to compile it again with other params.
#ifndef PV_RULES_SOURCES_H
#define PV_RULES_SOURCES_H

#include "runtime/base/buffer.h"

typedef enum pv_source_kind {
    PV_SOURCE_RULES,
    PV_SOURCE_MODULE,
    PV_SOURCE_TABLE,
    // A table after `decide`. Its `content` has a line for each row. A place in it has the sheet's
    // row and column, or column 0 for a whole row.
    PV_SOURCE_DECISIONS,
} pv_source_kind;

typedef struct pv_source_file {
    pv_source_kind kind;
    // The first file's path as the user gave it, a module's name, or for the rest the path from
    // the first file's folder.
    const char *name;
    const char *stored_name; // for all that may be passed on to others: never an absolute path
    const char *path;        // where it was read, or NULL if that was not from the disk
    // Once compiled, rules have lost their comments, and a table's cells are only in the program.
    pv_text content;
    size_t size;       // of a table's file
    const char *sheet; // of decisions from a workbook, or NULL
} pv_source_file;

// Ways in which the language once differed. Stored rules keep those that they were written under.
enum {
    PV_FORMER_SPACES = 1,   // within a text, each kind of space equals only itself
    PV_FORMER_PATTERNS = 2, // a pattern is not normalised, and its `.` stops at a line break
    PV_FORMER_SUMS = 4,     // computed amounts are compared bit for bit
    PV_FORMER_TABLES = 8,   // how a table's cells are typed and split
    PV_FORMER_CHECKS = 16,  // what has since become a mistake, or a refuted test, stops nothing
    PV_FORMER_LISTS = 32,   // a null or blank list is empty, even where it is optional
};

// A SHA-256 in hexadecimal.
typedef struct pv_fingerprint {
    char text[65];
} pv_fingerprint;

// Starts as {0}.
typedef struct pv_sources {
    pv_arena arena;
    pv_source_file *files; // the first is the one that the user named
    size_t file_count;
    const char **settings; // each NAME=VALUE, as given to --set
    size_t setting_count;
    uint32_t former;          // PV_FORMER_SPACES and the like
    bool verbatim;            // the files are whole: comments, and each table as UTF-8 text
    pv_fingerprint inherited; // what an earlier format called these rules, or empty
    const char *home;         // the file that they were loaded from, or NULL
} pv_sources;

// Both copy their arguments, and return false when memory runs out.
bool pv_sources_add_file(pv_sources *sources, pv_source_kind kind, const char *name,
                         pv_text content);
bool pv_sources_add_setting(pv_sources *sources, const char *setting);

// A path that a rule file gave, as seen from the working folder. NULL when memory runs out.
const char *pv_sources_path(const pv_sources *sources, const char *name, pv_arena *arena);

// The end of `path` that may be stored: all of a relative one, and the last part of any other.
const char *pv_path_to_store(const char *path);

void pv_sources_free(pv_sources *sources);

#endif
