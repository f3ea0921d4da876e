/* A singly linked list of integers. */
#include "list.h"

#include <stdlib.h>

/* Adds at the front, and gives the new head. */
struct node *list_push(struct node *head, int value) {
  struct node *added = malloc(sizeof *added);
  added->value = value;
  added->next = head;
  return added;
}

/* Takes out the first node with this value, and gives the new head. */
struct node *list_remove(struct node *head, int value) {
  if (head == NULL) return NULL;
  if (head->value != value) {
    head->next = list_remove(head->next, value);
    return head;
  }
  struct node *rest = head->next;
  return rest;
}

/* Releases every node. */
void list_free(struct node *head) {
  while (head != NULL) head = list_remove(head, head->value);
}
