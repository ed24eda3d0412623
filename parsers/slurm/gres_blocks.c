/* The controller's `gres_job_state` blocks. They come before the line that accepts or starts their
 * job: first the request's, then `Alloc GRES` and those for what the job really got. */
#include "parsers/slurm/daemon_log.h"

bool slurm_block_header(Site *site, Slice text, Name *job, Name *type, bool *shared) {
    Slice kind, name;
    Name parent;
    if (!slice_take(&text, "gres:") || !slice_cut(text, "(", &kind, &text) ||
        !slice_cut(text, " type:", NULL, &text) || !slice_cut(text, " job:", &name, &text) ||
        !slice_cut_last(name, '(', &name, NULL) || !slurm_take_job(site, &text, job, &parent))
        return false;
    *type = slurm_name(site, name);
    *shared = slice_is(kind, "shard") || slice_is(kind, "mps");
    return *shared || slice_is(kind, "gpu");
}

static void forget(Blocks *blocks) {
    blocks->job = NO_NAME;
    blocks->count = blocks->asked = blocks->rows.count = 0;
    blocks->open = false;
}

static void read_header(Site *site, Blocks *blocks, Slice header) {
    Block *block = &blocks->header_block;
    if (slice_equal(header, text_slice(&blocks->header)))
        return;
    blocks->header.count = 0;
    text_add(&blocks->header, header);
    if (!slurm_block_header(site, header, &blocks->header_job, &block->type, &block->shared))
        blocks->header_job = NO_NAME;
}

void slurm_blocks_open(DaemonLog *log, Slice header) {
    Blocks *blocks = &log->blocks;
    read_header(log->site, blocks, header);
    Block block = blocks->header_block;
    Name job = blocks->header_job;
    blocks->logged = true;
    blocks->open = false;
    if (!job)
        return;
    /* The same block again begins a new attempt at this job. */
    bool again = false;
    for (size_t i = blocks->asked; i < blocks->count; i++)
        again = again ||
                (blocks->blocks[i].type == block.type && blocks->blocks[i].shared == block.shared);
    if (job != blocks->job || again)
        forget(blocks);
    if (blocks->count == MAX_BLOCKS)
        return;
    blocks->job = job;
    blocks->current = blocks->count++;
    blocks->blocks[blocks->current] = block;
    blocks->row_count = 0;
    blocks->open = true;
}

void slurm_blocks_granted(Blocks *blocks) {
    if (blocks->asked)
        forget(blocks);
    blocks->asked = blocks->count;
    blocks->rows.count = 0;
    blocks->open = false;
    blocks->logged = true;
}

/* 1]:0-1,3 of 4 */
static void add_row(DaemonLog *log, Slice text) {
    Blocks *blocks = &log->blocks;
    Slice indexes, size = {0};
    if (!slice_cut(text, "]:", NULL, &indexes) ||
        (!slice_cut(indexes, " of ", &indexes, &size) && !slice_is(indexes, "NULL"))) {
        slurm_log_malformed(log, text);
        forget(blocks);
        blocks->logged = false;
        return;
    }
    vec_push(&blocks->rows, (BlockRow){(uint32_t)blocks->current, (uint32_t)slurm_count(text),
                                       size.length ? names_add(log->site->names, indexes) : NO_NAME,
                                       blocks->row_count, slurm_count(size), log->ref});
    blocks->row_count = 0;
}

void slurm_blocks_line(DaemonLog *log, Slice line) {
    Block *block = &log->blocks.blocks[log->blocks.current];
    if (slice_take(&line, "gres_bit_alloc["))
        add_row(log, line);
    else if (slice_take(&line, "gres_cnt_node_alloc[") && slice_cut(line, "]:", NULL, &line))
        log->blocks.row_count = MIN(slurm_count(line), 1 << 20);
    else if (slice_take(&line, "gres_per_node:"))
        block->per_node = MIN(slurm_count(line), 1 << 20);
    else if (slice_take(&line, "gres_per_job:"))
        block->per_job = MIN(slurm_count(line), 1 << 20);
    else if (slice_starts(line, "gres_per_task:") || slice_starts(line, "gres_per_socket:"))
        block->uncounted = true;
}

