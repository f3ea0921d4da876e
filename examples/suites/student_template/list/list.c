/* A singly linked list of integers. */
#include "list.h"

#include <stdlib.h>

/* Adds at the front, and gives the new head. */
struct node *list_push(struct node *head, int value) {
  (void)head;
  (void)value;
  abort(); /* TODO */
}

/* Takes out the first node with this value, and gives the new head. */
struct node *list_remove(struct node *head, int value) {
  (void)head;
  (void)value;
  abort(); /* TODO */
}

/* Releases every node. */
void list_free(struct node *head) {
  (void)head;
  abort(); /* TODO */
}
