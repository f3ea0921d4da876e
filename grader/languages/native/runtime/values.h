/* The current request and its reply, in the format that wire.py describes. */
#include "labgrader_calls.h"
#include "system.h"

static const char *cursor;
static char *reply;
static size_t reply_size, reply_room;
static int wants_changes;

static void *allocate(void *old, size_t size) {
  void *memory = realloc(old, size);
  if (memory == NULL && size) {
    fputs("terminate called after throwing an instance of 'std::bad_alloc'\n", stderr);
    abort();
  }
  return memory;
}

static void take(void *target, size_t size) {
  memcpy(target, cursor, size);
  cursor += size;
}

static uint32_t take_count(void) {
  uint32_t count;
  take(&count, sizeof count);
  return count;
}

static void append(const void *data, size_t size) {
  if (reply_size + size > reply_room) reply = allocate(reply, reply_room = 2 * (reply_size + size));
  if (size) memcpy(reply + reply_size, data, size);
  reply_size += size;
}

const char *labgrader_seek(const char *position) {
  const char *before = cursor;
  cursor = position;
  return before;
}

const char *labgrader_skip_value(void) {
  const char *start = cursor;
  for (size_t left = 1; left; left--) {
    char tag = *cursor++;
    size_t count = tag == 's' || tag == 'l' ? take_count() : 0;
    if (tag == 'l') left += count;
    cursor += tag == 's' ? count : tag == 'i' || tag == 'f' ? 8 : 0;
  }
  return start;
}

labgrader_long labgrader_get_integer(void) {
  if (*cursor == 'f') return (labgrader_long)labgrader_get_float();
  char tag = *cursor++;
  labgrader_long value = tag == 'T';
  if (tag == 'i') take(&value, sizeof value);
  return value;
}

double labgrader_get_float(void) {
  if (*cursor != 'f') return (double)labgrader_get_integer();
  double value;
  cursor++;
  take(&value, sizeof value);
  return value;
}

size_t labgrader_get_count(void) {
  cursor++;
  return take_count();
}

const char *labgrader_get_bytes(size_t *size) {
  *size = labgrader_get_count();
  cursor += *size;
  return cursor - *size;
}

/* Strings and arrays get blocks of their exact size, so that a sanitizer sees a step outside. They
   are never freed, since the student's code may have freed them or kept them. */
char *labgrader_get_str(void) {
  size_t size = labgrader_get_count();
  char *text = allocate(NULL, size + 1);
  take(text, size);
  text[size] = '\0';
  return text;
}

void labgrader_put_tag(char tag) { append(&tag, 1); }

static void put_tagged(char tag, const void *data, size_t size) {
  append(&tag, 1);
  append(data, size);
}

void labgrader_put_count(char tag, size_t count) { put_tagged(tag, &(uint32_t){count}, 4); }
void labgrader_put_integer(labgrader_long value) { put_tagged('i', &value, 8); }
void labgrader_put_unsigned(unsigned long long value) { put_tagged('u', &value, 8); }
void labgrader_put_float(double value) { put_tagged('f', &value, 8); }
void labgrader_put_bool(labgrader_long value) { labgrader_put_tag(value ? 'T' : 'F'); }

void labgrader_put_bytes(const char *bytes, size_t size) {
  labgrader_put_count('s', size);
  append(bytes, size);
}

void labgrader_put_str(const char *text) {
  if (text) labgrader_put_bytes(text, strlen(text));
  else labgrader_put_tag('N');
}

int labgrader_put_changed(int position) {
  if (wants_changes) labgrader_put_count('c', position);
  return wants_changes;
}

static size_t size_of(char kind) {
  return kind == 'i' ? sizeof(int) : kind == 'b' ? sizeof(_Bool) : kind == 's' ? sizeof(char *) : 8;
}

void *labgrader_get_array(char kind, int *count, int **lengths) {
  *count = (int)labgrader_get_count();
  void *array = allocate(NULL, *count * (lengths ? sizeof(void *) : size_of(kind)));
  if (lengths) *lengths = allocate(NULL, *count * sizeof(int));
  for (int i = 0; i < *count; i++) {
    if (lengths) ((void **)array)[i] = labgrader_get_array(kind, *lengths + i, NULL);
    else if (kind == 'i') ((int *)array)[i] = (int)labgrader_get_integer();
    else if (kind == 'l') ((labgrader_long *)array)[i] = labgrader_get_integer();
    else if (kind == 'f') ((double *)array)[i] = labgrader_get_float();
    else if (kind == 'b') ((_Bool *)array)[i] = labgrader_get_integer();
    else ((char **)array)[i] = labgrader_get_str();
  }
  return array;
}

void labgrader_put_array(char kind, const void *array, int count, const int *lengths, int rows) {
  if (count < 0 || (count && (array == NULL || (rows && lengths == NULL)))) {
    labgrader_put_tag('N');
    return;
  }
  labgrader_put_count('l', count);
  for (int i = 0; i < count; i++) {
    if (rows) labgrader_put_array(kind, ((void *const *)array)[i], lengths[i], NULL, 0);
    else if (kind == 'i') labgrader_put_integer(((const int *)array)[i]);
    else if (kind == 'l') labgrader_put_integer(((const labgrader_long *)array)[i]);
    else if (kind == 'f') labgrader_put_float(((const double *)array)[i]);
    else if (kind == 'b') labgrader_put_bool(((const char *)array)[i]);
    else labgrader_put_str(((char *const *)array)[i]);
  }
}
