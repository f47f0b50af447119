// Reads a shared object of compiled rules as a file, and only then, if asked, loads it. A user's
// file may be replaced at any time, so what is checked and run is a private copy of it.
#include "runtime/rules/object.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/text.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/loaded.h"

#if defined(__x86_64__)
#define THIS_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define THIS_MACHINE EM_AARCH64
#endif

typedef struct seal {
    uint64_t checksum;
    char magic[8];
} seal;

static const char seal_magic[8] = {'P', 'V', 'S', 'E', 'A', 'L', '1', '\n'};

typedef struct object {
    const char *path;
    bool in_cache; // where an entry is only ever replaced by renaming, so it needs no copy
    int handle;
    pv_text file; // mapped
    pv_text program;
    unsigned machine;
    bool sealed;
} object;

void pv_object_seal(pv_buffer *file) {
    pv_buffer_u64(file, pv_checksum((pv_text){file->data, file->size}));
    pv_buffer_add(file, seal_magic, sizeof seal_magic);
}

static pv_status fail_damaged(const object *self, pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT, "%s is damaged or cut short; compile the rules again",
                   self->path);
}

static pv_status fail_foreign(const object *self, pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT, "%s is not a shared object of compiled rules", self->path);
}

// Returns -1 on failure.
static int copy_to_memory(int file) {
    int copy = memfd_create("proviso-rules", MFD_CLOEXEC);
    ssize_t moved = 1;
    while (copy >= 0 && moved > 0) moved = sendfile(copy, file, NULL, INT_MAX);
    if (moved >= 0) return copy;
    close(copy);
    return -1;
}

static pv_status fail_to_read(const object *self, pv_error *err) {
    return pv_fail(err, PV_ERROR_IO, "cannot read %s: %s", self->path, strerror(errno));
}

static pv_status map_file(object *self, pv_error *err) {
    struct stat about;
    self->handle = open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (self->handle < 0 || fstat(self->handle, &about) != 0) return fail_to_read(self, err);
    if (!S_ISREG(about.st_mode)) return fail_foreign(self, err);
    if (!self->in_cache) {
        int copy = copy_to_memory(self->handle);
        if (copy < 0) return fail_to_read(self, err);
        close(self->handle);
        if (fstat(self->handle = copy, &about) != 0) return fail_to_read(self, err);
    }
    if (!about.st_size) return fail_foreign(self, err);
    void *bytes = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, self->handle, 0);
    if (bytes == MAP_FAILED) return fail_to_read(self, err);
    self->file = (pv_text){bytes, (size_t)about.st_size};
    return PV_OK;
}

static void unmap_file(object *self) {
    if (self->file.data) munmap((void *)self->file.data, self->file.size);
    if (self->handle >= 0) close(self->handle);
}

static bool lies_within(pv_text bytes, uint64_t at, uint64_t size) {
    return at <= bytes.size && size <= bytes.size - at;
}

static Elf64_Shdr section_at(const object *self, const Elf64_Ehdr *head, size_t which) {
    Elf64_Shdr section;
    memcpy(&section, self->file.data + head->e_shoff + which * sizeof section, sizeof section);
    return section;
}

static pv_status find_program(object *self, pv_error *err) {
    Elf64_Ehdr head;
    if (self->file.size < SELFMAG || memcmp(self->file.data, ELFMAG, SELFMAG) != 0)
        return fail_foreign(self, err);
    if (self->file.size < sizeof head) return fail_damaged(self, err);
    memcpy(&head, self->file.data, sizeof head);
    if (head.e_ident[EI_CLASS] != ELFCLASS64 || head.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail_foreign(self, err);
    if (head.e_shstrndx >= head.e_shnum ||
        !lies_within(self->file, head.e_shoff, head.e_shnum * sizeof(Elf64_Shdr)))
        return fail_damaged(self, err);
    self->machine = head.e_machine;
    Elf64_Shdr names = section_at(self, &head, head.e_shstrndx);
    for (size_t i = 0; i < head.e_shnum; i++) {
        Elf64_Shdr section = section_at(self, &head, i);
        uint64_t name = names.sh_offset + section.sh_name;
        if (section.sh_type == SHT_NOBITS) continue;
        if (!lies_within(self->file, section.sh_offset, section.sh_size))
            return fail_damaged(self, err);
        if (lies_within(self->file, name, sizeof PV_PROGRAM_SECTION) &&
            memcmp(self->file.data + name, PV_PROGRAM_SECTION, sizeof PV_PROGRAM_SECTION) == 0)
            self->program = (pv_text){self->file.data + section.sh_offset, section.sh_size};
    }
    return self->program.data ? PV_OK : fail_foreign(self, err);
}

static pv_status open_object(object *self, pv_error *err) {
    PV_TRY(map_file(self, err));
    seal end = {0};
    pv_text body = {self->file.data, self->file.size - sizeof end};
    if (self->file.size >= sizeof end) memcpy(&end, body.data + body.size, sizeof end);
    self->sealed = memcmp(end.magic, seal_magic, sizeof seal_magic) == 0;
    if (self->sealed && end.checksum != pv_checksum(body)) return fail_damaged(self, err);
    return find_program(self, err);
}

static pv_status read_program(object *self, pv_program **out, pv_error *err) {
    *out = NULL;
    PV_TRY(open_object(self, err));
    pv_status status = pv_program_decode(self->program, out, err);
    if (status == PV_ERROR_FORMAT) pv_error_prefix(err, "%s: ", self->path);
    PV_TRY(status);
    status = pv_program_is_lowered(*out) ? pv_program_set_home(*out, self->path, err)
                                         : fail_damaged(self, err);
    if (status == PV_OK) return PV_OK;
    pv_program_free(*out);
    *out = NULL;
    return status;
}

// The head of an encoded program holds its size and a hash of the rest.
static bool describes(const pv_descriptor *descriptor, pv_text program) {
    return descriptor->program_size >= PV_PROGRAM_HEAD_SIZE &&
           program.size >= PV_PROGRAM_HEAD_SIZE &&
           memcmp(descriptor->program, program.data, PV_PROGRAM_HEAD_SIZE) == 0;
}

static pv_status open_library(const object *self, const char *name, pv_rules *rules,
                              pv_error *err) {
    rules->library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!rules->library) {
        const char *why = dlerror();
        bool own = strncmp(why, name, strlen(name)) == 0; // else it names a library that is needed
        if (own) why += strlen(name) + strlen(": ");
        return pv_fail(err, own ? PV_ERROR_IO : PV_ERROR_MISSING, "cannot load %s: %s", self->path,
                       why);
    }
    pv_descriptor_fn *describe = (pv_descriptor_fn *)dlsym(rules->library, PV_DESCRIPTOR_SYMBOL);
    if (!describe) return fail_foreign(self, err);
    rules->descriptor = describe();
    if (rules->descriptor->version == PV_DESCRIPTOR_VERSION) return PV_OK;
    return pv_fail(err, PV_ERROR_FORMAT, "%s is from a newer Proviso: its version is %u, not %d",
                   self->path, rules->descriptor->version, PV_DESCRIPTOR_VERSION);
}