static void take_request(Site *site, const Blocks *blocks, JobFact *fact) {
    SlurmRequest requested = {.knows_gpus = true};
    size_t count = blocks->asked ? blocks->asked : blocks->count;
    for (const Block *block = blocks->blocks; block < blocks->blocks + count; block++) {
        /* A block that asks for nothing is a grant whose request was not logged. */
        if (!block->per_node && !block->per_job && !block->uncounted)
            return;
        *(block->shared ? &requested.shares_a_node : &requested.gpus_a_node) += block->per_node;
        requested.gpus += block->shared ? 0 : block->per_job;
        requested.knows_gpus =
            requested.knows_gpus && !block->uncounted && (block->per_node || !block->shared);
        slurm_request_type(site, &requested, names_slice(site->names, block->type),
                           block == blocks->blocks);
    }
    const SlurmRequest *last =
        site->requests.count ? &site->requests.items[site->requests.count - 1] : NULL;
    if (!last || last->gpus != requested.gpus || last->gpus_a_node != requested.gpus_a_node ||
        last->shares_a_node != requested.shares_a_node || last->types != requested.types ||
        last->knows_gpus != requested.knows_gpus)
        vec_push(&site->requests, requested);
    fact->requested = (uint32_t)site->requests.count;
}

static void note_size(Site *site, NodeId id, const BlockRow *row, Moment at) {
    SlurmNode *node = &site->nodes.items[id];
    if (!row->size || row->size > MAX_GPUS_A_NODE ||
        (node->sized_by == at.ref.source && node->size == row->size))
        return;
    node->sized_by = at.ref.source;
    node->size = row->size;
    at.ref = row->ref;
    slurm_add_node_record(site, id, NO_GPU, at)->gpus = row->size;
}

static void take_grant(Site *site, const Blocks *blocks, JobFact *fact) {
    NodeSet nodes = slurm_nodes(site, fact->nodes);
    Grant grant = {(uint32_t)site->grant_items.count};
    bool named = false;
    VEC_EACH (row, &blocks->rows) {
        if (row->position >= nodes.count) {
            site->grant_items.count = grant.first;
            return;
        }
        const Block *block = &blocks->blocks[row->block];
        slurm_add_grant_items(site, nodes.items[row->position],
                              names_slice(site->names, row->indexes), block->type, row->count,
                              block->shared);
        if (!block->shared)
            note_size(site, nodes.items[row->position], row, fact->at);
        grant.ref = named ? grant.ref : row->ref;
        named = named || row->indexes;
    }
    grant.count = (uint32_t)site->grant_items.count - grant.first;
    fact->grant = grant;
}

/* There is a block for each type of GPU, and a log that begins among them may have only the empty
 * ones. A whole grant follows `Alloc GRES`. */
static bool may_lack_blocks(const Blocks *blocks) {
    enum { TOP_OF_THE_FILE = 64 };
    bool any = false;
    VEC_EACH (row, &blocks->rows)
        any = any || row->indexes || row->count;
    return !any && !blocks->asked && blocks->rows.count &&
           blocks->rows.items[0].ref.line <= TOP_OF_THE_FILE;
}

void slurm_blocks_take(DaemonLog *log, JobFact *fact) {
    Blocks *blocks = &log->blocks;
    bool starts = fact->kind == FACT_START;
    if (blocks->job == fact->job) {
        take_request(log->site, blocks, fact);
        if (starts && !may_lack_blocks(blocks))
            take_grant(log->site, blocks, fact);
        forget(blocks);
    } else if (starts && blocks->logged && !blocks->rows.count) {
        /* Gres is being logged, and nothing was granted: the job uses no GPU. */
        take_request(log->site, &(Blocks){0}, fact);
    }
    blocks->logged = blocks->logged && !starts;
}
