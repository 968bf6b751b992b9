#include <stdint.h>

// One node of a tree in pre-order. next is the index of the first node after its descendants.
typedef struct {
  uint16_t symbol, field;
  uint32_t start, end, next;
} FlatNode;

enum { FLAT_OK, FLAT_TOO_DEEP, FLAT_TOO_SLOW, FLAT_NO_MEMORY };

typedef struct {
  FlatNode *nodes; // the caller frees it
  uint32_t count;
  int64_t error_at; // the offset of the first syntax error, or -1
  int status;
} FlatTree;

void flat_init(void);
FlatTree flat_parse(const void *language, const char *source, uint32_t length, uint32_t max_depth);
