def test_pages_carry_a_strict_content_policy(client, administrator):
    client.force_login(administrator)
    for path in ("/dashboard/", "/dashboard/login", "/no-such-page"):
        policy = client.get(path)["Content-Security-Policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
