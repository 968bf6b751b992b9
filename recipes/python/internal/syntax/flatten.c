//go:build cgo

// Parses and flattens a file in one call from Go: a call for each node would cost more than the parse.

#include "flatten.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// The part of tree-sitter 0.25's interface that is used here. The Go binding links the library
// but cannot lend its header to another package.
typedef struct { uint32_t row, column; } TSPoint;
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
typedef struct { void *payload; uint32_t offset; bool has_error; } TSParseState;
typedef struct { void *payload; bool (*progress)(TSParseState *); } TSParseOptions;
typedef struct {
  void *payload;
  const char *(*read)(void *, uint32_t, TSPoint, uint32_t *);
  int encoding;
  void *decode;
} TSInput;

void ts_set_allocator(void *, void *, void *, void *);
void *ts_parser_new(void);
void ts_parser_delete(void *);
bool ts_parser_set_language(void *, const void *);
void *ts_parser_parse_with_options(void *, const void *, TSInput, TSParseOptions);
void ts_tree_delete(void *);
TSNode ts_tree_root_node(const void *);
uint32_t ts_node_descendant_count(TSNode);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
uint16_t ts_node_symbol(TSNode);
bool ts_node_is_named(TSNode);
bool ts_node_is_extra(TSNode);
bool ts_node_is_error(TSNode);
bool ts_node_is_missing(TSNode);
bool ts_node_has_error(TSNode);
TSTreeCursor ts_tree_cursor_new(TSNode);
void ts_tree_cursor_delete(TSTreeCursor *);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

// A parse makes many small blocks that all die with its tree, so they are cut from one block, each after
// its size. What does not fit there spills to malloc.
static _Thread_local struct {
  char *start;
  size_t used, size;
  bool spilled;
} arena;

enum { ARENA_BASE = 64 << 10, ARENA_PER_BYTE = 160, ARENA_MOST = 4 << 20 };

static bool in_arena(const void *block) { return (uintptr_t)block - (uintptr_t)arena.start < arena.size; }

// The library does not check for NULL; its own allocator aborts too.
static void *spill(void *block, size_t size) {
  arena.spilled = true;
  block = realloc(block, size ? size : 1);
  if (!block) abort();
  return block;
}

static void *arena_malloc(size_t size) {
  size_t whole = sizeof(uint64_t) + (size + 7) / 8 * 8;
  if (size > ARENA_MOST || arena.used + whole >= arena.size) return spill(NULL, size);
  uint64_t *header = (uint64_t *)(arena.start + arena.used);
  arena.used += whole;
  *header = size;
  return header + 1;
}

static void *arena_calloc(size_t count, size_t size) { return memset(arena_malloc(count * size), 0, count * size); }

static void *arena_realloc(void *block, size_t size) {
  if (!block) return arena_malloc(size);
  if (!in_arena(block)) return spill(block, size);
  size_t old = ((uint64_t *)block)[-1];
  return size <= old ? block : memcpy(arena_malloc(size), block, old);
}

static void arena_free(void *block) {
  if (!in_arena(block)) free(block);
}

static void arena_open(uint32_t length) {
  uint64_t wanted = ARENA_BASE + ARENA_PER_BYTE * (uint64_t)length;
  size_t size = wanted < ARENA_MOST ? wanted : ARENA_MOST;
  arena.start = malloc(size);
  arena.size = arena.start ? size : 0;
  arena.used = 0;
  arena.spilled = false;
}

static void arena_close(void) {
  free(arena.start);
  arena.size = 0;
}

// Without this, the binding routes every malloc through Go.
void flat_init(void) { ts_set_allocator(arena_malloc, arena_calloc, arena_realloc, arena_free); }

// Some inputs make the lexer or error recovery quadratic. The budget counts work, not time,
// so that the same file always gets the same answer.
typedef struct {
  const char *source;
  uint32_t length;
  int64_t bytes_left, rounds_left;
} Budget;

enum { CHUNK = 1024 };

static bool spent(const Budget *b) { return b->bytes_left < 0 || b->rounds_left < 0; }

static const char *read_chunk(void *payload, uint32_t offset, TSPoint point, uint32_t *size) {
  Budget *b = payload;
  (void)point;
  if (offset >= b->length || spent(b)) {
    *size = 0;
    return "";
  }
  *size = b->length - offset < CHUNK ? b->length - offset : CHUNK;
  b->bytes_left -= *size;
  return b->source + offset;
}

static bool should_stop(TSParseState *state) {
  Budget *b = state->payload;
  b->rounds_left--;
  return spent(b);
}

// Keeps named nodes and operators; drops punctuation, keywords and comments.
static int walk(TSTreeCursor *cursor, FlatTree *out, uint32_t *open, uint32_t max_depth, bool broken) {
  for (uint32_t depth = 0;;) {
    TSNode node = ts_tree_cursor_current_node(cursor);
    bool error = broken && ts_node_is_error(node);
    if (broken && out->error_at < 0 && (error || ts_node_is_missing(node))) out->error_at = ts_node_start_byte(node);
    uint16_t field = ts_tree_cursor_current_field_id(cursor);
    if (error || ((field || ts_node_is_named(node)) && !ts_node_is_extra(node))) {
      uint32_t index = out->count++;
      out->nodes[index] = (FlatNode){ts_node_symbol(node), field, ts_node_start_byte(node), ts_node_end_byte(node), index + 1};
      if (ts_tree_cursor_goto_first_child(cursor)) {
        if (depth == max_depth) return FLAT_TOO_DEEP;
        open[depth++] = index;
        continue;
      }
    }
    while (!ts_tree_cursor_goto_next_sibling(cursor)) {
      if (!ts_tree_cursor_goto_parent(cursor)) return FLAT_OK;
      out->nodes[open[--depth]].next = out->count;
    }
  }
}

FlatTree flat_parse(const void *language, const char *source, uint32_t length, uint32_t max_depth) {
  FlatTree out = {NULL, 0, -1, FLAT_TOO_SLOW};
  Budget budget = {source, length, 64 * (int64_t)length + (64 << 20), length / 8 + 1000};
  arena_open(length);
  void *parser = ts_parser_new();
  ts_parser_set_language(parser, language);
  void *tree = ts_parser_parse_with_options(parser, NULL, (TSInput){&budget, read_chunk, 0, NULL},
                                            (TSParseOptions){&budget, should_stop});
  if (tree && !spent(&budget)) {
    TSNode root = ts_tree_root_node(tree);
    TSTreeCursor cursor = ts_tree_cursor_new(root);
    uint32_t *open = malloc(max_depth * sizeof *open);
    bool broken = ts_node_has_error(root);
    out.nodes = malloc(ts_node_descendant_count(root) * sizeof *out.nodes);
    out.status = open && out.nodes ? walk(&cursor, &out, open, max_depth, broken) : FLAT_NO_MEMORY;
    if (broken && out.error_at < 0) out.error_at = length;
    free(open);
    ts_tree_cursor_delete(&cursor);
  }
  if (arena.spilled) ts_tree_delete(tree);
  ts_parser_delete(parser);
  arena_close();
  return out;
}
