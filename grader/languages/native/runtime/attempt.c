/* C has no exceptions to catch. */
#include "labgrader_calls.h"

int labgrader_attempt(int entry, labgrader_object self, labgrader_object *made) {
  *made = labgrader_enter(entry, self);
  return 1;
}
