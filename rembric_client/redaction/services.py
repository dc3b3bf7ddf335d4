"""Keys that their service marks with a prefix. The prefixes are those that the services publish."""

from __future__ import annotations

_HEX = "[0-9a-fA-F]"
_PLAIN = "[A-Za-z0-9]"
_URL_SAFE = r"[\w-]"
_BASE64 = r"[\w+/=-]"

# Kind, prefixes between spaces, and what follows them. No ordinary name starts like these.
KEYS = (
    ("rembric_token", "rmb_", _URL_SAFE + "{43,}"),
    ("github_token", "ghp_ gho_ ghu_ ghs_ ghr_", _PLAIN + "{20,}"),
    ("github_token", "github_pat_", r"\d\w{20,}"),
    (
        "gitlab_token",
        "glpat- glrt- glrtr- gldt- glptt- glft- glcbt- glimt- gloas- glsoat- glagent- glffct- "
        "glwt- GR1348941",
        _URL_SAFE + r"{20,}(?:\.\w\w\.?\w{7,9})?",
    ),
    ("npm_token", "npm_", _PLAIN + "{36,}"),
    ("pypi_token", "pypi-AgE", _URL_SAFE + "{40,}"),
    ("rubygems_token", "rubygems_", _HEX + "{48,}"),
    ("clojars_token", "CLOJARS_", _PLAIN + "{60,}"),
    ("docker_token", "dckr_pat_ dckr_oat_", _URL_SAFE + "{20,}"),
    ("artifactory_token", "AKCp cmVmdGtu", _PLAIN + "{50,}"),
    ("huggingface_token", "hf_ api_org_", _PLAIN + "{30,}"),
    ("google_api_key", "AIza", _URL_SAFE + "{35,}"),
    ("google_api_key", "GOCSPX- ya29.", r"[\w.-]{23,}[\w-]"),
    ("aws_access_key_id", "AKIA ASIA ABIA ACCA", f"[A-Z0-9]{{16}}(?!{_PLAIN})"),
    ("aws_bedrock_key", "ABSK", _BASE64 + "{100,}"),
    ("alibaba_access_key_id", "LTAI", f"{_PLAIN}{{12,20}}(?!{_PLAIN})"),
    ("digitalocean_token", "dop_v1_ doo_v1_ dor_v1_", _HEX + "{64,}"),
    ("heroku_token", "HRKU-", _URL_SAFE + "{36,}"),
    ("fly_token", "fo1_ fm1a_ fm1r_ fm2_", _BASE64 + "{40,}"),
    ("netlify_token", "nfp_ nfc_ nfo_", _PLAIN + "{36,}"),
    ("openshift_token", "sha256~", _URL_SAFE + "{43,}"),
    ("tailscale_key", "tskey-", rf"(?:[a-z]{{3,8}}-)?{_PLAIN}{{6,32}}-{_PLAIN}{{16,}}"),
    ("pulumi_token", "pul-", _HEX + "{40,}"),
    ("vault_token", "hvs. hvb. hvr.", _URL_SAFE + "{24,}"),
    ("doppler_token", "dp.pt. dp.st. dp.sa. dp.ct.", rf"(?:[\w-]{{2,35}}\.)?{_PLAIN}{{40,}}"),
    ("onepassword_token", "ops_eyJ", _BASE64 + "{40,}"),
    ("age_secret_key", "AGE-SECRET-KEY-1", _PLAIN + "{58,}"),
    ("databricks_token", "dapi", _HEX + r"{32,}(?:-\d)?"),
    ("supabase_token", "sbp_ sbp_oauth_", _HEX + "{40,}"),
    ("supabase_token", "sb_secret_", _URL_SAFE + "{20,}"),
    ("planetscale_token", "pscale_tkn_ pscale_pw_ pscale_oauth_", r"[\w=.-]{31,}[\w=-]"),
    ("slack_token", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{9,}"),
    ("stripe_secret_key", "sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_", _PLAIN + "{4,}"),
    ("stripe_secret_key", "whsec_", "[A-Za-z0-9+/]{24,}"),
    ("square_token", "sq0atp- sq0csp-", _URL_SAFE + "{22,}"),
    ("shopify_token", "shpat_ shpca_ shppa_ shpss_", _HEX + "{32,}"),
    ("shipping_token", "shippo_live_ shippo_test_ EZAK EZTK", _PLAIN + "{40,}"),
    ("sendgrid_key", "SG.", rf"{_URL_SAFE}{{20,24}}\.{_URL_SAFE}{{39,}}"),
    ("brevo_key", "xkeysib- xsmtpsib-", rf"{_HEX}{{64}}-{_PLAIN}{{16,}}"),
    ("sentry_token", "sntryu_ sntrys_ sntrya_ sntryi_", _BASE64 + "{40,}"),
    ("new_relic_key", "NRAK- NRAA- NRII- NRIQ-", _URL_SAFE + "{25,}"),
    ("grafana_token", "glsa_ glc_ eyJrIjoi", _BASE64 + "{32,}"),
    ("dynatrace_token", "dt0c01.", rf"{_PLAIN}{{24}}\.{_PLAIN}{{64,}}"),
    ("sonar_token", "squ_ sqp_ sqa_", _HEX + "{40,}"),
    ("sourcegraph_token", "sgp_", rf"(?:{_HEX}{{16}}_|local_)?{_HEX}{{40,}}"),
    ("circleci_token", "CCIPAT_ CCIPRJ_", r"\w{40,}"),
    ("buildkite_token", "bkua_ bkct_", r"\w{40,}"),
    ("postman_key", "PMAK-", rf"{_HEX}{{24}}-{_HEX}{{34,}}"),
    ("atlassian_token", "ATATT3 ATCTT3 ATBB", r"[\w=-]{28,}"),
    ("linear_key", "lin_api_ lin_oauth_", _PLAIN + "{40,}"),
    ("notion_token", "ntn_", _PLAIN + "{40,}"),
    ("figma_token", "figd_", _URL_SAFE + "{40,}"),
    ("typeform_token", "tfp_", r"[\w=.-]{58,}\w"),
    ("hubspot_token", "pat-na1- pat-na2- pat-eu1-", "[0-9a-f-]{36}"),
    ("langsmith_key", "lsv2_pt_ lsv2_sk_", rf"{_HEX}{{32}}_{_HEX}{{10,}}"),
    ("groq_key", "gsk_", _PLAIN + "{48,}"),
    ("xai_key", "xai-", _PLAIN + "{60,}"),
    ("perplexity_key", "pplx-", _PLAIN + "{40,}"),
    ("replicate_token", "r8_", _PLAIN + "{37,}"),
    ("prefect_key", "pnu_ pnb_", _PLAIN + "{36,}"),
    ("readme_key", "rdme_", _PLAIN + "{70,}"),
)

# Ordinary names can start like these, so what follows must also look random.
RANDOM_KEYS = (
    ("anthropic_api_key", "sk-ant-", _URL_SAFE + "{16,}"),
    ("openai_api_key", "sk-", _URL_SAFE + "{16,}"),
    ("mailgun_key", "key-", f"(?<![_-]key-){_HEX}{{32}}(?!{_PLAIN})"),
    ("twilio_key", "SK", f"[0-9a-f]{{32}}(?!{_PLAIN})"),
    ("resend_key", "re_", f"{_PLAIN}{{8}}_{_PLAIN}{{24,}}"),
    ("api_key", "sk_ secret_ pat_ rnd_ napi_ phx_ tvly- fc- dnkey-", _PLAIN + "{28,}"),
    ("api_key", "nvapi- pcsk_ tvly-dev- tvly-prod- fio-u- p8e- duffel_live_", r"[\w-]{32,}"),
)
