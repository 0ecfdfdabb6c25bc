"""Mixed precision in static programs, which Oarlock does not have. Code that serves every device imports it."""
