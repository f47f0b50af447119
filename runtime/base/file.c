#include "runtime/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/job.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

static pv_status read_all(int file, const char *path, size_t limit, pv_buffer *out, pv_error *err) {
    struct stat about;
    size_t expected = fstat(file, &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : 0;
    for (size_t total = 0; expected <= limit && total <= limit;) {
        size_t step = total <= expected && expected ? expected - total + 1 : 65536;
        char *room = pv_buffer_room(out, step);
        if (!room) return pv_fail_memory(err);
        ssize_t size = read(file, room, step);
        room[size > 0 ? size : 0] = '\0';
        if (size == 0) return PV_OK;
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) return pv_fail(err, PV_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
        out->size += (size_t)size;
        total += (size_t)size;
    }
    return pv_fail(err, PV_ERROR_LIMIT, "%s is larger than the limit of %s MB", path,
                   pv_show_count(limit >> 20).text);
}

pv_status pv_file_read(const char *path, size_t limit, pv_buffer *out, pv_error *err) {
    if (strcmp(path, "-") == 0) return read_all(STDIN_FILENO, "standard input", limit, out, err);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return pv_fail(err, PV_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    pv_status status = read_all(file, path, limit, out, err);
    close(file);
    return status;
}

bool pv_file_starts_with(const char *path, const void *magic, size_t size) {
    struct stat about;
    char start[32];
    // Peeking at a pipe would eat its first bytes.
    if (size > sizeof start || stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool same = read(file, start, size) == (ssize_t)size && memcmp(start, magic, size) == 0;
    close(file);
    return same;
}

// A regular file is written as a draft in its folder and renamed over the target. Where the file
// system allows, the draft has no name until then, so even a kill leaves nothing behind.
struct pv_output {
    int file;
    pv_buffer *memory;   // in place of a file
    bool borrowed;       // standard output
    bool in_place;       // that, or a device or pipe
    bool replaces;       // an older file
    off_t written, sent; // bytes; the second are on their way to the disk
    char name[PATH_MAX], target[PATH_MAX], draft[PATH_MAX + 64];
};

static pv_status fail_write(const pv_output *output, pv_error *err) {
    if (errno == EPIPE) return pv_fail(err, PV_ERROR_CANCELLED, "%s was closed", output->name);
    return pv_fail(err, PV_ERROR_IO, "cannot write %s: %s", output->name, strerror(errno));
}

static int folder_size(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static void name_draft(pv_output *output) {
    snprintf(output->draft, sizeof output->draft, "%.*s.proviso-%ld-%d-%.0f",
             folder_size(output->target), output->target, (long)getpid(), output->file,
             pv_now() * 1e9);
}

static bool open_draft(pv_output *output) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_size(output->target), output->target);
    if (access("/proc/self/fd", X_OK) == 0)
        output->file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (output->file >= 0) return true;
    name_draft(output);
    output->file = open(output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (output->file < 0) output->draft[0] = '\0';
    return output->file >= 0;
}

// To where a file that does not exist yet is to be made. `stat` has ruled out a loop.
static bool follow_links(char path[PATH_MAX]) {
    char link[PATH_MAX];
    for (ssize_t size; (size = readlink(path, link, sizeof link)) > 0;) {
        int kept = link[0] == '/' ? 0 : folder_size(path);
        if (kept + size >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(path + kept, link, (size_t)size);
        path[kept + size] = '\0';
    }
    return true;
}

static bool open_path(pv_output *output, const char *path) {
    struct stat older;
    bool exists = stat(path, &older) == 0;
    if (!exists && (errno != ENOENT || !path[0])) return false;
    if (exists && !S_ISREG(older.st_mode)) {
        output->in_place = true;
        output->file = open(path, O_WRONLY | O_CLOEXEC);
        return output->file >= 0;
    }
    if (exists && access(path, W_OK) != 0) return false;
    // Write through a symbolic link, not over it.
    if (!exists || !realpath(path, output->target))
        snprintf(output->target, sizeof output->target, "%s", path);
    if ((!exists && !follow_links(output->target)) || !open_draft(output)) return false;
    output->replaces = exists;
    if (exists)
        (void)fchmod(output->file, older.st_mode & 0777); // Some file systems have no modes.
    return true;
}

pv_status pv_output_open(const char *path, pv_output **out, pv_error *err) {
    *out = NULL;
    pv_output *output = pv_alloc(1, sizeof *output);
    if (!output) return pv_fail_memory(err);
    bool standard = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    snprintf(output->name, sizeof output->name, "%s", standard ? "standard output" : path);
    output->file = standard ? STDOUT_FILENO : -1;
    output->borrowed = output->in_place = standard;
    if (!standard && !open_path(output, path)) {
        pv_status status = fail_write(output, err);
        pv_output_free(output);
        return status;
    }
    *out = output;
    return PV_OK;
}

pv_status pv_output_open_memory(pv_buffer *buffer, pv_output **out, pv_error *err) {
    if (!(*out = pv_alloc(1, sizeof **out))) return pv_fail_memory(err);
    **out = (pv_output){.file = -1, .memory = buffer, .in_place = true};
    return PV_OK;
}

// Before a draft replaces a file, ext4 and Btrfs send all of it to the disk. Starting on that early
// lets it overlap the work, where it would follow.
static void start_writeback(pv_output *output) {
    enum { STEP = 1 << 20 };
    off_t size = (output->written - output->sent) / STEP * STEP;
    if (!output->replaces || !size) return;
    (void)sync_file_range(output->file, output->sent, size, SYNC_FILE_RANGE_WRITE); // only a hint
    output->sent += size;
}

pv_status pv_output_write(pv_output *output, const void *bytes, size_t size, pv_error *err) {
    if (output->memory) {
        pv_buffer_add(output->memory, bytes, size);
        return output->memory->failed ? pv_fail_memory(err) : PV_OK;
    }
    for (size_t done = 0; done < size;) {
        ssize_t written = write(output->file, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) return fail_write(output, err);
        if (written > 0) done += (size_t)written;
    }
    output->written += (off_t)size;
    start_writeback(output);
    return PV_OK;
}

pv_status pv_output_patch(pv_output *output, size_t at, const void *bytes, size_t size,
                          pv_error *err) {
    if (pwrite(output->file, bytes, size, (off_t)at) != (ssize_t)size)
        return fail_write(output, err);
    return PV_OK;
}

static bool link_draft(pv_output *output) {
    char unnamed[64];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", output->file);
    name_draft(output);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW) == 0) return true;
    output->draft[0] = '\0';
    return false;
}

pv_status pv_output_commit(pv_output *output, pv_error *err) {
    if (output->in_place) return PV_OK;
    if (!output->draft[0] && !link_draft(output)) return fail_write(output, err);
    int closed = close(output->file); // A network file system may report a full disk only here.
    output->file = -1;
    if (closed != 0 || rename(output->draft, output->target) != 0) return fail_write(output, err);
    output->draft[0] = '\0';
    return PV_OK;
}

void pv_output_free(pv_output *output) {
    if (!output) return;
    if (output->file >= 0 && !output->borrowed) close(output->file);
    if (output->draft[0]) unlink(output->draft);
    free(output);
}

pv_status pv_file_write(const char *path, const void *bytes, size_t size, pv_error *err) {
    pv_output *output;
    PV_TRY(pv_output_open(path, &output, err));
    pv_status status = pv_output_write(output, bytes, size, err);
    if (status == PV_OK && !output->in_place && fdatasync(output->file) != 0 && errno != EINVAL)
        status = fail_write(output, err);
    if (status == PV_OK) status = pv_output_commit(output, err);
    pv_output_free(output);
    return status;
}
