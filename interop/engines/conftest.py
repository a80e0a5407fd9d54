import os

# These clients are too heavy for every run of the tests.
collect_ignore_glob = [] if "TEST_TRINO_HOME" in os.environ else ["test_*.py"]
