// Builds a file into the program. The object must list the file as a prerequisite in a build.mk.
#ifndef PV_BASE_EMBED_H
#define PV_BASE_EMBED_H

// Defines `const char name[]`, with a NUL after the file's bytes, and `name##_end` at that NUL.
// `path` is from the top of the checkout.
#define PV_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n.balign 16\n"                                                   \
            ".hidden " #name "\n.globl " #name "\n" #name ":\n.incbin \"" path "\"\n"              \
            ".hidden " #name "_end\n.globl " #name "_end\n" #name "_end:\n.byte 0\n.popsection");  \
    extern const char(name)[], name##_end[]

#endif
