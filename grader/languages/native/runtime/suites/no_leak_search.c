/* AddressSanitizer's search for leaks needs ptrace. This holds where tests clear the environment. */
__attribute__((weak)) const char *__asan_default_options(void) {
  return "detect_leaks=0:verify_asan_link_order=0";
}
