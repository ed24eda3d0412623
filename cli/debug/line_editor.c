#include "cli/debug/line_editor.h"

#include "reports/terminal.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>

enum { LINES_REMEMBERED = 1000, WORDS_LISTED = 40 };

struct LineEditor {
    EditLine *edit;
    History *lines;
    Completer *completer;
    void *context;
};

void completions_offer(Completions *completions, const char *word) {
    if (*word &&
        slice_equal(slice_first(slice_of(word), completions->begun.length), completions->begun))
        vec_push(&completions->words, word);
}

static int compare_words(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_and_drop_repeats(Completions *completions) {
    vec_sort(&completions->words, compare_words);
    size_t kept = 0;
    VEC_EACH (word, &completions->words)
        if (!kept || strcmp(*word, completions->words.items[kept - 1]) != 0)
            completions->words.items[kept++] = *word;
    completions->words.count = kept;
}

/* What they all have after the part that was typed, and a blank if there is only one. */
static void add_common_part(const Completions *completions, Text *text) {
    Slice common = slice_of(completions->words.items[0]);
    VEC_EACH (word, &completions->words) {
        size_t same = 0;
        while (same < common.length && (*word)[same] == common.data[same] &&
               (uint8_t)common.data[same] >= ' ')
            same++;
        common.length = same;
    }
    text_add(text, slice_from(common, completions->begun.length));
    text_add_string(text, completions->words.count == 1 ? " " : "");
}

static void list_words(const Completions *completions) {
    Terminal terminal = terminal_on(stdout);
    size_t count = completions->words.count;
    for (size_t i = 0; i < MIN(count, WORDS_LISTED); i++)
        terminal_print(&terminal, PLAIN, i % 8 ? "  %s" : "\n%s", completions->words.items[i]);
    terminal_print(&terminal, PLAIN, count > WORDS_LISTED ? "\nand %zu more\n" : "\n",
                   count - WORDS_LISTED);
    fflush(stdout);
}

static unsigned char complete(EditLine *edit, int key) {
    LineEditor *editor;
    el_get(edit, EL_CLIENTDATA, &editor);
    const LineInfo *line = el_line(edit);
    const char *word = line->cursor;
    while (word > line->buffer && !is_blank(word[-1]))
        word--;
    Completions completions = {{line->buffer, (size_t)(word - line->buffer)},
                               {word, (size_t)(line->cursor - word)}};
    editor->completer(editor->context, &completions);
    sort_and_drop_repeats(&completions);
    Text addition = {0};
    if (completions.words.count)
        add_common_part(&completions, &addition);
    unsigned char outcome = CC_ERROR;
    if (addition.count) {
        el_insertstr(edit, text_string(&addition));
        outcome = CC_REFRESH;
    } else if (completions.words.count) {
        list_words(&completions);
        outcome = CC_REDISPLAY;
    }
    vec_free(&addition);
    vec_free(&completions.words);
    return outcome;
}

static const char *prompt(EditLine *edit) {
    return "(leasetrace) ";
}

static void interrupt(int signal) {
}

LineEditor *line_editor_open(Completer *completer, void *context) {
    setlocale(LC_CTYPE, ""); /* libedit drops what the locale cannot spell */
    EditLine *edit = el_init("leasetrace", stdin, stdout, stderr);
    if (!edit)
        return NULL;
    LineEditor *editor = xmalloc(sizeof *editor);
    *editor = (LineEditor){edit, history_init(), completer, context};
    HistEvent ignored;
    history(editor->lines, &ignored, H_SETSIZE, LINES_REMEMBERED);
    history(editor->lines, &ignored, H_SETUNIQUE, 1);
    el_set(edit, EL_CLIENTDATA, editor);
    el_set(edit, EL_PROMPT, prompt);
    el_set(edit, EL_EDITOR, "emacs");
    el_set(edit, EL_SIGNAL, 1);
    el_set(edit, EL_HIST, history, editor->lines);
    el_set(edit, EL_ADDFN, "complete", "Complete a word", complete);
    el_set(edit, EL_BIND, "^I", "complete", NULL);
    el_set(edit, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(edit, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(edit, NULL);
    return editor;
}

const char *line_editor_read(LineEditor *editor) {
    /* Only while waiting, so that Ctrl-C still ends a command that takes too long. */
    struct sigaction former;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, &former);
    const char *line;
    int length;
    while (!(line = el_gets(editor->edit, &length)) && length < 0 && errno == EINTR)
        putchar('\n');
    sigaction(SIGINT, &former, NULL);
    HistEvent ignored;
    if (!line)
        putchar('\n');
    else if (slice_trim(slice_of(line)).length)
        history(editor->lines, &ignored, H_ENTER, line);
    return line;
}

void line_editor_close(LineEditor *editor) {
    el_end(editor->edit);
    history_end(editor->lines);
    free(editor);
}
