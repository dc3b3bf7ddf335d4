"""Every limit of the server. `make docs` turns the comments into docs/limits.md."""

# Refused.
TITLE = 100  # Characters in a title
MEMORY_CONTENT = 100_000  # Characters in a memory
TOPIC_KEY = 128  # Characters in a topic key
TAGS = 64  # Tags on a memory
TAG = 100  # Characters in a tag
PATHS = 64  # Patterns of paths for which a memory holds
PATH_PATTERN = 255  # Characters in such a pattern
PATH_CHOICES = 128  # Ways to spell out its braces
LOADING_HOSTS = 16  # Hosts that load a memory's file themselves
REASON = 2_000  # Characters in a reason or a comment
EVIDENCE = 20_000  # Characters in a verdict's evidence, as JSON
PASSIVE_TEXT = 50_000  # Characters in a text to take learnings from
PASSIVE_ITEMS = 100  # Learnings in that text
SUGGESTION_TITLE = 500  # Characters in a title to suggest a topic key for
SUGGESTION_CONTENT = 20_000  # Characters in a text to suggest a topic key for
PROMPT_CONTENT = 20_000  # Characters in a saved prompt
SUMMARY = 10_000  # Characters in a session's summary; a plugin's is cut instead
SESSION_DESCRIPTION = 2_000  # Characters in a session's description
PIN_TEXT = 200  # Characters in a pin
PINS_PER_SCOPE = 5  # Pins on one project, branch or conversation
PINNED_MEMORIES = 10  # Pinned memories in a project
HANDOFF = 4_000  # Characters in a handoff
CHECKPOINT = 10_000  # Characters in a checkpoint
NAME = 120  # Characters in the name of a person, token, agent or project
SLUG = 128  # Characters in a slug that a request names
ID = 255  # Characters in an id given to a tool
BRANCH = 255  # Characters in a branch's name
FOLDER_NAME = 255  # Characters in a folder's name
FOLDER_PATH = 4_096  # Characters in a folder's path
FILE_PATH = 1_024  # Characters in a file's path
SIBLINGS = 64  # Neighbouring files in a look-up by file
REMOTE = 512  # Characters in a git remote
REMOTES_SENT = 8  # Git remotes in a request
PASSWORD = 1_024  # Characters in a password
OAUTH_BODY_BYTES = 100 * 1024  # An OAuth request's body
OAUTH_REQUEST = 5_000  # Characters in an authorization request
REDIRECT_URI = 500  # Characters in a redirect URI
REDIRECT_URIS = 20  # Redirect URIs of an OAuth client
JSON_NESTING = 64  # Levels of nesting in JSON
BATCH = 20  # Items in a tool's batch, or messages in a JSON-RPC batch
OPEN_MEM_BATCH = 500  # Observations in one call of a `mem-*` tool
OPEN_MEM_PAGE = 50  # Results on a page of a `mem-*` tool
OPEN_MEM_TIMELINE = 20  # Sessions, or observations on each side, in a `mem-*` timeline
SEARCH_PAGE = 200  # Memories on a page of `memory.search`
PROMPTS_PAGE = 100  # Prompts on a page of a search
RELATIONS_SHOWN = 50  # Relations shown with a memory
CONTEXT_MEMORIES = 100  # Memories asked of `memory.context`
CONTEXT_SESSIONS = 25  # Sessions asked of `memory.context`
CONTEXT_OTHERS = 50  # Prompts, or judgments, asked of `memory.context`
ACTIVITY_PAGE = 500  # Events on a page of activity
RECALL_MATCHES = 20  # Matches asked of a recall
MERGE = 10  # Memories merged into one
ADMIN_SELECTION = 100  # Rows in one action in admin
ADMIN_SEARCH_WORDS = 100  # Words in a search in admin, where each becomes a condition in SQL
PENDING_PROPOSALS = 500  # Proposals of one token or OAuth client that wait in a project
DASHBOARD_SELECTION = 100  # Rows in one action on the dashboard
ERASED_PHRASE_MIN = 8  # Fewest characters in a phrase to erase, which its mark must fit in
EVENTS_PER_BATCH = 100  # Events in a batch
EVENT_ID = 255  # Characters in an event's id
EVENT_TEXT = 65_536  # Characters in an event's text
EVENT_FILES = 200  # Files in an event
RECEIPT_ENTRIES = 200  # Entries in a block's receipt
SURVEY_FILES = 2_000  # Cited files in one report from a checkout
RETENTION_DAYS = 3_650  # Days for which a project may keep traces
UPLOAD_BYTES = 1024**3  # A file uploaded for import
UPLOADS_AT_ONCE = 2  # Large uploads under way in one process
IMPORT_RECORD = 32 * 1024**2  # Characters in one record of an import
IMPORT_NOTE_FILE_BYTES = 16 * 1024**2  # A Markdown file in an import
IMPORT_PROJECTS = 500  # Projects in an import
WORKERS = 64  # Web processes of one `rembric serve`

# The rest is ignored.
QUERY = 20_000  # Characters in a search; admin and the dashboard refuse a longer one
ENTITY_SCAN = 200_000  # Characters searched for entities
ENTITIES = 250  # Entities of a memory
ENTITY_VALUE = 300  # Characters in an entity; a longer one is not indexed
CITED_FILES = 20  # Files of a memory that are watched for changes
CHECKOUT = 64  # Characters in a checkout's id
REMOTES_KEPT = 32  # Git remotes kept for a repository
URL = 8_000  # Characters in the address to return to after signing in
ERASED_QUOTE_MIN = 16  # Fewest characters of an erased text that are taken for a quote of it
RECALL_TEXT = 4_000  # Characters of a prompt, command or error that recall reads
RECALL_FILES = 20  # Files in a recall
RECALL_SEEN = 512  # Marks of what a conversation has seen
MARK = 80  # Characters in such a mark
RECALL_TOKENS = 16_000  # Tokens in a block, whatever the budget
IMPORT_NOTES_KEPT = 200  # Notes on skipped and refused rows that an import's record keeps

# The connection is closed.
BODY_SECONDS = 20  # Seconds for which a request's body may stall
BODY_BYTES_PER_SECOND = 16 * 1024  # Least that a long body must bring each second
IDLE_SECONDS = 30  # Seconds for which a connection may idle

# Further ones wait.
CONNECTIONS = 4096  # Connections to one process
