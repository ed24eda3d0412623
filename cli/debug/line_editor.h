/* A prompt on the terminal, with libedit's editing and history, and completion on Tab. */
#pragma once

#include "core/base/slice.h"

typedef struct Completions {
    Slice before; /* the line up to the word that is being typed */
    Slice begun;  /* that word so far */
    VEC(const char *) words;
} Completions;

/* Keeps the word if it fits what was begun. It must last until the next key. */
void completions_offer(Completions *completions, const char *word);

typedef void Completer(void *context, Completions *completions);
typedef struct LineEditor LineEditor;

/* NULL if libedit cannot start. */
LineEditor *line_editor_open(Completer *completer, void *context);
/* Valid until the next call; NULL at the end of input. Ctrl-C drops the line and asks again. */
const char *line_editor_read(LineEditor *editor);
void line_editor_close(LineEditor *editor);
