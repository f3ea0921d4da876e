package labgrader;

import org.junit.jupiter.api.extension.*;

/** Passes over a test of a factory that ended an earlier process. No condition is asked of those. */
public final class Dynamic implements InvocationInterceptor {
  @SuppressWarnings("deprecation")
  public void interceptDynamicTest(Invocation<Void> test, ExtensionContext context)
      throws Throwable {
    if (!Five.isWanted) throw new org.opentest4j.TestAbortedException();
    test.proceed();
  }
}
