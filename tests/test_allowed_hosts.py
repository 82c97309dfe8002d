"""Tests the forms of `--allow-host`. Nothing here makes a connection."""

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.notify.urls import host_and_port


@pytest.mark.parametrize(
    ("entry", "url", "allowed"),
    [
        ("Example.com", "https://ann:pw@EXAMPLE.com:8443/a", True),
        ("example.com", "https://a.example.com", False),
        ("example.com", "https://example.com.evil.test", False),
        ("example.com", "https://example.com@evil.test", False),
        ("example.com", "https://evil.test#@example.com", False),
        ("example.com", "https://example.com./", False),
        ("example.com.", "https://example.com./", True),
        ("example.com:443", "https://example.com", True),
        ("example.com:443", "http://example.com", False),
        ("example.com:443", "https://example.com%3A8443", False),
        ("*.example.com", "https://a.b.example.com", True),
        ("*.example.com", "https://example.com", False),
        ("*.example.com", "https://badexample.com", False),
        ("*.example.com", "https://evil.test%23.example.com", False),
        ("*.example.com", "https://evil.test\\.example.com", False),
        ("kite.test", "https://%E2%84%AAite.test", False),
        ("192.0.2.1", "http://192.0.2.1:81", True),
        ("192.0.2.1", "http://0xc0.0.2.1", False),
        ("2001:db8::1", "http://[2001:DB8:0::1]:81", True),
        ("[2001:db8::1]:80", "http://[2001:db8::1]", True),
        ("[2001:db8::1]:80", "http://[2001:db8::1]:81", False),
        ("[2001:db8::1]", "http://[2001:db8::1%25eth0]", False),
    ],
)
def test_entry_covers_only_the_host_and_port_that_it_names(entry, url, allowed):
    assert AllowedHosts.parse([entry]).allows(*host_and_port(url)) == allowed


@pytest.mark.parametrize(
    "entry", ["", "*", "*.", "a.*.com", "*.0.2.1", "https://a.com", "a.com/b", "a.com,b.com", "a:0", "a:", "10.0.0.0/8"]
)
def test_entry_that_is_no_host_is_refused(entry):
    with pytest.raises(ValueError, match="write it as"):
        AllowedHosts.parse([entry])
