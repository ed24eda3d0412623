#include "parsers/input/archive.h"

#include "core/base/text.h"
#include "parsers/input/archive_links.h"
#include "parsers/input/archive_stream.h"

#include <archive_entry.h>
#include <zstd.h>

enum { MAX_MEMBERS = 200000, MAX_KEPT_MIB = 512, MAX_NAME = 1024, FRAME = 1 << 20 };

typedef struct Member {
    VEC(Slice) frames;   /* in the inputs' arena, as the list is */
    const char *problem; /* why it stops there, or NULL */
} Member;

typedef struct Expansion {
    Inputs *inputs;
    uint64_t size, unpacked, members;
    VEC(Slice) frames;
    ZSTD_CCtx *packer;
    char *plain, *packed;
    bool refused;
    Error *error;
} Expansion;

typedef struct MemberStream {
    Stream stream;
    const Member *member;
    size_t next_frame;
    Slice unread;
} MemberStream;

static ssize_t read_frames(Stream *self, char *buffer, size_t size, Error *error) {
    MemberStream *stream = (MemberStream *)self;
    const Member *member = stream->member;
    if (!stream->unread.length && stream->next_frame < member->frames.count)
        stream->unread = member->frames.items[stream->next_frame++];
    if (!stream->unread.length && member->problem) {
        error_set(error, "%s", member->problem);
        return -1;
    }
    size = MIN(size, stream->unread.length);
    if (size)
        memcpy(buffer, stream->unread.data, size);
    stream->unread = slice_from(stream->unread, size);
    return (ssize_t)size;
}

static void close_frames(Stream *stream) {
    free(stream);
}

static Stream *open_member(const Input *input, Error *error) {
    MemberStream *stream = xmalloc(sizeof *stream);
    *stream = (MemberStream){{read_frames, close_frames}, input->context};
    return stream_inflated(&stream->stream, &CODEC_ZSTD);
}

static void add_member(Expansion *expansion, const Input *place, const char *problem) {
    Arena *arena = &expansion->inputs->arena;
    Member *member = arena_new(arena, Member);
    member->frames.count = expansion->frames.count;
    member->frames.items =
        arena_copy(arena, expansion->frames.items, expansion->frames.count * sizeof(Slice));
    member->problem = problem ? arena_string(arena, problem, strlen(problem)) : NULL;
    expansion->frames.count = 0;
    vec_push(&expansion->inputs->files,
             (Input){.path = arena_string(arena, place->path, strlen(place->path)),
                     .named = place->named,
                     .modified = place->modified,
                     .open = open_member,
                     .context = member,
                     .any_thread = true});
}

static void keep_frame(Expansion *expansion, size_t length) {
    Inputs *inputs = expansion->inputs;
    size_t packed = ZSTD_compressCCtx(expansion->packer, expansion->packed,
                                      ZSTD_compressBound(FRAME), expansion->plain, length, 1);
    expansion->unpacked += length;
    if (ZSTD_isError(packed) || (inputs->kept_bytes += packed) > (uint64_t)MAX_KEPT_MIB << 20) {
        expansion->refused = true;
        error_set(expansion->error,
                  "archives may take at most %d MiB of memory\n  unpack it, and name the folder",
                  MAX_KEPT_MIB);
        return;
    }
    expansion->refused = is_bomb(expansion->unpacked, expansion->size, expansion->error);
    vec_push(&expansion->frames,
             (Slice){arena_copy(&inputs->arena, expansion->packed, packed), packed});
}

static void keep_member(Expansion *expansion, Stream *stream, const Input *place) {
    Error problem;
    ssize_t got = 1;
    while (got > 0 && !expansion->refused) {
        size_t length = 0;
        while (length < FRAME && (got = stream->read(stream, expansion->plain + length,
                                                     FRAME - length, &problem)) > 0)
            length += (size_t)got;
        if (length)
            keep_frame(expansion, length);
    }
    add_member(expansion, place, got < 0 ? problem.message : NULL);
}

static const char *archive_kind(Slice head) {
    if (slice_starts(head, "PK\3\4") || slice_starts(head, "PK\5\6"))
        return "zip";
    bool tar = head.length >= 512 && memchr(head.data, '\0', 512) &&
               slice_starts(slice_from(head, 257), "ustar");
    return tar ? "tar" : NULL;
}

/* An entry's data. Closing it leaves the archive open. */
typedef struct Entry {
    Stream stream;
    Stream *archive;
} Entry;

static ssize_t read_entry(Stream *stream, char *buffer, size_t size, Error *error) {
    Stream *archive = ((Entry *)stream)->archive;
    return archive->read(archive, buffer, size, error);
}

static void leave_open(Stream *stream) {
}

static void expand(Expansion *expansion, Stream *raw, const char *kind, const Input *place,
                   int depth);

