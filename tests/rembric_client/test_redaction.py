import base64
import random
import re
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_client.redaction import MARKER, redact, redact_counting


def noise(length, alphabet=string.ascii_letters + string.digits, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def hexadecimal(length):
    return noise(length, "0123456789abcdef")


KEYS = [
    ("rembric_token", "rmb" + "_" + noise(41) + "-_"),
    ("jwt", "ey" + "J" + noise(20) + ".ey" + "J" + noise(30) + "." + noise(43)),
    *[("github_token", f"gh{letter}_" + noise(36)) for letter in "pousr"],
    ("github_token", "github" + "_pat_11" + noise(20) + "_" + noise(59)),
    ("gitlab_token", "gl" + "pat-" + noise(20)),
    ("npm_token", "npm" + "_" + noise(36)),
    ("pypi_token", "pypi" + "-AgE" + noise(70)),
    ("huggingface_token", "hf" + "_" + noise(34)),
    ("anthropic_api_key", "sk" + "-ant-api03-" + noise(90)),
    *[("openai_api_key", "sk" + f"-{p}" + noise(48)) for p in ("", "proj-", "svcacct-", "admin-")],
    ("mubit_api_key", "mbt" + "_" + noise(24)),
    ("google_api_key", "AI" + "za" + noise(35)),
    *[
        ("aws_access_key_id", prefix + noise(16, string.ascii_uppercase + "234567"))
        for prefix in ("AKIA", "ASIA", "ABIA", "ACCA")
    ],
    *[("slack_token", f"xox{letter}-1" + noise(30)) for letter in "abposr"],
    ("stripe_secret_key", "sk" + "_live_" + noise(24)),
    ("stripe_secret_key", "rk" + "_test_" + noise(8)),
    *[("gitlab_token", f"gl{use}-" + noise(20)) for use in ("rt", "dt", "ptt", "soat")],
    ("digitalocean_token", "dop" + "_v1_" + hexadecimal(64)),
    ("shopify_token", "shp" + "at_" + hexadecimal(32)),
    ("databricks_token", "da" + "pi" + hexadecimal(32)),
    ("supabase_token", "sb" + "p_" + hexadecimal(40)),
    ("langsmith_key", "lsv2" + f"_pt_{hexadecimal(32)}_{hexadecimal(10)}"),
    ("sentry_token", "snt" + "ryu_" + hexadecimal(64)),
    ("postman_key", "PM" + f"AK-{hexadecimal(24)}-{hexadecimal(34)}"),
    ("vault_token", "hv" + "s." + noise(24)),
    ("new_relic_key", "NR" + "AK-" + noise(27).upper()),
    ("rubygems_token", "ruby" + "gems_" + hexadecimal(48)),
    ("age_secret_key", "AGE-SECRET" + "-KEY-1" + noise(58).upper()),
    ("sendgrid_key", "S" + f"G.{noise(22)}.{noise(43)}"),
    ("doppler_token", "dp" + ".st.dev." + noise(43)),
    ("tailscale_key", "ts" + f"key-auth-{noise(12)}-{noise(32)}"),
    ("twilio_key", "S" + "K" + hexadecimal(32)),
    ("telegram_token", "123456789" + ":A" + "A" + noise(33)),
    ("mailchimp_key", hexadecimal(32) + "-us" + "14"),
    ("terraform_token", noise(14) + ".atlas" + "v1." + noise(67)),
    ("api_key", "sk" + "_" + hexadecimal(48)),
    ("high_entropy", noise(40)),
]
PEM_BODY = "\n".join(noise(64, seed=n) for n in range(4))
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
HEX = noise(32, "0123456789abcdef")

ASSIGNMENTS = [
    ('{"password": "%s", "user": "ada"}', "hunter2"),
    ('{"password":"%s"}', "swordfish"),
    (r'"{\"password\": \"%s\"}"', "hunter2"),
    ("{'db_pass': '%s'}", "p@ss;w0rd"),
    ("psql --password %s -h db", "hunter2"),
    ("psql --password=%s -h db", "swordfish"),
    ("db:\n  password: %s\n  port: 5432", "swordfish"),
    ("db:\r\n  password: %s\r\n", "hunter2"),
    ("export DB_PASSWORD=%s\nPORT=1", "a&b,c(9!x"),
    ("PGPASSWORD=%s psql", "swordfish"),
    ("Server=db;Pwd=%s;Database=app", "swordfish"),
    ("<password>%s</password>", "swordfish"),
    ("connect(password='%s')", "hunter2"),
    ("The password: %s.", "hunter2"),
    ("**Password:** `%s`", "hunter2"),
    ('config["password"] = "%s"', "hunter2"),
    ('password: str = "%s"', "hunter2"),
    ('passphrase = "%s"', "correct horse battery staple"),
    ('apiKey: "%s",', HEX),
    ("X-Api-Key: %s", HEX),
    ("HEROKU_API_KEY=%s", "123e4567-e89b-42d3-a456-426614174000"),
    ("ENCRYPTION_KEY=%s", HEX),
    ("SECRET_KEY = '%s'", "django-insecure-9x!k2(m$4z#q8w@v1^p5r"),
    ("aws_secret_access_key = %s", noise(20) + "/" + noise(19)),
    ("https://a.test/x?access_token=%s&page=2", noise(14)),
    ("https://a.test/x?v=1&sig=%s", noise(24)),
    ("https://a.test/x?key=%s", HEX),
    ("client_assertion=%s", noise(24)),
    ("curl -s -u ada:%s https://a.test", "hunter2"),
    ("mysql -u root -p%s app", "hunter2"),
]
PLACES = [
    "app:%s@tcp(db:3306)/shop",
    "redis-cli -h cache -a %s ping",
    "docker login -u ci -p %s registry.example.com",
    "docker login \\\n  -u ci \\\n  -p '%s' registry.example.com",
    'echo "%s" | docker login -u ci --password-stdin',
    'gh secret set DEPLOY --body "%s"',
    "aws ssm put-parameter --name /app/db/password --value %s",
    "aws configure set aws_secret_access_key %s",
    "npm config set //registry.a.test/:_authToken %s",
    "mongosh -u app -p %s shop",
    "sqlcmd -S db -U sa -P '%s'",
    "ldapsearch -x -D cn=admin -w %s",
    "openssl pkcs12 -export -passout pass:%s",
    "keytool -list -storepass %s",
    "htpasswd -bc users ada %s",
    "echo 'ada:%s' | chpasswd",
    "machine a.test login ada password %s",
    "requirepass %s",
    "redis-cli AUTH %s",
    "lftp -u ada,%s a.test",
    "ssh-keygen -t ed25519 -N '%s'",
    'jwt.sign({ id }, "%s")',
    "sqlplus app/%s@db",
    "CREATE ROLE app WITH LOGIN PASSWORD '%s';",
    "alter user app password '%s';",
    "CREATE USER 'app'@'%%' IDENTIFIED BY '%s';",
    "CREATE USER app IDENTIFIED BY %s;",
    '- name: DB_PASSWORD\n  value: "%s"',
    "- name: API_TOKEN\r\n  value: %s\r\n",
    '{"name": "DB_PASSWORD", "value": "%s"}',
    '<add key="DbPassword" value="%s"/>',
    "<name>db.password</name>\n<value>%s</value>",
    'variable "db_password" {\n  type = string\n  default = "%s"\n}',
    "FROM scratch\nENV DB_PASSWORD %s",
    "set -gx API_TOKEN %s",
    '#define WIFI_PASSWORD "%s"',
    "run ${DB_PASSWORD:-%s}",
    'os.getenv("DB_PASSWORD", "%s")',
    'os.environ.get("API_KEY") or "%s"',
    'env("SECRET_KEY", default="%s")',
    'process.env.JWT_SECRET || "%s"',
    "process.env['API_TOKEN'] ?? '%s'",
    'source.setPassword("%s");',
    'const API_TOKEN: &str = "%s";',
    'requests.get(url, auth=("ci", "%s"))',
    'request.SetBasicAuth(user, "%s")',
    'DriverManager.getConnection(url, "app", "%s")',
    "The password for staging is %s.",
]
ORDINARY = [
    "Load the signing key as PKey<Private>, and never log it. Rotate it every 90 days.",
    "Vec<Rsa<Private>> and load::<Private>()",
    "Tests pass: 142/142",
    "--- PASS: TestS3V2List (0.01s)",
    "password: String!",
    "password: varchar(255)",
    "password: argon2id",
    "Design token: color-primary-500",
    '{"token": "spacing.200"}',
    "The password is required, the token is base64-encoded and the secret is 32 bytes.",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password",
    "- name: TOKEN_LIFETIME\n  value: 3600s",
    'os.getenv("DB_PASSWORD", "") or get("token", "missing")',
    'fields = ("password", "email")',
    "ENV DB_PASSWORD $DB_PASSWORD",
    "${API_TOKEN:?must be set} ${API_TOKEN:-}",
    "docker run -p 8080:80 app && docker login -u ci -p $TOKEN",
    "gh secret set DEPLOY_TOKEN < token.txt",
    'A row is identified by "name".',
    "cache-key-" + HEX,
    "max_tokens=4096",
    "task-queue-worker-restart",
    "src/components/dashboard/MemoryTableView",
    "src/main/java/org/apache/hadoop/fs/s3a/ITestS3AContractV2ListStatus.java",
    "commit " + noise(40, "0123456789abcdef"),
    "sha256:" + noise(64, "0123456789abcdef"),
    "/tmp/Build/123e4567-e89b-42d3-a456-426614174000/01HZX3V9K2M4N6P8Q0R2S4T6V8",
    '"integrity": "sha512-' + noise(86) + '=="',
    "https://docs.a.test/document/d/" + noise(44) + "/edit",
    "data:image/png;base64," + noise(200),
    "pk" + "_live_" + noise(40),
    "password = request.POST['password']",
    "login(user=user, password=password)",
    "login(password=form.password1)",
    "password2 = forms.CharField()",
    "    password: Optional[str]\n",
    "    password: string\n",
    "if password == other1: pass",
    "token = base64.b64encode(raw)",
    "token: sha256_digest",
    "Reset the password: it expired in 2024.",
    "Pass --password on the command line.",
    "mysql -p --port 3306",
    '"password": "Enter a password"',
    "DB_PASSWORD=${DB_PASSWORD} API_KEY=$KEY TOKEN=<your-token> SECRET={{ secret }}",
    "API_KEY=your-api-key-here PASSWORD=changeme PASSWORD=******** TOKEN=$(cat token)",
    "PWD=/home/ada/app PASSWORD_FILE=/run/secrets/db bypass=always1",
    "idempotency_key=" + HEX,
    "next_page_token=" + HEX,
    "postgres://user:password@localhost/app and postgres://app:${PASS}@db/app",
    "ssh://git@a.test:22/x.git http://localhost:8080/@scope/x https://a.test:443?mail=a@b.test",
    "Authorization: Bearer <token>, or Bearer authentication-scheme",
    "ghp" + "_" + "x" * 36,
    "AKIA" + "IOSFODNN7EXAMPLE",
    "sk-learn-compatible-estimator hf_hub_download npm_config_registry",
    f"A key file starts with {BEGIN} and is secret.",
    "Use <private key> here. İstanbul 数据库 🔑",
]


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
def test_a_key_is_replaced_wherever_it_stands(kind, key):
    for frame in ("%s", "use %s.", '["%s"]', "密钥%s。", "a\n%s\r\nb"):
        assert redact_counting(frame % key) == (frame % f"[REDACTED:{kind}]", {kind: 1})


def test_a_key_is_found_behind_an_escape():
    assert redact(r"one\n" + KEYS[0][1]) == r"one\n[REDACTED:rembric_token]"


def test_only_the_value_of_an_assignment_is_replaced():
    assert [redact(frame % secret) for frame, secret in ASSIGNMENTS] == [
        frame % "[REDACTED:assigned_secret]" for frame, _ in ASSIGNMENTS
    ]


@pytest.mark.parametrize(
    ("frame", "secret", "kind"),
    [
        ("Authorization: Bearer %s", HEX, "authorization_header"),
        ('{"Authorization": "Token %s"}', HEX, "authorization_header"),
        (
            "authorization: Basic %s",
            base64.b64encode(b"ada:hunter2").decode(),
            "authorization_header",
        ),
        ("send Bearer %s.", noise(14), "authorization_header"),
        ("postgres://ada:%s@db:5432/app", "p@ss:w0rd", "url_password"),
        ("redis://:%s@cache", "swordfish", "url_password"),
        ("https://%s@a.test/x.git", HEX, "url_password"),
        ("https://hooks.slack.com/services/T01/B02/%s", noise(24), "webhook_secret"),
        ("a\n%s\nb", f"{BEGIN}\n{PEM_BODY}\nAb==\n{END}", "private_key"),
        ('{"k": "%s"}', f"{BEGIN}\n{PEM_BODY}\n{END}".replace("\n", r"\n"), "private_key"),
        ("%s\n\nThe rest was cut.", f"{BEGIN}\r\n{PEM_BODY}", "private_key"),
    ],
    ids=range(11),
)
def test_headers_addresses_and_key_files(frame, secret, kind):
    assert redact(frame % secret) == frame % f"[REDACTED:{kind}]"


@pytest.mark.parametrize("frame", PLACES)
def test_a_secret_is_known_by_its_place(frame):
    for secret in (HEX, *(noise(14, seed=seed) + "7" for seed in range(5))):
        assert re.sub(MARKER, "?", redact(frame % secret)) == frame % "?"


def test_ordinary_text_is_left_alone():
    assert [redact(text) for text in ORDINARY] == ORDINARY


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a [REDACTED] c [REDACTED] f"),
        ("a <private>never closed", "a [REDACTED]"),
        ("a <private>b <private>c</private> d</private> e", "a [REDACTED] e"),
        ('a <private why="x">b</private > c', "a [REDACTED] c"),
        ("a<Private>b</Private> c", "a[REDACTED] c"),
        ("Key<Private> a <private>b</private> c", "Key<Private> a [REDACTED] c"),
        ("a </private> b", "a </private> b"),
    ],
)
def test_private_spans_fail_closed(text, expected):
    assert redact(text) == expected


