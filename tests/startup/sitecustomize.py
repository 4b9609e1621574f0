"""Python imports this in each process that a test starts, so that a deprecation in our code is an error there too."""

import warnings

warnings.filterwarnings("error", module=r"squicrawl\b")
# These two come from the garbage collector, and name whichever module happens to be running.
warnings.filterwarnings("ignore", category=ResourceWarning)
warnings.filterwarnings("default", category=RuntimeWarning)
