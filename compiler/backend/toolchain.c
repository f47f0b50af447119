// Finds the C compiler and starts it, never through a shell.
#include "compiler/backend/emitter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/rules/object.h"

enum { MOST_WORDS = 64, MOST_OWN_WORDS = 40, POLL_MILLISECONDS = 100 };

typedef struct build {
    pv_arena arena;
    const pv_job *job;
    const char *words[MOST_WORDS + MOST_OWN_WORDS];
    size_t word_count;
    const char *folder;
    char complaint[1200]; // the start of what the compiler printed
} build;

static bool is_program(const char *path) {
    struct stat about;
    return path && stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

static const char *find_program(pv_arena *arena, const char *name) {
    if (strchr(name, '/')) return is_program(name) ? name : NULL;
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at; at += *at == ':') {
        size_t size = strcspn(at, ":");
        const char *path = pv_arena_printf(arena, "%.*s/%s", (int)size, at, name);
        if (size && is_program(path)) return path;
        at += size;
    }
    return NULL;
}

// PROVISO_CC is a program's path, or else words split at spaces, such as "ccache gcc".
static pv_status find_compiler(build *self, pv_error *err) {
    static const char *const usual[] = {"cc", "gcc", "clang"};
    const char *chosen = getenv("PROVISO_CC"), *found = NULL;
    bool is_chosen = chosen && *chosen;
    self->word_count = 1;
    for (size_t i = 0; !is_chosen && !found && i < PV_COUNT(usual); i++)
        found = find_program(&self->arena, usual[i]);
    if (is_chosen && !(found = find_program(&self->arena, chosen))) {
        char *rest = pv_arena_string(&self->arena, chosen),
             *word = rest ? strtok_r(rest, " ", &rest) : NULL;
        if (word) found = find_program(&self->arena, word);
        while (found && self->word_count < MOST_WORDS && (word = strtok_r(NULL, " ", &rest)))
            self->words[self->word_count++] = word;
    }
    self->words[0] = found;
    if (self->arena.failed) return pv_fail_memory(err);
    if (found) return PV_OK;
    if (is_chosen)
        return pv_fail(err, PV_ERROR_MISSING,
                       "there is no C compiler at `%s`, which PROVISO_CC names", chosen);
    return pv_fail(err, PV_ERROR_MISSING,
                   "compiling rules needs a C compiler: install gcc, or name one in PROVISO_CC");
}

// These passes take a fifth of GCC's time, and gain the kernel nothing. Clang refuses the options.
static void skip_passes(build *self) {
    static const char *const flags[] = {"-fno-tree-dominator-opts",
                                        "-fno-tree-pta",
                                        "-fno-tree-dse",
                                        "-fno-tree-reassoc",
                                        "-fno-tree-bit-ccp",
                                        "-fno-tree-sink",
                                        "-fno-dse",
                                        "-fno-forward-propagate",
                                        "-fno-move-loop-invariants",
                                        "-fno-shrink-wrap",
                                        "-fno-cprop-registers",
                                        "-fno-ipa-pure-const",
                                        "-fno-ipa-reference",
                                        "-ftrack-macro-expansion=0"};
    char path[PATH_MAX];
    if (!realpath(self->words[0], path) || !strstr(strrchr(path, '/'), "gcc")) return;
    for (size_t i = 0; i < PV_COUNT(flags); i++) self->words[self->word_count++] = flags[i];
}

static void add_arguments(build *self, const char *source, const char *object, pv_needs needs) {
    // The vector code is explicit, so -O2 would take half as long again and gain little. Arithmetic
    // may not be fused. Nothing reads errno or the exception flags.
    static const char *const flags[] = {"-std=gnu11",
                                        "-O1",
                                        "-ftree-vectorize",
                                        "-ffp-contract=off",
                                        "-fno-math-errno",
                                        "-fno-trapping-math",
                                        "-fno-strict-aliasing",
                                        "-fPIC",
                                        "-fvisibility=hidden",
                                        "-shared",
                                        "-pipe",
                                        "-s",
                                        "-w",
                                        "-o"};
    if (needs.kernel_alone) skip_passes(self);
    for (size_t i = 0; i < PV_COUNT(flags); i++) self->words[self->word_count++] = flags[i];
    self->words[self->word_count++] = object;
    self->words[self->word_count++] = source;
    if (needs.patterns) self->words[self->word_count++] = "-lpcre2-8";
    if (needs.utf8proc) self->words[self->word_count++] = "-lutf8proc";
    self->words[self->word_count++] = "-lm";
}