def test_nearly_every_unnamed_random_key_is_caught():
    keys = [base64.b64encode(random.Random(n).randbytes(30)).decode() for n in range(300)]
    assert sum(redact(key) == key for key in keys) <= 15


PIECES = st.sampled_from(
    [key for _, key in KEYS]
    + [frame % secret for frame, secret in ASSIGNMENTS]
    + [frame % HEX for frame in PLACES]
    + ["<private>", "</private>", "password=", '"', "'", " ", "\n", "://a:", "@", "Bearer ", BEGIN]
)


@given(st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once


@given(st.text(), st.sampled_from(KEYS[:-1]), st.text())
def test_no_surrounding_text_saves_a_key(before, key, after):
    assert key[1] not in redact(f"{before} {key[1]} {after}")


HOSTILE = ["a1", "eyJ-", "sk-", "token=", 'token="', "pass='\\", "://a:", "<private ", " ", "curl "]
HOSTILE_PLACES = [
    "a<Private>",
    "user password ",
    "echo secret | ",
    "name: token\n",
    "a:@tcp(",
    "tskey-",
]


@pytest.mark.full
@pytest.mark.parametrize("unit", [*HOSTILE, BEGIN, BEGIN + "A" * 99 + " " * 39, "Bearer a."])
def test_two_megabytes_of_hostile_text_keep_the_text_after_them(unit):
    """A pattern that is not linear would take hours here."""
    text = unit * (2_000_000 // len(unit))
    assert redact(f"{text}\n\n. {KEYS[0][1]} end").endswith(". [REDACTED:rembric_token] end")


@pytest.mark.full
@pytest.mark.parametrize("unit", HOSTILE_PLACES)
def test_hostile_code_and_commands_keep_the_text_after_them(unit):
    text = unit * (200_000 // len(unit))
    assert redact(f"{text}\n\n. {KEYS[0][1]} end").endswith(". [REDACTED:rembric_token] end")


def test_ordinary_prose_compiles_no_pattern():
    program = (
        "import re; re._compile = None; from rembric_client.redaction import redact; "
        "print(redact('Why does the design of the token cache fail?'))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "Why does the design of the token cache fail?\n"
