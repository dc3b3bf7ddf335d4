"""Finds secrets by where they stand in code, SQL, manifests and commands, with no `=` before."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rembric_client.redaction.assignments import NAME_CHARACTERS, judge_for

_Q = r"""\\?["']"""
_QUOTED = rf"""{_Q}([^\s"'\\]{{4,512}}){_Q}"""
_WORD = rf"""(?:{_Q})?([^\s"'`\\-][^\s"'`\\]{{3,511}})(?<![;,)}}])"""
_USER = r"[^,()\n]{1,100}, ?"
_GAP = r"(?:\s|\\[nr]){0,80}"
_FLAGS = r"(?:(?:[^\n|;&]|(?<=\\)\n){0,200}? )?"  # The rest of one command, up to a flag.

# Lowercase hints of which the text must hold one, and what stands before a password or key.
_BEFORE_PASSWORDS = (
    (("curl ",), r""" (?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']{1,100}:"""),
    (("mysql", "mariadb"), rf"\b(?:mysql|mariadb-?)(?:dump|admin)? {_FLAGS}-p"),
    (("sshpass",), r"\bsshpass -p ?"),
    (("-cli ",), rf"\b(?:redis|valkey|keydb)-cli {_FLAGS}(?:-a|AUTH) "),
    (("lftp",), rf"\blftp {_FLAGS}-u [^\s,]{{1,100}},"),
    (("ssh-keygen",), rf"\bssh-keygen {_FLAGS}-[NP] "),
    (("vault login",), r"\bvault login (?=[\w.]{20})"),
    (("login ",), rf"\b(?:docker|podman|buildah|skopeo|registry|oc|az|cf) login {_FLAGS}-p[ =]"),
    (("mongo", "cqlsh"), rf"\b(?:mongo(?:sh|dump|restore|export|import)?|cqlsh) {_FLAGS}-p "),
    (("sqlcmd", "mosquitto_", "zip "), rf"\b(?:sqlcmd|mosquitto_[ps]ub|(?:un)?zip) {_FLAGS}-P ?"),
    (("ldap",), rf"\bldap[a-z]{{3,8}} {_FLAGS}-w "),
    (("openssl",), rf"\bopenssl {_FLAGS}(?:-k |-pass(?:word|in|out)? pass:)"),
    (("keytool", "jarsigner"), r" -(?:src|dest)?(?:store|key)pass "),
    (("smbclient",), rf"\bsmbclient {_FLAGS}-U ?[^\s%]{{1,100}}%"),
    (("htpasswd",), r"\bhtpasswd -(?:(?=\w{0,5}n)\w{1,6}|\w{1,6} \S{1,200}) \S{1,100} (?=[^|>])"),
    (("rabbitmqctl",), r"\brabbitmqctl (?:add_user|change_password) \S{1,100} "),
    (("securestring",), r"""ConvertTo-SecureString (?:-String )?(?=["'])"""),
    (("requirepass", "masterauth"), r"(?m)(?:^|--|(?i:set ))(?:requirepass|masterauth) "),
    (("machine ",), r"\bmachine \S{1,200}\s{1,9}login \S{1,100}\s{1,9}password "),
    (("secret",), rf"\bsecrets? (?:set|create|put) {_FLAGS}(?:--body[ =]|--value[ =]|-b ?)"),
    (("secret-string",), r"""--secret-string[ =](?!["']?\{|file:)"""),
    (("identified ",), r"IDENTIFIED (?:WITH \w{1,40} )?BY (?!PASSWORD|RANDOM|VALUES)"),
)
PASSWORDS = (
    *((hints, before + _WORD) for hints, before in _BEFORE_PASSWORDS),
    (
        ("identified ",),
        rf"(?i)\b(?:user|grant) {_FLAGS}identified (?:with \w{{1,40}} )?by {_QUOTED}",
    ),
    (
        ("password '", 'password "', "password \\"),
        rf"(?i)\b(?:(?:role|user) {_FLAGS}|(?:with|login|encrypted) )password {_QUOTED}",
    ),
    (
        ("auth", "credential", "login(", "connection("),
        rf"(?:\bauth ?[=:] ?[(\[]"
        r"|(?:(?:Basic|Digest|Ntlm|basic_)[Aa]uth|Credentials?|\.login)\("
        rf"|getConnection\({_USER}){_USER}{_QUOTED}",
    ),
    (
        ("-stdin", "secret ", "--with-token", "sudo -s"),
        rf"\b(?:echo|printf) (?:-n )?{_WORD}(?:{_Q})? ?\| ?{_FLAGS}"
        r"(?:--password-stdin|--with-token|secret (?:set|put|create)|sudo -S)",
    ),
    (
        ("jwt.",),
        rf"\bjwt\.(?:sign|verify|encode|decode)\("
        rf"(?:\{{[^{{}}]{{0,200}}\}}|\w{{1,40}}), ?{_QUOTED}",
    ),
    (("chpasswd",), r"""\becho ["']?[\w.-]{1,100}:([^\s"']{4,512})["']? ?\| ?(?:sudo )?chpasswd"""),
    (("sqlplus", "jdbc:oracle"), r"(?:sqlplus |jdbc:oracle:\w{1,9}:)\w{1,100}/([^\s@]{4,200})@"),
)

# Each is matched where a name such as DB_PASSWORD ends, with what must stand before that name.
_NAMED = (
    # A manifest's pair: in YAML, JSON, XML, or a command's flags.
    (
        rf"(?i)(?:name|key)(?:{_Q})?[ ]?[:=> ][ ]?(?:{_Q})?[\w./-]*",
        rf"(?i)(?:{_Q}|</\w{{1,9}}>)?,?{_GAP}(?:{_Q}|<|--|parameter)?value(?:{_Q})?[ ]?[:=> ][ ]?"
        rf"""(?:{_Q})?([^\s"'`\\<]{{4,512}})(?<![;,)}}])""",
    ),
    (r'variable "', rf'" \{{[^{{}}]{{0,300}}?default {{1,20}}= {_QUOTED}'),
    (
        r"(?:(?:^|\n|\\n)[ \t]*(?:ENV|ARG|#define)|\b(?:setenv|setx|set -[gxU]+|SetEnv)"
        r"|\b(?:config(?:ure)? set|git config)(?: --[a-z]+)*) [\w./:@-]*",
        rf" {{1,20}}{_WORD}",
    ),
    (r"\$\{[\w.]*", r"""(?::[-=]?|-)(?![?+])["']?([^\s"'{}]{4,512})["']?\}"""),
    # A default, or a value that is set by a call.
    (
        rf"(?i)(?:get|env|fetch|put|set|define|config)\w{{0,30}}\({_Q}[\w.]*",
        rf"{_Q}, ?(?:default ?[=:] ?)?{_QUOTED}(?=\))",
    ),
    ("", rf"(?:{_Q}[)\]])? ?(?:\|\|=?|\?\?=?|\?:|===?|\.unwrap_or\(|\.orElse\() ?{_QUOTED}"),
    (rf"[(\[]{_Q}", rf"{_Q}[)\]] (?:or|\{{) {_QUOTED}"),
    (r"(?:\.|\b(?:set|with))", rf"\({_QUOTED}\)"),
    ("", rf"(?:: ?[\w&'\[\]|? ]{{1,24}}| string) = {_QUOTED}"),
)
_NAME = r"""(?i)(?:pass(?:_?word|wd|phrase)?|pwd|secret|token|key)(?=["'\\:(<,|?\s-]|==)"""
NAME_HINTS = ("pass", "pwd", "secret", "token", "key")
_NOUNS = ("password", "passphrase", "token", "secret", "api key")
SENTENCE_HINTS = tuple(f"{noun} {word}" for noun in _NOUNS for word in ("is", "was", "for "))
SENTENCE = (
    rf"(?i)\b(?:{'|'.join(_NOUNS)})(?: for [\w.@-]{{1,40}})? (?:is|was)(?: now)?:? "
    r"""["'`]?([^\s"'`]{5,511}[^\s"'`.,;:)])"""
)


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    if not any(sign in text for sign in (*"\"':=<#_-", " set ")):
        return
    position = 0
    for found in re.finditer(_NAME, text, re.ASCII):
        lead = text[max(0, found.start() - 100) : found.end()]
        before = lead.rstrip(NAME_CHARACTERS)
        name, after = lead[len(before) :], text[found.end() : found.end() + 2]
        is_prose = name.isalpha() and name.islower() and after[:1] == " " and after[1:].isalpha()
        if found.start() < position or (is_prose and " set " not in before):
            continue
        if (judge := judge_for(name)) is None:
            continue
        for opening, rest in _NAMED:
            value = re.compile(rest, re.ASCII).match(text, found.end())
            if value and re.search(rf"{opening}[\w-]*\Z", lead) and judge(value[1], True):
                position = value.end()
                yield value.span(1)
                break
