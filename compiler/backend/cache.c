// An entry is checked whole before any of it runs, and is replaced by renaming, so readers need no
// lock. The lock only spares processes from all building the same entry at once.
#include "compiler/backend/emitter.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/object.h"

enum { MOST_BYTES = 1 << 30, DAY = 24 * 60 * 60, UNUSED_DAYS = 30, WAIT_MICROSECONDS = 20000 };

// A bit of an entry's mode, so that it needs no file of its own and goes when the entry does.
enum { TESTS_PASSED = S_IXUSR };

#define ENTRY_PREFIX "rules-"

typedef struct cache {
    const pv_job *job;
    pv_program *program;
    pv_program bare; // without its sources, so that a file's name and folder make no difference
    pv_buffer encoded;
    uint64_t key;
    char folder[PATH_MAX], entry[PATH_MAX + 64];
} cache;

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    mkdir(path, 0700);
}

// Whoever can write there can have their code run by this user. In a place that all share, a link
// could be another's too.
static bool use_folder(cache *self, const char *start, const char *end, bool may_be_link) {
    if (snprintf(self->folder, sizeof self->folder, "%s%s", start, end) >= PATH_MAX) return false;
    struct stat about;
    if (access(self->folder, F_OK) != 0) make_folders(self->folder);
    if ((may_be_link ? stat : lstat)(self->folder, &about) != 0 || !S_ISDIR(about.st_mode))
        return false;
    if (about.st_uid == geteuid() && !(about.st_mode & (S_IWGRP | S_IWOTH))) return true;
    pv_job_remark(self->job, PV_LEVEL_WARNING,
                  "not caching compiled rules in %s, since another user can write there",
                  self->folder);
    return false;
}

static bool use_own_folder(cache *self) {
    const char *chosen = getenv("PROVISO_CACHE"), *caches = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    if (chosen && *chosen) return use_folder(self, chosen, "", true);
    if (caches && *caches == '/') return use_folder(self, caches, "/proviso", true);
    return home && *home == '/' && use_folder(self, home, "/.cache/proviso", true);
}

static bool use_temporary_folder(cache *self) {
    char name[40];
    snprintf(name, sizeof name, "/proviso-%ju", (uintmax_t)geteuid());
    return use_folder(self, pv_temporary_folder(), name, false);
}

static pv_status load_entry(cache *self, pv_rules **out, pv_error *err) {
    struct stat about;
    if (lstat(self->entry, &about) != 0 || about.st_uid != geteuid() || !S_ISREG(about.st_mode))
        return pv_fail(err, PV_ERROR_IO, "cannot use %s", self->entry);
    // Its age says when it was last used, to within a day.
    if (time(NULL) - about.st_mtime > DAY) utimensat(AT_FDCWD, self->entry, NULL, 0);
    pv_text encoded = {self->encoded.data, self->encoded.size};
    PV_TRY(pv_rules_attach(self->entry, encoded, self->program, out, err));
    if (about.st_mode & TESTS_PASSED) self->program->untested = false;
    return PV_OK;
}

void pv_cache_note_tests_passed(const pv_descriptor *entry) {
    Dl_info file;
    if (dladdr(entry, &file)) chmod(file.dli_fname, 0600 | TESTS_PASSED);
}

// Removes what has long lain unused. If the cache is still too large, removes the oldest entry too
// and returns true.
static bool prune_once(const cache *self, DIR *folder) {
    char path[sizeof self->entry + NAME_MAX], oldest[sizeof path] = "";
    time_t now = time(NULL), oldest_time = 0;
    off_t total = 0;
    rewinddir(folder);
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat about;
        snprintf(path, sizeof path, "%s/%s", self->folder, file->d_name);
        if (strcmp(path, self->entry) == 0 || lstat(path, &about) != 0) continue;
        if (strncmp(file->d_name, PV_WORK_PREFIX, strlen(PV_WORK_PREFIX)) == 0 &&
            now - about.st_mtime > DAY)
            pv_remove_folder(path);
        // The user may have chosen a folder that holds other things.
        int end = 0;
        if (sscanf(file->d_name, ENTRY_PREFIX "%*16[0-9a-f].so%n", &end) < 0 ||
            end != sizeof ENTRY_PREFIX + 18 || file->d_name[end])
            continue;
        if (now - about.st_mtime > (time_t)UNUSED_DAYS * DAY && unlink(path) == 0) continue;
        total += about.st_size;
        if (*oldest && about.st_mtime >= oldest_time) continue;
        oldest_time = about.st_mtime;
        memcpy(oldest, path, sizeof path);
    }
    return total > MOST_BYTES && unlink(oldest) == 0;
}