// Returns 0, or an errno.
static int start_compiler(const build *self, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause) return cause;
    cause = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!cause) cause = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!cause)
        cause = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!cause)
        cause =
            posix_spawn(child, self->words[0], &actions, NULL, (char *const *)self->words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

// Reads until the compiler has no more to say, or the caller cancels.
static pv_status listen_to(build *self, int output, pv_error *err) {
    for (size_t kept = 0;;) {
        if (poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, POLL_MILLISECONDS) <= 0) {
            if (self->job) PV_TRY(pv_job_progress(self->job, err, "compiling", -1, "the rules"));
            continue;
        }
        char piece[512];
        ssize_t size = read(output, piece, sizeof piece);
        if (size == 0 || (size < 0 && errno != EINTR)) return PV_OK;
        for (ssize_t i = 0; i < size && kept + 1 < sizeof self->complaint; i++)
            self->complaint[kept++] = piece[i];
    }
}

static pv_status run_compiler(build *self, pv_error *err) {
    int ends[2], outcome = 0;
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pv_fail(err, PV_ERROR_IO, "cannot start %s: %s", self->words[0], strerror(errno));
    int cause = start_compiler(self, ends[1], &child);
    close(ends[1]);
    pv_status status =
        cause ? pv_fail(err, PV_ERROR_IO, "cannot start %s: %s", self->words[0], strerror(cause))
              : listen_to(self, ends[0], err);
    close(ends[0]);
    if (cause) return status;
    if (status != PV_OK) kill(child, SIGTERM);
    // In a host that ignores SIGCHLD this fails, and the object's absence tells of a failure.
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) continue;
    if (status != PV_OK || outcome == 0) return status;
    bool lacks_library = strstr(self->complaint, "pcre2") || strstr(self->complaint, "utf8proc");
    return pv_fail(err, PV_ERROR_IO, "the C compiler, %s, failed%s%s%s", self->words[0],
                   lacks_library ? "; rules that read text need libpcre2-dev and libutf8proc-dev"
                                 : "",
                   *self->complaint ? ":\n" : "", self->complaint);
}

static pv_status build_in_folder(build *self, const pv_program *program, pv_buffer *out,
                                 pv_error *err) {
    const char *source = pv_arena_printf(&self->arena, "%s/rules.c", self->folder);
    const char *object = pv_arena_printf(&self->arena, "%s/rules.so", self->folder);
    if (self->arena.failed) return pv_fail_memory(err);
    pv_buffer text = {0};
    pv_needs needs;
    pv_status status = pv_emit(program, self->folder, &text, &needs, err);
    if (status == PV_OK) status = pv_write_work_file(source, (pv_text){text.data, text.size}, err);
    pv_buffer_free(&text);
    PV_TRY(status);
    add_arguments(self, source, object, needs);
    PV_TRY(run_compiler(self, err));
    if (!pv_file_starts_with(object, "\177ELF", 4))
        return pv_fail(err, PV_ERROR_IO, "the C compiler, %s, made no shared object",
                       self->words[0]);
    PV_TRY(pv_file_read(object, SIZE_MAX / 2, out, err));
    pv_object_seal(out);
    return out->failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status make_folder(build *self, const char *parent, pv_error *err) {
    // A path that starts with "-" or "@" would be read as an option.
    char *folder = pv_arena_printf(&self->arena, "%s%s/" PV_WORK_PREFIX "XXXXXX",
                                   *parent == '/' ? "" : "./", parent);
    if (!folder) return pv_fail_memory(err);
    self->folder = mkdtemp(folder);
    if (self->folder) return PV_OK;
    return pv_fail(err, PV_ERROR_IO, "cannot make a folder in %s: %s", parent, strerror(errno));
}

pv_status pv_toolchain_build(const pv_program *program, const char *parent, const pv_job *job,
                             pv_buffer *out, pv_error *err) {
    build self = {.job = job};
    pv_status status = find_compiler(&self, err);
    if (status == PV_OK) status = make_folder(&self, parent, err);
    if (status == PV_OK) status = build_in_folder(&self, program, out, err);
    if (self.folder) pv_remove_folder(self.folder);
    pv_arena_free(&self.arena);
    return status;
}

pv_status pv_write_work_file(const char *path, pv_text bytes, pv_error *err) {
    pv_output *file;
    PV_TRY(pv_output_open(path, &file, err));
    pv_status status = pv_output_write(file, bytes.data, bytes.size, err);
    if (status == PV_OK) status = pv_output_commit(file, err);
    pv_output_free(file);
    return status;
}

void pv_remove_folder(const char *path) {
    int file = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = file < 0 ? NULL : fdopendir(file);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(file, entry->d_name, 0);
    if (folder)
        closedir(folder);
    else if (file >= 0)
        close(file);
    rmdir(path);
}

const char *pv_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder && access(folder, W_OK | X_OK) == 0 ? folder : "/tmp";
}
