"""The page that `oarlock inspect --html` writes."""
