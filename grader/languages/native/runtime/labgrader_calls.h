/* What a generated harness may ask of the runtime. This comes before the student's code, so it
   includes nothing, and every name in it has our prefix. */
#ifndef LABGRADER_CALLS_H
#define LABGRADER_CALLS_H
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

typedef int labgrader_int;
typedef long long labgrader_long;
typedef double labgrader_float;
typedef char *labgrader_str;
typedef void *labgrader_object;
typedef __SIZE_TYPE__ labgrader_size;

/* Generated for each lab. A constructor returns its object; any other entry puts its result. */
labgrader_object labgrader_enter(int entry, labgrader_object self);
void labgrader_destroy(int maker, labgrader_object self);
void labgrader_forget_input(void);

/* Reading the arguments of the current request. */
const char *labgrader_skip_value(void);
const char *labgrader_seek(const char *position);
labgrader_long labgrader_get_integer(void);
double labgrader_get_float(void);
labgrader_size labgrader_get_count(void);
const char *labgrader_get_bytes(labgrader_size *size);
char *labgrader_get_str(void);

/* Writing the reply. */
void labgrader_put_tag(char tag);
void labgrader_put_count(char tag, labgrader_size count);
void labgrader_put_integer(labgrader_long value);
void labgrader_put_unsigned(unsigned long long value);
void labgrader_put_float(double value);
void labgrader_put_bool(labgrader_long value);
void labgrader_put_bytes(const char *bytes, labgrader_size size);
void labgrader_put_str(const char *text);
/* Says whether the argument is wanted back, and if so begins its report. */
int labgrader_put_changed(int position);

/* C's arrays. `kind` is the first letter of the element's type; only rows have `lengths`. */
void *labgrader_get_array(char kind, int *count, int **lengths);
void labgrader_put_array(char kind, const void *array, int count, const int *lengths, int rows);

#ifdef __cplusplus
}
#else
#define LABGRADER_PUT_NUMBER(value)                                           \
  __extension__ _Generic((value), float: labgrader_put_float,                 \
                         double: labgrader_put_float,                         \
                         long double: labgrader_put_float,                    \
                         default: labgrader_put_integer)(value)
#endif

#endif
