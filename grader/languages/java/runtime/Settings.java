package labgrader;

import java.util.*;

/** The settings of the JDK that a check may change, as they were before the first. */
final class Settings {
  private final Properties properties = (Properties) System.getProperties().clone();
  private final Locale locale = Locale.getDefault();

  void putBack() {
    System.setProperties((Properties) properties.clone());
    Locale.setDefault(locale); // for every category
    TimeZone.setDefault(null); // it is worked out again
  }
}
