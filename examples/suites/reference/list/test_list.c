#include <assert.h>
#include <stddef.h>

#include "list.h"

static void test_push_adds_at_the_front(void) {
  struct node *list = list_push(list_push(NULL, 1), 2);
  assert(list->value == 2);
  list_free(list);
}

static void test_remove_from_the_middle(void) {
  struct node *list = list_push(list_push(list_push(NULL, 1), 2), 3);
  list = list_remove(list, 2);
  assert(list->next->value == 1);
  list_free(list);
}

static void test_remove_from_an_empty_list(void) {
  assert(list_remove(NULL, 5) == NULL);
}

int main(void) {
  test_push_adds_at_the_front();
  test_remove_from_the_middle();
  test_remove_from_an_empty_list();
  return 0;
}
