// The ledger's tables and queries, on SQLite, which is loaded on first use.
#include "runtime/ledger/store.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <unistd.h>

#include "runtime/base/library.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

#define APPLICATION 1347832903 // "PVLG"
#define FORMAT 1
#define SPELT(number) #number
#define SPELL(number) SPELT(number)
#define STAMP "PRAGMA application_id = " SPELL(APPLICATION) "; PRAGMA user_version = " SPELL(FORMAT)

enum { LONGEST_WAIT_SECONDS = 60 };

// clang-format off
#define FUNCTIONS(X) \
    X(open_v2) X(close_v2) X(busy_handler) X(exec) X(errmsg) X(system_errno) X(prepare_v2) \
    X(reset) X(step) X(finalize) X(bind_text64) X(bind_blob64) X(bind_int64) X(bind_double) \
    X(column_text) X(column_bytes) X(column_double)
// clang-format on
#define MEMBER(name) __typeof__ (&sqlite3_##name)(name);
#define SYMBOL(name) {"sqlite3_" #name, offsetof(sqlite, name)},

typedef struct sqlite {
    FUNCTIONS(MEMBER)
} sqlite;

// `totals` and `held` only repeat what `decisions` holds, under the one row of `rules` that has a
// `counted_by`.
static const char schema[] =
    "CREATE TABLE rules (number INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, "
    "file TEXT NOT NULL, statements TEXT NOT NULL, columns TEXT NOT NULL, "
    "first_used TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, counted_by TEXT);"
    "CREATE TABLE decisions (id TEXT NOT NULL PRIMARY KEY, prediction TEXT NOT NULL, "
    "moved_by TEXT NOT NULL, cells TEXT NOT NULL, rules INTEGER NOT NULL REFERENCES rules, "
    "decided TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP);"
    "CREATE TABLE totals (statement INTEGER, key BLOB, total REAL, remainder REAL, size REAL, "
    "PRIMARY KEY (statement, key)) WITHOUT ROWID;"
    "CREATE TABLE held (statement INTEGER, key BLOB, label INTEGER, "
    "PRIMARY KEY (statement, key, label)) WITHOUT ROWID;" STAMP;

enum { IDENTIFY = PV_QUERY_COUNT };

static const char *const queries[] = {
    [PV_FIND_RULES] = "SELECT number, counted_by, columns FROM rules WHERE fingerprint = ?",
    [PV_ADD_RULES] = "INSERT INTO rules (fingerprint, file, statements, columns) VALUES (?,?,?,?)",
    [PV_MARK_COUNTED] = "UPDATE rules SET counted_by = ? WHERE number = ?",
    [PV_LIST_RULES] = "SELECT file, first_used, columns FROM rules "
                      "WHERE number IN (SELECT rules FROM decisions)",
    [PV_FIND_DECISION] =
        "SELECT prediction, moved_by, cells, rules, decided FROM decisions WHERE id = ?",
    [PV_ADD_DECISION] = "INSERT INTO decisions (id, prediction, moved_by, cells, rules) "
                        "VALUES (?,?,?,?,?)",
    [PV_LIST_DECISIONS] = "SELECT prediction, cells FROM decisions",
    [PV_FIND_TOTAL] = "SELECT total, remainder, size FROM totals WHERE statement = ? AND key = ?",
    [PV_SET_TOTAL] = "REPLACE INTO totals VALUES (?,?,?,?,?)",
    [PV_LIST_HELD] = "SELECT label FROM held WHERE statement = ? AND key = ?",
    [PV_ADD_HELD] = "REPLACE INTO held VALUES (?,?,?)",
    [IDENTIFY] = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                 "FROM pragma_application_id, pragma_user_version",
};

struct pv_store {
    sqlite sql;
    sqlite3 *file;
    sqlite3_stmt *prepared[PV_COUNT(queries)];
    const char *path;
    const pv_job *job;
    double waiting_since;
    bool cancelled;
};

static pv_status check(const pv_store *self, int code, pv_error *err) {
    int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? self->sql.system_errno(self->file) : 0;
    switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return PV_OK;
    case SQLITE_NOMEM: return pv_fail_memory(err);
    case SQLITE_BUSY:
        if (self->cancelled) return pv_fail(err, PV_ERROR_CANCELLED, "cancelled");
        return pv_fail(err, PV_ERROR_IO,
                       "another program has held the ledger %s for %d s, so nothing was decided",
                       self->path, LONGEST_WAIT_SECONDS);
    case SQLITE_NOTADB: return pv_fail(err, PV_ERROR_FORMAT, "%s is not a ledger", self->path);
    case SQLITE_ERROR:
    case SQLITE_CORRUPT:
        return pv_fail(err, PV_ERROR_FORMAT, "the ledger %s is damaged: %s", self->path,
                       self->sql.errmsg(self->file));
    default:
        return pv_fail(err, PV_ERROR_IO, "cannot write the ledger %s, so nothing was decided: %s",
                       self->path, cause ? strerror(cause) : self->sql.errmsg(self->file));
    }
}

static pv_status run(pv_store *self, const char *script, pv_error *err) {
    for (size_t i = 0; i < PV_COUNT(queries); i++) self->sql.reset(self->prepared[i]);
    return check(self, self->sql.exec(self->file, script, NULL, NULL, NULL), err);
}

