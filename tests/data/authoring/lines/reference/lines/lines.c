// BEGIN SOLUTION: say what this file is for.
// Count the lines of a file.
// END SOLUTION

#include <stdio.h>

int main(int argc, char *argv[]) {
  // BEGIN SOLUTION: open the file, and count.
  // A last line counts even without its line end.
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (file == NULL) {
    fprintf(stderr, "Cannot open the file.\n");
    return 1;
  }
  int lines = 0;
  int last = '\n';
  for (int c = fgetc(file); c != EOF; c = fgetc(file)) {
    lines += last == '\n';
    last = c;
  }
  fclose(file);
  printf("%d\n", lines);
  // END SOLUTION
  return 0;
}
