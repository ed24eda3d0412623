/* The controller's `gres_job_state` blocks. They come before the line that accepts or starts their
 * job: first the request's, then `Alloc GRES` and those for what the job really got. */
#include "parsers/slurm/daemon_log.h"

/* A log may lack the line that ends a recovery. */
#define LONGEST_RECOVERY MINUTE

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
    blocks->granted = (Moment){0};
    blocks->open = blocks->lacks_header = false;
}

static void copy_text(char *into, size_t size, Slice text) {
    size_t length = text.length < size ? text.length : 0;
    memcpy(into, text.data, length);
    into[length] = '\0';
}

void slurm_blocks_open_node(Blocks *blocks, Slice node) {
    NodeBlock *block = &blocks->nodes[blocks->node_count++ % MAX_NODE_BLOCKS];
    copy_text(block->node, sizeof block->node, node);
    block->in_use[0] = '\0';
    blocks->node_open = true;
}

void slurm_blocks_node_use(Blocks *blocks, Slice indexes) {
    NodeBlock *block = &blocks->nodes[(blocks->node_count - 1) % MAX_NODE_BLOCKS];
    copy_text(block->in_use, sizeof block->in_use, indexes);
    blocks->node_open = false;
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
    blocks->logged = log->logs_gres = log->file->logs_gres = true;
    blocks->open = blocks->node_open = blocks->lacks_header = false;
    if (!job || blocks->is_damaged)
        return;
    /* The same block again begins a new attempt at this job. */
    bool again = false;
    for (size_t i = blocks->asked; i < blocks->count; i++)
        again = again ||
                (blocks->blocks[i].type == block.type && blocks->blocks[i].shared == block.shared);
    if (job != blocks->job || again) {
        slurm_blocks_close(log);
        blocks->nodes_stale = MAX(blocks->nodes_before, blocks->nodes_at_search);
        blocks->nodes_before = blocks->node_count;
    }
    if (blocks->count == MAX_BLOCKS)
        return;
    blocks->job = job;
    blocks->current = blocks->count++;
    blocks->blocks[blocks->current] = block;
    blocks->open = true;
}

void slurm_blocks_granted(DaemonLog *log) {
    Blocks *blocks = &log->blocks;
    if (known(blocks->granted))
        slurm_blocks_close(log);
    blocks->asked = blocks->count;
    blocks->rows.count = 0;
    blocks->granted = slurm_log_now(log);
    blocks->is_recovery =
        log->recovery_began && blocks->granted.time - log->recovery_began < LONGEST_RECOVERY;
    blocks->open = blocks->lacks_header = blocks->logged = true;
    blocks->node_open = blocks->is_damaged = false;
}

/* A grant with a line missing would pass for a smaller one, or for one of another type. */
static void drop_damaged(DaemonLog *log, Slice line) {
    series_malformed(log->site->series, log->ref,
                     "a line of this Gres block is missing or garbled: %.*s", SLICE_ARG(line));
    forget(&log->blocks);
    log->blocks.is_damaged = true;
}

/* Gives the current block's row for that node. It is NULL if the rows go backwards, as they do
 * when the header between two blocks is lost. */
static BlockRow *row_at(DaemonLog *log, uint32_t position, bool may_exist) {
    Blocks *blocks = &log->blocks;
    BlockRow *last = blocks->rows.count ? &blocks->rows.items[blocks->rows.count - 1] : NULL;
    if (last && last->block == blocks->current && last->position >= position)
        return may_exist && last->position == position && !last->has_indexes ? last : NULL;
    vec_push(&blocks->rows,
             (BlockRow){.block = (uint32_t)blocks->current, .position = position, .ref = log->ref});
    return &blocks->rows.items[blocks->rows.count - 1];
}

/* 1]:2 */
static bool read_row_count(DaemonLog *log, Slice text) {
    BlockRow *row = row_at(log, (uint32_t)slurm_count(text), false);
    if (!row || !slice_cut(text, "]:", NULL, &text))
        return false;
    row->count = MIN(slurm_count(text), 1 << 20);
    return true;
}

/* 1]:0-1,3 of 4 */
static bool read_row_indexes(DaemonLog *log, Slice text) {
    BlockRow *row = row_at(log, (uint32_t)slurm_count(text), true);
    Slice indexes, size = {0};
    if (!row || !slice_cut(text, "]:", NULL, &indexes) ||
        (!slice_cut(indexes, " of ", &indexes, &size) && !slice_is(indexes, "NULL")))
        return false;
    row->indexes = size.length ? names_add(log->site->names, indexes) : NO_NAME;
    row->has_indexes = true;
    row->size = slurm_count(size);
    row->ref = log->ref;
    return true;
}

