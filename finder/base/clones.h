/* Compiles a function, and all that it calls, once more for newer processors. The loader chooses. */
#ifndef BASE_CLONES_H
#define BASE_CLONES_H

#if defined __x86_64__ && !defined __clang__ && !defined __SANITIZE_THREAD__
#define ALSO_FOR(instructions) __attribute__((target_clones(instructions, "default"), flatten))
#else
#define ALSO_FOR(instructions)
#endif

#endif
