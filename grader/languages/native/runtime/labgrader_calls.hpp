// Arguments and results of C++ calls. This comes before the student's code and includes no
// library header, so it knows strings and vectors only by what they can do.
#pragma GCC system_header
#include "labgrader_calls.h"

// Checking our own code would only slow the compiler down.
#define LABGRADER_UNCHECKED __attribute__((no_sanitize("address", "undefined")))

namespace labgrader {

template <bool> struct Only {};
template <> struct Only<true> { typedef void type; };
template <class> struct Valid { typedef void type; };
template <class T> struct Plain { typedef T type; };
template <class T> struct Plain<const T> { typedef T type; };

enum { other = -1000, number = 0, text = 100 };  // each list around one adds 1 to its shape

template <class T, class = void> struct List { enum { shape = other }; };

template <class T, class = void> struct Value : List<T> {};

template <class T> struct List<T, typename Valid<typename T::allocator_type>::type> {
  typedef typename T::value_type Item;
  enum { shape = Value<Item>::shape + 1 };
  LABGRADER_UNCHECKED static T get() {
    labgrader_size count = labgrader_get_count();
    T list(count);
    for (labgrader_size i = 0; i < count; i++) list[i] = Value<Item>::get();
    return list;
  }
  LABGRADER_UNCHECKED static void put(const T &list) {
    labgrader_put_count('l', list.size());
    for (labgrader_size i = 0; i < list.size(); i++) Value<Item>::put(list[i]);
  }
};

template <class T> struct Value<T, typename Valid<typename T::traits_type>::type> {
  enum { shape = text };
  LABGRADER_UNCHECKED static T get() {
    labgrader_size size;
    const char *bytes = labgrader_get_bytes(&size);
    return T(bytes, size);
  }
  LABGRADER_UNCHECKED static void put(const T &value) {
    labgrader_put_bytes(value.data(), value.size());
  }
};

#define LABGRADER_SCALAR(Type, kind, reader, writer)                 \
  template <> struct Value<Type> {                                   \
    enum { shape = kind };                                           \
    LABGRADER_UNCHECKED static Type get() { return reader(); }       \
    LABGRADER_UNCHECKED static void put(Type value) { writer(value); } \
  };
LABGRADER_SCALAR(bool, number, labgrader_get_integer, labgrader_put_bool)
LABGRADER_SCALAR(short, number, labgrader_get_integer, labgrader_put_integer)
LABGRADER_SCALAR(int, number, labgrader_get_integer, labgrader_put_integer)
LABGRADER_SCALAR(long, number, labgrader_get_integer, labgrader_put_integer)
LABGRADER_SCALAR(long long, number, labgrader_get_integer, labgrader_put_integer)
LABGRADER_SCALAR(unsigned short, number, labgrader_get_integer, labgrader_put_integer)
LABGRADER_SCALAR(unsigned, number, labgrader_get_integer, labgrader_put_integer)
LABGRADER_SCALAR(unsigned long, number, labgrader_get_integer, labgrader_put_unsigned)
LABGRADER_SCALAR(unsigned long long, number, labgrader_get_integer, labgrader_put_unsigned)
LABGRADER_SCALAR(float, number, labgrader_get_float, labgrader_put_float)
LABGRADER_SCALAR(double, number, labgrader_get_float, labgrader_put_float)
LABGRADER_SCALAR(long double, number, labgrader_get_float, labgrader_put_float)
LABGRADER_SCALAR(char *, text, labgrader_get_str, labgrader_put_str)
LABGRADER_SCALAR(const char *, text, labgrader_get_str, labgrader_put_str)
#undef LABGRADER_SCALAR

template <> struct Value<char> {
  enum { shape = other };
  static void put(char value) { labgrader_put_bytes(&value, 1); }
};

template <class T> LABGRADER_UNCHECKED void labgrader_put(const T &value) { Value<T>::put(value); }

// A string or list, which turns into whatever type of that shape the parameter has.
template <int shape> class Argument {
 public:
  // A constructor may keep a reference to its argument, so that one is never freed.
  LABGRADER_UNCHECKED Argument(int position, bool lasting)
      : source(labgrader_skip_value()), position(position), lasting(lasting), held(0), finish(0) {}
  LABGRADER_UNCHECKED ~Argument() {
    if (finish) finish(this);
  }

  template <class T, class Own = typename Plain<T>::type,
            class = typename Only<int(Value<Own>::shape) == shape>::type>
  LABGRADER_UNCHECKED operator T &() {
    const char *next = labgrader_seek(source);
    Own *value = new Own(Value<Own>::get());
    labgrader_seek(next);
    held = value;
    finish = release<Own>;
    return *value;
  }

 private:
  template <class T> LABGRADER_UNCHECKED static void release(Argument *argument) {
    T *value = static_cast<T *>(argument->held);
    if (shape != text && labgrader_put_changed(argument->position)) Value<T>::put(*value);
    if (!argument->lasting) delete value;
  }

  const char *source;
  int position;
  bool lasting;
  void *held;
  void (*finish)(Argument *);
};

}  // namespace labgrader

template <int shape> using labgrader_argument = labgrader::Argument<shape>;
using labgrader::labgrader_put;
