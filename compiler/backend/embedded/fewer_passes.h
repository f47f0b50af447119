// Where Proviso runs the compiler and all the rules are in the kernel, these passes take a fifth of
// the build's time and do nothing for the kernel. Clang has no such options, and before GCC 12 the
// pragma would also undo those of the command line.
#if __GNUC__ >= 12 && !defined(__clang__)
#pragma GCC optimize("no-tree-dominator-opts", "no-tree-pta", "no-tree-dse", "no-tree-reassoc")
#pragma GCC optimize("no-tree-bit-ccp", "no-tree-sink", "no-dse", "no-forward-propagate")
#pragma GCC optimize("no-move-loop-invariants", "no-shrink-wrap", "no-cprop-registers")
#pragma GCC optimize("no-ipa-modref", "no-ipa-pure-const", "no-ipa-reference")
#endif