// dlopen hands back whatever it already holds under a name, and a descriptor's number is soon used
// again. So the name also spells the copy's inode, a bit at a time, in steps that lead nowhere.
static bool name_copy(const object *self, char name[PATH_MAX]) {
    struct stat about;
    if (!realpath("/proc/self/fd", name) || fstat(self->handle, &about) != 0) return false;
    char *end = name + strlen(name);
    for (ino_t bits = about.st_ino; bits; bits /= 2) end = stpcpy(end, bits % 2 ? "/." : "//.");
    snprintf(end, PATH_MAX - (size_t)(end - name), "/%d", self->handle);
    return true;
}

static pv_status load_code(const object *self, const char *name, pv_rules *rules, pv_error *err) {
#ifdef THIS_MACHINE
    if (self->machine != THIS_MACHINE) {
        return pv_fail(err, PV_ERROR_FORMAT,
                       "%s is for another kind of CPU; compile the rules again here", self->path);
    }
#endif
    PV_TRY(open_library(self, name, rules, err));
    if (describes(rules->descriptor, self->program)) return PV_OK;
    return pv_fail(err, PV_ERROR_IO, "%s changed while it was being loaded", self->path);
}

// Takes the program only on success.
static pv_status start_rules(const object *self, const char *name, pv_program *program,
                             pv_rules **out, pv_error *err) {
    pv_rules *rules;
    PV_TRY(pv_rules_new(NULL, &rules, err));
    pv_status status = load_code(self, name, rules, err);
    if (status != PV_OK) {
        pv_rules_free(rules);
        return status;
    }
    rules->program = program;
    *out = rules;
    return PV_OK;
}

pv_status pv_rules_inspect(const char *path, pv_program **out, pv_error *err) {
    object self = {.path = path};
    pv_status status = read_program(&self, out, err);
    unmap_file(&self);
    return status;
}

pv_status pv_rules_load(const char *path, pv_rules **out, pv_error *err) {
    *out = NULL;
    object self = {.path = path};
    pv_program *program;
    pv_status status = read_program(&self, &program, err);
    char name[PATH_MAX];
    // The code in an object of format 1 knows only the kinds of column that there were then, and
    // with no /proc the copy has no name to be loaded by.
    if (status == PV_OK && (program->sources.verbatim || !name_copy(&self, name))) {
        status = pv_rules_interpret(program, out, err);
    } else if (status == PV_OK) {
        status = start_rules(&self, name, program, out, err);
        if (status == PV_ERROR_MISSING) // A library that its code needs has another soname here.
            status = pv_rules_interpret(program, out, err);
        else if (status != PV_OK)
            pv_program_free(program);
    }
    unmap_file(&self);
    return status;
}

pv_status pv_rules_attach(const char *path, pv_text encoded, pv_program *program, pv_rules **out,
                          pv_error *err) {
    *out = NULL;
    object self = {.path = path, .in_cache = true};
    pv_status status = open_object(&self, err);
    if (status == PV_OK && (!self.sealed || self.program.size < encoded.size ||
                            memcmp(self.program.data, encoded.data, encoded.size) != 0))
        status = fail_damaged(&self, err);
    if (status == PV_OK) status = start_rules(&self, path, program, out, err);
    unmap_file(&self);
    return status;
}
