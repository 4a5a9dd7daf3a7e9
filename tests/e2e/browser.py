"""Real browsers without a screen, and the dashboard's page in one."""

import contextlib
import shutil

import pytest
from harness import ROOT, wait_for

GECKODRIVER = ROOT / ".cache/geckodriver/bin/geckodriver"
# Whatever the page throws, or its content policy refuses.
COLLECT_ERRORS = """
window.errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("unhandledrejection", (event) => errors.push(`${event.reason.stack}`));
addEventListener("securitypolicyviolation", (event) => errors.push(event.violatedDirective));
"""


@contextlib.contextmanager
def chromium():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium is not installed: scripts/setup browser")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for option in (
        "--headless=new",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1360,900",
    ):
        options.add_argument(option)
    options.accept_insecure_certs = True
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(
        service=Service(shutil.which("chromedriver")), options=options
    ) as browser:
        yield browser


@contextlib.contextmanager
def firefox():
    if not (shutil.which("firefox-esr") and GECKODRIVER.exists()):
        pytest.skip("Firefox or geckodriver is not installed: scripts/setup browser")
    from selenium import webdriver
    from selenium.webdriver.firefox.service import Service

    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for option in ("-headless", "--width=1360", "--height=900"):
        options.add_argument(option)
    options.accept_insecure_certs = True
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    service = Service(str(GECKODRIVER), log_path="/dev/null")
    with webdriver.Firefox(service=service, options=options) as browser:
        yield browser


# For the tests that lean on what browsers do differently: streams, focus and TLS.
in_both_browsers = pytest.mark.parametrize("browser", [chromium, firefox], indirect=True)


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        self.address = address

    @classmethod
    @contextlib.contextmanager
    def signed_in(cls, browser, address, token):
        """Afterwards, checks that the page has had no error and has loaded nothing foreign."""
        browser.get(f"{address}#token={token}")
        browser.execute_script(COLLECT_ERRORS)
        page = cls(browser, address)
        try:
            yield page.sees("Is a GPU free?")
            sources = page.value("performance.getEntriesByType('resource').map((e) => e.name)")
            assert all(source.startswith(address) for source in sources)
            errors = page.value("window.errors")
            assert not errors, errors
        finally:
            browser.get("about:blank")

    def value(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def open(self, place):
        self.browser.get(f"{self.address}#/{place}")
        return self

    def texts(self, selector):
        return self.value(
            "[...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector
        )

    def has(self, text, selector="body"):
        return any(text in one for one in self.texts(selector))

    def sees(self, text, selector="body"):
        try:
            wait_for(lambda: self.has(text, selector), f"{text!r} in {selector}")
        except AssertionError as problem:
            problem.add_note(f"{self.texts('body')}; errors: {self.value('window.errors')}")
            raise
        return self

    def sees_no(self, text, selector="body"):
        wait_for(lambda: not self.has(text, selector), f"{text!r} to leave {selector}")
        return self

    def press(self, keys):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.browser).send_keys(
            keys.replace("\n", Keys.ENTER).replace("\x1b", Keys.ESCAPE).replace("\t", Keys.TAB)
        ).perform()
        return self

    def click(self, selector):
        wait_for(lambda: self.texts(selector), selector)
        self.browser.find_element("css selector", selector).click()
        return self

    def choose(self, name, value):
        return self.click(f"select[name={name}] option[value='{value}']")