static Slice entry_name(struct archive_entry *entry) {
    const char *given = archive_entry_pathname(entry);
    return slice_first(slice_of(given ? given : "unnamed"), MAX_NAME);
}

static void add_dangling_links(Expansion *expansion, const ArchiveLinks *links,
                               const Input *parent) {
    Text path = {0};
    VEC_EACH (link, &links->links) {
        if (!archive_link_dangles(links, link))
            continue;
        path.count = 0;
        text_printf(&path, "%s%s", parent->path, names_text(&links->paths, link->path));
        add_member(expansion, &(Input){.path = text_string(&path), .modified = parent->modified},
                   "a symbolic link whose target is not in the archive");
    }
    vec_free(&path);
}

static void expand_entry(Expansion *expansion, ArchiveStream *archive, struct archive_entry *entry,
                         const Input *parent, int depth) {
    Slice name = entry_name(entry), head;
    while (slice_take(&name, "./") || slice_take(&name, "/"))
        continue;
    Text path = {0};
    text_printf(&path, "%s/%.*s", parent->path, (int)name.length, name.data);
    Input place = {.path = text_string(&path), .modified = parent->modified};
    time_from_epoch(archive_entry_mtime(entry), &place.modified);
    Entry data = {{read_entry, leave_open}, &archive->stream};
    Stream *stream = stream_unpacked_head(&data.stream, &head);
    if (archive_kind(head)) {
        expand(expansion, stream, archive_kind(head), &place, depth + 1);
    } else {
        /* Nothing reads a core dump or a program, so only enough is kept to say what it is. */
        bool binary = head_is_binary(head);
        Stream *kept = binary ? stream_of_text(head) : stream;
        keep_member(expansion, kept, &place);
        if (binary)
            kept->close(kept);
        stream->close(stream);
    }
    vec_free(&path);
}

static bool within_limits(Expansion *expansion, int depth) {
    if (expansion->refused)
        return false;
    if (depth > MAX_NESTING)
        error_set(expansion->error, "archives are nested more than %d deep", MAX_NESTING);
    else if (++expansion->members > MAX_MEMBERS)
        error_set(expansion->error,
                  "an archive may have at most %d members\n  unpack it, and name the folder",
                  MAX_MEMBERS);
    else if (!is_bomb(expansion->unpacked, expansion->size, expansion->error))
        return true;
    expansion->refused = true;
    return false;
}

/* What was not kept is read all the same, so that it counts towards the limit on bombs. */
static void pass_rest(Expansion *expansion, Stream *entry) {
    Error seen_again; /* when the next entry is asked for */
    for (ssize_t got; !expansion->refused &&
                      (got = entry->read(entry, expansion->plain, FRAME, &seen_again)) > 0;)
        expansion->refused =
            is_bomb(expansion->unpacked += (size_t)got, expansion->size, expansion->error);
}

static void expand(Expansion *expansion, Stream *raw, const char *kind, const Input *place,
                   int depth) {
    ArchiveStream *archive = archive_stream_create(raw, kind);
    size_t before = expansion->inputs->files.count;
    Error problem;
    ArchiveLinks links = {0};
    for (struct archive_entry *entry;
         within_limits(expansion, depth) && (entry = archive_stream_next(archive, &problem));) {
        archive_links_add(&links, entry_name(entry), archive_entry_symlink(entry));
        if (archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry))
            expand_entry(expansion, archive, entry, place, depth);
        pass_rest(expansion, &archive->stream);
    }
    if (!expansion->refused)
        add_dangling_links(expansion, &links, place);
    archive_links_free(&links);
    Input rest = *place;
    rest.named = place->named && expansion->inputs->files.count == before;
    if (!expansion->refused && (archive->failed || expansion->inputs->files.count == before))
        add_member(expansion, &rest, archive->failed ? problem.message : NULL);
    archive->stream.close(&archive->stream);
}

bool inputs_expand_last(Inputs *inputs, uint64_t size, Error *error) {
    Input file = inputs->files.items[inputs->files.count - 1];
    Error cause;
    Slice head;
    Stream *raw = file.open(&file, &cause);
    if (!raw) /* the loader will say why */
        return true;
    Stream *stream = stream_unpacked_head(raw, &head);
    if (!archive_kind(head)) {
        stream->close(stream);
        return true;
    }
    inputs->files.count--;
    Expansion expansion = {.inputs = inputs,
                           .size = size,
                           .packer = ZSTD_createCCtx(),
                           .plain = xmalloc(FRAME),
                           .packed = xmalloc(ZSTD_compressBound(FRAME)),
                           .error = &cause};
    expand(&expansion, stream, archive_kind(head), &file, 1);
    ZSTD_freeCCtx(expansion.packer);
    free(expansion.plain);
    free(expansion.packed);
    vec_free(&expansion.frames);
    return !expansion.refused || FAIL(error, "%s: %s", file.path, cause.message);
}
