"""Reads the dashboard's pages, and sends their forms as a browser would."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from html import unescape

from cleaner.web.app import create_app
from cleaner.web.settings import Settings

TOKEN = "correct horse"


def replica(cluster):
    """A client of a new dashboard that may make changes. All of them have one token, and accept each other's forms."""
    client = create_app(cluster, Settings(allow_changes=True, token=TOKEN)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


def send_at_once(proxy, pattern, address, form):
    """Sends the form to two replicas, and holds the write that fits `pattern` until both want to write."""
    both = threading.Barrier(2, timeout=60)
    proxy.on(pattern, lambda exchange: (both.wait(), exchange.pass_on())[1], times=2)
    with ThreadPoolExecutor(2) as pool:
        clients = [replica(proxy.cluster) for _ in range(2)]
        return list(pool.map(lambda client: client.post(address, data=form, follow_redirects=True), clients))


def text(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def listed(response):
    """The names in the table, in order."""
    return [unescape(name) for name in re.findall(r'<a class="name"[^>]*>([^<]*)</a>', response.text)]


def link(response, words):
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{words}</a>', response.text)[1])


def fields(response):
    """What the page's form sends unless the user changes it."""
    pattern = r'<input type="(?:hidden|radio(?=[^>]* checked))" name="([^"]*)" value="([^"]*)"'
    return {name: unescape(value) for name, value in re.findall(pattern, response.text)}


def confirm(client, address, **chosen):
    return client.post(address, data=fields(client.get(address)) | chosen, follow_redirects=True)
