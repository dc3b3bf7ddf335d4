"""Every limit of the client. `make docs` turns the comments into docs/limits.md."""

# Refused.
BUDGET = 100_000  # Tokens in the `BUDGET` setting
STANDARD_INPUT_BYTES = 4 * 1024**2  # Text piped to a command
ADAPTER_BYTES = 16 * 1024**2  # A request to `rembric adapter`
NOTE_BYTES = 16 * 1024**2  # A note that the client imports
UPLOAD_BYTES = 1024**3  # Any other file that the client imports
REPLY_BYTES = 64 * 1024**2  # A reply from the server
DISTILLER_CAP = 1_000  # Sessions a day in `--distil-cap`

# Stopped, and reported.
DISTILLER_SECONDS = 300  # Seconds for a distiller to answer
DISTILLER_DOLLARS = 1  # Dollars at list prices after which Claude Code stops distilling a session

# Left out, and reported.
SPOOL_BYTES = 256 * 1024**2  # Events that wait to be sent
PAYLOAD_BYTES = 64 * 1024**2  # What a host gives one hook
TRANSCRIPT_LINE = 32 * 1024**2  # Characters on a line of a transcript

# The middle is cut.
MESSAGE_BYTES = 16 * 1024  # A captured prompt, reply or summary
OUTPUT_BYTES = 8 * 1024  # A tool's output
FIELD_BYTES = 4 * 1024  # One of a tool's arguments
QUERY_BYTES = 4_000  # A prompt, command or error sent for recall

# The rest is ignored.
INPUT_BYTES = 16 * 1024  # All of a tool's arguments
INPUT_FIELDS = 40  # Arguments of a tool
CALL_FILES = 20  # Files of a tool call
COMMIT_PATHS = 100  # Paths of a commit that the client sends
SEEN_MARKS = 512  # Memories and files that a conversation is known to have seen
BLOCK_BYTES = 9_500  # A block for the model, under the size at which hosts cut one
DISTILLER_OUTPUT_BYTES = 16 * 1024**2  # What a distiller prints
SETTINGS_BYTES = 64 * 1024  # A `.rembric` file

# Another is begun.
BATCH_EVENTS = 100  # Events in a batch
BATCH_BYTES = 900_000  # A batch, under the size at which many proxies refuse a body
LOG_BYTES = 512 * 1024  # The client's log
