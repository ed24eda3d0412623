#include "parsers/input/archive_links.h"

#include "core/base/text.h"

/* Appends each part as /PART, and follows "." and "..". */
static void follow_path(Text *path, Slice parts) {
    for (Slice part; slice_take_field(&parts, '/', &part);) {
        Slice folder = {0};
        if (slice_is(part, "..")) {
            slice_cut_last(text_slice(path), '/', &folder, NULL);
            path->count = folder.length;
        } else if (part.length && !slice_is(part, ".")) {
            text_add_char(path, '/');
            text_add(path, part);
        }
    }
}

/* This bounds the memory that one entry can take. */
enum { LONGEST_TARGET = 1024 };

void archive_links_add(ArchiveLinks *links, Slice path, const char *target) {
    Text own = {0};
    follow_path(&own, path);
    Name name = names_add(&links->paths, text_slice(&own));
    name_table_set(&links->is_present, name, 1);
    if (target) {
        follow_path(&own, SLICE(".."));
        if (*target == '/')
            own.count = 0;
        follow_path(&own, slice_first(slice_of(target), LONGEST_TARGET));
        vec_push(&links->links, (ArchiveLink){name, names_add(&links->paths, text_slice(&own))});
    }
    vec_free(&own);
}

bool archive_link_dangles(const ArchiveLinks *links, const ArchiveLink *link) {
    return link->target == link->path || !name_table_get(&links->is_present, link->target);
}

void archive_links_free(ArchiveLinks *links) {
    names_free(&links->paths);
    vec_free(&links->is_present);
    vec_free(&links->links);
}
