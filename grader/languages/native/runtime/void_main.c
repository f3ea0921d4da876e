/* Stands in front of a `main` that gives no exit code, which would otherwise be what a register
   happened to hold. `exit` still gives its own. */
void __real_main(int count, char **arguments, char **environment);

int __wrap_main(int count, char **arguments, char **environment) {
  __real_main(count, arguments, environment);
  return 0;
}