// SQLite's own waits grow longer, so under load the one that has waited longest would starve.
static int wait_for_file(void *context, int earlier_tries) {
    pv_store *self = context;
    if (!earlier_tries) self->waiting_since = pv_now();
    usleep(500);
    self->cancelled = earlier_tries % 256 == 255 &&
                      pv_job_progress(self->job, &(pv_error){0}, "waiting for the ledger", -1, "%s",
                                      self->path) != PV_OK;
    return !self->cancelled && pv_now() - self->waiting_since < LONGEST_WAIT_SECONDS;
}

static pv_status identify(pv_store *self, bool may_make, pv_error *err) {
    pv_query query = (pv_query)IDENTIFY;
    PV_TRY(pv_store_ask(self, query, NULL, err, ""));
    double application = pv_store_number(self, query, 0), format = pv_store_number(self, query, 1);
    if (application == 0 && pv_store_number(self, query, 2) == 0) {
        if (!may_make)
            return pv_fail(err, PV_ERROR_IO,
                           "the ledger %s has been emptied, so nothing was decided", self->path);
        pv_job_remark(self->job, PV_LEVEL_NOTE,
                      "the ledger %s is new, so its limits start from nothing", self->path);
        return run(self, schema, err);
    }
    if (application != APPLICATION)
        return pv_fail(err, PV_ERROR_FORMAT, "%s is another program's database, not a ledger",
                       self->path);
    if (format == FORMAT) return PV_OK;
    return pv_fail(err, PV_ERROR_FORMAT,
                   "the ledger %s has format %.0f, from a newer release; this one reads format %d",
                   self->path, format, FORMAT);
}

pv_status pv_store_begin(const char *path, pv_access how, const pv_job *job, pv_store **out,
                         pv_error *err) {
    static const char *const files[] = {"libsqlite3.so.0", NULL};
    static const pv_imported symbols[] = {FUNCTIONS(SYMBOL)};
    static const pv_library library = {"a ledger", "libsqlite3-0", files, symbols,
                                       PV_COUNT(symbols)};
    pv_store *self = *out = pv_alloc(1, sizeof *self);
    if (!self) return pv_fail_memory(err);
    self->path = path;
    self->job = job;
    PV_TRY(pv_library_load(&library, &self->sql, err));
    // To SQLite, the names "", ":memory:" and "file:..." mean ledgers that would not last.
    pv_buffer name = {0};
    pv_buffer_printf(&name, "%s%s", *path == '/' ? "" : "./", path);
    int flags = SQLITE_OPEN_READWRITE;
    if (how == PV_ACCESS_MAKE) flags |= SQLITE_OPEN_CREATE;
    if (how == PV_ACCESS_TRY && access(path, F_OK) != 0 && errno == ENOENT)
        flags |= SQLITE_OPEN_MEMORY;
    int code = name.failed ? SQLITE_NOMEM : self->sql.open_v2(name.data, &self->file, flags, NULL);
    pv_buffer_free(&name);
    PV_TRY(check(self, code, err));
    self->sql.busy_handler(self->file, wait_for_file, self);
    // With a rollback journal the one file is whole between calls. EXTRA syncs its folder too.
    PV_TRY(run(self, "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE", err));
    return identify(self, how != PV_ACCESS_EXISTING, err);
}

pv_status pv_store_commit(pv_store *store, pv_error *err) {
    return run(store, "COMMIT", err);
}

void pv_store_free(pv_store *store) {
    if (store && store->file) {
        for (size_t i = 0; i < PV_COUNT(queries); i++) store->sql.finalize(store->prepared[i]);
        store->sql.close_v2(store->file);
    }
    free(store);
}

static int bind(const sqlite *sql, sqlite3_stmt *statement, int at, char type, va_list *values) {
    if (type == 'i') return sql->bind_int64(statement, at, va_arg(*values, int64_t));
    if (type == 'd') return sql->bind_double(statement, at, va_arg(*values, double));
    pv_text text = va_arg(*values, pv_text);
    if (!text.data) text.data = ""; // or else it would be a null
    return type == 'b'
               ? sql->bind_blob64(statement, at, text.data, text.size, SQLITE_STATIC)
               : sql->bind_text64(statement, at, text.data, text.size, SQLITE_STATIC, SQLITE_UTF8);
}

pv_status pv_store_ask(pv_store *store, pv_query query, bool *found, pv_error *err,
                       const char *types, ...) {
    sqlite3_stmt **statement = &store->prepared[query];
    int code = *statement ? store->sql.reset(*statement)
                          : store->sql.prepare_v2(store->file, queries[query], -1, statement, NULL);
    va_list values;
    va_start(values, types);
    for (int i = 0; types[i] && code == SQLITE_OK; i++)
        code = bind(&store->sql, *statement, i + 1, types[i], &values);
    va_end(values);
    PV_TRY(check(store, code, err));
    return pv_store_next(store, query, found, err);
}

pv_status pv_store_next(pv_store *store, pv_query query, bool *found, pv_error *err) {
    int code = store->sql.step(store->prepared[query]);
    if (found) *found = code == SQLITE_ROW;
    return check(store, code, err);
}

pv_text pv_store_text(const pv_store *store, pv_query query, int column) {
    const char *text = (const char *)store->sql.column_text(store->prepared[query], column);
    if (!text) return pv_text_of("");
    return (pv_text){text, (size_t)store->sql.column_bytes(store->prepared[query], column)};
}

double pv_store_number(const pv_store *store, pv_query query, int column) {
    return store->sql.column_double(store->prepared[query], column);
}

pv_status pv_store_forget_totals(pv_store *store, pv_error *err) {
    return run(store, "DELETE FROM totals; DELETE FROM held; UPDATE rules SET counted_by = NULL",
               err);
}