void slurm_blocks_line(DaemonLog *log, Slice line) {
    Block *block = &log->blocks.blocks[log->blocks.current];
    Slice whole = line;
    bool is_whole = !log->blocks.lacks_header;
    if (is_whole && slice_take(&line, "gres_bit_alloc["))
        is_whole = read_row_indexes(log, line);
    else if (is_whole && slice_take(&line, "gres_cnt_node_alloc["))
        is_whole = read_row_count(log, line);
    else if (slice_take(&line, "gres_per_node:"))
        block->per_node = MIN(slurm_count(line), 1 << 20);
    else if (slice_take(&line, "gres_per_job:"))
        block->per_job = MIN(slurm_count(line), 1 << 20);
    else if (slice_starts(line, "gres_per_task:") || slice_starts(line, "gres_per_socket:"))
        block->uncounted = true;
    if (!is_whole)
        drop_damaged(log, whole);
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

/* Without a list of nodes in the fact, the items say only which of the run's nodes they are on. */
static void take_grant(Site *site, const Blocks *blocks, JobFact *fact) {
    bool knows_nodes = fact->kind == FACT_START;
    NodeSet nodes = slurm_nodes(site, fact->nodes);
    Grant grant = {(uint32_t)site->grant_items.count};
    bool named = false;
    VEC_EACH (row, &blocks->rows) {
        if (row->position >= (knows_nodes ? nodes.count : UINT16_MAX)) {
            site->grant_items.count = grant.first;
            return;
        }
        const Block *block = &blocks->blocks[row->block];
        NodeId node = knows_nodes ? nodes.items[row->position] : 0;
        size_t first = site->grant_items.count;
        slurm_add_grant_items(site, node, names_slice(site->names, row->indexes), block->type,
                              row->count, block->shared);
        while (first < site->grant_items.count)
            site->grant_items.items[first++].position = (uint16_t)row->position;
        if (!block->shared && node)
            note_size(site, node, row, fact->at);
        grant.ref = named ? grant.ref : row->ref;
        named = named || row->indexes;
    }
    grant.count = (uint32_t)site->grant_items.count - grant.first;
    fact->grant = grant;
}

static bool has_index(Slice list, int32_t wanted) {
    Indexes indexes = {list};
    for (int32_t index; slurm_next_index(&indexes, &index);)
        if (index == wanted)
            return true;
    return false;
}

/* The nodes of a grant are those whose state was printed last before it. Each must show the granted
 * GPUs in use, or else a line may have been lost. */
static void infer_nodes(Site *site, const Blocks *blocks, JobFact *fact) {
    size_t count = 0;
    VEC_EACH (row, &blocks->rows)
        count = MAX(count, (size_t)row->position + 1);
    size_t first = blocks->nodes_before - count;
    if (blocks->nodes_stale + count > blocks->nodes_before ||
        blocks->node_count - first > MAX_NODE_BLOCKS)
        return;
    Text list = {0};
    for (size_t i = first; i < blocks->nodes_before; i++)
        text_add_item(&list, slice_of(blocks->nodes[i % MAX_NODE_BLOCKS].node));
    Name nodes = names_add(site->names, text_slice(&list));
    vec_free(&list);
    fact->nodes = slurm_nodes(site, nodes).count == count ? nodes : NO_NAME;
    VEC_EACH (row, &blocks->rows) {
        Slice in_use = slice_of(blocks->nodes[(first + row->position) % MAX_NODE_BLOCKS].in_use);
        Indexes granted = {names_slice(site->names, row->indexes)};
        for (int32_t index;
             !blocks->blocks[row->block].shared && slurm_next_index(&granted, &index);)
            fact->in_doubt |= !has_index(in_use, index);
    }
}

/* Since 26.05 the backfill scheduler logs no start, so a grant is all that such a run leaves. */
void slurm_blocks_close(DaemonLog *log) {
    Blocks *blocks = &log->blocks;
    if (known(blocks->granted) && !blocks->is_recovery && blocks->job && blocks->rows.count) {
        JobFact *fact = slurm_add_fact(log->site, FACT_ALLOCATED, blocks->job, blocks->granted);
        log->has_jobs = true;
        take_request(log->site, blocks, fact);
        take_grant(log->site, blocks, fact);
        infer_nodes(log->site, blocks, fact);
    }
    forget(blocks);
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
    if (blocks->is_damaged) {
        blocks->is_damaged = false;
    } else if (blocks->job == fact->job) {
        take_request(log->site, blocks, fact);
        if (starts && !may_lack_blocks(blocks))
            take_grant(log->site, blocks, fact);
        if (starts || !known(blocks->granted))
            forget(blocks);
    } else if (starts && blocks->logged && (known(blocks->granted) || !blocks->rows.count)) {
        /* Gres is being logged, and nothing was granted: the job uses no GPU. */
        take_request(log->site, &(Blocks){0}, fact);
    }
    blocks->logged = blocks->logged && !starts;
}
