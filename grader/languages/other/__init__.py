"""Any language for which a suite names its own command."""
