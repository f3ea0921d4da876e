// Catches what a C++ call throws, and remembers where it was thrown.
#include <exception>
#include <typeinfo>

#include "labgrader_calls.h"
extern "C" {
#include "system.h"
}

// Declared here because <cxxabi.h> declares __cxa_throw in ways that differ between versions.
extern "C" char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);
extern "C" std::type_info *__cxa_current_exception_type() noexcept;

static thread_local uint64_t places[MOST_FRAMES];
static thread_local int place_count;

#if defined(__GLIBC__) && defined(__GLIBCXX__)
#include <dlfcn.h>

void note_throw(void *thrown, void *type, void (*destroy)(void *)) __asm__("__cxa_throw");
void note_throw(void *thrown, void *type, void (*destroy)(void *)) {
  static auto real = reinterpret_cast<decltype(&note_throw)>(dlsym(RTLD_NEXT, "__cxa_throw"));
  place_count = labgrader_trace(places);
  real(thrown, type, destroy);
}
#endif

// The layout that the Itanium ABI gives to the type_info of a class with a single base.
struct DerivedType {
  void *table;
  const char *name;
  const std::type_info *base;
};

static const std::type_info *base_of(const std::type_info *type) {
  bool derived = strstr(typeid(*type).name(), "__si_class_type_info") != nullptr;
  return derived ? reinterpret_cast<const DerivedType *>(type)->base : nullptr;
}

static void put_exception(const char *text) {
  const std::type_info *thrown = __cxa_current_exception_type();
  size_t count = 0;
  for (auto type = thrown; type; type = base_of(type)) count++;
  labgrader_put_tag('x');
  labgrader_put_count('l', count);
  for (auto type = thrown; type; type = base_of(type)) {
    char *name = __cxa_demangle(type->name(), nullptr, nullptr, nullptr);
    labgrader_put_str(name ? name : type->name());
    free(name);
  }
  labgrader_put_str(text ? text : "");
  labgrader_put_count('l', place_count);
  for (int i = 0; i < place_count; i++) labgrader_put_integer(places[i]);
}

extern "C" int labgrader_attempt(int entry, labgrader_object self, labgrader_object *made) {
  try {
    *made = labgrader_enter(entry, self);
    return 1;
  } catch (const std::exception &error) {
    put_exception(error.what());
  } catch (const char *text) {
    put_exception(text);
  } catch (...) {
    put_exception("");
  }
  return 0;
}
