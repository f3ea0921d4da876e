#ifndef LIST_H
#define LIST_H

struct node {
  int value;
  struct node *next;
};

struct node *list_push(struct node *head, int value);
struct node *list_remove(struct node *head, int value);
void list_free(struct node *head);

#endif