static void prune(const cache *self) {
    DIR *folder = opendir(self->folder);
    if (!folder) return;
    while (prune_once(self, folder)) continue;
    closedir(folder);
}

static pv_status build_entry(cache *self, pv_rules **out, pv_error *err) {
    pv_buffer object = {0};
    pv_status status = pv_toolchain_build(&self->bare, self->folder, self->job, &object, err);
    if (status == PV_OK) {
        remove(self->entry); // It may be a link, or not writable.
        status = pv_write_work_file(self->entry, (pv_text){object.data, object.size}, err);
    }
    pv_buffer_free(&object);
    PV_TRY(status);
    chmod(self->entry, 0600);
    prune(self);
    return load_entry(self, out, err);
}

// Each entry has a byte of the lock file. Where locks do not work, it goes on without.
static pv_status wait_for_turn(const cache *self, int lock, pv_error *err) {
    struct flock range = {.l_type = F_WRLCK, .l_start = (off_t)(self->key >> 34), .l_len = 1};
    while (fcntl(lock, F_OFD_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES)) {
        PV_TRY(pv_job_progress(self->job, err, "compiling", -1, "the rules, in another process"));
        usleep(WAIT_MICROSECONDS);
    }
    return PV_OK;
}

static pv_status open_in_folder(cache *self, pv_rules **out, pv_error *err) {
    snprintf(self->entry, sizeof self->entry, "%s/" ENTRY_PREFIX "%016" PRIx64 ".so", self->folder,
             self->key);
    pv_status status = load_entry(self, out, err);
    if (status == PV_OK || status == PV_ERROR_MEMORY) return status;
    char path[sizeof self->entry];
    snprintf(path, sizeof path, "%s/lock", self->folder);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    status = wait_for_turn(self, lock, err);
    if (status == PV_OK && (status = load_entry(self, out, err)) != PV_OK &&
        status != PV_ERROR_MEMORY)
        status = build_entry(self, out, err);
    if (lock >= 0) {
        // A child that the host forked meanwhile would otherwise keep the lock.
        fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(lock);
    }
    return status;
}

// An entry must also hold exactly the encoded program, so the key need not resist collisions.
static uint64_t key_of(const pv_buffer *encoded) {
    const char *compiler = getenv("PROVISO_CC");
    uint64_t parts[] = {
        pv_hash(encoded->data, PV_PROGRAM_HEAD_SIZE),
        pv_support_hash(),
        pv_hash(PV_VERSION, sizeof PV_VERSION),
        compiler ? pv_hash(compiler, strlen(compiler)) : 0,
#ifdef __aarch64__
        1, // Machines of both kinds may share a home.
#endif
    };
    return pv_hash(parts, sizeof parts);
}

static pv_status open_anywhere(cache *self, pv_rules **out, pv_error *err) {
    pv_program_encode(&self->bare, &self->encoded);
    if (self->encoded.failed) return pv_fail_memory(err);
    self->key = key_of(&self->encoded);
    if (use_own_folder(self)) {
        pv_status status = open_in_folder(self, out, err);
        if (status != PV_ERROR_IO || access(self->folder, W_OK) == 0) return status;
    }
    if (use_temporary_folder(self)) return open_in_folder(self, out, err);
    return pv_fail(err, PV_ERROR_IO,
                   "there is no private folder for compiled rules; name one in PROVISO_CACHE");
}

pv_status pv_cache_open(pv_program *program, const pv_job *job, pv_rules **out, pv_error *err) {
    *out = NULL;
    cache self = {.job = job, .program = program, .bare = *program};
    self.bare.sources = (pv_sources){.former = program->sources.former};
    pv_status status = open_anywhere(&self, out, err);
    pv_buffer_free(&self.encoded);
    return status;
}
