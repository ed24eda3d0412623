/* Text packed as zstd frames, each with its size and a checksum. All zero is a new packer. */
#pragma once

#include "core/base/arena.h"
#include "core/base/text.h"

typedef struct Packer {
    struct ZSTD_CCtx_s *context;
    Text buffer;
} Packer;

/* The frame is in the arena. */
Slice frame_pack(Packer *packer, Slice text, Arena *arena);
void packer_free(Packer *packer);

/* Replaces the text; false if the frame is damaged. */
bool frame_unpack(Slice frame, Text *text);
