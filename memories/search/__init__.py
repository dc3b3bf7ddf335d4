"""Finding memories. docs/search.md describes the ranking and the index."""

import os

# The libraries that fetch and run the model report on their use, unless told before they load.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")
