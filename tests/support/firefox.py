"""A real Firefox behind the few methods of Playwright's page that test_page_in_use.py calls.

Playwright drives only its own build of Firefox, so this goes through Selenium.
"""

import base64
import shutil
import socket
from contextlib import contextmanager

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
GECKODRIVER = shutil.which("geckodriver")
OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
}


@contextmanager
def firefox():
    from selenium import webdriver

    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it under `unshare --net`"
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = FIREFOX, True
    options.add_argument("--headless")
    for name, value in OFFLINE.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(GECKODRIVER)) as driver:
        yield FirefoxPage(driver)


class FirefoxPage:
    def __init__(self, driver):
        self.driver, self.keyboard, self.errors = driver, self, []
        driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))

    def set_viewport_size(self, size):
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport=size)

    def goto(self, url):
        self.driver.get(url)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def click(self, selector):
        element = self._find(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def select_option(self, selector, label):
        from selenium.webdriver.support.select import Select

        Select(self._find(selector)).select_by_visible_text(label)

    def press(self, chord):
        from selenium.webdriver import ActionChains, Keys

        keys = [getattr(Keys, key.upper()) if key[1:] else key for key in chord.split("+")]
        actions = ActionChains(self.driver)
        for key in keys:
            actions.key_down(key)
        for key in reversed(keys):
            actions.key_up(key)
        actions.perform()

    def pdf(self):
        return base64.b64decode(self.driver.print_page())

    def _find(self, selector):
        return self.driver.find_element("css selector", selector)
