// dlopen maps the file itself, so `cp new.so rules.so` would change the code under a running host.
// This puts private copies in place of the mapped pages. A system that forbids that keeps the file.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

// dlopen knows a library by its inode, which a new file could take over once nothing maps the old.
static void *inode_keeper = MAP_FAILED;

static int keep_inode(void) {
    Dl_info about;
    // libproviso loads a private copy already.
    if (!dladdr(&inode_keeper, &about) || strncmp(about.dli_fname, "/proc/", 6) == 0) return 0;
    int file = open(about.dli_fname, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    inode_keeper = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file, 0);
    close(file);
    return inode_keeper != MAP_FAILED;
}

__attribute__((destructor)) static void release_inode(void) {
    if (inode_keeper != MAP_FAILED) munmap(inode_keeper, 1);
}

__attribute__((no_sanitize("address"))) static void detach_from_file(void) {
    const ElfW(Phdr) *first = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    bool is_the_program = (uintptr_t)first == getauxval(AT_PHDR);
    if (is_the_program || !keep_inode()) return;
    uintptr_t base = (uintptr_t)&__ehdr_start, page = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (const ElfW(Phdr) *part = first; part < first + __ehdr_start.e_phnum; part++) {
        uintptr_t start = (base + part->p_vaddr) & -page,
                  end = base + part->p_vaddr + part->p_filesz;
        if (part->p_type == PT_GNU_RELRO) mprotect((void *)start, (end & -page) - start, PROT_READ);
        if (part->p_type != PT_LOAD) continue;
        size_t size = (end - start + page - 1) & -page;
        volatile uint64_t *copy =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (copy == MAP_FAILED) return;
        // Not memcpy, which a sanitized host replaces with one that refuses the padding.
        for (size_t i = 0; i < size / sizeof *copy; i++) copy[i] = ((const uint64_t *)start)[i];
        int rights = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
                     (part->p_flags & PF_X ? PROT_EXEC : 0);
        if (mprotect((void *)copy, size, rights) != 0 ||
            mremap((void *)copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
            munmap((void *)copy, size);
    }
}
